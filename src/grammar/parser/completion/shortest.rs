//! The shortest text from every state to the end of its rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::grammar::analysis::Position;
use crate::grammar::network::{Callee, Network, RuleId, State, StateId};

#[derive(Clone, Copy)]
struct Way {
    /// In bytes, with one for a named token.
    length: u64,
    /// The state that comes next, and the one that ends the rule.
    next: StateId,
    end: StateId,
}

pub(super) struct Shortest {
    ways: Vec<Option<Way>>,
    terminals: Vec<u64>,
    rule_starts: Vec<StateId>,
    /// The rule that each state ends, if it does.
    returns: Vec<Option<RuleId>>,
}

impl Shortest {
    /// Knuth's form of Dijkstra's algorithm: a state is settled after all that its way passes, so
    /// following the ways ends even where they have no length.
    pub fn new(network: &Network, terminals: Vec<u64>) -> Self {
        let states = &network.states;
        let mut this = Self {
            ways: vec![None; states.len()],
            terminals,
            rule_starts: network.rules.iter().map(|rule| rule.0).collect(),
            returns: vec![None; states.len()],
        };
        let (mut users, mut queue) = (vec![Vec::new(); states.len()], BinaryHeap::new());
        for (id, state) in (0..).zip(states) {
            match *state {
                State::Fork(ref targets) => {
                    targets.iter().for_each(|&to| users[to as usize].push(id))
                }
                State::Call { callee, next } | State::Count { callee, next, .. } => {
                    users[next as usize].push(id);
                    if let Callee::Rule(rule) = callee {
                        users[this.rule_starts[rule as usize] as usize].push(id);
                    }
                }
                State::Return(rule) => {
                    this.returns[id as usize] = Some(rule);
                    queue.push(Reverse((0, id, id)));
                }
                State::Accept => queue.push(Reverse((0, id, id))),
            }
        }
        while let Some(Reverse((length, id, next))) = queue.pop() {
            if this.ways[id as usize].is_some() {
                continue;
            }
            let end = this.ways[next as usize].map_or(id, |way| way.end);
            this.ways[id as usize] = Some(Way { length, next, end });
            for &user in &users[id as usize] {
                let way = match states[user as usize] {
                    State::Call { callee, next } => this.through(callee, 1, next).zip(Some(next)),
                    State::Count { callee, min, next, .. } => {
                        this.through(callee, min, next).zip(Some(next))
                    }
                    _ => Some((length, id)),
                };
                queue.extend(way.map(|(length, next)| Reverse((length, user, next))));
            }
        }
        this
    }

    /// The length of `times` calls and the way on from `next`, once both are known.
    fn through(&self, callee: Callee, times: u32, next: StateId) -> Option<u64> {
        let each = match callee {
            _ if times == 0 => 0,
            Callee::Terminal(terminal) => self.terminals[terminal as usize],
            Callee::Rule(rule) => self.ways[self.rule_starts[rule as usize] as usize]?.length,
        };
        Some(each.saturating_mul(times.into()).saturating_add(self.ways[next as usize]?.length))
    }

    pub fn to_end(&self, states: &[State], (state, count): Position) -> u64 {
        let length = match states[state as usize] {
            State::Count { callee, min, next, .. } => {
                self.through(callee, min.saturating_sub(count), next)
            }
            _ => self.ways[state as usize].map(|way| way.length),
        };
        length.unwrap_or(u64::MAX)
    }

    /// Where the shortest way goes from a fork, or from a count that has its minimum.
    pub fn skip_from(&self, state: StateId) -> StateId {
        self.ways[state as usize].map_or(state, |way| way.next)
    }

    /// `None` for a state of the root.
    pub fn rule_of(&self, state: StateId) -> Option<RuleId> {
        self.returns[self.ways[state as usize]?.end as usize]
    }
}
