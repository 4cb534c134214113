//! Compares the items of an array by value.
//!
//! Values are compared by digest, which key order and spelling do not change. A collision could
//! only refuse an item. To know early that an item is new, the leaves (keys, scalars, depths and lengths)
//! seen so far are kept too: an item with an unseen leaf repeats nothing, and needs no more care.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use smallvec::{SmallVec, smallvec};

use super::store::{Container, Frame, Store};
use super::taken::Taken;
use crate::byte_set::ByteSet;
use crate::mask::machine::Exceptions;
use crate::mask::words::{BARE_END, Words};
use crate::number::{Decimal, EXACT_DIGITS};

/// The first bytes of the leaves that are no string. No plain spelling starts with a control
/// character. Small integers, `true`, `false` and `null` are spelled out, and other numbers hashed.
const DEPTH: u8 = 0;
const LENGTH: u8 = 1;
const SPELLED: u8 = 2;
const HASHED: u8 = 3;

/// The size of an item bounds the bytes in which a token budget might spell it again. A number
/// counts for this much, and any other value for its bytes and a margin for escapes and punctuation.
pub(super) const NUMBER_SIZE: u16 = 72;
pub(super) const TEXT_MARGIN: u16 = 14;

type Leaf = SmallVec<[u8; 24]>;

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
    /// The size of the members so far, and of the longest of them. Both saturate.
    size: u16,
    longest: u16,
    /// Of the members so far.
    digest: Digest,
    key: u64,
}

#[derive(Clone, Copy)]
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
    /// With the scalar's leaf, unless that is its text.
    fn of_scalar(text: &[u8]) -> (Self, Option<Leaf>) {
        let Some(bare) = text.strip_suffix(&[BARE_END]) else {
            return (Self([hash(text); 2]), None);
        };
        let spelled = |text: &[u8]| {
            let mut leaf: Leaf = smallvec![SPELLED];
            leaf.extend_from_slice(text);
            leaf.push(BARE_END);
            leaf
        };
        let digits = str::from_utf8(bare).unwrap_or_default();
        let is_plain = bare.len() <= EXACT_DIGITS as usize
            && digits != "-0"
            && bare.iter().all(|&byte| byte.is_ascii_digit() || byte == b'-');
        let Some(double) = (!is_plain).then(|| digits.parse::<f64>().ok()).flatten() else {
            return (Self([hash(bare); 2]), Some(spelled(bare)));
        };
        let exact = Decimal::parse(digits);
        if double.fract() != 0.0 || double.abs() >= 10f64.powi(EXACT_DIGITS as i32) {
            let rough = hash(double.to_bits());
            return (
                Self([rough, hash((b'#', exact))]),
                Some(Leaf::from_slice(&tagged(HASHED, rough))),
            );
        }
        let plain = (double as i64).to_string();
        let rough = hash(plain.as_bytes());
        let fine = if exact == Decimal::parse(&plain) { rough } else { hash((b'#', exact)) };
        (Self([rough, fine]), Some(spelled(plain.as_bytes())))
    }
}

fn tagged(tag: u8, value: u64) -> [u8; 9] {
    let mut word = [tag; 9];
    word[1..].copy_from_slice(&value.to_le_bytes());
    word
}

fn counted(tag: u8, count: u32) -> [u8; 5] {
    let [first, second, third, fourth] = count.to_be_bytes();
    [tag, first, second, third, fourth]
}

fn text_size(text: &[u8]) -> u16 {
    u16::try_from(text.len()).unwrap_or(u16::MAX).saturating_add(TEXT_MARGIN)
}

/// The number of values in a list that may spell one value in several ways.
pub(super) fn distinct_literals(words: &Words) -> u64 {
    let mut digests: Vec<_> =
        (0..words.len()).map(|index| Digest::of_scalar(words.word(index)).0.0[0]).collect();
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

    /// Those of a scalar in this container that is on its way to no taken one.
    #[inline]
    pub fn exceptions(&self) -> Exceptions {
        if self.watch.is_some() { Exceptions::Later } else { Exceptions::None }
    }

    pub fn leaves(&self) -> Taken {
        self.watch.map(|watch| watch.leaves).unwrap_or_default()
    }

    /// Whether a listed word, with its end byte, has come in any item.
    pub fn has_seen(&self, store: &Store, word: &[u8]) -> bool {
        let leaf = word.ends_with(&[BARE_END]).then(|| Digest::of_scalar(word).1).flatten();
        self.leaves().contains(&store.branches, leaf.as_deref().unwrap_or(word))
    }

    /// The bytes that follow `digits` in the integers so far, with [`BARE_END`] if it is one of them.
    /// `None` if a number has come that is too large or fine to be known by its digits.
    pub fn bytes_after_integer(&self, store: &Store, digits: &[u8]) -> Option<ByteSet> {
        let (leaves, mut prefix) = (self.leaves(), Leaf::from_slice(&[SPELLED]));
        prefix.extend_from_slice(digits);
        let is_known = !self.is_blind && !leaves.contains(&store.branches, &[HASHED]);
        is_known.then(|| leaves.bytes_after(&store.branches, &prefix))
    }

    /// What this container adds to the size of the longest item of the outermost array around it
    /// that compares its items. See [`NUMBER_SIZE`].
    pub fn watched_size(&self) -> u64 {
        match self
            .watch
            .map_or(0, |watch| if watch.depth == 1 { watch.longest } else { watch.size })
        {
            u16::MAX => u64::MAX,
            size => size.into(),
        }
    }

    pub fn start_watch(&mut self, store: &mut Store, compares_items: bool) {
        let parent = *store.frame(self.parent);
        let Watch { depth, mut leaves, .. } = parent.watch.unwrap_or_default();
        // Depths count as leaves so that a search for a new item cannot descend for ever.
        let is_new = leaves.insert(&mut store.branches, &counted(DEPTH, depth));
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
            watch.size = watch.size.saturating_add(text_size(key));
        }
        true
    }

    /// Notes the current member's value, and tells whether it repeats an item of this array.
    /// `None` if that depends on a text that is not known.
    pub fn watch_value(&mut self, store: &mut Store, value: Finished<'_>) -> Option<Repeat> {
        let may_repeat_member = self.may_repeat_member();
        let Some(watch) = &mut self.watch else { return Some(Repeat::No) };
        let (digest, size, may_repeat) = match value {
            Finished::Scalar(_) | Finished::Unknown if may_repeat_member && self.is_blind => {
                return None;
            }
            Finished::Unknown => {
                self.is_blind = true;
                (Digest::default(), 0, false)
            }
            Finished::Scalar(text) => {
                let (digest, leaf) = Digest::of_scalar(text);
                let is_new =
                    watch.leaves.insert(&mut store.branches, leaf.as_deref().unwrap_or(text));
                let is_number = leaf.is_some() && !text[0].is_ascii_alphabetic();
                let size = if is_number { NUMBER_SIZE } else { text_size(text) };
                (digest, size, !is_new && may_repeat_member)
            }
            Finished::Container(id) => {
                let child = store.frame(id);
                let inner = child.watch.unwrap_or_default();
                self.is_blind |= child.is_blind;
                watch.leaves = inner.leaves;
                let is_array = child.container == Container::Array;
                let digest = Digest(inner.digest.0.map(|half| hash((is_array, half))));
                (digest, inner.size.saturating_add(TEXT_MARGIN), inner.may_repeat)
            }
        };
        if may_repeat && self.is_blind {
            return None;
        }
        (watch.size, watch.longest) = (watch.size.saturating_add(size), watch.longest.max(size));
        // The outermost array is no part of an item.
        if watch.depth > 1 {
            // Lengths count as leaves so that a search for a new item cannot append for ever.
            let is_longest = watch.leaves.insert(&mut store.branches, &counted(LENGTH, self.count));
            watch.may_repeat &= may_repeat && !is_longest;
            // A sum does not depend on the order of an object's members.
            let is_array = self.container == Container::Array;
            let place = if is_array { self.count.into() } else { watch.key };
            for (sum, half) in watch.digest.0.iter_mut().zip(digest.0) {
                *sum = sum.wrapping_add(hash((place, half)));
            }
        }
        if !watch.compares_items {
            return Some(Repeat::No);
        }
        let [rough, fine] = digest.0;
        let mut word = Leaf::from_slice(&rough.to_le_bytes());
        let is_alike = may_repeat && self.taken.contains(&store.branches, &word);
        // Most values are exact as doubles, and a short word is quicker to add.
        if rough == fine {
            word.push(0);
        } else {
            word.extend_from_slice(&tagged(1, fine));
        }
        let is_new = self.taken.insert(&mut store.branches, &word);
        Some(match (is_alike, is_new) {
            (true, false) => Repeat::Exact,
            (true, true) => Repeat::AsDoubles,
            (false, _) => Repeat::No,
        })
    }
}
