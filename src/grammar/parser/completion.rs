//! A short way to end a text of a general grammar, for token budgets.
//!
//! It finishes one thread's terminal, and then takes the shortest path down the graph of stacks.

mod bound;
mod shortest;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashSet};

use self::bound::Bounds;
use self::shortest::Shortest;
use super::Parser;
use super::cursor::{Cursor, Place, Store, Thread};
use super::threads::text;
use crate::grammar::analysis::Position;
use crate::grammar::chart::{Chart, FrameId, Start};
use crate::grammar::network::{Callee, State, Terminal, TerminalId};
use crate::mask::completion::Completion;
use crate::mask::machine::Machine;

/// Made at first use, so that a grammar pays nothing until a matcher has a budget.
#[derive(Default)]
pub(super) struct Tables {
    shortest: OnceLock<Shortest>,
    bounds: OnceLock<Bounds>,
}

/// One rule on a way out, from `at` to its end.
#[derive(Clone, Copy)]
struct Leg {
    frame: FrameId,
    at: Position,
    previous: Option<usize>,
    /// The thread that the way starts with, unless it starts between terminals.
    thread: Option<usize>,
}

/// Dijkstra's search. Ways of one length are told apart by a hash of what they pass, and not by
/// the ids of their frames, which depend on what was parsed before.
struct Search<'a> {
    shortest: &'a Shortest,
    states: &'a [State],
    legs: Vec<Leg>,
    queue: BinaryHeap<Reverse<(u64, u64, usize)>>,
    /// With one thread, the way on must not depend on the text that finishes it.
    has_many_threads: bool,
}

impl Search<'_> {
    fn push(&mut self, length: u64, hash: u64, leg: Leg) {
        let length = length.saturating_add(self.shortest.to_end(self.states, leg.at));
        self.queue.push(Reverse((length, FxBuildHasher.hash_one((hash, leg.at)), self.legs.len())));
        self.legs.push(leg);
    }

    fn start(&mut self, chart: &Chart, frame: FrameId, thread: Option<usize>, finish: &[u8]) {
        let hash = FxBuildHasher.hash_one(self.has_many_threads.then_some(finish));
        for (frame, at) in chart.ways_on(frame, None) {
            self.push(finish.len() as u64, hash, Leg { frame, at, previous: None, thread });
        }
    }

    /// The last leg of the shortest way.
    fn run(&mut self, chart: &Chart, left_callers: &[Vec<Position>]) -> Option<Leg> {
        let mut returns = FxHashSet::default();
        while let Some(Reverse((length, hash, index))) = self.queue.pop() {
            let leg = self.legs[index];
            let Some(rule) = self.shortest.rule_of(leg.at.0) else { return Some(leg) };
            if returns.insert((leg.frame, rule)) {
                let left_ways = left_callers[rule as usize].iter().map(|&at| (leg.frame, at));
                for (frame, at) in chart.ways_on(leg.frame, Some(rule)).chain(left_ways) {
                    self.push(length, hash, Leg { frame, at, previous: Some(index), ..leg });
                }
            }
        }
        None
    }
}

impl<M: Machine> Parser<M> {
    fn shortest(&self) -> &Shortest {
        self.completions.shortest.get_or_init(|| {
            let (network, store) = (&self.tables.network, &mut Store::default());

            let lengths = (0..network.terminals.len() as TerminalId).map(|terminal| {
                let mut out = Completion::scratch(self.tables.step_work);
                let is_written = self.write_terminal(store, terminal, &mut out);
                if is_written { out.bytes.len() as u64 } else { u64::MAX }
            });
            Shortest::new(network, lengths.collect())
        })
    }

    pub(super) fn complete(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        out: &mut Completion,
    ) -> bool {
        let (shortest, states) = (self.shortest(), &self.tables.network.states[..]);
        let (legs, queue) = (Vec::new(), BinaryHeap::new());
        let mut search =
            Search { shortest, states, legs, queue, has_many_threads: at.thread_count() > 1 };
        if let Some(frame) = at.ended {
            search.start(&store.chart, frame, None, &[]);
        }
        let (start, mut last_written) = (out.bytes.len(), None);
        for index in 0..at.thread_count() {
            let thread = at.thread(&store.threads, index);
            out.truncate(start);
            last_written = self.finish_thread(store, thread, out).then_some(index);
            if last_written.is_some() {
                search.start(&store.chart, thread.then, last_written, &out.bytes[start..]);
            }
        }
        let Some(last) = search.run(&store.chart, &self.tables.groups.left_callers) else {
            return false;
        };
        if last.thread.is_none() || last.thread != last_written {
            out.truncate(start);
            if let Some(index) = last.thread {
                self.finish_thread(store, at.thread(&store.threads, index), out);
            }
        }
        let legs = std::iter::successors(Some(last), |leg| Some(search.legs[leg.previous?]));
        self.write_rules(store, legs.map(|leg| leg.at).collect(), out)
    }

    /// Writes from each of `pending`, the last first, to the end of its rule.
    fn write_rules(
        &self,
        store: &mut Store<M>,
        mut pending: Vec<Position>,
        out: &mut Completion,
    ) -> bool {
        let (shortest, network) = (self.shortest(), &self.tables.network);
        while let Some(at) = pending.pop() {
            match shortest.to_end(&network.states, at) {
                0 => continue,
                length if length > out.limit.saturating_sub(out.bytes.len()) as u64 => {
                    return false;
                }
                _ => {}
            }
            let state = &network.states[at.0 as usize];
            match state.call(at).filter(|_| state.skips(at.1).is_empty()) {
                None => pending.push((shortest.skip_from(at.0), 0)),
                Some((Callee::Rule(rule), next)) => {
                    pending.extend([next, (network.rules[rule as usize].0, 0)]);
                }
                Some((Callee::Terminal(terminal), next)) => {
                    if !self.write_terminal(store, terminal, out) {
                        return false;
                    }
                    pending.push(next);
                }
            }
        }
        true
    }

    fn write_terminal(
        &self,
        store: &mut Store<M>,
        terminal: TerminalId,
        out: &mut Completion,
    ) -> bool {
        if let Terminal::Tokens(set) = self.terminal(terminal) {
            out.push_named(set.iter());
            return !set.is_empty();
        }
        let start = Start { terminal, then: 0 };
        self.begin(store, start).is_some_and(|thread| self.finish_thread(store, thread, out))
    }

    fn finish_thread(
        &self,
        store: &mut Store<M>,
        thread: Thread<M::Cursor>,
        out: &mut Completion,
    ) -> bool {
        match (self.terminal(thread.terminal), thread.place) {
            (Terminal::Text(language), Place::Text(at)) => {
                text(language).finish(at, out.limit, &mut out.bytes)
            }
            (Terminal::Words(words), Place::Words(at)) => {
                out.bytes.extend_from_slice(
                    words.rests(at).min_by_key(|rest| rest.len()).unwrap_or_default(),
                );
            }
            _ => {
                return self.machine(thread).is_some_and(|(machine, at)| {
                    machine.write_completion(&mut store.machines, at, out)
                });
            }
        }
        out.is_within_limit()
    }
}
