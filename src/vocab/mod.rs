//! Vocabularies: the bytes of each token, an index over them, and readers for tokenizer files.

pub(crate) mod trie;
