//! Finds the tokens that spell a start of some listed word, by walking the list against a trie.

use std::ops::Range;

use smallvec::SmallVec;

use super::scan::Region;
use super::token_set::Row;
use super::words::{BARE_END, WordChoice, Words, first_bit};
use crate::vocab::trie::{NodeId, Trie};

/// With fewer words on offer, walking them is quicker than going through a whole list's hits.
const MANY_WORDS: u32 = 5;

/// What the walk finds for the words in `first..end`.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    first: u32,
    end: u32,
    found: Found,
}

#[derive(Clone, Copy)]
enum Found {
    /// They all start with this token.
    Token(u32),
    /// The one word leads to this node, and tokens go on from there.
    Passed(NodeId),
}

/// Nodes below a whole word, with the bytes that lead there.
pub(super) type Passed = SmallVec<[(NodeId, SmallVec<[u8; 16]>); 2]>;

impl Words {
    /// The hits of the whole list from the root of the vocabulary's trie. An object asks for them
    /// at each of its keys.
    pub(super) fn hits(&self, trie: &Trie) -> &[Hit] {
        self.from_root.get_or_init(|| {
            let mut hits = Vec::with_capacity(4 * self.len() as usize);
            let all = WordChoice { words: self, range: 0..self.len(), depth: 0, offered: None };
            all.walk(Region { trie, node: Trie::ROOT }, |hit| hits.push(hit));
            hits.into()
        })
    }
}

impl WordChoice<'_> {
    /// Allows the tokens that stay within a word, and lists where others pass the end of one.
    #[inline]
    pub(super) fn cover(
        &self,
        region: Region<'_>,
        is_root: bool,
        row: &mut Row<'_>,
        passed: &mut Passed,
    ) {
        let mut take = |hit: Hit| match hit.found {
            Found::Token(token) => row.add_tokens(&[token]),
            Found::Passed(node) if passed.iter().any(|known| known.0 == node) => {}
            Found::Passed(node) => {
                let rest = &self.words.word(hit.first)[self.depth as usize..];
                passed.push((node, rest.strip_suffix(&[BARE_END]).unwrap_or(rest).into()));
            }
        };
        let count = || {
            self.offered
                .map_or(self.words.len(), |bits| bits.iter().map(|word| word.count_ones()).sum())
        };
        if is_root && self.depth == 0 && count() >= MANY_WORDS {
            let hits = self.words.hits(region.trie).iter();
            hits.filter(|hit| self.first_offered(hit.first..hit.end).is_some())
                .for_each(|hit| take(*hit));
        } else {
            self.walk(region, take);
        }
    }

    #[inline]
    fn first_offered(&self, mut range: Range<u32>) -> Option<u32> {
        match self.offered {
            Some(bits) => first_bit(bits, range),
            None => range.next(),
        }
    }

    fn walk(&self, Region { trie, node }: Region<'_>, mut found: impl FnMut(Hit)) {
        let words = self.words;
        let mut pending = SmallVec::<[_; 8]>::new();
        let mut next = Some((node, self.range.clone(), self.depth));
        while let Some((node, range, depth)) = next.take().or_else(|| pending.pop()) {
            let Some(first) = self.first_offered(range.clone()) else { continue };
            let byte = words.byte(first, depth);
            let is_alone = first + 1 == range.end || words.byte(first + 1, depth) != byte;
            let end = if is_alone {
                first + 1
            } else {
                words.skip_while(first..range.end, depth, |next| next == byte)
            };
            let later = (end < range.end).then_some((node, end..range.end, depth));
            let Some(child) = trie.child(node, byte).filter(|_| byte != BARE_END) else {
                next = later;
                continue;
            };
            pending.extend(later);
            for &token in trie.tokens_at(child) {
                found(Hit { first, end, found: Found::Token(token) });
            }
            if trie.children(child).is_empty() {
                continue;
            }
            let rest = &words.word(first)[depth as usize + 1..];
            if matches!(rest, [] | [BARE_END]) {
                found(Hit { first, end: first + 1, found: Found::Passed(child) });
            }
            next = (!rest.is_empty()).then_some((child, first..end, depth + 1));
        }
    }
}
