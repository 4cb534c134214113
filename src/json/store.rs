//! The JSON machine's state. Nothing in a store is changed once a cursor points to it.

use std::ops::Range;

use super::nodes::{CaseId, NodeId};
use super::taken::{Branch, Taken};
use super::unique::Watch;
use crate::automaton::text::TextState;

use super::bit_tree::BitTree;
use super::offer::Offer;
use crate::number::NumberState;

/// A run of one of the store's vectors.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// What `vector` has gained since it had `start` elements, if anything.
    #[inline]
    pub fn since<T>(start: usize, vector: &[T]) -> Option<Self> {
        (vector.len() > start).then(|| Self::new(start, vector.len()))
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The first six wait for their next token, which white space may precede.
    Value,
    FirstItem,
    FirstKey,
    Key,
    Colon,
    /// A comma or the container's end.
    After,
    InKey,
    InString,
    /// In a number, `true`, `false` or `null`.
    InBare,
    /// At the closing quote of a key or string that is new, but whose text is not known.
    EndOfKey,
    EndOfString,
    Done,
    /// What may follow depends on such an unknown text.
    Unsure,
}

impl Mode {
    #[inline]
    pub fn is_quoted(self) -> bool {
        matches!(self, Self::InKey | Self::InString)
    }

    #[inline]
    pub fn is_in_scalar(self) -> bool {
        self.is_quoted() || self == Self::InBare
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub(super) frame: u32,
    pub(super) mode: Mode,
    /// The ways to finish may all be taken, so they have to be searched.
    pub(super) is_risky: bool,
    /// In a part: the cursor has only declared names, and another part reads any key.
    pub(super) is_shadowed: bool,
    /// The white space that may still come.
    pub(super) gap: u32,
    /// Those over words come first.
    pub(super) threads: Span,
    /// The scalar so far in its plain spelling, kept only where it will matter.
    pub(super) text: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Root,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub container: Container,
    pub parent: u32,
    pub entries: Span,
    /// The members so far, one whose key or position is settled included.
    pub count: u32,
    /// An object's undeclared keys, or the digests of an array's items.
    pub taken: Taken,
    /// `taken` or `watch` lacks a text that is not known.
    pub is_blind: bool,
    /// Present inside an array whose items are compared.
    pub watch: Option<Watch>,
}

/// One live case of a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub case: CaseId,
    /// What the current member's value must satisfy.
    pub child: NodeId,
    /// Or else the member, plus one, whose factor says so.
    pub factor_member: u32,
    pub quota: u32,
    /// The required members still to come. In an array, the repeat.
    pub required_left: u32,
    pub ordered_done: u32,
    /// See `ObjectCase::bit_count`, and for an array `ItemLists`.
    pub bits: BitTree,
}

/// One way to read the current scalar.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thread {
    /// The words in `first..end` agree with the `depth` bytes so far. They are limited to
    /// `offer`, which holds `first`.
    Words {
        case: CaseId,
        first: u32,
        end: u32,
        depth: u32,
        offer: Offer,
    },
    Text {
        case: CaseId,
        state: TextState,
    },
    Number {
        case: CaseId,
        state: NumberState,
    },
}

/// Any number of JSON machines can share one store.
#[derive(Clone, Default)]
pub(crate) struct Store {
    pub(super) frames: Vec<Frame>,
    pub(super) entries: Vec<Entry>,
    pub(super) threads: Vec<Thread>,
    pub(super) text: Vec<u8>,
    pub(super) bits: Vec<u64>,
    pub(super) branches: Vec<Branch>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark([u32; 6]);

impl Store {
    #[inline]
    pub fn mark(&self) -> Mark {
        let Self { frames, entries, threads, text, bits, branches } = self;
        let lengths =
            [frames.len(), entries.len(), threads.len(), text.len(), bits.len(), branches.len()];
        Mark(lengths.map(|length| length as u32))
    }

    #[inline]
    pub fn release(&mut self, mark: Mark) {
        let [frames, entries, threads, text, bits, branches] = mark.0.map(|length| length as usize);
        self.frames.truncate(frames);
        self.entries.truncate(entries);
        self.threads.truncate(threads);
        self.text.truncate(text);
        self.bits.truncate(bits);
        self.branches.truncate(branches);
    }

    #[inline]
    pub(super) fn frame(&self, id: u32) -> &Frame {
        &self.frames[id as usize]
    }

    #[inline]
    pub(super) fn push_frame(&mut self, frame: Frame) -> u32 {
        self.frames.push(frame);
        self.frames.len() as u32 - 1
    }

    #[inline]
    pub(super) fn entries_of(&self, frame: u32) -> &[Entry] {
        &self.entries[self.frame(frame).entries.range()]
    }

    /// Whether the current member's value can meet one demand of a frame and fail another.
    #[inline]
    pub(super) fn has_rivals(&self, frame: u32) -> bool {
        !matches!(self.entries_of(frame), [Entry { factor_member: 0, .. }])
    }

    /// `text` with whatever `write` appends.
    #[inline]
    pub(super) fn extend_text(&mut self, text: Span, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let end = self.text.len();
        write(&mut self.text);
        if text.end as usize == end {
            Span::new(text.start as usize, self.text.len())
        } else {
            self.join_text(text, end)
        }
    }

    /// `text` with the bytes from `added` on, where another text lies in between. Machines that read
    /// side by side write the same bytes, so these are shared, or else each would be copied at every step.
    fn join_text(&mut self, text: Span, added: usize) -> Span {
        let (earlier, new) = self.text.split_at(added);
        let (start, end) = match text.range() {
            range if range.is_empty() && earlier.ends_with(new) => (added - new.len(), added),
            range if earlier[range.end..].starts_with(new) => (range.start, range.end + new.len()),
            range => {
                let new = new.len();
                self.text.extend_from_within(range);
                self.text[added..].rotate_left(new);
                return Span::new(added, self.text.len());
            }
        };
        self.text.truncate(added);
        Span::new(start, end)
    }
}
