//! What a tokenizer file says about its tokens, in terms common to all kinds of file.

use std::collections::BTreeMap;
use std::ops::Range;

use super::families;
use crate::vocab::error::VocabularyError;
use crate::vocab::vocabulary::{Vocabulary, VocabularyOptions, check_size};

/// SentencePiece's stand-in for a space.
pub(super) const SPACE_MARK: char = '▁';

#[derive(Default)]
pub(super) struct Draft {
    bytes: Vec<u8>,
    /// Each id's share of `bytes`; empty for a hole.
    spans: Vec<Range<u32>>,
    /// One more than the highest id of ordinary text. Added tokens may lie beyond the logits, as
    /// Gemma 3's image token does; ordinary ones may not.
    ordinary: usize,
    special: BTreeMap<u32, String>,
    pub stop_tokens: Vec<u32>,
    /// The width of the logits, if a file gives it.
    pub size: Option<usize>,
}

impl Draft {
    /// A token of the tokenizer's own model.
    pub fn ordinary(&mut self, id: u32, text: &[u8]) -> Result<(), VocabularyError> {
        if !self.text(id).is_empty() {
            return Err(VocabularyError::corrupt(format!("two tokens have the id {id}")));
        }
        self.ordinary = self.ordinary.max(id as usize + 1);
        self.put(id, text)
    }

    /// A token that is never text. It replaces any other with its id.
    pub fn special(&mut self, id: u32, name: &str) -> Result<(), VocabularyError> {
        self.special.insert(id, name.to_owned());
        self.put(id, &[])
    }

    /// A token added to the tokenizer without a special flag. Many markers come this way
    /// (`<tool_call>`, `[REFERENCE_DOC_0]`), and so do runs of spaces.
    pub fn added(&mut self, id: u32, name: &str, text: &[u8]) -> Result<(), VocabularyError> {
        match name.as_bytes() {
            [b'<', _, .., b'>'] | [b'[', _, .., b']'] => self.special(id, name),
            _ => self.put(id, text),
        }
    }

    /// An id that no token uses.
    pub fn hole(&mut self, id: u32) -> Result<(), VocabularyError> {
        self.put(id, &[])
    }

    fn put(&mut self, id: u32, text: &[u8]) -> Result<(), VocabularyError> {
        let id = id as usize;
        check_size(id.saturating_add(1))?;
        if self.spans.len() <= id {
            self.spans.resize(id + 1, 0..0);
        }
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(text);
        self.spans[id] = start..self.bytes.len() as u32;
        Ok(())
    }

    /// One more than the highest id so far.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn text(&self, id: u32) -> &[u8] {
        let span = self.spans.get(id as usize).cloned().unwrap_or_default();
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// The id of the special token with this name, or else of the text token that spells it.
    pub fn find(&self, name: &str) -> Option<u32> {
        let special = self.special.iter().find(|(_, known)| *known == name).map(|(&id, _)| id);
        special.or_else(|| (0..self.len() as u32).find(|&id| self.text(id) == name.as_bytes()))
    }

    pub fn finish(mut self, options: &VocabularyOptions) -> Result<Vocabulary, VocabularyError> {
        for id in 0..self.len() as u32 {
            if let Some(name) = families::unflagged_stop_name(self.text(id)) {
                self.special(id, name)?;
            }
        }
        let size = options.size.or(self.size);
        if let Some(size) = size.filter(|&size| size < self.ordinary) {
            let source = if options.size.is_some() { "given" } else { "of the model's config" };
            return Err(VocabularyError::invalid(format!(
                "the size {source} is {size}, but the tokenizer has text tokens up to id {}",
                self.ordinary - 1
            )));
        }
        let kept = self.len().min(size.unwrap_or(usize::MAX)) as u32;
        self.special.split_off(&kept);

        // The caller's names come first, so they win over the file's.
        let mut special_tokens = options.special_tokens.clone();
        let from_file = std::mem::take(&mut self.special);
        special_tokens.extend(from_file.into_iter().map(|(id, name)| (name, id)));
        let stop_tokens = options.stop_tokens.clone().unwrap_or_else(|| {
            let by_name = families::stop_tokens(&special_tokens);
            self.stop_tokens.iter().copied().chain(by_name).collect()
        });
        let options = VocabularyOptions { special_tokens, stop_tokens: Some(stop_tokens), size };
        Vocabulary::new((0..kept).map(|id| self.text(id)), &options)
    }
}

/// Undoes GPT-2's map of bytes to printable characters. A token with any other character stands
/// for itself, as it does in the Hugging Face decoder.
pub(super) fn byte_level(token: &str) -> Vec<u8> {
    let byte = |c: char| match c as u32 {
        printable @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => Some(printable as u8),
        shifted @ 0x100..=0x120 => Some((shifted - 0x100) as u8),
        shifted @ 0x121..=0x142 => Some((shifted - 0x121 + 0x7f) as u8),
        0x143 => Some(0xad),
        _ => None,
    };
    token.chars().map(byte).collect::<Option<_>>().unwrap_or_else(|| token.into())
}

/// The byte of a token such as `<0x0A>`.
pub(super) fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2)
}

/// How a token is flagged, by the numbers that SentencePiece and GGUF share.
#[derive(Clone, Copy)]
pub(super) enum TokenType {
    Normal,
    Control,
    UserDefined,
    Unused,
    Byte(u8),
}

impl TokenType {
    pub fn new(number: u64, id: u32, token: &str) -> Result<Self, VocabularyError> {
        match (number, fallback_byte(token)) {
            (1, _) => Ok(Self::Normal),
            (2 | 3, _) => Ok(Self::Control),
            (4, _) => Ok(Self::UserDefined),
            (0 | 5, _) => Ok(Self::Unused),
            (6, Some(byte)) => Ok(Self::Byte(byte)),
            _ => Err(VocabularyError::corrupt(format!("token {id} cannot have the type {number}"))),
        }
    }
}
