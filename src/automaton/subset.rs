//! The subset construction, with look-around.
//!
//! A thread is an NFA state and a guard: the look-aheads that it has passed and that the rest of
//! the text must still bear out. Each of these is a set of threads again, stepped along with it.
//! A place is what the text so far means to the look-behinds, each run from the text's start.

use hashbrown::{HashMap, HashSet};

use super::alphabet::{Alphabet, Class};
use super::dfa::{Dfa, check_states};
use super::graph::Graph;
use super::interner::{Interner, Rows};
use super::nfa::{ACCEPT, ALL, FAIL, MARK, Nfa, NfaState, Node};
use crate::error::CompileError;
use crate::limits::Fuel;

type Fallible<T> = Result<T, CompileError>;
type ThreadSet = u32;
type Guard = u32;
type Place = u32;

const NOTHING: ThreadSet = 0;
const EVERYTHING: ThreadSet = 1;
const FREE: Guard = 0;
/// Every place after the start, if there is no look-behind.
const INSIDE: Place = 0;
/// The start of the text, if there is no look-behind.
const START: Place = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Thread(u64);

impl Thread {
    const ALL: Self = Self::new(ALL, FREE);

    const fn new(state: NfaState, guard: Guard) -> Self {
        Self((state as u64) << 32 | guard as u64)
    }

    fn state(self) -> NfaState {
        (self.0 >> 32) as NfaState
    }

    fn guard(self) -> Guard {
        self.0 as Guard
    }
}

/// The tables that only look-around needs.
struct Looks {
    sets: Interner<Thread>,
    /// Sorted conditions: a set, and whether it must fail.
    guards: Interner<(ThreadSet, bool)>,
    /// Whether this is the start, then the set of each look-behind. While a place is worked out,
    /// it holds the inner look-behinds only.
    places: Interner<u32>,
    entered: HashMap<(NfaState, Place), ThreadSet>,
    stepped: HashMap<(ThreadSet, Class, Place), ThreadSet>,
    /// Whether each set accepts at the end of the text.
    set_ends: Vec<bool>,
}

impl Looks {
    fn new() -> Self {
        let mut looks = Self {
            sets: Interner::with_capacity(16),
            guards: Interner::with_capacity(16),
            places: Interner::with_capacity(2),
            entered: HashMap::new(),
            stepped: HashMap::new(),
            set_ends: Vec::new(),
        };
        looks.guards.intern(&[]);
        looks.set(&[]);
        looks.set(&[Thread::ALL]);
        looks.places.intern(&[0]);
        looks.places.intern(&[1]);
        looks
    }

    fn set(&mut self, threads: &[Thread]) -> ThreadSet {
        let set = self.sets.intern(threads);
        if set as usize == self.set_ends.len() {
            self.set_ends.push(threads.iter().any(|&thread| {
                matches!(thread.state(), ACCEPT | ALL) && self.holds_at_end(thread.guard())
            }));
        }
        set
    }

    fn holds_at_end(&self, guard: Guard) -> bool {
        self.guards.row(guard).iter().all(|&(set, negated)| self.set_ends[set as usize] != negated)
    }

    /// The guard of all these conditions, or `None` if one has failed.
    fn guard(&mut self, mut conditions: Vec<(ThreadSet, bool)>) -> Option<Guard> {
        conditions.retain(|&condition| !matches!(condition, (EVERYTHING, false) | (NOTHING, true)));
        conditions.sort_unstable();
        conditions.dedup();
        let fails = conditions.first().is_some_and(|&(set, _)| set <= EVERYTHING)
            || conditions.windows(2).any(|pair| pair[0].0 == pair[1].0);
        (!fails).then(|| self.guards.intern(&conditions))
    }
}

struct Subsets<'a> {
    nfa: &'a Nfa,
    fuel: &'a mut Fuel,
    set_classes: Rows<Class>,
    looks: Option<Looks>,
    stack: Vec<Thread>,
    /// For each NFA state, the last round that reached it unguarded, then for each kind of family
    /// the last round in which it had an unguarded member.
    rounds: Vec<[u32; 3]>,
    round: u32,
}

pub(super) fn determinize(nfa: &Nfa, start: NfaState, fuel: &mut Fuel) -> Fallible<Dfa> {
    let (alphabet, set_classes) = Alphabet::from_sets(&nfa.sets, fuel)?;
    let (stack, rounds) = (Vec::with_capacity(32), vec![[0; 3]; nfa.nodes.len()]);
    let mut subsets = Subsets { nfa, fuel, set_classes, looks: None, stack, rounds, round: 0 };
    let graph = subsets.explore(start, alphabet.class_count())?;
    graph.minimize(alphabet, fuel)
}

impl Subsets<'_> {
    fn looks(&mut self) -> &mut Looks {
        self.looks.get_or_insert_with(Looks::new)
    }

    /// A DFA state is known by its kernel, the threads just after a character, and then its place.
    fn explore(&mut self, start: NfaState, classes: usize) -> Fallible<Graph> {
        let mut kernels = Interner::with_capacity(self.nfa.nodes.len().min(1024));
        let place = self.place(true, |subsets, index, place| {
            subsets.enter(subsets.nfa.behinds[index], place)
        })?;
        kernels.intern(&[Thread::new(start, FREE), Thread::new(FAIL, place)]);
        let mut graph = Graph::new();
        let (mut threads, mut kernel) = (Vec::with_capacity(32), Vec::with_capacity(32));
        // The moves on each class, as linked lists: a thread, and the index of the one before.
        let mut moves: Vec<(Thread, u32)> = Vec::with_capacity(64);
        let mut last_moves = vec![u32::MAX; classes];
        // Most kernels are one unguarded thread, and these skip the hashing.
        let mut lone_kernels = vec![u32::MAX; self.nfa.nodes.len()];
        while graph.len() < kernels.len() {
            check_states(kernels.len(), 0, self.fuel)?;
            let row = kernels.row(graph.len() as u32);
            let (seeds, place) = (&row[..row.len() - 1], row[row.len() - 1].guard());
            self.close(seeds, place, &mut threads)?;
            moves.clear();
            let mut accepts = false;
            for &thread in &threads {
                let guard = thread.guard();
                accepts |= matches!(thread.state(), ACCEPT | ALL)
                    && (guard == FREE || self.looks().holds_at_end(guard));
                if let Node::Char { set, next, .. } = self.nfa.nodes[thread.state() as usize] {
                    let classes = self.set_classes.row(set);
                    self.fuel.spend(classes.len())?;
                    for &class in classes {
                        let before = last_moves[class as usize];
                        last_moves[class as usize] = moves.len() as u32;
                        moves.push((Thread::new(next, guard), before));
                    }
                }
            }
            self.fuel.spend(8 + classes / 4 + moves.len())?;
            for (class, last) in (0..).zip(&mut last_moves) {
                let mut index = std::mem::replace(last, u32::MAX) as usize;
                let Some(&(first, before)) = moves.get(index) else { continue };
                let is_placeless = self.nfa.behinds.is_empty() || first == Thread::ALL;
                if before == u32::MAX && first.guard() == FREE && is_placeless {
                    let target = &mut lone_kernels[first.state() as usize];
                    if *target == u32::MAX {
                        *target = kernels.intern(&[first, Thread::new(FAIL, INSIDE)]);
                    }
                    graph.add_edge(class, *target);
                    continue;
                }
                let next_place = self.place(false, |subsets, index, next_place| {
                    let set = subsets.looks().places.row(place)[index + 1];
                    subsets.step_set(set, class, next_place)
                })?;
                kernel.clear();
                while let Some(&(thread, before)) = moves.get(index) {
                    let guard = self.step_guard(thread.guard(), class, next_place)?;
                    kernel.extend(guard.map(|guard| Thread::new(thread.state(), guard)));
                    index = before as usize;
                }
                if !kernel.is_empty() {
                    kernel.sort_unstable();
                    kernel.dedup();
                    kernel.push(Thread::new(FAIL, next_place));
                    graph.add_edge(class, kernels.intern(&kernel));
                }
            }
            graph.end_state(accepts);
        }
        Ok(graph)
    }

    /// The place at which look-behind `index` has the set that `set_of(index, inner place)` gives.
    #[inline]
    fn place(
        &mut self,
        is_start: bool,
        set_of: impl Fn(&mut Self, usize, Place) -> Fallible<ThreadSet>,
    ) -> Fallible<Place> {
        let mut place = if is_start { START } else { INSIDE };
        for index in 0..self.nfa.behinds.len() {
            self.fuel.spend(8 + index)?;
            let set = set_of(self, index, place)?;
            let places = &mut self.looks().places;
            place = places.intern(&[places.row(place), &[set]].concat());
        }
        Ok(place)
    }

    /// Follows all edges that read nothing. Gives the threads that read or accept, last state first.
    fn close(&mut self, seeds: &[Thread], place: Place, threads: &mut Vec<Thread>) -> Fallible<()> {
        threads.clear();
        self.round += 1;
        let (round, floor) = (self.round, self.stack.len());
        let mut guarded: Option<HashSet<Thread>> = None;
        self.stack.extend_from_slice(seeds);
        while self.stack.len() > floor {
            let Some(thread) = self.stack.pop() else { break };
            let (state, guard) = (thread.state(), thread.guard());
            let is_new = if guard == FREE {
                std::mem::replace(&mut self.rounds[state as usize][0], round) != round
            } else {
                self.fuel.spend(4)?;
                guarded.get_or_insert_default().insert(thread)
            };
            if !is_new {
                continue;
            }
            self.fuel.spend(1)?;
            match self.nfa.nodes[state as usize] {
                Node::Fail => {}
                // Nothing else matters once every continuation is accepted.
                _ if thread == Thread::ALL => {
                    self.stack.truncate(floor);
                    threads.clear();
                    threads.push(thread);
                }
                Node::Final | Node::Char { .. } => threads.push(thread),
                Node::Split(a, b) => self.stack.extend([a, b].map(|to| Thread::new(to, guard))),
                Node::Start(next) => {
                    if place == START || (place != INSIDE && self.looks().places.row(place)[0] == 1)
                    {
                        self.stack.push(Thread::new(next, guard));
                    }
                }
                Node::Ahead { body, negated, next } => {
                    let set = self.enter(body, place)?;
                    self.push_guarded(next, guard, (set, negated))?;
                }
                Node::Behind { index, negated, next } => {
                    let set = self.matched_behind(index, place)?;
                    self.push_guarded(next, guard, (set, negated))?;
                }
            }
        }
        if threads.len() > 1 {
            self.prune(threads, round);
        }
        Ok(())
    }

    /// Sorts the threads, and drops those that accept no more than an unguarded one does.
    fn prune(&mut self, threads: &mut Vec<Thread>, round: u32) {
        threads.sort_unstable_by(|a, b| b.cmp(a));
        threads.dedup();
        // The last guard that each family was seen with.
        let mut guarded: Vec<(usize, NfaState, Guard)> = Vec::new();
        threads.retain(|&thread| {
            let (state, guard) = (thread.state() as usize, thread.guard());
            let mut is_covered = guard != FREE && self.rounds[state][0] == round;
            let Node::Char { families, .. } = self.nfa.nodes[state] else { return !is_covered };
            for (kind, family) in (1..).zip(families).filter(|&(_, family)| family != FAIL) {
                let seen = &mut self.rounds[family as usize][kind];
                is_covered |= *seen == round;
                if guard == FREE {
                    *seen = round;
                } else if guarded.iter().rev().take(8).any(|&key| key == (kind, family, guard)) {
                    is_covered = true;
                } else {
                    guarded.push((kind, family, guard));
                }
            }
            !is_covered
        });
    }

    fn push_guarded(
        &mut self,
        state: NfaState,
        guard: Guard,
        more: (ThreadSet, bool),
    ) -> Fallible<()> {
        let conditions = [self.looks().guards.row(guard), &[more]].concat();
        self.fuel.spend(8 + 2 * conditions.len())?;
        let guard = self.looks().guard(conditions);
        self.stack.extend(guard.map(|guard| Thread::new(state, guard)));
        Ok(())
    }

    fn closed_set(&mut self, seeds: &[Thread], place: Place) -> Fallible<ThreadSet> {
        self.fuel.spend(16)?;
        let mut threads = Vec::new();
        self.close(seeds, place, &mut threads)?;
        Ok(self.looks().set(&threads))
    }

    /// The set in which the body of a look-around starts.
    fn enter(&mut self, body: NfaState, place: Place) -> Fallible<ThreadSet> {
        if let Some(&set) = self.looks().entered.get(&(body, place)) {
            return Ok(set);
        }
        let set = self.closed_set(&[Thread::new(body, FREE)], place)?;
        self.looks().entered.insert((body, place), set);
        Ok(set)
    }

    /// What the rest of the text must satisfy for a look-behind to match here. That is more than
    /// a yes or no if it holds a look-ahead.
    fn matched_behind(&mut self, index: u32, place: Place) -> Fallible<ThreadSet> {
        let looks = self.looks();
        let threads = looks.sets.row(looks.places.row(place)[index as usize + 1]);
        let matched = threads.iter().rev().take_while(|thread| thread.state() == MARK);
        let seeds: Vec<Thread> = matched.map(|thread| Thread::new(ALL, thread.guard())).collect();
        self.closed_set(&seeds, place)
    }

    /// The guard after a character that leads to `place`, or `None` if it has failed.
    #[inline]
    fn step_guard(&mut self, guard: Guard, class: Class, place: Place) -> Fallible<Option<Guard>> {
        if guard == FREE {
            return Ok(Some(FREE));
        }
        let mut conditions = self.looks().guards.row(guard).to_vec();
        self.fuel.spend(6 + 3 * conditions.len())?;
        for (set, _) in &mut conditions {
            *set = self.step_set(*set, class, place)?;
        }
        Ok(self.looks().guard(conditions))
    }

    fn step_set(&mut self, set: ThreadSet, class: Class, place: Place) -> Fallible<ThreadSet> {
        if let Some(&next) = self.looks().stepped.get(&(set, class, place)) {
            return Ok(next);
        }
        let mut seeds = Vec::new();
        for index in 0..self.looks().sets.row(set).len() {
            let thread = self.looks().sets.row(set)[index];
            let Node::Char { set, next, .. } = self.nfa.nodes[thread.state() as usize] else {
                continue;
            };
            let classes = self.set_classes.row(set);
            self.fuel.spend(1 + classes.len() / 16)?;
            if classes.contains(&class) {
                let guard = self.step_guard(thread.guard(), class, place)?;
                seeds.extend(guard.map(|guard| Thread::new(next, guard)));
            }
        }
        let next = self.closed_set(&seeds, place)?;
        self.looks().stepped.insert((set, class, place), next);
        Ok(next)
    }
}
