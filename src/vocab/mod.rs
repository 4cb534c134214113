//! Vocabularies: the bytes of each token, an index over them, and readers for tokenizer files.

mod error;
pub(crate) mod index;
mod load;
pub(crate) mod symbols;
pub(crate) mod trie;
mod vocabulary;

pub use error::{VocabularyError, VocabularyErrorKind};
pub use vocabulary::{Vocabulary, VocabularyOptions};
