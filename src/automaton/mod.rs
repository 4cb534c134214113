//! Automata over Unicode characters, and the readers that run them on bytes.

mod alphabet;
pub(crate) mod dfa;
mod expr;
mod graph;
mod interner;
pub(crate) mod language;
mod lengths;
pub(crate) mod nfa;
mod ops;
pub(crate) mod regex;
pub(crate) mod scanner;
pub(crate) mod spelling;
mod subset;
pub(crate) mod text;
mod words;
