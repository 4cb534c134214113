//! Automata over Unicode characters, and the readers that run them on bytes.

pub(crate) mod scanner;
pub(crate) mod spelling;
