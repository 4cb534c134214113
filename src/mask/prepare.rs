//! Builds the slow masks of a grammar ahead of its first token.

use rustc_hash::FxHashSet;

use super::cache::MaskCache;
use super::machine::Lexeme;
use super::scan::Region;
use super::words::Words;
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::vocab::trie::Trie;

/// The most states that are prepared for one grammar, and for one of its lexemes. The misses of a
/// number are cheap, and nearly all are in its first digits.
const MAX_STATES: usize = 2048;
const MAX_TEXT_STATES: usize = 160;
const MAX_NUMBER_STATES: usize = 12;

impl Lexeme<'_> {
    fn step(self, byte: u8) -> Option<Self> {
        Some(match self {
            Self::Text(text, at) => Self::Text(text, text.step(at, byte)?),
            Self::Number(numbers, at) => Self::Number(numbers, numbers.step(at, byte)?),
        })
    }
}

impl MaskCache {
    /// For each of `lexemes`, the states nearest to its start that ASCII text reaches. Even if all
    /// are wide, they fill no more than a quarter of the cache.
    pub fn states_to_prepare<'a>(
        &self,
        lexemes: Vec<(Lexeme<'a>, ByteSet)>,
    ) -> Vec<(Lexeme<'a>, ByteSet)> {
        let limit = MAX_STATES.min(self.budget / 4 / (4 * self.vocabulary.mask_words()).max(1024));
        let share = (limit / lexemes.len().max(1)).max(1);
        let mut seen = FxHashSet::default();
        let mut is_new = |lexeme: Lexeme<'_>, follow| {
            seen.insert((lexeme.clamped(self.vocabulary.longest_token()).key(), follow))
        };
        let mut states = Vec::new();
        for (start, follow) in lexemes.into_iter().take(limit) {
            let most =
                if matches!(start, Lexeme::Text(..)) { MAX_TEXT_STATES } else { MAX_NUMBER_STATES };
            let (mut visited, end) = (states.len(), states.len() + most.min(share));
            states.extend(is_new(start, follow).then_some((start, follow)));
            while let Some(&(lexeme, _)) = states.get(visited).filter(|_| states.len() < end) {
                visited += 1;
                let mut last = None;
                let nexts =
                    (b' '..0x7f).filter(|&byte| byte != b'\\').filter_map(|byte| lexeme.step(byte));
                let distinct = nexts.filter(|next| last.replace(next.key()) != Some(next.key()));
                let room = end - states.len();
                states.extend(
                    distinct
                        .filter(|&next| is_new(next, follow))
                        .take(room)
                        .map(|next| (next, follow)),
                );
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
