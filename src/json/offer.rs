//! Which words of a list may still come: an object's names, or the values of items that must differ.

use std::ops::Range;

use super::machine::JsonMachine;
use super::nodes::Case;
use super::store::Store;
use crate::bits::first_one;

/// After so many words that are not on offer, a search skips those that are used up.
const STRETCH: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offer {
    All,
    /// A bit for each word of a list of up to 64.
    Few(u64),
    /// A longer list's bits are worked out where they are read, so that a step stores none.
    Many(Source),
}

/// The live case that makes an offer.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    /// An index into `Store::entries`.
    pub entry: u32,
    /// How many bits it has, and the word of them at which the list's begin.
    pub bit_count: u32,
    pub first_word: u32,
    /// Whether a member may come that is not required.
    pub has_room: bool,
}

impl JsonMachine {
    #[inline]
    pub(super) fn offer(&self, store: &Store, source: Source, length: u32) -> Offer {
        if length <= 64 {
            Offer::Few(self.offered_bits(store, source, 0))
        } else {
            Offer::Many(source)
        }
    }

    /// The bits of the words from `64 * index` on.
    #[inline]
    pub(super) fn offered_bits(&self, store: &Store, source: Source, index: usize) -> u64 {
        let entry = &store.entries[source.entry as usize];
        match self.nodes.case(entry.case) {
            Case::Object(_) => self.offered_names(&store.bits, entry, source.has_room, index),
            _ => {
                !entry.bits.word(&store.bits, source.bit_count, source.first_word as usize + index)
            }
        }
    }

    #[inline]
    pub(super) fn first_offered(
        &self,
        store: &Store,
        offer: Offer,
        mut range: Range<u32>,
    ) -> Option<u32> {
        match offer {
            Offer::All => range.next(),
            Offer::Few(bits) => first_one(range, |_| bits),
            Offer::Many(source) => self.first_of_many(store, source, range),
        }
    }

    #[inline(never)]
    fn first_of_many(&self, store: &Store, source: Source, mut range: Range<u32>) -> Option<u32> {
        let (used, offset) =
            (store.entries[source.entry as usize].bits, source.first_word as usize);
        while !range.is_empty() {
            let from = offset + range.start as usize / 64;
            let gap = used.first_gap(&store.bits, source.bit_count, from) - offset;
            let start = range.start.max(64 * gap as u32);
            range.start = range.end.min(start + STRETCH);
            let first = first_one(start..range.start, |at| self.offered_bits(store, source, at));
            if first.is_some() {
                return first;
            }
        }
        None
    }

    /// The words of `range` that are on offer.
    pub(super) fn all_offered(
        &self,
        store: &Store,
        offer: Offer,
        range: Range<u32>,
    ) -> impl Iterator<Item = u32> {
        let next = move |from| self.first_offered(store, offer, from..range.end);
        std::iter::successors(next(range.start), move |word| next(word + 1))
    }

    #[inline]
    pub(super) fn is_offered(&self, store: &Store, offer: Offer, word: u32) -> bool {
        self.first_offered(store, offer, word..word + 1).is_some()
    }
}
