//! What a state of the subset construction is made of.
//!
//! A thread is an NFA state and a guard: the look-aheads that it has passed and that the rest of
//! the text must still bear out. Each of these is a set of threads again, stepped along with it.
//! A place is what the text so far means to the look-behinds, each run from the text's start.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::alphabet::Class;
use super::nfa::{ACCEPT, ALL, NfaState};
use super::row_ids::RowIds;

pub(super) type ThreadSet = u32;
pub(super) type Guard = u32;
pub(super) type Place = u32;
pub(super) type Conditions = SmallVec<[(ThreadSet, bool); 6]>;

pub(super) const NOTHING: ThreadSet = 0;
pub(super) const EVERYTHING: ThreadSet = 1;
pub(super) const FREE: Guard = 0;
/// Every place after the start, if there is no look-behind.
pub(super) const INSIDE: Place = 0;
/// The start of the text, if there is no look-behind.
pub(super) const START: Place = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Thread(u64);

impl Thread {
    pub const ALL: Self = Self::new(ALL, FREE);

    pub const fn new(state: NfaState, guard: Guard) -> Self {
        Self((state as u64) << 32 | guard as u64)
    }

    pub fn state(self) -> NfaState {
        (self.0 >> 32) as NfaState
    }

    pub fn guard(self) -> Guard {
        self.0 as Guard
    }
}

/// The tables that only look-around needs.
pub(super) struct Looks {
    pub sets: RowIds<Thread>,
    /// Sorted conditions: a set, and whether it must fail.
    pub guards: RowIds<(ThreadSet, bool)>,
    /// Whether this is the start, then the set of each look-behind. While a place is worked out,
    /// it holds the inner look-behinds only.
    pub places: RowIds<u32>,
    pub entered: HashMap<(NfaState, Place), ThreadSet>,
    pub stepped: HashMap<(ThreadSet, Class, Place), ThreadSet>,
    pub stepped_places: HashMap<(Place, Class), Place>,
    /// Whether each set accepts at the end of the text.
    set_ends: Vec<bool>,
}

impl Looks {
    pub fn new() -> Self {
        let mut looks = Self {
            sets: RowIds::with_capacity(16),
            guards: RowIds::with_capacity(16),
            places: RowIds::with_capacity(2),
            entered: HashMap::new(),
            stepped: HashMap::new(),
            stepped_places: HashMap::new(),
            set_ends: Vec::new(),
        };
        looks.guards.intern(&[]);
        looks.set(&[]);
        looks.set(&[Thread::ALL]);
        looks.places.intern(&[0]);
        looks.places.intern(&[1]);
        looks
    }

    pub fn set(&mut self, threads: &[Thread]) -> ThreadSet {
        let set = self.sets.intern(threads);
        if set as usize == self.set_ends.len() {
            self.set_ends.push(threads.iter().any(|&thread| {
                matches!(thread.state(), ACCEPT | ALL) && self.holds_at_end(thread.guard())
            }));
        }
        set
    }

    pub fn holds_at_end(&self, guard: Guard) -> bool {
        self.guards.row(guard).iter().all(|&(set, negated)| self.set_ends[set as usize] != negated)
    }

    /// The guard of all these conditions, or `None` if one has failed.
    pub fn guard(&mut self, mut conditions: Conditions) -> Option<Guard> {
        conditions
            .retain(|&mut condition| !matches!(condition, (EVERYTHING, false) | (NOTHING, true)));
        conditions.sort_unstable();
        conditions.dedup();
        let fails = conditions.first().is_some_and(|&(set, _)| set <= EVERYTHING)
            || conditions.windows(2).any(|pair| pair[0].0 == pair[1].0);
        (!fails).then(|| if conditions.is_empty() { FREE } else { self.guards.intern(&conditions) })
    }
}
