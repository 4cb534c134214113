//! In how many characters each state can finish, so that length bounds stay outside the automaton.

use std::sync::{Arc, OnceLock};

use super::dfa::{Dfa, Edge, Reach, StateId};
use super::language::Language;
use super::row_ids::RowIds;
use super::text::UNBOUNDED;
use crate::bits::ones_in;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

#[derive(Debug)]
pub(super) struct Lengths {
    /// Between a state's shortest and longest length, any this many in a row hold one it can take.
    stride: u32,
    /// The greatest shortest length of any live state.
    farthest: u32,
    /// The greatest longest length of any state that has one.
    deepest: u32,
    /// No live state has a longest length.
    is_endless: bool,
    levels: OnceLock<Levels>,
}

impl Lengths {
    pub fn new(edges: &Rows<Edge>, reach: &[Reach]) -> Self {
        let (mut stride, mut farthest, mut deepest) = (1, 0, 0);
        for (state, from) in (0..).zip(reach).skip(1) {
            // Walk a longest path and leave it by a shortest one: leaving one step later adds
            // `detour` characters, and so the lengths have no gap wider than the widest detour.
            let targets = edges.row(state).iter().map(|edge| reach[edge.target as usize]);
            let onward = targets.filter(|to| to.longest.saturating_add(1) == from.longest);
            let detour = onward.map(|to| to.shortest + 1 - from.shortest).min();
            stride = stride.max(detour.unwrap_or(1));
            farthest = farthest.max(from.shortest);
            if from.longest != UNBOUNDED {
                deepest = deepest.max(from.longest);
            }
        }
        let is_endless = reach.iter().skip(1).all(|from| from.longest == UNBOUNDED);
        Self { stride, farthest, deepest, is_endless, levels: OnceLock::new() }
    }

    /// Whether the window could lie wholly in a gap between two lengths of some state.
    #[inline]
    fn is_narrow(&self, min: u32, max: u32) -> bool {
        min > 0 && max != UNBOUNDED && min <= max && max - min + 1 < self.stride
    }

    pub fn memory_bytes(&self) -> usize {
        self.levels.get().map_or(0, Levels::memory_bytes)
    }
}

/// Set `k` holds the states that can finish in exactly `k` characters. After the last set, they
/// repeat from `cycle_start`.
struct Levels {
    sets: RowIds<u64>,
    cycle_start: u32,
    cost: u64,
}

impl std::fmt::Debug for Levels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Levels({} + {})", self.cycle_start, self.period())
    }
}

impl Levels {
    fn new(dfa: &Dfa, fuel: &mut Fuel) -> Result<Self, CompileError> {
        let spent_before = fuel.spent();
        let states = 0..dfa.state_count() as StateId;
        let sources = Rows::group(states.len(), || {
            states.clone().flat_map(|s| dfa.edges(s).iter().map(move |edge| (edge.target, s)))
        });
        fuel.spend(sources.items.len())?;
        let mut set = vec![0u64; states.len().div_ceil(64)];
        let add = |set: &mut [u64], state: StateId| set[state as usize / 64] |= 1 << (state % 64);
        states.filter(|&state| dfa.is_accepting(state)).for_each(|state| add(&mut set, state));
        let mut sets = RowIds::with_capacity(16);
        loop {
            let level = sets.len() as u32;
            let id = sets.intern(&set);
            if id != level {
                return Ok(Self { sets, cycle_start: id, cost: fuel.spent() - spent_before });
            }
            set.fill(0);
            let mut edges = 0;
            for state in ones_in(sets.row(id)) {
                let sources = sources.row(state);
                sources.iter().for_each(|&source| add(&mut set, source));
                edges += 1 + sources.len();
            }
            // The charge for a stored word keeps the table under some tens of megabytes.
            fuel.spend(32 + 8 * set.len() + edges / 3)?;
        }
    }

    fn memory_bytes(&self) -> usize {
        self.sets.len() * (size_of_val(self.sets.row(0)) + 16)
    }

    fn period(&self) -> u32 {
        self.sets.len() as u32 - self.cycle_start
    }

    fn holds(&self, state: StateId, length: u32) -> bool {
        let level = match length.checked_sub(self.cycle_start) {
            Some(beyond) => self.cycle_start + beyond % self.period(),
            None => length,
        };
        self.sets.row(level)[state as usize / 64] >> (state % 64) & 1 == 1
    }
}

impl Dfa {
    /// Whether every text that can still be accepted can also go on for ever.
    pub fn is_endless(&self) -> bool {
        self.lengths.is_endless
    }

    /// Whether some accepted continuation has `min..=max` characters.
    #[inline]
    pub fn can_finish(&self, state: StateId, min: u32, max: u32) -> bool {
        let reach = self.reach[state as usize];
        if min <= reach.shortest {
            return reach.shortest <= max && reach.is_live();
        }
        if min > max.min(reach.longest) {
            return false;
        }
        max >= reach.longest || !self.lengths.is_narrow(min, max) || self.hits(state, min, max)
    }

    #[inline(never)]
    fn hits(&self, state: StateId, min: u32, max: u32) -> bool {
        if let Some(levels) = self.lengths.levels.get() {
            return (min..=max).any(|length| levels.holds(state, length));
        }
        // A window that nobody prepared still gets the exact answer, in time linear in `min`.
        let mut states = vec![state];
        for _ in 0..min {
            states = states.iter().flat_map(|&s| self.edges(s)).map(|edge| edge.target).collect();
            states.sort_unstable();
            states.dedup();
        }
        states.iter().any(|&state| self.shortest(state) <= max - min)
    }

    /// A canonical window under which every text of at most `span` characters steps and ends from
    /// `state` as it does under `min..=max`.
    #[inline]
    pub fn clamp(&self, state: StateId, min: u32, max: u32, span: u32) -> (u32, u32) {
        if min > max {
            return (1, 0);
        }
        let (reach, lengths) = (self.reach[state as usize], &self.lengths);
        let min = if min <= reach.shortest { 0 } else { min };
        let max = if max >= reach.longest { UNBOUNDED } else { max };
        if !lengths.is_narrow(min, max) {
            // Only each state's shortest and longest length matter, and these are bounded.
            let far_min = span.saturating_add(lengths.deepest).saturating_add(1);
            let is_far = max > span.saturating_add(lengths.farthest);
            return (min.min(far_min), if is_far { UNBOUNDED } else { max });
        }
        let shift = lengths.levels.get().map_or(0, |levels| {
            let spare = min.saturating_sub(span).saturating_sub(levels.cycle_start + 1);
            spare - spare % levels.period()
        });
        (min - shift, max - shift)
    }
}

impl Language {
    /// The same, with [`Dfa::can_finish`] fast for its window and all that reading leaves of it.
    pub fn prepared(mut self, fuel: &mut Fuel) -> Result<Self, CompileError> {
        if !self.dfa.lengths.is_narrow(self.min, self.max) {
            return Ok(self);
        }
        if let Some(levels) = self.dfa.lengths.levels.get() {
            return fuel.spend(levels.cost as usize).map(|()| self);
        }
        let levels = Levels::new(&self.dfa, fuel)?;
        // Caches have weighed the shared automaton already, so it must not grow much.
        if levels.memory_bytes() > self.dfa.memory_bytes() {
            self.dfa = Arc::new(self.dfa.duplicate());
        }
        self.dfa.lengths.levels.get_or_init(|| levels);
        Ok(self)
    }
}
