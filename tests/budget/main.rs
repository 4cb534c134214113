//! Token budgets, for every kind of grammar.

mod corpus;
mod generated;
mod grammars;
mod json;
mod matcher;
#[path = "../json/random.rs"]
mod random;
#[path = "../reference/mod.rs"]
mod reference;
#[allow(dead_code)]
#[path = "../json/support.rs"]
mod support;
mod walks;
