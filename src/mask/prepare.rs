//! Builds the slow masks of a grammar ahead of its first token.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::cache::MaskCache;
use super::machine::Lexeme;
use super::scan::Region;
use super::words::Words;
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::vocab::trie::Trie;

/// The most lexeme states that one grammar prepares.
const MAX_STATES: usize = 2048;

impl Lexeme<'_> {
    fn step(self, byte: u8) -> Option<Self> {
        Some(match self {
            Self::Text(text, at) => Self::Text(text, text.step(at, byte)?),
            Self::Number(numbers, at) => Self::Number(numbers, numbers.step(at, byte)?),
        })
    }
}

impl MaskCache {
    /// The states of `lexemes` that ASCII text reaches, nearest to a start first. Even if all
    /// are wide, they fill no more than a quarter of the cache.
    pub fn states_to_prepare<'a>(
        &self,
        lexemes: Vec<(Lexeme<'a>, ByteSet)>,
    ) -> Vec<(Lexeme<'a>, ByteSet)> {
        let limit = MAX_STATES.min(self.budget / 4 / (4 * self.vocabulary.mask_words()).max(1024));
        let mut pending = VecDeque::from(lexemes);
        let mut seen = FxHashSet::default();
        let mut states = Vec::new();
        while states.len() < limit
            && let Some((lexeme, follow)) = pending.pop_front()
        {
            if seen.insert((lexeme.clamped(self.vocabulary.longest_token()).key(), follow)) {
                states.push((lexeme, follow));
                let mut last = None;
                let nexts =
                    (0..0x80).filter(|&byte| byte != b'\\').filter_map(|byte| lexeme.step(byte));
                let distinct = nexts.filter(|next| last.replace(next.key()) != Some(next.key()));
                pending.extend(distinct.map(|next| (next, follow)));
            }
        }
        states
    }

    pub fn prepare_words(&self, words: &Words) {
        words.hits(self.vocabulary.trie());
    }

    pub fn prepare(&self, lexeme: Lexeme<'_>, follow: &ByteSet) {
        let region = Region { trie: self.vocabulary.trie(), node: Trie::ROOT };
        self.with_generation(|generation| {
            generation.entry(self, region, lexeme, follow);
        });
    }
}
