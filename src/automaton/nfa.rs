//! A nondeterministic automaton with look-around, and a builder for it.

use super::dfa::Dfa;
use super::ranges::{CharRange, EVERY_CHAR, normalize};
use super::row_ids::RowIds;
use super::subset;
use crate::error::CompileError;
use crate::limits::Fuel;

pub(crate) type NfaState = u32;
pub(super) type SetId = u32;

/// Accepts nothing.
pub(super) const FAIL: NfaState = 0;
/// Accepts at the end of the text.
pub(super) const ACCEPT: NfaState = 1;
/// Accepts whatever follows.
pub(super) const ALL: NfaState = 2;
/// Ends the body of a look-behind.
pub(super) const MARK: NfaState = 3;

pub(super) const ANY_SET: SetId = 0;

/// The copies of one character in a counted repeat form a family, named by one member. Where one
/// member accepts all that another does, a subset needs only the first, and so does not grow with
/// every combination of counts. A state has a family of each kind below, or [`FAIL`] for none.
pub(super) type Families = [NfaState; 3];
/// In the innermost repeat with an upper bound, a later state has more rounds left, and wins.
pub(super) const INNER_BOUNDED: usize = 0;
/// The same for the outermost one.
pub(super) const OUTER_BOUNDED: usize = 1;
/// In a repeat with a lower bound only, an earlier state has fewer rounds still due, and wins.
pub(super) const OPEN_ENDED: usize = 2;

#[derive(Clone, Copy)]
pub(super) enum Node {
    Fail,
    /// [`ACCEPT`] or [`MARK`].
    Final,
    /// Reads one character.
    Char {
        set: SetId,
        next: NfaState,
        families: Families,
    },
    Split(NfaState, NfaState),
    /// Goes on at the start of the text only.
    Start(NfaState),
    /// Goes on if `body` accepts the rest of the text, or if `negated` and it does not.
    Ahead {
        body: NfaState,
        negated: bool,
        next: NfaState,
    },
    /// The same for the text so far and `Nfa::behinds[index]`.
    Behind {
        index: u32,
        negated: bool,
        next: NfaState,
    },
}

pub(crate) struct Nfa {
    pub(super) nodes: Vec<Node>,
    pub(super) sets: RowIds<CharRange>,
    /// Where each look-behind starts. One that holds another comes after it.
    pub(super) behinds: Vec<NfaState>,
}

impl Nfa {
    pub fn new() -> Self {
        let mut sets = RowIds::with_capacity(24);
        sets.intern(&[EVERY_CHAR]);
        let mut nodes = Vec::with_capacity(48);
        let all = Node::Char { set: ANY_SET, next: ALL, families: [FAIL; 3] };
        nodes.extend([Node::Fail, Node::Final, all, Node::Final]);
        Self { nodes, sets, behinds: Vec::new() }
    }

    /// A state with no edges that does not accept.
    pub fn add_state(&mut self) -> NfaState {
        self.push(Node::Fail)
    }

    pub fn add_epsilon(&mut self, from: NfaState, to: NfaState) {
        let earlier = match self.nodes[from as usize] {
            Node::Fail => FAIL,
            node => self.push(node),
        };
        self.nodes[from as usize] = Node::Split(to, earlier);
    }

    /// An edge on any character of the ranges, which may come in any order.
    pub fn add_chars(&mut self, from: NfaState, ranges: &[CharRange], to: NfaState) {
        let set = self.set(ranges);
        let edge = self.push_char(set, to);
        self.add_epsilon(from, edge);
    }

    /// A path that spells `text`.
    pub fn add_text(&mut self, mut from: NfaState, text: &str, to: NfaState) {
        for c in text.chars() {
            let next = self.add_state();
            self.add_chars(std::mem::replace(&mut from, next), &[(c, c)], next);
        }
        self.add_epsilon(from, to);
    }

    pub fn set_accepting(&mut self, state: NfaState) {
        self.add_epsilon(state, ACCEPT);
    }

    /// The minimal automaton of the texts that lead from `start` to an accepting state.
    pub fn determinize(&self, start: NfaState, fuel: &mut Fuel) -> Result<Dfa, CompileError> {
        subset::determinize(self, start, fuel)
    }

    pub(super) fn push(&mut self, node: Node) -> NfaState {
        self.nodes.push(node);
        self.nodes.len() as NfaState - 1
    }

    pub(super) fn push_char(&mut self, set: SetId, next: NfaState) -> NfaState {
        self.push(Node::Char { set, next, families: [FAIL; 3] })
    }

    pub(super) fn set(&mut self, ranges: &[CharRange]) -> SetId {
        if ranges.is_sorted_by(|a, b| a.1 < b.0) && ranges.iter().all(|range| range.0 <= range.1) {
            return self.sets.intern(ranges);
        }
        let mut ranges = ranges.to_vec();
        normalize(&mut ranges);
        self.sets.intern(&ranges)
    }
}
