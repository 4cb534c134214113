//! Which keys an object can take next, and when it may close.

use smallvec::SmallVec;

use super::bit_tree::BitTree;
use super::machine::{Cases, JsonMachine};
use super::nodes::{CaseId, Demand, KeyClass, NodeId, ObjectCase};
use super::offer::Source;
use super::quota::fits;
use super::store::{Cursor, Entry, Frame, Mode, Span, Store, Thread};
use crate::bits::ones;

impl ObjectCase {
    /// Whether one more member that is not required leaves room for those that are.
    #[inline]
    fn has_room(&self, frame: &Frame, entry: &Entry, quota: u32) -> bool {
        fits(
            (frame.count + 1).saturating_add(entry.required_left),
            self.quota.need(0, quota),
            self.max,
        )
    }

    /// The entries that an undeclared key of `class` leads to.
    #[inline]
    fn class_entries(
        &self,
        frame: &Frame,
        entry: &Entry,
        class: &KeyClass,
    ) -> impl Iterator<Item = Entry> {
        let is_turn = entry.ordered_done as usize == self.ordered.len();
        class.variants.iter().filter(move |_| is_turn).filter_map(move |variant| {
            let quota = self.quota.next(entry.quota, variant.hits)?;
            let next = Entry { child: variant.node, factor_member: 0, quota, ..*entry };
            self.has_room(frame, entry, quota).then_some(next)
        })
    }

    /// What the options of a factor that still stand ask of one member, each with its bit.
    fn demands(
        &self,
        pool: &[u64],
        bits: BitTree,
        member: u32,
    ) -> impl Iterator<Item = (u32, Demand)> {
        let place = self.members[member as usize].factor.into_iter();
        let options = place.flat_map(|(factor, slot)| {
            let factor = &self.factors[factor as usize];
            (factor.first_bit..).zip(factor.options.iter().map(move |option| option[slot as usize]))
        });
        options.filter(move |&(bit, _)| !bits.contains(pool, self.bit_count(), bit))
    }
}

impl JsonMachine {
    /// One word of the bits of the declared names that may come next.
    #[inline]
    pub(super) fn offered_names(
        &self,
        pool: &[u64],
        entry: &Entry,
        has_room: bool,
        index: usize,
    ) -> u64 {
        let object = self.nodes.object(entry.case);
        let optional = if has_room { object.optional[index] } else { 0 };
        let in_turn = object.ordered.get(entry.ordered_done as usize);
        let in_turn = in_turn.filter(|&&member| member as usize / 64 == index);
        let mut word = optional | object.unordered[index];
        if word != 0 {
            word &= !entry.bits.word(pool, object.bit_count(), index);
        }
        word |= in_turn.map_or(0, |member| 1 << (member % 64));
        for bit in ones(object.in_factors.get(index).map_or(0, |members| members & word)) {
            let mut demands = object.demands(pool, entry.bits, 64 * index as u32 + bit);
            let has_value = demands.any(|(_, demand)| self.nodes.is_satisfiable(demand.node));
            word &= !(u64::from(!has_value) << bit);
        }
        word
    }

    /// A thread over the names that one of a frame's entries offers, if there are any.
    #[inline]
    fn names_thread(&self, store: &Store, frame: &Frame, index: usize) -> Option<Thread> {
        let entry @ Entry { case, quota, .. } = store.entries[index];
        let object = self.nodes.object(case);
        let (end, has_room) = (object.names.len(), object.has_room(frame, &entry, quota));
        let offer = self.offer(
            store,
            Source { entry: index as u32, bit_count: object.bit_count(), first_word: 0, has_room },
            end,
        );
        let first = self.first_offered(store, offer, 0..end)?;
        Some(Thread::Words { case, first, end, depth: 0, offer })
    }

    /// The classes of undeclared keys that may come next.
    #[inline]
    fn open_classes(&self, frame: &Frame, entry: &Entry) -> impl Iterator<Item = CaseId> {
        let object = self.nodes.object(entry.case);
        let classes = object.classes.iter();
        classes
            .filter(move |class| object.class_entries(frame, entry, class).next().is_some())
            .map(|class| class.key)
    }

    /// The cursor after a comma, if any key can follow.
    pub(super) fn next_key(&self, store: &mut Store, id: u32) -> Option<Cursor> {
        let (frame, at) = (store.frame(id), self.cursor(store, id, Mode::Key));
        let mut has_finite_class = false;
        for (index, entry) in frame.entries.range().zip(store.entries_of(id)) {
            if self.names_thread(store, frame, index).is_some() {
                return Some(at);
            }
            for key in self.open_classes(frame, entry) {
                let (text, start) = self.nodes.text(key);
                if text.is_endless(start) {
                    return Some(at);
                }
                has_finite_class = true;
            }
        }
        has_finite_class.then_some(Cursor { is_risky: true, ..at })
    }

    pub(super) fn open_key(&self, store: &mut Store, id: u32) -> Option<Cursor> {
        let frame = *store.frame(id);
        let (start, mut keys) = (store.threads.len(), Cases::new());
        for index in frame.entries.range() {
            store.threads.extend(self.names_thread(store, &frame, index));
            for key in self.open_classes(&frame, &store.entries[index]) {
                if !keys.contains(&key) {
                    keys.push(key);
                }
            }
        }
        let has_names = store.threads.len() > start;
        store
            .threads
            .extend(keys.iter().map(|&case| Thread::Text { case, state: self.nodes.text(case).1 }));
        let threads = Span::since(start, &store.threads)?;
        let at = self.cursor(store, id, Mode::InKey);
        let is_risky = at.is_risky || !keys.is_empty() && (!has_names || frame.is_blind);
        Some(Cursor { threads, is_risky, ..at })
    }

    /// Ends a key. `key` is its plain spelling with the closing quote, or `None` for a new one that
    /// is not known. It satisfies the key classes in `classes`.
    pub(super) fn close_key(
        &self,
        store: &mut Store,
        id: u32,
        key: Option<&[u8]>,
        classes: &[CaseId],
    ) -> Option<Cursor> {
        let mut frame = *store.frame(id);
        let is_new =
            classes.is_empty() || key.is_none_or(|key| !frame.taken.contains(&store.branches, key));
        let (start, mut is_undeclared) = (store.entries.len(), false);
        for index in frame.entries.range() {
            let entry = store.entries[index];
            let object = self.nodes.object(entry.case);
            if let Some(member) = key.and_then(|key| object.names.find(key)) {
                let next = self.take_member(store, &frame, entry, member);
                store.entries.extend(next);
                continue;
            }
            for class in
                object.classes.iter().filter(|class| is_new && classes.contains(&class.key))
            {
                for next in object.class_entries(&frame, &entry, class) {
                    let same_case = store.entries[start..].iter().rev();
                    let mut same_case = same_case.take_while(|other| other.case == next.case);
                    if !same_case
                        .any(|other| (other.quota, other.child) == (next.quota, next.child))
                    {
                        store.entries.push(next);
                        is_undeclared = true;
                    }
                }
            }
        }
        frame.entries = Span::since(start, &store.entries)?;
        frame.count += 1;
        match key {
            Some(key) if is_undeclared => _ = frame.taken.insert(&mut store.branches, key),
            Some(_) => {}
            None => frame.is_blind = true,
        }
        if !frame.watch_key(store, key) {
            return Some(self.cursor(store, id, Mode::Unsure));
        }
        let id = store.push_frame(frame);
        Some(self.cursor(store, id, Mode::Colon))
    }

    #[inline]
    fn take_member(
        &self,
        store: &mut Store,
        frame: &Frame,
        entry: Entry,
        index: u32,
    ) -> Option<Entry> {
        let object = self.nodes.object(entry.case);
        let has_room = object.has_room(frame, &entry, entry.quota);
        let offered = self.offered_names(&store.bits, &entry, has_room, index as usize / 64);
        if offered >> (index % 64) & 1 == 0 {
            return None;
        }
        let member = object.members[index as usize];
        let is_in_turn = object.ordered.get(entry.ordered_done as usize) == Some(&index);
        Some(Entry {
            child: member.node,
            factor_member: member.factor.map_or(0, |_| index + 1),
            required_left: entry.required_left - u32::from(member.is_required),
            ordered_done: entry.ordered_done + u32::from(is_in_turn),
            bits: entry.bits.with(&mut store.bits, object.bit_count(), index),
            ..entry
        })
    }

    /// The nodes that a factor's options ask of the entry's current member, each with its bit.
    pub(super) fn factor_demands(
        &self,
        pool: &[u64],
        entry: &Entry,
    ) -> impl Iterator<Item = (u32, NodeId)> {
        let demands =
            self.nodes.object(entry.case).demands(pool, entry.bits, entry.factor_member - 1);
        demands.map(|(bit, demand)| (bit, demand.node))
    }

    /// Rules out the options that the current member's value does not meet.
    pub(super) fn narrow_factor(
        &self,
        store: &mut Store,
        entry: Entry,
        is_met: impl Fn(NodeId) -> bool,
    ) -> Option<Entry> {
        let demands = || self.factor_demands(&store.bits, &entry);
        let failed: SmallVec<[u32; 8]> =
            demands().filter(|&(_, node)| !is_met(node)).map(|(bit, _)| bit).collect();
        if failed.len() == demands().count() {
            return None;
        }
        let count = self.nodes.object(entry.case).bit_count();
        let rule_out = |bits: BitTree, bit| bits.with(&mut store.bits, count, bit);
        Some(Entry { bits: failed.into_iter().fold(entry.bits, rule_out), ..entry })
    }

    #[inline]
    pub(super) fn can_close_object(&self, pool: &[u64], frame: &Frame, entry: &Entry) -> bool {
        let object = self.nodes.object(entry.case);
        let is_set = |bit| entry.bits.contains(pool, object.bit_count(), bit);
        entry.required_left == 0
            && frame.count >= object.min
            && object.quota.need(0, entry.quota) == 0
            && object.factors.iter().all(|factor| {
                (factor.first_bit..).zip(&factor.options).any(|(bit, option)| {
                    let mut demands = option.iter().zip(&factor.members);
                    !is_set(bit)
                        && demands.all(|(demand, &member)| !demand.is_required || is_set(member))
                })
            })
    }
}
