//! Which items an array can take next, and when it may close.

use super::machine::JsonMachine;
use super::nodes::Repeats;
use super::quota::fits;
use super::store::{Entry, Frame, Span, Store};
use super::unique::Repeat;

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

    /// The entry after an item that is or is not a repeat, if it still stands.
    pub(super) fn note_repeat(&self, entry: Entry, repeat: Repeat) -> Option<Entry> {
        match (self.nodes.array(entry.case).repeats, repeat) {
            (Repeats::Forbidden, Repeat::AsDoubles | Repeat::Exact) => None,
            (Repeats::Required, Repeat::Exact) => Some(Entry { required_left: 0, ..entry }),
            _ => Some(entry),
        }
    }
}
