//! Vocabularies.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{MatchError, Vocabulary, VocabularyOptions};

use crate::arguments::{array, give, mw_bytes, optional_array, required, string};
use crate::error::{Failure, mw_error, release};

/// The bytes of every token of a model. Threads may share it.
pub struct mw_vocabulary(pub Vocabulary);

/// A token that is never text.
#[repr(C)]
pub struct mw_special_token {
    pub name: *const c_char,
    pub id: u32,
}

/// What a list of tokens or a tokenizer file does not say. All zeros, or NULL, is the default.
#[repr(C)]
pub struct mw_vocabulary_options {
    /// Added to those that a file names.
    pub special_tokens: *const mw_special_token,
    pub special_token_count: usize,
    /// Unless NULL, these replace those that a file names.
    pub stop_tokens: *const u32,
    pub stop_token_count: usize,
    /// The width of the model's logits, or 0 for that of config.json, else the highest id plus one.
    pub size: usize,
}

unsafe fn read_options(
    options: Option<&mw_vocabulary_options>,
) -> Result<VocabularyOptions, Failure> {
    let Some(options) = options else { return Ok(VocabularyOptions::default()) };
    // SAFETY: by the header's contract, the pointers in the options are valid.
    unsafe {
        let special = array(options.special_tokens, options.special_token_count, "special_tokens")?;
        let special =
            special.iter().map(|token| Ok((string(token.name, "name")?.into(), token.id)));
        Ok(VocabularyOptions {
            special_tokens: special.collect::<Result<_, Failure>>()?,
            stop_tokens: optional_array(
                options.stop_tokens,
                options.stop_token_count,
                "stop_tokens",
            )?,
            size: (options.size > 0).then_some(options.size),
        })
    }
}

/// Builds a vocabulary from the bytes of each token, in the order of their ids. An empty entry is
/// a hole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_new(
    tokens: *const mw_bytes,
    count: usize,
    options: Option<&mw_vocabulary_options>,
    vocabulary: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `tokens`, each token and the options are valid.
    give(vocabulary, "vocabulary", || unsafe {
        let tokens = array(tokens, count, "tokens")?.iter();
        let tokens = tokens.map(|token| array(token.data.cast::<u8>(), token.length, "data"));
        let tokens = tokens.collect::<Result<Vec<_>, _>>()?;
        Ok(Box::new(mw_vocabulary(Vocabulary::new(tokens, &read_options(options)?)?)))
    })
}

/// Reads a model folder or a tokenizer file: tokenizer.json, GGUF, tiktoken, Tekken or
/// SentencePiece.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_load(
    path: *const c_char,
    options: Option<&mw_vocabulary_options>,
    vocabulary: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `path` ends in NUL, and the options are valid.
    give(vocabulary, "vocabulary", || unsafe {
        let loaded = Vocabulary::load(string(path, "path")?, &read_options(options)?)?;
        Ok(Box::new(mw_vocabulary(loaded)))
    })
}

/// Reads the content of a tokenizer file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_bytes(
    content: *const c_char,
    length: usize,
    options: Option<&mw_vocabulary_options>,
    vocabulary: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `content` has `length` bytes, and the options are valid.
    give(vocabulary, "vocabulary", || unsafe {
        let content = array(content.cast::<u8>(), length, "content")?;
        Ok(Box::new(mw_vocabulary(Vocabulary::from_bytes(content, &read_options(options)?)?)))
    })
}

/// The number of ids: the width of the logits. A row of a mask has (size + 31) / 32 words.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_size(
    vocabulary: Option<&mw_vocabulary>,
    size: Option<&mut MaybeUninit<usize>>,
) -> *mut mw_error {
    give(size, "size", || Ok(required(vocabulary, "vocabulary")?.0.size()))
}

/// A token's text, or the name of a special or stop token. It lives as long as `vocabulary`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_token_bytes(
    vocabulary: Option<&mw_vocabulary>,
    token: u32,
    bytes: Option<&mut MaybeUninit<mw_bytes>>,
) -> *mut mw_error {
    give(bytes, "bytes", || {
        let vocabulary = &required(vocabulary, "vocabulary")?.0;
        if token as usize >= vocabulary.size() {
            return Err(MatchError::TokenOutOfRange { token, size: vocabulary.size() }.into());
        }
        let bytes = vocabulary.token_bytes(token);
        Ok(mw_bytes { data: bytes.as_ptr().cast(), length: bytes.len() })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_free(vocabulary: Option<Box<mw_vocabulary>>) {
    release(vocabulary);
}
