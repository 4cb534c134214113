//! How long a completion can get, so that an ample budget needs no look at any token.
//!
//! Without recursion that is a constant of the grammar. Rules that call each other add at most one
//! *round* of their endings for each frame on the stack, and a token starts no more such frames
//! than it has bytes that those rules start with.

use std::collections::BTreeMap;

use super::shortest::Shortest;
use crate::byte_set::ByteSet;
use crate::grammar::chart::{Chart, FrameId};
use crate::grammar::components::components;
use crate::grammar::network::{Callee, Network, RuleId, START, State, StateId, Terminal};
use crate::grammar::parser::Parser;
use crate::grammar::parser::cursor::{Cursor, Store};
use crate::grammar::parser::threads::{text, text_start};
use crate::mask::budget::BudgetCache;
use crate::mask::completion::Bound;
use crate::mask::machine::Machine;

pub(super) struct Bounds {
    /// What holds with no frames on the stack and no machine under way.
    fixed: Bound,
    /// The longest round.
    per_frame: u64,
    /// The base of each terminal at its start.
    terminals: Vec<u64>,
}

/// A call, and the shortest text from its return to the end of the calling rule.
#[derive(Clone, Copy)]
struct Call {
    state: StateId,
    callee: Callee,
    ending: u64,
}

/// The calls of each rule, and last those of the root.
fn calls_by_rule(network: &Network, shortest: &Shortest) -> Vec<Vec<Call>> {
    let mut calls = vec![Vec::new(); network.rules.len() + 1];
    for (state, kind) in (0..).zip(&network.states) {
        if let Some((callee, next)) = kind.call((state, 0)) {
            let rule = shortest.rule_of(state).map_or(network.rules.len(), |rule| rule as usize);
            calls[rule].push(Call {
                state,
                callee,
                ending: shortest.to_end(&network.states, next),
            });
        }
    }
    calls
}

/// The sets of rules that call each other, each after those that it calls.
fn cycles(calls: &[Vec<Call>]) -> Vec<Vec<RuleId>> {
    let mut returns = Vec::new();
    for (rule, calls) in (0..).zip(calls) {
        for call in calls {
            if let Callee::Rule(callee) = call.callee {
                returns.push((callee, rule));
            }
        }
    }
    components(calls.len(), &returns)
}

/// The states that `starts` lead to with no text, also inside the rules that they call.
fn left_states(network: &Network, mut starts: Vec<StateId>) -> Vec<StateId> {
    let (mut found, mut seen) = (Vec::new(), vec![false; network.states.len()]);
    while let Some(at) = starts.pop() {
        if !std::mem::replace(&mut seen[at as usize], true) {
            let state = &network.states[at as usize];
            found.push(at);
            starts.extend(state.skips(0));
            if let Some((Callee::Rule(rule), _)) = state.call((at, 0)) {
                starts.push(network.rules[rule as usize].0);
            }
        }
    }
    found
}

/// The states that can be reached after a call of their own rule has matched some text.
fn later_states(network: &Network) -> Vec<bool> {
    let calls = (0..).zip(&network.states).filter_map(|(at, state)| state.call((at, 0)));
    let mut pending: Vec<_> = calls.map(|(_, next)| next.0).collect();
    let mut is_later = vec![false; network.states.len()];
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut is_later[at as usize], true) {
            match &network.states[at as usize] {
                State::Count { next, .. } => pending.push(*next),
                state => pending.extend(state.skips(0)),
            }
        }
    }
    is_later
}

/// The most frames on a path down from one of `tops`.
fn depth(chart: &Chart, tops: impl Iterator<Item = FrameId>) -> u64 {
    // A frame points only to older ones, so the newest of those that wait has its final depth.
    let mut waiting: BTreeMap<_, u64> = tops.map(|id| (id, 1)).collect();
    let mut most = 0;
    while let Some((frame, depth)) = waiting.pop_last() {
        most = most.max(depth);
        for below in chart.frames_below(frame) {
            let known = waiting.entry(below).or_default();
            *known = (depth + 1).max(*known);
        }
    }
    most
}

impl<M: Machine> Parser<M> {
    fn terminal_bound(
        &self,
        terminal: &Terminal,
        store: &mut M::Store,
        cache: &BudgetCache,
    ) -> Bound {
        let (base, bytes) = match terminal {
            Terminal::Text(language) => {
                let finishes = cache.finishes(text(language));
                (finishes.longest(text_start(language).min), finishes.bytes)
            }
            Terminal::Words(words) => {
                let longest = words.rests(words.start()).map(<[u8]>::len).max().unwrap_or(0);
                (longest as u64, words.rests(words.start()).flatten().copied().collect())
            }
            Terminal::Tokens(_) => (1, ByteSet::EMPTY),
            &Terminal::Machine(index) => {
                let machine = &self.machines[index as usize];
                let start = machine.start(store);
                return machine.completion_bound(store, start, cache);
            }
        };
        Bound { base, per_token: 0, bytes }
    }

    fn make_bounds(&self, cache: &BudgetCache) -> Bounds {
        let (network, store) = (&self.tables.network, &mut M::Store::default());
        let terminals =
            network.terminals.iter().map(|terminal| self.terminal_bound(terminal, store, cache));
        let terminals: Vec<_> = terminals.collect();
        let (calls, is_later) = (calls_by_rule(network, self.shortest()), later_states(network));
        let mut longest: Vec<Option<u64>> = vec![None; calls.len()];
        let (mut per_frame, mut openers) = (0, Vec::new());
        for cycle in cycles(&calls) {
            let (mut round, mut exit, mut nesting) = (0u64, 0, Vec::new());
            for &rule in &cycle {
                let mut ending = 0;
                for call in &calls[rule as usize] {
                    let inner = match call.callee {
                        Callee::Terminal(terminal) => Some(terminals[terminal as usize].base),
                        Callee::Rule(callee) => longest[callee as usize],
                    };
                    exit = call.ending.saturating_add(inner.unwrap_or(0)).max(exit);
                    if inner.is_none() {
                        ending = call.ending.max(ending);
                        nesting.extend(is_later[call.state as usize].then_some(rule));
                    }
                }
                round = round.saturating_add(ending);
            }
            cycle
                .iter()
                .for_each(|&rule| longest[rule as usize] = Some(round.saturating_add(exit)));
            if round > 0 && !nesting.is_empty() {
                per_frame = round.max(per_frame);
                openers.extend(nesting.iter().map(|&rule| network.rules[rule as usize].0));
            }
        }
        let mut bytes = ByteSet::EMPTY;
        for at in left_states(network, openers) {
            if let Some((Callee::Terminal(id), _)) = network.states[at as usize].call((at, 0)) {
                bytes |= self.tables.firsts[id as usize];
            }
        }
        // A named token has no bytes, and may start a frame too.
        let frames = if bytes.is_empty() { 1 } else { cache.most_in_a_token(bytes) + 1 };
        let root = longest[network.rules.len()].unwrap_or(u64::MAX);
        let base = root.max(self.shortest().to_end(&network.states, (START, 0)));
        let machines = terminals.iter().map(|bound| bound.per_token).max().unwrap_or(0);
        let opened = per_frame.saturating_mul(frames);
        Bounds {
            fixed: Bound {
                base: base.saturating_add(opened),
                per_token: opened.saturating_add(machines),
                bytes: terminals.iter().fold(ByteSet::EMPTY, |bytes, bound| bytes | bound.bytes),
            },
            per_frame,
            terminals: terminals.iter().map(|bound| bound.base).collect(),
        }
    }

    pub(in crate::grammar::parser) fn bound(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        cache: &BudgetCache,
    ) -> Bound {
        let bounds = self.completions.bounds.get_or_init(|| self.make_bounds(cache));
        let threads = (0..at.thread_count()).map(|index| at.thread(&store.threads, index));
        let nested = threads.clone().filter_map(|thread| {
            let (machine, at) = self.machine(thread)?;
            let base = machine.completion_bound(&mut store.machines, at, cache).base;
            Some(base.saturating_sub(bounds.terminals[thread.terminal as usize]))
        });
        let nested = nested.max().unwrap_or(0);
        let stacked = match bounds.per_frame {
            0 => 0,
            each => {
                each.saturating_mul(depth(&store.chart, threads.map(|t| t.then).chain(at.ended)))
            }
        };
        let base = bounds.fixed.base.saturating_add(nested).saturating_add(stacked);
        Bound { base, ..bounds.fixed }
    }
}
