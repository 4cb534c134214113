//! Which items an array can take next, and when it may close.

use super::machine::JsonMachine;
use super::nodes::{ItemLists, Repeats};
use super::offer::Source;
use super::quota::fits;
use super::store::{Container, Cursor, Entry, Frame, Span, Store, Thread};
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

    /// The entry after an item, which is or is not a repeat, if it still stands.
    pub(super) fn note_item(
        &self,
        store: &mut Store,
        entry: Entry,
        item: Finished<'_>,
        repeat: Repeat,
    ) -> Option<Entry> {
        let array = self.nodes.array(entry.case);
        match (array.repeats, repeat, item) {
            (Repeats::Forbidden, Repeat::AsDoubles | Repeat::Exact, _) => None,
            (Repeats::Required, Repeat::Exact, _) => Some(Entry { required_left: 0, ..entry }),
            (Repeats::Forbidden, _, Finished::Scalar(text)) => {
                let ItemLists { ref lists, bit_count, .. } = array.item_lists;
                let used = lists.iter().filter_map(|&(case, first_word)| {
                    Some(64 * first_word + self.nodes.words(case).find(text)?)
                });
                let bits =
                    used.fold(entry.bits, |bits, bit| bits.with(&mut store.bits, bit_count, bit));
                Some(Entry { bits, ..entry })
            }
            _ => Some(entry),
        }
    }

    /// `at`, which starts a scalar that may repeat. Of the lists that an item is drawn from, only the
    /// unused words are put on offer, as an object's names are.
    pub(super) fn offer_unused(&self, store: &mut Store, at: Cursor) -> Option<Cursor> {
        let frame = store.frame(at.frame);
        let (Container::Array, false, [entry]) =
            (frame.container, frame.may_repeat(), store.entries_of(at.frame))
        else {
            return Some(at);
        };
        let ItemLists { ref lists, bit_count, are_all } = self.nodes.array(entry.case).item_lists;
        if lists.is_empty() {
            return Some(at);
        }
        let entry = frame.entries.start;
        let threads = Self::map_threads(store, at.threads, |store, thread| {
            let Thread::Words { case, end, .. } = thread else { return Some(thread) };
            let &(_, first_word) = lists.iter().find(|list| list.0 == case)?;
            let offer =
                self.offer(store, Source { entry, bit_count, first_word, has_room: true }, end);
            let first = self.first_offered(store, offer, 0..end)?;
            Some(Thread::Words { case, first, end, depth: 0, offer })
        })?;
        Some(Cursor { threads, is_risky: !are_all, ..at })
    }
}
