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
pub(super) use self::mending::fresh_members;
use self::shortest::Shortest;
use super::machine::{JsonMachine, WHITESPACE};
use super::store::{Cursor, Mode, Store};
use crate::automaton::finish::PRINTABLE;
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

fn is_in_scalar(at: Cursor) -> bool {
    matches!(at.mode, Mode::InKey | Mode::InString | Mode::InBare)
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
        loop {
            let (taken, after) = self.take_draft(store, at, &out.bytes[start..]);
            at = after;
            if start + taken < out.bytes.len() {
                out.bytes.truncate(start + taken);
                let mended = self.mend(store, at, !out.lacking);
                let Some((byte, next)) = mended.or_else(|| self.mend(store, at, out.lacking))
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
            if draft.length == 0 || draft.length > out.limit.saturating_sub(start) as u64 {
                return false;
            }
        }
    }

    /// How much of a draft is kept, and the cursor there. A scalar that the machine refuses is
    /// mended from the draft's first byte in it, where there is the most choice.
    fn take_draft(&self, store: &mut Store, mut at: Cursor, draft: &[u8]) -> (usize, Cursor) {
        let mut scalar_start = is_in_scalar(at).then_some((0, at));
        for (index, &byte) in draft.iter().enumerate() {
            let Some(next) = self.step(store, at, byte) else {
                return scalar_start.unwrap_or((index, at));
            };
            scalar_start = match (is_in_scalar(at), is_in_scalar(next)) {
                (_, false) => None,
                (true, true) => scalar_start,
                (false, true) if byte == b'"' => Some((index + 1, next)),
                (false, true) => Some((index, at)),
            };
            at = next;
        }
        (draft.len(), at)
    }

    /// One of `among` that the machine takes: if possible one whose draft ends the scalar with no more
    /// mending, and of those the one with the shortest draft.
    fn mend(&self, store: &mut Store, at: Cursor, among: ByteSet) -> Option<(u8, Cursor)> {
        let mut bytes = self.next_bytes(store, at) & among;
        if !matches!(at.mode, Mode::InKey | Mode::InString) {
            bytes = bytes & !WHITESPACE;
        }
        let others = !(MENDERS[0] | MENDERS[1]);
        let order = [MENDERS[0], MENDERS[1], others & PRINTABLE, others & !PRINTABLE];
        let mut text = Vec::new();
        let least = self.draft(store, at, 0, &mut text)?.length;
        let (mut free, mut barred) = (None::<(u64, u8)>, Vec::new());
        for byte in order.into_iter().flat_map(|group| (group & bytes).iter()) {
            let mark = store.mark();
            text.clear();
            if let Some(next) = self.step(store, at, byte)
                && let Some(draft) = self.draft(store, next, SHORT_DRAFT, &mut text)
            {
                if !self.ends_scalar(store, next, &text) {
                    barred.push((draft.length, byte));
                } else if free.is_none_or(|(length, _)| draft.length < length) {
                    free = Some((draft.length, byte));
                }
            }
            store.release(mark);
            if free.is_some_and(|(length, _)| length <= least) {
                break;
            }
        }
        // Taking turns keeps items short: always the first byte would make each longer than the last.
        let shortest = barred.iter().map(|&(length, _)| length).min();
        barred.retain(|&(length, _)| Some(length) == shortest);
        let turn = store.frame(at.frame).count as usize % barred.len().max(1);
        let (_, byte) = free.or(barred.get(turn).copied())?;
        Some((byte, self.step(store, at, byte)?))
    }

    /// Whether the machine takes `text` up to the end of the current scalar.
    fn ends_scalar(&self, store: &mut Store, mut at: Cursor, text: &[u8]) -> bool {
        for &byte in text {
            if !is_in_scalar(at) {
                break;
            }
            let Some(next) = self.step(store, at, byte) else { return false };
            at = next;
        }
        true
    }
}
