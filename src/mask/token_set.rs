//! Sets of token ids, and the mask row that they are merged into.

use std::sync::Arc;

use crate::bits::{get_bit, set_bit};
use crate::simd::{copy_into, or_into};

pub(crate) enum TokenSet {
    Sparse(Box<[u32]>),
    /// Laid out like a mask row.
    Dense(Arc<[u32]>),
}

impl TokenSet {
    /// Takes the form that is quicker to merge into a row of `words` words.
    pub fn new(tokens: Vec<u32>, words: usize) -> Self {
        if tokens.len() * 24 < words {
            return Self::Sparse(tokens.into());
        }
        let mut bits = vec![0; words];
        tokens.iter().for_each(|&token| set_bit(&mut bits, token, true));
        Self::Dense(bits.into())
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Sparse(tokens) => size_of_val(&**tokens),
            Self::Dense(bits) => size_of_val(&**bits),
        }
    }
}

/// A row being filled. It is cleared as late as possible: a first dense set is copied over it.
pub(super) struct Row<'a> {
    words: &'a mut [u32],
    is_stale: bool,
    /// While present, it gets every token that is added. A dense set ends it.
    pub log: Option<Vec<u32>>,
}

impl<'a> Row<'a> {
    pub fn new(words: &'a mut [u32]) -> Self {
        Self { words, is_stale: true, log: None }
    }

    #[inline]
    pub fn words(&mut self) -> &mut [u32] {
        if self.is_stale {
            self.words.fill(0);
            self.is_stale = false;
        }
        self.words
    }

    /// Whether adding `tokens` would change neither the row nor its log.
    #[inline]
    pub fn has_all(&self, tokens: &[u32]) -> bool {
        !self.is_stale
            && self.log.is_none()
            && tokens.iter().all(|&token| get_bit(self.words, token))
    }

    #[inline]
    pub fn add_tokens(&mut self, tokens: &[u32]) {
        if !tokens.is_empty() {
            if let Some(log) = &mut self.log {
                log.extend_from_slice(tokens);
            }
            let words = self.words();
            tokens.iter().for_each(|&token| set_bit(words, token, true));
        }
    }

    /// Adds each token that comes with `true`, with no branch on that.
    #[inline]
    pub fn add_some(&mut self, tokens: impl Iterator<Item = (u32, bool)>) {
        self.log = None;
        let words = self.words();
        for (token, is_added) in tokens {
            words[(token >> 5) as usize] |= u32::from(is_added) << (token & 31);
        }
    }

    #[inline]
    pub fn add(&mut self, set: &TokenSet) {
        let bits = match set {
            TokenSet::Sparse(tokens) => return self.add_tokens(tokens),
            TokenSet::Dense(bits) => bits,
        };
        self.log = None;
        if std::mem::take(&mut self.is_stale) {
            copy_into(self.words, bits);
        } else {
            or_into(self.words, bits);
        }
    }
}
