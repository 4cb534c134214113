//! Finds the tokens that spell a start of some listed word, by walking the list against a trie.

use std::ops::Range;

use smallvec::SmallVec;

use super::scan::Region;
use super::token_set::Row;
use super::words::{BARE_END, WordChoice, Words};
use crate::bits::first_one;
use crate::vocab::trie::{NodeId, Trie};

/// Fewer words than this are not worth the memory of their hits.
const MANY_WORDS: u32 = 5;
/// Walking a word takes as long as testing the hits of this many.
const WALK_COST: u32 = 8;

/// A token that all the words in `first..end` start with.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    first: u32,
    end: u32,
    token: u32,
}

enum Found {
    Token(Hit),
    /// This word leads to the node, and tokens go on from there.
    Passed(u32, NodeId),
}

/// What the walk of a whole list finds from the root of the vocabulary's trie.
#[derive(Clone)]
pub(super) struct Hits {
    tokens: Box<[Hit]>,
    passed: Box<[(u32, NodeId)]>,
}

/// Nodes below a whole word, with the bytes that lead there.
pub(super) type Passed = SmallVec<[(NodeId, SmallVec<[u8; 16]>); 2]>;

impl Words {
    /// An object asks for these at each of its keys.
    fn hits(&self, trie: &Trie) -> &Hits {
        self.from_root.get_or_init(|| {
            let (mut tokens, mut passed) =
                (Vec::with_capacity(4 * self.len() as usize), Vec::new());
            let all = WordChoice { words: self, range: 0..self.len(), depth: 0, offered: None };
            all.walk(Region::whole(trie), |found| match found {
                Found::Token(hit) => tokens.push(hit),
                Found::Passed(word, node) => passed.push((word, node)),
            });
            Hits { tokens: tokens.into(), passed: passed.into() }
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
        if !(is_root && self.depth == 0 && self.offers_many()) {
            return self.walk(region, |found| match found {
                Found::Token(hit) => row.add_tokens(&[hit.token]),
                Found::Passed(word, node) => self.pass(word, node, passed),
            });
        }
        let hits = self.words.hits(region.trie);
        let tokens = hits.tokens.iter();
        match self.offered {
            None => row.add_some(tokens.map(|hit| (hit.token, true))),
            Some(&[bits]) => {
                row.add_some(tokens.map(|hit| {
                    (hit.token, bits << (64 - hit.end) >> (64 - hit.end + hit.first) != 0)
                }))
            }
            Some(bits) => row
                .add_some(tokens.map(|hit| {
                    (hit.token, first_one(hit.first..hit.end, |at| bits[at]).is_some())
                })),
        }
        for &(word, node) in &hits.passed {
            if self.first_offered(word..word + 1).is_some() {
                self.pass(word, node, passed);
            }
        }
    }

    /// Whether going through the whole list's hits is quicker than walking the words on offer.
    #[inline]
    fn offers_many(&self) -> bool {
        let count = |bits: &[u64]| bits.iter().map(|word| word.count_ones()).sum();
        let offered = self.offered.map_or(self.words.len(), count);
        offered >= MANY_WORDS.max(self.words.len() / WALK_COST)
    }

    fn pass(&self, word: u32, node: NodeId, passed: &mut Passed) {
        if passed.iter().all(|known| known.0 != node) {
            let rest = &self.words.word(word)[self.depth as usize..];
            passed.push((node, rest.strip_suffix(&[BARE_END]).unwrap_or(rest).into()));
        }
    }

    #[inline]
    fn first_offered(&self, mut range: Range<u32>) -> Option<u32> {
        match self.offered {
            Some(bits) => first_one(range, |index| bits[index]),
            None => range.next(),
        }
    }

    fn walk(&self, Region { trie, node }: Region<'_>, mut found: impl FnMut(Found)) {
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
                found(Found::Token(Hit { first, end, token }));
            }
            if trie.children(child).is_empty() {
                continue;
            }
            let rest = &words.word(first)[depth as usize + 1..];
            if matches!(rest, [] | [BARE_END]) {
                found(Found::Passed(first, child));
            }
            next = (!rest.is_empty()).then_some((child, first..end, depth + 1));
        }
    }
}
