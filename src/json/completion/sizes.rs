//! The most bytes that each case can lack, if the text so far has taken none of its fillers.

use super::mending::{fresh_members, own_fillers_collide};
use super::rest::{Key, Piece};
use super::shortest::{ENDLESS, Shortest};
use crate::automaton::finish::Finishes;
use crate::automaton::text::Text;
use crate::json::nodes::{ArrayCase, Case, CaseId, NodeId, Nodes, ObjectCase, Repeats};
use crate::json::quota::Variants;
use crate::mask::budget::BudgetCache;
use crate::mask::words::Words;

/// Containers whose fillers collide are measured this many deep. The lengths multiply, so a deeper
/// one fits no budget, and one that can hold itself has no bound.
const MAX_COLLIDING_DEPTH: usize = 6;

/// How often a cycle of containers is counted in a path.
const CYCLE_TURNS: usize = 2;

/// All by case.
pub(super) struct Sizes {
    /// The longest way to finish a scalar, or a key of an object, with its punctuation.
    pub parts: Vec<u64>,
    /// The members that a container may lack, and its end.
    pub rests: Vec<u64>,
    /// The rests and parts along a path down from a value. Mending one byte adds no more.
    pub paths: Vec<u64>,
    /// The greatest [`stretch`](Self::stretch) of a value and all that it can hold.
    pub stretches: Vec<u64>,
    /// The longest listed string, literal or key of all cases.
    pub longest_word: u64,
    /// Whether the shortest value has to be mended, and so can be longer than its draft.
    is_mended: Vec<bool>,
}

fn longest_word(words: &Words) -> u64 {
    (0..words.len()).map(|index| words.word(index).len() as u64).max().unwrap_or(0)
}

/// The longest way to finish a scalar, or a key of an object, with its punctuation.
pub(super) fn longest_part(
    nodes: &Nodes,
    id: CaseId,
    finishes: &impl Fn(Text<'_>) -> Finishes,
) -> u64 {
    match nodes.case(id) {
        Case::Strings(words) | Case::Literals(words) => longest_word(words) + 1,
        Case::Text(language, _) => finishes(nodes.text(id).0).longest(language.min) + 2,
        Case::Number(numbers) => numbers.longest_finish(),
        Case::Array(_) => 0,
        Case::Object(object) => {
            let classes = object.classes.iter().map(|it| longest_part(nodes, it.key, finishes));
            classes.fold(longest_word(&object.names), u64::max) + 2
        }
    }
}

/// The greatest of `values` among the cases of a node.
pub(super) fn widest(nodes: &Nodes, values: &[u64], node: NodeId) -> u64 {
    nodes.node(node).cases.iter().fold(0, |most, &id| most.max(values[id as usize]))
}

pub(super) fn widest_child(nodes: &Nodes, values: &[u64], id: CaseId) -> u64 {
    let mut most = 0;
    nodes.case(id).for_each_child(|child| most = widest(nodes, values, child).max(most));
    most
}

impl Sizes {
    pub fn new(nodes: &Nodes, shortest: &Shortest, cache: &BudgetCache) -> Self {
        let count = nodes.cases.len();
        let mut this = Self {
            parts: vec![0; count],
            rests: vec![0; count],
            paths: Vec::new(),
            stretches: Vec::new(),
            longest_word: 0,
            is_mended: vec![false; count],
        };
        let mut compares_items = false;
        for &id in &shortest.order {
            let part = longest_part(nodes, id, &|text| cache.finishes(text));
            this.parts[id as usize] = part;
            this.is_mended[id as usize] = own_fillers_collide(nodes, shortest, id);
            match nodes.case(id) {
                Case::Text(..) | Case::Number(_) => {}
                Case::Array(array) => compares_items |= array.repeats == Repeats::Forbidden,
                _ => this.longest_word = this.longest_word.max(part),
            }
            if nodes.case(id).is_container() {
                this.rests[id as usize] = ENDLESS;
            }
        }
        let is_any_mended = this.is_mended.contains(&true);
        while is_any_mended && this.spread_mending(nodes, shortest) {}
        if compares_items {
            this.paths = vec![ENDLESS; count];
            this.stretches = (0..count as CaseId).map(|id| this.stretch(nodes, id)).collect();
            while this.spread_stretches(nodes, shortest) {}
        }
        for _ in 0..if is_any_mended { MAX_COLLIDING_DEPTH } else { 1 } {
            for &id in &shortest.order {
                this.rests[id as usize] = match nodes.case(id) {
                    _ if this.may_miss_quota(nodes, shortest, id) => ENDLESS,
                    Case::Array(array) => this.array_rest(nodes, shortest, id, array),
                    Case::Object(object) => this.object_rest(nodes, shortest, id, object),
                    _ => 0,
                };
            }
            if compares_items {
                this.measure_paths(nodes, shortest);
            }
        }
        this
    }

    pub(super) fn is_mended(&self, shortest: &Shortest, node: NodeId) -> bool {
        shortest.length(node) != ENDLESS && self.is_mended[shortest.best_case(node) as usize]
    }

    /// Marks the containers that must hold a mended value. Gives whether there was a new one.
    fn spread_mending(&mut self, nodes: &Nodes, shortest: &Shortest) -> bool {
        let mut has_changed = false;
        for &id in &shortest.order {
            let is_mended = |piece: &Piece| self.is_mended(shortest, piece.node);
            if !self.is_mended[id as usize] && shortest.pieces(nodes, id).iter().any(is_mended) {
                (self.is_mended[id as usize], has_changed) = (true, true);
            }
        }
        has_changed
    }

    /// Gives whether any grew.
    fn spread_stretches(&mut self, nodes: &Nodes, shortest: &Shortest) -> bool {
        let mut has_changed = false;
        for &id in &shortest.order {
            let inner = widest_child(nodes, &self.stretches, id);
            if inner > self.stretches[id as usize] {
                (self.stretches[id as usize], has_changed) = (inner, true);
            }
        }
        has_changed
    }

    fn measure_paths(&mut self, nodes: &Nodes, shortest: &Shortest) {
        self.paths.fill(0);
        for &id in (0..CYCLE_TURNS).flat_map(|_| &shortest.order) {
            let own = self.rests[id as usize].saturating_add(self.mended_part(nodes, id));
            self.paths[id as usize] = own.saturating_add(widest_child(nodes, &self.paths, id));
        }
    }

    /// The longest value that is written for a node.
    fn filler(&self, nodes: &Nodes, shortest: &Shortest, node: NodeId) -> u64 {
        match shortest.length(node) {
            _ if !nodes.is_satisfiable(node) => 0,
            length if !self.is_mended(shortest, node) => length,
            // Mending may turn it into another case.
            _ => widest(nodes, &self.rests, node).saturating_add(1),
        }
    }

    /// The longest member that is written in a container: its key, its value and a comma.
    pub fn longest_member(&self, nodes: &Nodes, shortest: &Shortest, id: CaseId) -> u64 {
        let mut value = 0;
        nodes
            .case(id)
            .for_each_child(|child| value = self.filler(nodes, shortest, child).max(value));
        value.saturating_add(self.parts[id as usize] + 1)
    }

    fn array_rest(&self, nodes: &Nodes, shortest: &Shortest, id: CaseId, array: &ArrayCase) -> u64 {
        let count = fresh_members(nodes.case(id));
        let items = if array.quota.counters.is_empty() && array.repeats != Repeats::Required {
            let dearest = |slot: &Variants| {
                slot.iter().map(|variant| self.filler(nodes, shortest, variant.node)).max()
            };
            let slots = (0..count).zip(&array.slots).map(|(index, slot)| {
                let times = if index + 1 == array.slots.len() as u64 { count - index } else { 1 };
                dearest(slot).unwrap_or(0).saturating_add(1).saturating_mul(times)
            });
            slots.fold(0, u64::saturating_add)
        } else {
            self.longest_member(nodes, shortest, id).saturating_mul(count)
        };
        items.saturating_add(self.own_mending(nodes, shortest, id)).saturating_add(1)
    }

    fn object_rest(
        &self,
        nodes: &Nodes,
        shortest: &Shortest,
        id: CaseId,
        object: &ObjectCase,
    ) -> u64 {
        let cost = |member: u32, node| {
            let key = Key::Declared(member).length(nodes, shortest, id);
            self.filler(nodes, shortest, node).saturating_add(key + 1)
        };
        let declared = (0..).zip(&object.members).map(|(index, member)| match member.factor {
            Some((factor, slot)) => {
                let options = object.factors[factor as usize].options.iter();
                let asks = options.map(|option| option[slot as usize]);
                let due = asks.filter(|ask| ask.is_required || member.is_required);
                due.map(|ask| cost(index, ask.node)).max().unwrap_or(0)
            }
            None if member.is_required => cost(index, member.node),
            None => 0,
        });
        let others = match fresh_members(nodes.case(id)) {
            0 => 0,
            count => self.longest_member(nodes, shortest, id).saturating_mul(count),
        };
        let mending = self.own_mending(nodes, shortest, id);
        declared.chain([others, mending]).fold(1, u64::saturating_add)
    }
}
