//! The one mask builder and its cache. It sees a [`Machine`](machine::Machine), never a grammar.
//!
//! A mask is the tokens that stay inside the current lexeme, which are cached, and the few that
//! leave it. What is left of those forms a small trie, and the same rule applies to it again.

pub(crate) mod budget;
pub(crate) mod builder;
pub(crate) mod cache;
pub(crate) mod completion;
mod exceptions;
pub(crate) mod machine;
pub(crate) mod prepare;
pub(crate) mod scan;
pub(crate) mod token_set;
mod word_walk;
pub(crate) mod words;
