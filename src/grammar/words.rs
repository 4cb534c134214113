//! A few literal words, read side by side. They need no automaton to be built.

use crate::bits::ones;
use crate::byte_set::ByteSet;

pub(super) struct Word {
    /// Never empty. In lower case if `caseless`.
    pub bytes: Box<[u8]>,
    pub caseless: bool,
}

pub(super) struct Words(Box<[Word]>);

/// The words that match so far and have more to come, as bits, and how much of them is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct WordState {
    pub live: u32,
    pub read: u32,
}

impl WordState {
    fn indexes(self) -> impl Iterator<Item = usize> {
        ones(self.live.into()).map(|index| index as usize)
    }
}

impl Words {
    pub const MOST: usize = u32::BITS as usize;

    /// From 1 to [`MOST`](Self::MOST) words.
    pub fn new(words: Box<[Word]>) -> Self {
        Self(words)
    }

    pub fn start(&self) -> WordState {
        WordState { live: u32::MAX >> (Self::MOST - self.0.len()), read: 0 }
    }

    /// The next state if a word goes on, and whether one ends.
    #[inline]
    pub fn step(&self, at: WordState, byte: u8) -> (Option<WordState>, bool) {
        let (mut live, mut ends) = (0, false);
        let read = at.read as usize;
        for index in at.indexes() {
            let Word { bytes, caseless } = &self.0[index];
            if bytes[read] == if *caseless { byte.to_ascii_lowercase() } else { byte } {
                let is_last = read + 1 == bytes.len();
                ends |= is_last;
                live |= u32::from(!is_last) << index;
            }
        }
        ((live != 0).then_some(WordState { live, read: at.read + 1 }), ends)
    }

    pub fn next_bytes(&self, at: WordState) -> ByteSet {
        let mut next = ByteSet::EMPTY;
        for Word { bytes, caseless } in at.indexes().map(|index| &self.0[index]) {
            let byte = bytes[at.read as usize];
            next.insert(byte);
            next.insert(if *caseless { byte.to_ascii_uppercase() } else { byte });
        }
        next
    }

    /// What is left of each word that still matches.
    pub fn rests(&self, at: WordState) -> impl Iterator<Item = &[u8]> {
        at.indexes().map(move |index| &self.0[index].bytes[at.read as usize..])
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.iter().map(|word| size_of::<Word>() + word.bytes.len()).sum()
    }
}
