//! Spells completions in the fewest tokens. Those of one sequence mostly end alike, so the costs
//! of the last one's suffixes are kept.

use crate::mask::completion::{Completion, NAMED};
use crate::vocab::Vocabulary;

/// The best way to spell a suffix.
#[derive(Clone, Copy)]
struct Split {
    count: u32,
    /// The first token, unless that is named, and its bytes.
    token: u32,
    length: u32,
}

#[derive(Clone, Default)]
pub(super) struct Speller {
    text: Vec<u8>,
    /// For each suffix of `text`, by its length.
    splits: Vec<Option<Split>>,
    /// Likewise, the most tokens of any suffix up to that length.
    peaks: Vec<u32>,
}

impl Speller {
    /// How many of its last bytes `text` has in common with the last text that was counted.
    fn shared(&self, text: &[u8]) -> usize {
        let words =
            self.text.as_rchunks::<8>().1.iter().rev().zip(text.as_rchunks().1.iter().rev());
        let quick = 8 * words.take_while(|(old, new)| old == new).count();
        let bytes = self.text.iter().rev().skip(quick).zip(text.iter().rev().skip(quick));
        quick + bytes.take_while(|(old, new)| old == new).count()
    }

    /// The most tokens that any suffix of the completion takes, if each of its bytes is a token. It
    /// spells nothing, and is exact just after [`count`](Self::count).
    pub fn ceiling(&self, completion: &Completion) -> u64 {
        let shared = self.shared(&completion.bytes);
        u64::from(self.peaks.get(shared).copied().unwrap_or(0))
            + (completion.bytes.len() - shared) as u64
    }

    /// `None` if no tokens spell the completion.
    pub fn count(&mut self, vocabulary: &Vocabulary, completion: &Completion) -> Option<usize> {
        let (text, trie) = (&completion.bytes, vocabulary.trie());
        let shared = self.shared(text);
        self.peaks.resize(shared + 1, 0);
        self.splits.resize(shared + 1, Some(Split { count: 0, token: 0, length: 0 }));
        self.text.clone_from(text);
        for suffix in (0..text.len() - shared).rev().map(|start| &text[start..]) {
            let split = |token, length: u32| {
                let rest = self.splits[suffix.len() - length as usize]?;
                Some(Split { count: rest.count + 1, token, length })
            };
            let mut best = if suffix[0] == NAMED { split(0, 1) } else { None };
            for (length, node) in
                (1..).zip(trie.path(suffix).take_while(|&node| trie.label(node) != NAMED))
            {
                let mut tokens = trie.tokens_at(node).iter();
                if let Some(&token) = tokens.rfind(|token| !completion.stop_tokens.contains(token))
                    && let Some(split) = split(token, length)
                    && best.is_none_or(|best| split.count <= best.count)
                {
                    best = Some(split);
                }
            }
            self.splits.push(best);
            let count = best.map_or(u32::MAX, |split| split.count);
            self.peaks.push(count.max(self.peaks[suffix.len() - 1]));
        }
        self.splits[text.len()].map(|split| split.count as usize)
    }

    /// Among equal splits, earlier tokens are the longer ones.
    pub fn tokens(&mut self, vocabulary: &Vocabulary, completion: &Completion) -> Option<Vec<u32>> {
        let mut tokens = Vec::with_capacity(self.count(vocabulary, completion)? + 1);
        let (mut rest, mut named) = (&completion.bytes[..], completion.named.iter());
        while let Some(&first) = rest.first() {
            let split = self.splits[rest.len()]?;
            tokens.push(if first == NAMED { *named.next()? } else { split.token });
            rest = &rest[split.length as usize..];
        }
        Some(tokens)
    }
}
