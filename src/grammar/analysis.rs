//! What the parser knows of a network beforehand: its left recursion, and the bytes that may come
//! after each terminal.

use super::components::components;
use super::network::{Callee, Network, RuleId, State, StateId};
use crate::automaton::text::UNBOUNDED;
use crate::byte_set::ByteSet;
use crate::rows::Rows;

/// A state, and for a `Count` the calls that it has made.
pub(super) type Position = (StateId, u32);

impl State {
    /// What this state, which is `at`, calls, and where it goes on afterwards.
    #[inline]
    pub(super) fn call(&self, (at, count): Position) -> Option<(Callee, Position)> {
        match *self {
            Self::Call { callee, next } => Some((callee, (next, 0))),
            Self::Count { callee, min, max: UNBOUNDED, .. } => {
                Some((callee, (at, min.min(count + 1))))
            }
            Self::Count { callee, max, next, .. } if count + 1 == max => Some((callee, (next, 0))),
            Self::Count { callee, .. } => Some((callee, (at, count + 1))),
            _ => None,
        }
    }

    /// The states that follow with no text in between.
    #[inline]
    pub(super) fn skips(&self, count: u32) -> &[StateId] {
        match self {
            Self::Fork(targets) => targets,
            Self::Count { min, next, .. } if count >= *min => std::slice::from_ref(next),
            _ => &[],
        }
    }
}

/// Visits each call that a rule may start with: the rule, the callee, and where the rule goes on.
fn for_each_first_call(network: &Network, mut visit: impl FnMut(RuleId, Callee, Position)) {
    let (mut seen, mut pending) = (vec![false; network.states.len()], Vec::new());
    for (rule, &(start, _)) in (0..).zip(&network.rules) {
        pending.push(start);
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut seen[at as usize], true) {
                let state = &network.states[at as usize];
                pending.extend(state.skips(0));
                state
                    .call((at, 0))
                    .into_iter()
                    .for_each(|(callee, next)| visit(rule, callee, next));
            }
        }
    }
}

/// Rules that may start with each other form a group. Any other rule is a group of its own.
pub(super) struct Groups {
    /// Each rule's group. A rule starts only with rules of its own group or of later ones.
    pub of_rule: Vec<u32>,
    /// Where the rules of each group start.
    pub starts: Vec<Vec<StateId>>,
    /// For each rule, where those of its group that start with it go on.
    pub left_callers: Vec<Vec<Position>>,
}

impl Groups {
    pub fn new(network: &Network) -> Self {
        let count = network.rules.len();
        let (mut calls, mut callers) = (Vec::new(), vec![Vec::new(); count]);
        for_each_first_call(network, |rule, callee, next| {
            if let Callee::Rule(callee) = callee {
                calls.push((rule, callee));
                callers[callee as usize].push((rule, next));
            }
        });
        let (mut of_rule, mut starts) = (vec![0; count], Vec::new());
        for mut group in components(count, &calls) {
            for rule in &mut group {
                of_rule[*rule as usize] = starts.len() as u32;
                *rule = network.rules[*rule as usize].0;
            }
            starts.push(group);
        }
        let left_callers = callers.iter().zip(&of_rule).map(|(callers, &group)| {
            let within = callers.iter().filter(|&&(caller, _)| of_rule[caller as usize] == group);
            within.map(|&(_, next)| next).collect()
        });
        Self { left_callers: left_callers.collect(), of_rule, starts }
    }

    pub fn memory_bytes(&self) -> usize {
        let callers: usize = self.left_callers.iter().map(|callers| size_of_val(&**callers)).sum();
        self.of_rule.len() * 2 * (size_of::<Vec<u32>>() + size_of::<u32>()) + callers
    }
}

/// The bytes that may come after each terminal anywhere in the grammar, given those it starts with.
/// A tighter set for each place would split the terminal's cached masks by place.
pub(super) fn follow_sets(network: &Network, firsts: &[ByteSet]) -> Vec<ByteSet> {
    let states = network.states.len();
    // The nodes are the states, the starts of the rules taken alone, and the ends of the terminals.
    let (rule_first, terminal_end) = (states, states + network.rules.len());
    let mut bytes = vec![ByteSet::EMPTY; terminal_end + firsts.len()];
    let mut edges = Vec::with_capacity(2 * states);
    let mut flows = |from: usize, to: usize| edges.push((from as u32, to));
    for_each_first_call(network, |rule, callee, _| match callee {
        Callee::Rule(callee) => flows(rule_first + callee as usize, rule_first + rule as usize),
        Callee::Terminal(id) => bytes[rule_first + rule as usize] |= firsts[id as usize],
    });
    for (at, state) in network.states.iter().enumerate() {
        state.skips(0).iter().for_each(|&next| flows(next as usize, at));
        let (State::Call { callee, next } | State::Count { callee, next, .. }) = *state else {
            continue;
        };
        let end = match callee {
            Callee::Rule(rule) => {
                flows(rule_first + rule as usize, at);
                network.rules[rule as usize].1 as usize
            }
            Callee::Terminal(id) => {
                bytes[at] = firsts[id as usize];
                terminal_end + id as usize
            }
        };
        flows(next as usize, end);
        if matches!(state, State::Count { .. }) {
            flows(at, end);
        }
    }
    let targets = Rows::group(bytes.len(), || edges.iter().copied());
    let mut pending: Vec<_> = (0..bytes.len()).filter(|&node| !bytes[node].is_empty()).collect();
    while let Some(from) = pending.pop() {
        for &to in targets.row(from as u32) {
            let grown = bytes[to] | bytes[from];
            if std::mem::replace(&mut bytes[to], grown) != grown {
                pending.push(to);
            }
        }
    }
    bytes.split_off(terminal_end)
}
