//! Removes what no value satisfies, so that the machine never offers a dead end.

use smallvec::smallvec;

use super::nodes::{ArrayCase, Case, CaseId, ItemLists, NodeId, Nodes, ObjectCase, Repeats};
use super::quota::{Variants, fits};
use crate::automaton::text::UNBOUNDED;
use crate::byte_set::ByteSet;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

pub(super) const NUMBER_STARTS: ByteSet = ByteSet::of(b"-0123456789");

/// A refusal, and the case that caused it.
pub(crate) type CaseError = (CaseId, CompileError);

impl Nodes {
    /// `order` lists the nodes in use, children before parents as far as recursion allows.
    /// Satisfiability is a least fixed point, so a type that must contain itself is empty.
    pub fn prune(&mut self, order: &[NodeId], fuel: &mut Fuel) -> Result<(), CaseError> {
        let mut live_nodes = vec![false; self.nodes.len()];
        let mut live_cases = vec![false; self.cases.len()];
        let mut pending = order.to_vec();
        loop {
            let mut has_changed = false;
            for &node in &pending {
                for index in 0..self.node(node).cases.len() {
                    let id = self.node(node).cases[index];
                    if !live_cases[id as usize] {
                        fuel.spend(self.case(id).size()).map_err(|error| (id, error))?;
                        live_cases[id as usize] = self.can_satisfy(id, &live_nodes, fuel);
                        has_changed |= live_cases[id as usize];
                    }
                    has_changed |= live_cases[id as usize] && !live_nodes[node as usize];
                    live_nodes[node as usize] |= live_cases[id as usize];
                }
            }
            pending
                .retain(|&node| self.node(node).cases.iter().any(|&id| !live_cases[id as usize]));
            if !has_changed || pending.is_empty() {
                break;
            }
        }

        for (case, _) in self.cases.iter_mut().zip(&live_cases).filter(|(_, is_live)| **is_live) {
            match case {
                Case::Array(array) => array.prune(&live_nodes),
                Case::Object(object) => object.prune(&live_nodes),
                _ => {}
            }
        }
        for node in &mut self.nodes {
            node.cases.retain(|id| live_cases[*id as usize]);
            node.cases.iter().for_each(|&id| node.first |= self.cases[id as usize].first_bytes());
        }
        for (id, _) in (0..).zip(&live_cases).filter(|(_, is_live)| **is_live) {
            if let Some(lists) = self.item_lists(id, fuel)
                && let Case::Array(array) = &mut self.cases[id as usize]
            {
                array.item_lists = lists;
            }
            self.check_repeats(id, fuel).map_err(|error| (id, error))?;
        }
        Ok(())
    }

    fn item_lists(&self, id: CaseId, fuel: &mut Fuel) -> Option<ItemLists> {
        let Case::Array(array) = self.case(id) else { return None };
        let ([slot], Repeats::Forbidden) = (&array.slots[..], array.repeats) else { return None };
        let [variant] = slot[..] else { return None };
        let (cases, mut found, mut words) =
            (&self.node(variant.node).cases, ItemLists::default(), 0);
        fuel.charge(cases.len());
        for &case in cases {
            if let Case::Strings(list) | Case::Literals(list) = self.case(case) {
                found.lists.push((case, found.bit_count / 64));
                found.bit_count += list.len().next_multiple_of(64);
                words += u64::from(list.len());
            }
        }
        found.are_all =
            found.lists.len() == cases.len() && self.count(variant.node, words, 0, fuel) == words;
        Some(found)
    }

    fn can_satisfy(&mut self, id: CaseId, live: &[bool], fuel: &mut Fuel) -> bool {
        match &mut self.cases[id as usize] {
            Case::Array(array) => {
                array.can_satisfy(live) && !self.has_too_few_values(self.array(id), fuel)
            }
            Case::Object(object) => object.can_satisfy(live),
            _ => true,
        }
    }

    /// Whether `uniqueItems` certainly rules out the least length.
    fn has_too_few_values(&self, array: &ArrayCase, fuel: &mut Fuel) -> bool {
        let most = |&id: &CaseId| match self.case(id) {
            Case::Array(_) | Case::Object(_) => u64::MAX,
            _ => self.count_case(id, array.min.into(), 0, fuel),
        };
        let cases = array.slots.iter().flatten().flat_map(|variant| &self.node(variant.node).cases);
        array.repeats == Repeats::Forbidden
            && cases.map(most).fold(0, u64::saturating_add) < array.min.into()
    }

    /// The machine takes any item that is new. That is safe only if no choice can use up what a
    /// later position must hold, and if a repeat that is required can always be appended.
    fn check_repeats(&self, id: CaseId, fuel: &mut Fuel) -> Result<(), CompileError> {
        let Case::Array(array) = self.case(id) else { return Ok(()) };
        let is_safe = match array.repeats {
            Repeats::Allowed => true,
            Repeats::Required => array.max == UNBOUNDED && !array.quota.has_upper_bound(),
            Repeats::Forbidden => {
                let length = array.min.max(array.quota.need(0, 0));
                let counted = array.quota.counters.iter().any(|counter| counter.min > 0);
                let slots =
                    array.slots.iter().take(if counted { usize::MAX } else { length as usize });
                let cap = u64::from(length);
                let mut needed = slots.flat_map(|slot| array.quota.irreplaceable(slot));
                needed.all(|variant| self.count(variant.node, cap, 0, fuel) >= cap)
            }
        };
        fuel.spend(0)?;
        let message = "cannot tell whether the items can always be completed under `uniqueItems`";
        if is_safe { Ok(()) } else { Err(CompileError::new(ErrorKind::Unsupported, message)) }
    }

    /// A lower bound on the number of distinct values, up to `cap`.
    fn count(&self, node: NodeId, cap: u64, depth: u32, fuel: &mut Fuel) -> u64 {
        // Cases of one type may overlap.
        let mut by_type = [0u64; 5];
        for &id in &self.node(node).cases {
            let count = self.count_case(id, cap, depth, fuel);
            let index = match self.case(id) {
                Case::Strings(_) | Case::Text(..) => 0,
                Case::Literals(words) if NUMBER_STARTS.contains(words.byte(0, 0)) => 1,
                Case::Number(_) => 1,
                Case::Array(_) => 2,
                Case::Object(_) => 3,
                Case::Literals(_) => 4,
            };
            by_type[index] =
                if index == 4 { by_type[4] + count } else { by_type[index].max(count) };
            if count >= cap {
                break;
            }
        }
        by_type.into_iter().fold(0, u64::saturating_add).min(cap)
    }

    fn count_case(&self, id: CaseId, cap: u64, depth: u32, fuel: &mut Fuel) -> u64 {
        let work = match self.case(id) {
            Case::Literals(words) => 8 * words.len() as usize,
            Case::Number(_) => 20 + 4 * cap.min(50_000) as usize,
            _ => 3,
        };
        if !fuel.charge(work) {
            return cap;
        }
        let mut count = |node| self.count(node, cap, depth + 1, fuel);
        match self.case(id) {
            Case::Strings(words) => words.len().into(),
            Case::Literals(words) => super::unique::distinct_literals(words),
            Case::Text(text, _) => text.dfa.count(text.min, text.max, cap, fuel),
            Case::Number(numbers) => numbers.count(cap),
            _ if depth >= 3 || cap <= 1 => 1,
            Case::Array(array) if array.quota.counters.is_empty() => {
                if array.repeats != Repeats::Allowed {
                    return if array.max == 0 { 1 } else { count(array.slot(0)[0].node) };
                }
                let lengths = u64::from(array.max - array.min) + 1;
                let slots =
                    (0..array.max.min(16)).map(|position| count(array.slot(position)[0].node));
                slots.fold(1, u64::saturating_mul).max(lengths)
            }
            Case::Object(object) if object.factors.is_empty() => {
                let is_free = object.max == UNBOUNDED && object.min <= object.required_count;
                let members = object.members.iter().map(|member| match member.is_required {
                    true => count(member.node),
                    false if is_free => count(member.node).saturating_add(1),
                    false => 1,
                });
                let has_room =
                    object.max > object.required_count && object.quota.counters.is_empty();
                let keys =
                    object.classes.iter().filter(|_| has_room).map(|class| class.capacity.into());
                let keys = if object.min <= object.required_count + 1 { keys.max() } else { None };
                members.take(64).fold(1, u64::saturating_mul).max(keys.unwrap_or(0))
            }
            _ => 1,
        }
    }
}

impl Case {
    fn size(&self) -> usize {
        let mut children = 1;
        self.for_each_child(|_| children += 1);
        match self {
            Self::Array(array) if !array.quota.counters.is_empty() => {
                let positions = array.last_position() as usize + 1;
                array.quota.state_count().saturating_mul(positions << array.quota.counters.len())
            }
            _ => children,
        }
    }

    fn first_bytes(&self) -> ByteSet {
        match self {
            Self::Strings(_) | Self::Text(..) => ByteSet::QUOTE,
            Self::Array(_) => ByteSet::of(b"["),
            Self::Object(_) => ByteSet::of(b"{"),
            // All numbers get one set, since it is part of a cache key.
            Self::Literals(words) if !NUMBER_STARTS.contains(words.byte(0, 0)) => {
                words.bytes_after(b"")
            }
            Self::Literals(_) | Self::Number(_) => NUMBER_STARTS,
        }
    }
}

fn live_hits(variants: &Variants, live: &[bool]) -> impl Iterator<Item = u32> {
    variants.iter().filter(|variant| live[variant.node as usize]).map(|variant| variant.hits)
}

impl ArrayCase {
    /// The position from which all positions are alike. Only under a maximum count can padding an
    /// array to its least length fail.
    fn last_position(&self) -> u32 {
        (self.slots.len() as u32 - 1).max(self.least_counted())
    }

    fn least_counted(&self) -> u32 {
        if self.quota.has_upper_bound() { self.min } else { 0 }
    }

    fn longest(&self, live: &[bool]) -> u32 {
        let dead = self.slots.iter().position(|slot| live_hits(slot, live).next().is_none());
        dead.map_or(self.max, |position| self.max.min(position as u32))
    }

    fn solve_quota(&mut self, live: &[bool]) {
        if !self.quota.counters.is_empty() {
            let (last, least) = (self.last_position(), self.least_counted());
            let mut quota = std::mem::take(&mut self.quota);
            quota.solve(last, least, |position| live_hits(self.slot(position), live).collect());
            self.quota = quota;
        }
    }

    fn can_satisfy(&mut self, live: &[bool]) -> bool {
        self.solve_quota(live);
        let longest = self.longest(live);
        self.min <= longest && fits(0, self.quota.need(0, 0), longest)
    }

    fn prune(&mut self, live: &[bool]) {
        self.solve_quota(live);
        self.max = self.longest(live);
        self.slots.iter_mut().for_each(|slot| slot.retain(|variant| live[variant.node as usize]));
    }
}

impl ObjectCase {
    fn solve_quota(&mut self, live: &[bool]) {
        let classes = &self.classes;
        let hits = |_| classes.iter().flat_map(|class| live_hits(&class.variants, live)).collect();
        self.quota.solve(0, 0, hits);
    }

    fn can_satisfy(&mut self, live: &[bool]) -> bool {
        let (mut required, mut capacity) = (0, 0u32);
        for member in &self.members {
            if member.is_required && !live[member.node as usize] {
                return false;
            }
            required += u32::from(member.is_required);
            capacity += u32::from(live[member.node as usize]);
        }
        for class in
            self.classes.iter().filter(|class| live_hits(&class.variants, live).next().is_some())
        {
            capacity = capacity.saturating_add(class.capacity);
        }
        self.solve_quota(live);
        self.min <= capacity.min(self.max)
            && fits(required, self.quota.need(0, 0), self.max)
            && self.factors.iter().all(|factor| {
                let mut options = factor.options.iter();
                options.any(|option| {
                    option.iter().all(|ask| !ask.is_required || live[ask.node as usize])
                })
            })
    }

    fn prune(&mut self, live: &[bool]) {
        self.solve_quota(live);
        self.classes.retain(|class| {
            class.variants.retain(|variant| live[variant.node as usize]);
            !class.variants.is_empty()
        });
        let mut next_bit = self.names.len();
        for factor in &mut self.factors {
            factor.options.retain(|option| {
                option.iter().all(|ask| !ask.is_required || live[ask.node as usize])
            });
            factor.first_bit = next_bit;
            next_bit += factor.options.len() as u32;
            self.in_factors.resize(self.members.len().div_ceil(64), 0);
            for &member in &factor.members {
                self.in_factors[member as usize / 64] |= 1 << (member % 64);
            }
        }
        self.optional = smallvec![0; self.members.len().div_ceil(64).max(1)];
        self.unordered = self.optional.clone();
        for (index, member) in self.members.iter().enumerate() {
            let bits = if member.is_required { &mut self.unordered } else { &mut self.optional };
            bits[index / 64] |= u64::from(live[member.node as usize]) << (index % 64);
            self.required_count += u32::from(member.is_required);
        }
        for &index in &self.ordered {
            self.unordered[index as usize / 64] &= !(1 << (index % 64));
        }
    }
}
