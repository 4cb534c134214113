//! How much longer than its draft a completion can get, where fillers are taken.
//!
//! A draft is mended only while it spells a taken text, and a byte that makes it longer leaves that
//! text behind for good. So what is mended grows by one step for each taken text, and is at most one
//! step longer than the longest. Scalars are bounded by the first rule, containers by the second.

use super::rest::Key;
use super::shortest::Shortest;
use super::sizes::{Sizes, widest_child};
use crate::automaton::text::UNBOUNDED;
use crate::json::nodes::{Case, CaseId, Nodes, Repeats};
use crate::json::quota::Quota;
use crate::json::unique::NUMBER_SIZE;
use crate::mask::completion::MAX_COMPLETION;

/// Free text is mended with one more byte, unless this many texts that differ only there are taken.
const FREE_MENDERS: u64 = 32;

/// What mending adds to the rest of one container.
#[derive(Clone, Copy, Default)]
pub(super) struct Mending {
    pub fixed: u64,
    /// For each member so far, in parts of [`FREE_MENDERS`].
    per_member: u64,
    /// For each byte of the longest item so far.
    pub per_item_byte: u64,
}

impl Mending {
    /// What it adds beyond `fixed`, after so many members of up to `size` bytes.
    pub fn after(&self, members: u64, size: u64) -> u64 {
        let counted = self.per_member.saturating_mul(members).div_ceil(FREE_MENDERS);
        counted.saturating_add(self.per_item_byte.saturating_mul(size))
    }
}

fn counted(quota: &Quota) -> u64 {
    quota.counters.iter().map(|counter| u64::from(counter.min)).sum()
}

/// The most items, or members that nothing requires by name, that a container may lack.
pub(in crate::json) fn fresh_members(case: &Case) -> u64 {
    match case {
        Case::Array(array) => {
            let (counted, is_repeated) =
                (counted(&array.quota), array.repeats == Repeats::Required);
            // What counts, or repeats, may have to wait for the last slot.
            let waiting = if counted > 0 || is_repeated { array.slots.len() as u64 - 1 } else { 0 };
            u64::from(array.min) + counted + waiting + 2 * u64::from(is_repeated)
        }
        Case::Object(object) => {
            let counted = counted(&object.quota);
            // A key that comes out as a declared name does not count.
            let missed = if counted > 0 { object.names.len() } else { 0 };
            u64::from(object.min.saturating_sub(object.required_count) + missed) + counted
        }
        _ => 0,
    }
}

/// Whether the machine may refuse the draft of a container's shortest value, the values in it aside.
pub(super) fn own_fillers_collide(nodes: &Nodes, shortest: &Shortest, id: CaseId) -> bool {
    let count = fresh_members(nodes.case(id));
    match nodes.case(id) {
        Case::Array(array) => array.repeats != Repeats::Allowed && count > 1,
        Case::Object(object) if count == 1 => shortest.pieces(nodes, id).iter().any(|piece| {
            let Key::Fresh(case) = piece.key else { return false };
            let mut key = Vec::new();
            shortest.write_scalar(nodes, case, MAX_COMPLETION, &mut key);
            object.names.find(&key[1..]).is_some()
        }),
        Case::Object(object) => count > 1 && !object.classes.is_empty(),
        _ => false,
    }
}

impl Sizes {
    /// By case, what the text so far can add by taking fillers.
    pub fn mendings(&self, nodes: &Nodes, shortest: &Shortest) -> Vec<Mending> {
        let mut mendings = vec![Mending::default(); nodes.cases.len()];
        for &id in &shortest.order {
            mendings[id as usize] = self.mending(nodes, id);
        }
        mendings
    }

    /// Whether a filler that is mended may fail to count, so that nothing bounds how many are written.
    pub(super) fn may_miss_quota(&self, nodes: &Nodes, shortest: &Shortest, id: CaseId) -> bool {
        let (quota, is_mended) = match nodes.case(id) {
            // An item that a counter waits for is new, unless the counter has had one before.
            Case::Array(array) => {
                let counts_twice = array.quota.counters.iter().any(|counter| counter.min > 1);
                (&array.quota, counts_twice && array.repeats == Repeats::Forbidden)
            }
            Case::Object(object) => (&object.quota, object.classes.len() > 1),
            _ => return false,
        };
        let mut holds_mended = false;
        if counted(quota) > 0 {
            nodes.case(id).for_each_child(|child| holds_mended |= self.is_mended(shortest, child));
        }
        holds_mended || is_mended && counted(quota) > 0
    }

    /// What a container's fillers add by being in each other's way.
    pub(super) fn own_mending(&self, nodes: &Nodes, shortest: &Shortest, id: CaseId) -> u64 {
        if !own_fillers_collide(nodes, shortest, id) {
            return 0;
        }
        let mending = self.mending(nodes, id);
        mending.fixed.saturating_add(mending.after(fresh_members(nodes.case(id)), 0))
    }

    fn mending(&self, nodes: &Nodes, id: CaseId) -> Mending {
        let case = nodes.case(id);
        let mut mended = Vec::new();
        match case {
            Case::Object(object) => mended.extend(object.classes.iter().map(|class| class.key)),
            Case::Array(array) if array.repeats == Repeats::Forbidden => {
                case.for_each_child(|child| mended.extend(&nodes.node(child).cases))
            }
            _ => {}
        }
        // Even a container that lacks nothing has one member to mend: that which is open.
        let count = fresh_members(case).max(1);
        let is_container = |&id: &CaseId| nodes.case(id).is_container();
        if mended.is_empty() {
            Mending::default()
        } else if mended.iter().any(is_container) {
            let step = widest_child(nodes, &self.paths, id);
            let per_item_byte = count.saturating_mul(self.copies(nodes, id));
            let fixed = per_item_byte.saturating_mul(count).saturating_mul(step);
            Mending { fixed, per_member: 0, per_item_byte }
        } else {
            let most =
                |of: &dyn Fn(CaseId) -> u64| mended.iter().map(|&id| of(id)).max().unwrap_or(0);
            // A key may run along a declared name first.
            let longest = most(&|id| self.mended_part(nodes, id)) + self.parts[id as usize];
            Mending {
                fixed: longest.saturating_mul(count),
                per_member: most(&|id| self.mending_rate(nodes, id)).saturating_mul(count),
                per_item_byte: 0,
            }
        }
    }

    /// A scalar's part with the last step of its mending, or all of it if its text is bounded.
    pub(super) fn mended_part(&self, nodes: &Nodes, id: CaseId) -> u64 {
        match nodes.case(id) {
            Case::Number(numbers) => numbers.longest_text(),
            Case::Text(..) | Case::Object(_) => 2 * self.parts[id as usize],
            _ => self.parts[id as usize],
        }
    }

    /// What each taken text can add to a scalar, in parts of [`FREE_MENDERS`].
    fn mending_rate(&self, nodes: &Nodes, id: CaseId) -> u64 {
        let Case::Text(language, _) = nodes.case(id) else { return 0 };
        let dfa = &language.dfa;
        if dfa.is_any() {
            return 1;
        }
        // An endless text grows only where it could have ended, and every next byte is barred.
        let ends = (0..dfa.state_count() as u32).filter(|&state| dfa.is_accepting(state));
        // The quote, the backslash and the delete character do not count.
        let choices =
            ends.map(|state| (dfa.live_ascii(state) >> b' ').count_ones().saturating_sub(3));
        let is_endless = dfa.is_endless() && language.max == UNBOUNDED;
        let barred = if is_endless { choices.min().unwrap_or(0) } else { 0 };
        FREE_MENDERS.saturating_mul(self.parts[id as usize]).div_ceil(barred.max(1).into())
    }

    /// How many times the longest item a mended item of an array can be.
    ///
    /// What the last step adds to it may be mended in turn, along one of its siblings. That takes a
    /// sibling for every step on the way, so the lengths halve from each level to the next.
    fn copies(&self, nodes: &Nodes, id: CaseId) -> u64 {
        widest_child(nodes, &self.stretches, id).saturating_mul(2)
    }

    /// How many times longer than its counted size a case may spell a value, or copy a sibling.
    pub(super) fn stretch(&self, nodes: &Nodes, id: CaseId) -> u64 {
        let stretch = match nodes.case(id) {
            Case::Array(array) if array.repeats != Repeats::Forbidden => 1,
            Case::Number(_) | Case::Literals(_) => {
                self.mended_part(nodes, id).div_ceil(NUMBER_SIZE.into())
            }
            case => fresh_members(case),
        };
        stretch.max(1)
    }
}
