//! The subset construction, with look-around.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::alphabet::{Alphabet, Class};
use super::dfa::{Dfa, check_states};
use super::graph::Graph;
use super::nfa::{
    ACCEPT, ALL, FAIL, INNER_BOUNDED, MARK, Nfa, NfaState, Node, OPEN_ENDED, OUTER_BOUNDED,
};
use super::row_ids::RowIds;
use super::threads::{
    Conditions, EVERYTHING, FREE, Guard, INSIDE, Looks, NOTHING, Place, START, Thread, ThreadSet,
};
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

type Fallible<T> = Result<T, CompileError>;

struct Subsets<'a> {
    nfa: &'a Nfa,
    fuel: &'a mut Fuel,
    set_classes: Rows<Class>,
    looks: Option<Looks>,
    stack: Vec<Thread>,
    /// For each NFA state, the last round that reached it with no guard.
    reached: Vec<u32>,
    /// For each family of each kind, the last round in which it had a member with no guard.
    family_seen: Vec<[u32; 3]>,
    /// Counts the calls of `close`.
    round: u32,
}

pub(super) fn determinize(nfa: &Nfa, start: NfaState, fuel: &mut Fuel) -> Fallible<Dfa> {
    let (alphabet, set_classes) = Alphabet::from_sets(&nfa.sets, fuel)?;

    let mut subsets = Subsets {
        nfa,
        fuel,
        set_classes,
        looks: None,
        stack: Vec::with_capacity(32),
        reached: vec![0; nfa.nodes.len()],
        family_seen: vec![[0; 3]; nfa.nodes.len()],
        round: 0,
    };
    let graph = subsets.explore(start, alphabet.class_count())?;
    graph.minimize(alphabet, fuel)
}

impl Subsets<'_> {
    fn looks(&mut self) -> &mut Looks {
        self.looks.get_or_insert_with(Looks::new)
    }

    /// A DFA state is known by its kernel, the threads just after a character, and then its place.
    fn explore(&mut self, start: NfaState, classes: usize) -> Fallible<Graph> {
        let mut kernels = RowIds::with_capacity(self.nfa.nodes.len().min(1024));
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
                let next_place = self.step_place(place, class)?;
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

    #[inline]
    fn step_place(&mut self, place: Place, class: Class) -> Fallible<Place> {
        if self.nfa.behinds.is_empty() {
            return Ok(INSIDE);
        }
        self.fuel.spend(2)?;
        if let Some(&next) = self.looks().stepped_places.get(&(place, class)) {
            return Ok(next);
        }
        let next = self.place(false, |subsets, index, inner| {
            let set = subsets.looks().places.row(place)[index + 1];
            subsets.step_set(set, class, inner)
        })?;
        self.looks().stepped_places.insert((place, class), next);
        Ok(next)
    }

    /// The place at which look-behind `index` has the set that `set_of(index, inner place)` gives.
    fn place(
        &mut self,
        is_start: bool,
        set_of: impl Fn(&mut Self, usize, Place) -> Fallible<ThreadSet>,
    ) -> Fallible<Place> {
        let mut place = if is_start { START } else { INSIDE };
        for index in 0..self.nfa.behinds.len() {
            self.fuel.spend(24 + index)?;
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
                std::mem::replace(&mut self.reached[state as usize], round) != round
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
            self.fuel.spend(threads.len())?;
            self.prune(threads, round);
        }
        Ok(())
    }

    /// Sorts the threads, and drops those that accept no more than another does.
    fn prune(&mut self, threads: &mut Vec<Thread>, round: u32) {
        threads.sort_unstable();
        threads.dedup();
        threads.retain(|t| t.guard() == FREE || self.reached[t.state() as usize] != round);
        self.keep_first_of_families(threads, &[OPEN_ENDED], round);
        threads.reverse();
        self.keep_first_of_families(threads, &[INNER_BOUNDED, OUTER_BOUNDED], round);
    }

    /// Drops each thread that follows one of its family with no guard, or with the same guard.
    #[inline(always)]
    fn keep_first_of_families(&mut self, threads: &mut Vec<Thread>, kinds: &[usize], round: u32) {
        let mut guarded: Option<HashSet<(usize, NfaState, Guard)>> = None;
        threads.retain(|&thread| {
            let Node::Char { families, .. } = self.nfa.nodes[thread.state() as usize] else {
                return true;
            };
            let mut is_first = true;
            for &kind in kinds.iter().filter(|&&kind| families[kind] != FAIL) {
                let seen = &mut self.family_seen[families[kind] as usize][kind];
                is_first &= *seen != round;
                match thread.guard() {
                    FREE => *seen = round,
                    guard => {
                        is_first &=
                            guarded.get_or_insert_default().insert((kind, families[kind], guard))
                    }
                }
            }
            is_first
        });
    }

    fn push_guarded(
        &mut self,
        state: NfaState,
        guard: Guard,
        more: (ThreadSet, bool),
    ) -> Fallible<()> {
        if more.0 <= EVERYTHING {
            let holds = (more.0 == EVERYTHING) != more.1;
            self.stack.extend(holds.then_some(Thread::new(state, guard)));
            return Ok(());
        }
        let mut conditions = Conditions::from_slice(self.looks().guards.row(guard));
        conditions.push(more);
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
        let seeds: SmallVec<[Thread; 4]> =
            matched.map(|thread| Thread::new(ALL, thread.guard())).collect();
        match seeds[..] {
            [] => Ok(NOTHING),
            [Thread::ALL, ..] => Ok(EVERYTHING),
            _ => self.closed_set(&seeds, place),
        }
    }

    /// The guard after a character that leads to `place`, or `None` if it has failed.
    #[inline]
    fn step_guard(&mut self, guard: Guard, class: Class, place: Place) -> Fallible<Option<Guard>> {
        if guard == FREE {
            return Ok(Some(FREE));
        }
        let mut conditions = Conditions::from_slice(self.looks().guards.row(guard));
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
