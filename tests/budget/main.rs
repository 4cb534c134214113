//! Token budgets, for every kind of grammar.

mod corpus;
mod grammars;
mod json;
mod matcher;
#[allow(dead_code)]
#[path = "../json/support.rs"]
mod support;
mod walks;
