//! Automata over Unicode characters, and the readers that run them on bytes.

mod alphabet;
mod avoid;
mod count;
pub(crate) mod dfa;
mod expr;
pub(crate) mod finish;
pub(crate) mod format;
mod graph;
pub(crate) mod language;
mod lengths;
pub(crate) mod nfa;
mod ops;
pub(crate) mod pattern;
pub(crate) mod ranges;
pub(crate) mod regex;
mod row_ids;
pub(crate) mod scanner;
pub(crate) mod spelling;
mod subset;
pub(crate) mod text;
mod threads;
mod unfold;
mod window;
mod words;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
