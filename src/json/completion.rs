//! A short way to end a document, for token budgets.
//!
//! A *draft* takes the cheapest case of every open value, and adds what each still lacks. It knows
//! nothing of taken texts. Where one may be in its way, the draft is run through the machine, and
//! mended at the byte that the machine refuses.

mod bound;
mod draft;
mod mending;
mod rest;
mod shortest;
mod sizes;

use std::sync::OnceLock;

use self::bound::Bounds;
use self::draft::Draft;

pub(super) use self::mending::fresh_members;
use self::shortest::Shortest;
use super::machine::{JsonMachine, WHITESPACE};

use super::store::{Cursor, Frame, Mode, Store};

use crate::byte_set::ByteSet;
use crate::mask::completion::Completion;
use crate::mask::machine::Machine;

/// After a draft was mended, the next is likely to be too, so only this much of it is written.
const SHORT_DRAFT: usize = 48;

/// The bytes that a draft is mended with, in order, before all others.
const MENDERS: [ByteSet; 2] = [
    ByteSet::of(b"abcdefghijklmnopqrstuvwxyz"),
    ByteSet::of(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
];

/// Made at first use, so that a grammar pays nothing until a matcher has a budget.
#[derive(Default)]
pub(super) struct Tables {
    shortest: OnceLock<Shortest>,
    bounds: OnceLock<Bounds>,
}

/// A byte to mend with, and the measures of the draft after it.
#[derive(Clone, Copy)]
struct Mender {
    byte: u8,
    length: u64,
    tail: u64,
}

impl JsonMachine {
    fn shortest(&self) -> &Shortest {
        self.tables.shortest.get_or_init(|| Shortest::new(&self.nodes, self.root))
    }

    pub(super) fn complete(&self, store: &mut Store, mut at: Cursor, out: &mut Completion) -> bool {
        let mut start = out.bytes.len();
        let Some(first) = self.draft(store, at, out.limit, &mut out.bytes) else { return false };
        if first.depends_on_text {
            out.leeway =
                out.leeway.max(self.shortest().leeway(&self.nodes).saturating_add(first.length));
        }
        if first.doubt_end <= start || !out.is_within_limit() {
            return out.is_within_limit();
        }
        let mark = store.mark();
        if self.step_text(store, at, &out.bytes[start..first.doubt_end]).is_some() {
            return true;
        }
        store.release(mark);
        let mut length = first.length;
        loop {
            if self.is_at_choice(store, at) {
                at = self.commit(store, at).unwrap_or(at);
            }
            let (taken, after, is_refused) =
                self.take_draft(store, at, &out.bytes[start..], length);
            at = after;
            out.bytes.truncate(start + taken);
            if is_refused {
                let (lacking, work) = (out.lacking, &mut out.work_left);
                let mended = self.mend(store, at, !lacking, work);
                let Some((byte, next)) = mended.or_else(|| self.mend(store, at, lacking, work))
                else {
                    return false;
                };
                out.bytes.push(byte);
                at = next;
            }
            if self.can_end(store, at) {
                return out.is_within_limit();
            }
            start = out.bytes.len();
            let Some(draft) = self.draft(store, at, start + SHORT_DRAFT, &mut out.bytes) else {
                return false;
            };
            (length, out.work_left) = (draft.length, out.work_left.saturating_sub(draft.work));
            if out.work_left == 0 || length == 0 || length > out.limit.saturating_sub(start) as u64
            {
                return false;
            }
        }
    }

    /// Whether a value starts here that has a choice of readings.
    fn is_at_choice(&self, store: &Store, at: Cursor) -> bool {
        match (at.mode, store.entries_of(at.frame)) {
            (Mode::Value | Mode::FirstItem, [_, _, ..]) => true,
            (Mode::FirstItem, [only]) => !self.nodes.array(only.case).quota.counters.is_empty(),
            _ => false,
        }
    }

    /// `at` with only the reading that its draft takes. Any other would let a value be mended into
    /// one that does not count toward a quota, over and over.
    fn commit(&self, store: &mut Store, mut at: Cursor) -> Option<Cursor> {
        if at.mode == Mode::FirstItem {
            let must_go_on = self.read(store, at, b']').is_none();
            let frame = self.next_item(store, at.frame).filter(|_| must_go_on)?;
            at = self.cursor(store, frame, Mode::Value);
        }
        let entries = self.draft(store, at, 0, &mut Vec::new())?.entry;
        at.frame = store.push_frame(Frame { entries, ..*store.frame(at.frame) });
        if at.is_risky { self.search(store, at) } else { Some(at) }
    }

    /// How much of a draft is kept, the cursor there, and whether the machine refuses the rest. A
    /// scalar is then mended from the draft's first byte in it, where there is the most choice.
    fn take_draft(
        &self,
        store: &mut Store,
        mut at: Cursor,
        draft: &[u8],
        length: u64,
    ) -> (usize, Cursor, bool) {
        let mut scalar_start = at.mode.is_in_scalar().then_some((0, at));
        for (index, &byte) in draft.iter().enumerate() {
            let frames = store.frames.len();
            let Some(next) = self.step_draft(store, at, byte, length - index as u64) else {
                let (kept, at) = scalar_start.unwrap_or((index, at));
                return (kept, at, true);
            };
            // Where a value has made a new frame, the case that the draft was written for may be gone.
            if next.mode == Mode::After && next.frame as usize >= frames
                || self.is_at_choice(store, next)
            {
                return (index + 1, next, false);
            }
            scalar_start = match (at.mode.is_in_scalar(), next.mode.is_in_scalar()) {
                (_, false) => None,
                (true, true) => scalar_start,
                (false, true) if byte == b'"' => Some((index + 1, next)),
                (false, true) => Some((index, at)),
            };
            at = next;
        }
        (draft.len(), at, false)
    }

    /// One of `among` that the machine takes: if possible one whose draft ends the scalar with no more
    /// mending, and of those the one with the shortest draft.
    fn mend(
        &self,
        store: &mut Store,
        at: Cursor,
        among: ByteSet,
        work_left: &mut u64,
    ) -> Option<(u8, Cursor)> {
        let mut bytes = self.next_bytes(store, at) & among;
        if !at.mode.is_quoted() {
            bytes = bytes & !WHITESPACE;
        }
        let others = !(MENDERS[0] | MENDERS[1]);
        let order =
            [MENDERS[0], MENDERS[1], others & ByteSet::PRINTABLE, others & !ByteSet::PRINTABLE];
        let mut text = Vec::new();
        let Draft { length: least, work, .. } = self.draft(store, at, 0, &mut text)?;
        let (mut free, mut barred) = (None::<Mender>, Vec::new());
        for byte in order.into_iter().flat_map(|group| (group & bytes).iter()) {
            *work_left = work_left.saturating_sub(work);
            let mark = store.mark();
            text.clear();
            if let Some(next) = self.step(store, at, byte)
                && let Some(draft) = self.draft(store, next, SHORT_DRAFT, &mut text)
            {
                let mender = Mender { byte, length: draft.length, tail: draft.tail };
                if !self.ends_scalar(store, next, &text, draft.length) {
                    barred.push(mender);
                } else if free.is_none_or(|free| mender.length < free.length) {
                    free = Some(mender);
                }
            }
            store.release(mark);
            // In a string the byte comes on top of the draft. Elsewhere it may take the place of one.
            if free.is_some_and(|free| free.length + u64::from(!at.mode.is_quoted()) <= least) {
                break;
            }
        }
        // Taking turns keeps items short: always the first byte would make each longer than the last.
        let shortest = barred.iter().map(|mender| mender.length).min();
        barred.retain(|mender| Some(mender.length) == shortest);
        let turn = store.frame(at.frame).count as usize % barred.len().max(1);
        let barred = barred.get(turn).copied();
        // A free scalar that leaves more to write has missed the case that the draft was after.
        let is_good = |free: &Mender| {
            barred.is_none_or(|it| free.length <= it.length || free.tail <= it.tail)
        };
        let Mender { byte, .. } = free.filter(is_good).or(barred)?;
        Some((byte, self.step(store, at, byte)?))
    }

    /// Whether the machine takes the `text` of a draft of `length` bytes up to the end of the current scalar.
    fn ends_scalar(&self, store: &mut Store, mut at: Cursor, text: &[u8], length: u64) -> bool {
        for (index, &byte) in (0..).zip(text) {
            if !at.mode.is_in_scalar() {
                break;
            }
            let Some(next) = self.step_draft(store, at, byte, length - index) else { return false };
            at = next;
        }
        true
    }

    /// Takes the first of a draft's last `length` bytes, unless it ends a fresh key as a declared
    /// name that asks for more. That name's value might be the same object again.
    fn step_draft(&self, store: &mut Store, at: Cursor, byte: u8, length: u64) -> Option<Cursor> {
        let next = self.step(store, at, byte)?;
        let is_dearer = next.mode == Mode::Colon
            && self.draft(store, next, 0, &mut Vec::new())?.length >= length;
        (!is_dearer).then_some(next)
    }
}
