//! Compares the items of an array by value.
//!
//! Values are compared by digest, which key order and spelling do not change. A collision could
//! only refuse an item. To know early that an item is new, the leaves (keys, scalars, depths and lengths)
//! seen so far are kept too: an item with an unseen leaf repeats nothing, and needs no more care.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::store::{Container, Frame, Store};
use super::taken::Taken;
use crate::mask::words::{BARE_END, Words};
use crate::number::Decimal;

/// One hash as a reader of doubles sees the value, and one of its exact value.
#[derive(Clone, Copy, Default, Hash)]
struct Digest([u64; 2]);

#[derive(Clone, Copy, Default)]
pub(super) struct Watch {
    /// Whether this container is itself an array whose items are compared.
    compares_items: bool,
    /// Whether the item that this container is part of has had no new leaf yet.
    may_repeat: bool,
    depth: u32,
    leaves: Taken,
    /// Of the members so far.
    digest: Digest,
    key: u64,
}

pub(super) enum Finished<'a> {
    /// In its plain spelling, with its end byte.
    Scalar(&'a [u8]),
    /// The frame that has closed.
    Container(u32),
    /// A scalar that is new, but not known.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    No,
    AsDoubles,
    Exact,
}

/// The fast hashes of hash tables give tuples of different shapes one value.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Digest {
    fn of_scalar(text: &[u8]) -> Self {
        let digits = text.strip_suffix(&[BARE_END]).and_then(|digits| str::from_utf8(digits).ok());
        match digits.and_then(|digits| digits.parse::<f64>().ok().zip(Decimal::parse(digits))) {
            // Adding zero turns -0 into 0.
            Some((double, exact)) => Self([hash((double + 0.0).to_bits()), hash((b'#', exact))]),
            None => Self([hash(text); 2]),
        }
    }
}

/// A word for a set of taken texts. No plain spelling starts with a control character.
fn tagged(tag: u8, value: u64) -> [u8; 9] {
    let mut word = [tag; 9];
    word[1..].copy_from_slice(&value.to_le_bytes());
    word
}

/// The number of values in a list that may spell one value in several ways.
pub(super) fn distinct_literals(words: &Words) -> u64 {
    let mut digests: Vec<_> =
        (0..words.len()).map(|index| Digest::of_scalar(words.word(index)).0[0]).collect();
    digests.sort_unstable();
    digests.dedup();
    digests.len() as u64
}

impl Frame {
    /// Whether this container may yet make an item of an enclosing array a repeat.
    #[inline]
    pub fn may_repeat(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.may_repeat)
    }

    /// Whether the current member's value may be, or be part of, a repeat.
    #[inline]
    pub fn may_repeat_member(&self) -> bool {
        self.watch
            .as_ref()
            .is_some_and(|watch| watch.may_repeat || watch.compares_items && self.count > 1)
    }

    pub fn leaves(&self) -> Taken {
        self.watch.map(|watch| watch.leaves).unwrap_or_default()
    }

    pub fn start_watch(&mut self, store: &mut Store, compares_items: bool) {
        let parent = *store.frame(self.parent);
        let Watch { depth, mut leaves, .. } = parent.watch.unwrap_or_default();
        // Depths count as leaves so that a search for a new item cannot descend for ever.
        let is_new = leaves.insert(&mut store.branches, &tagged(0, depth.into()));
        let may_repeat = parent.may_repeat_member() && !is_new;
        self.is_blind = parent.is_blind && parent.watch.is_some();
        self.watch = Some(Watch {
            compares_items,
            may_repeat,
            depth: depth + 1,
            leaves,
            ..Watch::default()
        });
    }

    /// Notes a key. Returns false if what follows depends on a text that is not known.
    #[inline]
    pub fn watch_key(&mut self, store: &mut Store, key: Option<&[u8]>) -> bool {
        let Some(watch) = &mut self.watch else { return true };
        if watch.may_repeat && self.is_blind && key.is_some() {
            return false;
        }
        watch.may_repeat &= key.is_some_and(|key| watch.leaves.contains(&store.branches, key));
        if let Some(key) = key {
            watch.leaves.insert(&mut store.branches, key);
            watch.key = hash(key);
        }
        true
    }

    /// Notes the current member's value, and tells whether it repeats an item of this array.
    /// `None` if that depends on a text that is not known.
    pub fn watch_value(&mut self, store: &mut Store, value: Finished<'_>) -> Option<Repeat> {
        let may_repeat_member = self.may_repeat_member();
        let Some(watch) = &mut self.watch else { return Some(Repeat::No) };
        let (digest, may_repeat) = match value {
            Finished::Unknown => {
                self.is_blind = true;
                (Digest::default(), false)
            }
            Finished::Scalar(_) if may_repeat_member && self.is_blind => return None,
            Finished::Scalar(text) => {
                let digest = Digest::of_scalar(text);
                let bare = tagged(1, digest.0[0]);
                let leaf = if text.ends_with(b"\"") { text } else { &bare };
                (digest, !watch.leaves.insert(&mut store.branches, leaf) && may_repeat_member)
            }
            Finished::Container(id) => {
                let child = store.frame(id);
                let inner = child.watch.unwrap_or_default();
                self.is_blind |= child.is_blind;
                watch.leaves = inner.leaves;
                let is_array = child.container == Container::Array;
                (Digest(inner.digest.0.map(|half| hash((is_array, half)))), inner.may_repeat)
            }
        };
        if may_repeat && self.is_blind {
            return None;
        }
        // Lengths count as leaves so that a search for a new item cannot append for ever.
        let is_longest = watch.leaves.insert(&mut store.branches, &tagged(2, self.count.into()));
        watch.may_repeat &= may_repeat && !is_longest;
        // A sum does not depend on the order of an object's members.
        let place = if self.container == Container::Array { self.count.into() } else { watch.key };
        for (sum, half) in watch.digest.0.iter_mut().zip(digest.0) {
            *sum = sum.wrapping_add(hash((place, half)));
        }
        if !watch.compares_items {
            return Some(Repeat::No);
        }
        let mut is_new = |half: usize| {
            self.taken.insert(&mut store.branches, &tagged(half as u8, digest.0[half]))
        };
        Some(match (is_new(0), is_new(1)) {
            (false, false) if may_repeat => Repeat::Exact,
            (false, true) if may_repeat => Repeat::AsDoubles,
            _ => Repeat::No,
        })
    }
}
