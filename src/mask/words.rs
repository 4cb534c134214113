//! A sorted list of spelled texts, read like a trie: a prefix is a range of the list.

use std::ops::Range;
use std::sync::OnceLock;

use super::word_walk::{Hit, Hits};
use crate::byte_set::ByteSet;

/// Ends a word that has no closing quote. It sorts first, and JSON never holds it.
pub(crate) const BARE_END: u8 = 0;

/// Up to this many words, going through all is quicker than searching.
const SHORT_RANGE: usize = 32;

/// Each word ends in a quote or in [`BARE_END`], so none is a prefix of another.
#[derive(Clone, Default)]
pub(crate) struct Words {
    text: Vec<u8>,
    spans: Vec<(u32, u32)>,
    first_bytes: ByteSet,
    /// Kept here because a list serves one grammar, and so one vocabulary.
    pub(super) from_root: OnceLock<Hits>,
}

impl Words {
    /// Appends a word as `spell` writes it, then `end`. [`sort`](Self::sort) must follow.
    pub fn push(&mut self, end: u8, spell: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len() as u32;
        spell(&mut self.text);
        self.text.push(end);
        self.first_bytes.insert(self.text[start as usize]);
        self.spans.push((start, self.text.len() as u32));
    }

    pub fn with_capacity(words: usize, bytes: usize) -> Self {
        Self {
            text: Vec::with_capacity(bytes + words),
            spans: Vec::with_capacity(words),
            ..Self::default()
        }
    }

    /// Sorts the words, and gives for each the index that it was pushed at.
    pub fn sort(&mut self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.len()).collect();
        order.sort_unstable_by(|&a, &b| self.word(a).cmp(self.word(b)));
        order.dedup_by(|a, b| self.word(*a) == self.word(*b));
        self.spans = order.iter().map(|&index| self.spans[index as usize]).collect();
        order
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.spans.len() as u32
    }

    /// A word with its end byte.
    #[inline]
    pub fn word(&self, index: u32) -> &[u8] {
        let (start, end) = self.spans[index as usize];
        &self.text[start as usize..end as usize]
    }

    #[inline]
    pub fn byte(&self, index: u32, depth: u32) -> u8 {
        self.text[(self.spans[index as usize].0 + depth) as usize]
    }

    /// Of words that agree on `depth` bytes, those that go on with `byte`.
    #[inline]
    pub fn narrow(&self, range: Range<u32>, depth: u32, byte: u8) -> Range<u32> {
        if range.len() == 1 {
            return range.start..range.start + u32::from(self.byte(range.start, depth) == byte);
        }
        let start = self.skip_while(range.clone(), depth, |next| next < byte);
        start..self.skip_while(start..range.end, depth, |next| next == byte)
    }

    /// The same for several bytes.
    #[inline]
    pub fn narrow_by(&self, mut range: Range<u32>, mut depth: u32, mut bytes: &[u8]) -> Range<u32> {
        while let (2.., [byte, rest @ ..]) = (range.len(), bytes) {
            (range, depth, bytes) = (self.narrow(range, depth, *byte), depth + 1, rest);
        }
        if range.len() == 1 && !self.word(range.start)[depth as usize..].starts_with(bytes) {
            range.end = range.start;
        }
        range
    }

    /// The first word of `range` whose byte at `depth` fails `test`.
    #[inline]
    pub fn skip_while(&self, range: Range<u32>, depth: u32, test: impl Fn(u8) -> bool) -> u32 {
        let spans = &self.spans[range.start as usize..range.end as usize];
        range.start
            + spans.partition_point(|span| test(self.text[(span.0 + depth) as usize])) as u32
    }

    /// The index of a word given with its end byte.
    pub fn find(&self, word: &[u8]) -> Option<u32> {
        let compare =
            |&(start, end): &(u32, u32)| self.text[start as usize..end as usize].cmp(word);
        self.spans.binary_search_by(compare).ok().map(|index| index as u32)
    }

    /// The bytes that follow `prefix` in some word.
    pub fn bytes_after(&self, prefix: &[u8]) -> ByteSet {
        if prefix.is_empty() {
            return self.first_bytes;
        }
        let start = |&(start, end): &(u32, u32)| {
            &self.text[start as usize..(end as usize).min(start as usize + prefix.len())]
        };
        let first = self.spans.partition_point(|span| start(span) < prefix);
        let count = match self.spans[first..].iter().take(4).position(|span| start(span) != prefix)
        {
            Some(few) => few,
            None => self.spans[first..].partition_point(|span| start(span) == prefix),
        };
        let mut range = first as u32..(first + count) as u32;
        let (depth, mut bytes) = (prefix.len() as u32, ByteSet::EMPTY);
        while !range.is_empty() {
            let byte = self.byte(range.start, depth);
            bytes.insert(byte);
            range.start = self.next_run(range.clone(), depth, byte);
        }
        bytes
    }

    /// Steps past the first word of `range`, and in a long range past all that share its `byte`.
    #[inline]
    pub fn next_run(&self, range: Range<u32>, depth: u32, byte: u8) -> u32 {
        if range.len() <= SHORT_RANGE {
            range.start + 1
        } else {
            self.skip_while(range, depth, |next| next == byte)
        }
    }

    /// The texts that a list of strings stands for.
    pub fn decoded(&self) -> impl Iterator<Item = String> {
        let quoted = (0..self.len()).map(|index| [b"\"", self.word(index)].concat());
        quoted.filter_map(|json| serde_json::from_slice(&json).ok())
    }

    pub fn memory_bytes(&self) -> usize {
        // A word starts with about four tokens.
        self.text.capacity() + self.spans.len() * (size_of::<(u32, u32)>() + 4 * size_of::<Hit>())
    }
}

/// The words of a list that may still come: those in `range` that are on offer. They agree on the
/// `depth` bytes that have been read.
pub(crate) struct WordChoice<'a> {
    pub words: &'a Words,
    pub range: Range<u32>,
    pub depth: u32,
    /// A bit for each word of the list. `None` offers all.
    pub offered: Option<&'a [u64]>,
}
