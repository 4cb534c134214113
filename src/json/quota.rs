//! Counts the members of a container that match given schemas, as `contains` does.

use smallvec::SmallVec;

use super::nodes::NodeId;
use crate::automaton::text::UNBOUNDED;

/// How many members must, and may, match one schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Counter {
    pub min: u32,
    pub max: u32,
}

impl Counter {
    /// Counts past the last that matters are all one.
    fn radix(self) -> u32 {
        (if self.max == UNBOUNDED { self.min } else { self.max }).saturating_add(1)
    }
}

/// One kind of member: its schema, and a bit for each counter that it adds to.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub node: NodeId,
    pub hits: u32,
}

pub(crate) type Variants = SmallVec<[Variant; 1]>;

/// A state is the counts in mixed radix, and starts at 0.
#[derive(Clone, Default)]
pub(crate) struct Quota {
    pub counters: Vec<Counter>,
    /// By position, then state: the fewest further members that meet all counters. The last
    /// position stands for all later ones.
    need: Vec<u32>,
}

impl Quota {
    pub fn new(counters: Vec<Counter>) -> Self {
        Self { counters, need: Vec::new() }
    }

    pub fn state_count(&self) -> usize {
        self.counters
            .iter()
            .fold(1, |states, counter| states.saturating_mul(counter.radix() as usize))
    }

    pub fn has_upper_bound(&self) -> bool {
        self.counters.iter().any(|counter| counter.max != UNBOUNDED)
    }

    /// The variants that no other can stand in for, by adding to more counters without a maximum.
    pub fn irreplaceable<'a>(&self, variants: &'a Variants) -> impl Iterator<Item = &'a Variant> {
        let open = self.counters.iter().enumerate().filter(|(_, counter)| counter.max == UNBOUNDED);
        let open: u32 = open.map(|(bit, _)| 1 << bit).sum();
        variants.iter().filter(move |variant| {
            let mut others = variants.iter().filter(|other| other.hits != variant.hits);
            !others.any(|other| other.hits == variant.hits | other.hits & open)
        })
    }

    /// The state after a member, unless that passes a maximum.
    #[inline]
    pub fn next(&self, mut state: u32, hits: u32) -> Option<u32> {
        let mut unit = 1;
        for (index, counter) in self.counters.iter().enumerate() {
            let is_full = state / unit % counter.radix() + 1 == counter.radix();
            match (hits >> index & 1 != 0, is_full) {
                (true, false) => state += unit,
                (true, true) if counter.max != UNBOUNDED => return None,
                _ => {}
            }
            unit *= counter.radix();
        }
        Some(state)
    }

    fn is_met(&self, mut state: u32) -> bool {
        self.counters.iter().all(|counter| {
            let count = state % counter.radix();
            state /= counter.radix();
            count >= counter.min
        })
    }

    /// The fewest members that must follow the first `position` ones; [`UNBOUNDED`] if none will do.
    #[inline]
    pub fn need(&self, position: u32, state: u32) -> u32 {
        if self.counters.is_empty() {
            return 0;
        }
        let states = self.state_count();
        self.need[(position as usize).min(self.need.len() / states - 1) * states + state as usize]
    }

    /// Fills the table up to position `last`. `hits_at` lists the kinds of member that a position
    /// can hold, and the container may end from position `least` on.
    pub fn solve(&mut self, last: u32, least: u32, hits_at: impl Fn(u32) -> Vec<u32>) {
        if self.counters.is_empty() {
            return;
        }
        let states = self.state_count();
        let mut need = vec![UNBOUNDED; (last as usize + 1) * states];
        for position in (0..=last).rev() {
            let (here, next) =
                (position as usize * states, last.min(position + 1) as usize * states);
            let kinds = hits_at(position);
            // A member never lowers the state, so later states are done first.
            for state in (0..states as u32).rev() {
                let after = kinds.iter().filter_map(|&hits| self.next(state, hits));
                let best = after.map(|state| need[next + state as usize].saturating_add(1)).min();
                let is_done = position >= least && self.is_met(state);
                need[here + state as usize] = if is_done { 0 } else { best.unwrap_or(UNBOUNDED) };
            }
        }
        self.need = need;
    }

    pub fn memory_bytes(&self) -> usize {
        self.need.capacity() * size_of::<u32>()
    }
}

/// Whether `used` members and `need` more stay within `max`.
#[inline]
pub(crate) fn fits(used: u32, need: u32, max: u32) -> bool {
    need != UNBOUNDED && used.saturating_add(need) <= max
}
