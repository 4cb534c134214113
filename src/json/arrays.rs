//! Which items an array can take next, and when it may close.

use super::machine::JsonMachine;
use super::nodes::{ArrayCase, Case, CaseId, Repeats};
use super::quota::fits;
use super::store::{Bits, Cursor, Entry, Frame, Mode, Span, Store, Thread};
use super::unique::{Finished, Repeat};

impl JsonMachine {
    /// The frame that reads one more item. A case splits by the counters that the item may add to.
    pub(super) fn next_item(&self, store: &mut Store, id: u32) -> Option<u32> {
        let mut frame = *store.frame(id);
        let (position, start) = (frame.count, store.entries.len());
        frame.count = position.saturating_add(1);
        for index in frame.entries.range() {
            let entry = store.entries[index];
            let array = self.nodes.array(entry.case);
            // Two splits that have come to the same counts are one from here on.
            let same_case = store.entries[frame.entries.start as usize..index].iter().rev();
            let mut same_case = same_case.take_while(|other| other.case == entry.case);
            if same_case.any(|other| other.quota == entry.quota) {
                continue;
            }
            for variant in array.slot(position) {
                if let Some(quota) = array.quota.next(entry.quota, variant.hits)
                    && fits(frame.count, array.quota.need(frame.count, quota), array.max)
                {
                    store.entries.push(Entry { child: variant.node, quota, ..entry });
                }
            }
        }
        frame.entries = Span::since(start, &store.entries)?;
        Some(store.push_frame(frame))
    }

    pub(super) fn can_close_array(&self, frame: &Frame, entry: &Entry) -> bool {
        let array = self.nodes.array(entry.case);
        frame.count >= array.min
            && entry.required_left == 0
            && array.quota.need(frame.count, entry.quota) == 0
    }

    /// The entry after the `count`th item, which is or is not a repeat, if it still stands.
    pub(super) fn note_item(
        &self,
        store: &mut Store,
        entry: Entry,
        count: u32,
        item: Finished<'_>,
        repeat: Repeat,
    ) -> Option<Entry> {
        let array = self.nodes.array(entry.case);
        match (array.repeats, repeat, item) {
            (Repeats::Forbidden, Repeat::AsDoubles | Repeat::Exact, _) => None,
            (Repeats::Required, Repeat::Exact, _) => Some(Entry { required_left: 0, ..entry }),
            (Repeats::Forbidden, _, Finished::Scalar(text)) => {
                let Some(case) = self.listed_items(array) else { return Some(entry) };
                let words = self.nodes.words(case);
                let used = words.find(text)?;
                let bits = Bits::new(&mut store.bits, words.len(), |pool, index| {
                    let unused = if count == 1 {
                        u64::MAX
                    } else {
                        entry.bits.word(pool, words.len(), index)
                    };
                    unused & !(u64::from(used as usize / 64 == index) << (used % 64))
                });
                Some(Entry { bits, ..entry })
            }
            _ => Some(entry),
        }
    }

    /// The list that an array's items are drawn from, if each may come once. From the first item
    /// on, the bits of the array's entry are then the unused words.
    fn listed_items(&self, array: &ArrayCase) -> Option<CaseId> {
        let ([slot], Repeats::Forbidden) = (&array.slots[..], array.repeats) else { return None };
        let [variant] = slot[..] else { return None };
        let [case] = self.nodes.node(variant.node).cases[..] else { return None };
        matches!(self.nodes.case(case), Case::Strings(_)).then_some(case)
    }

    /// `at`, which starts a string that may repeat. If that is a listed item, only the unused words
    /// are put on offer, as an object's names are, and no search is needed.
    pub(super) fn offer_unused(&self, store: &mut Store, at: Cursor) -> Option<Cursor> {
        let (Mode::InString, false, &[entry]) =
            (at.mode, store.frame(at.frame).may_repeat(), store.entries_of(at.frame))
        else {
            return Some(at);
        };
        let Some(case) = self.listed_items(self.nodes.array(entry.case)) else { return Some(at) };
        let end = self.nodes.words(case).len();
        let first = entry.bits.first_in(&store.bits, end, 0..end)?;
        store.threads[at.threads.start as usize] =
            Thread::Words { case, first, end, depth: 0, offered: Some(entry.bits) };
        Some(Cursor { is_risky: false, ..at })
    }
}
