//! The members that a container still lacks, each as cheap as can be.

use smallvec::SmallVec;

use super::shortest::{ENDLESS, Shortest};
use crate::bits::ones_in;
use crate::json::nodes::{
    ArrayCase, Case, CaseId, Demand, Factor, NodeId, Nodes, ObjectCase, Repeats,
};
use crate::json::quota::fits;
use crate::json::store::Entry;

#[derive(Clone, Copy)]
pub(super) enum Key {
    /// An item of an array.
    None,
    Declared(u32),
    /// The shortest text of this case.
    Fresh(CaseId),
}

/// A member that is to come `times` times, with the shortest value of `node`.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub key: Key,
    pub node: NodeId,
    pub times: u32,
}

/// How far a container has come. The default is its start.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress<'a> {
    pub count: u32,
    /// The live case, with the pool of its bits.
    pub entry: Option<(&'a Entry, &'a [u64])>,
    /// The option, by its bit, that the current member's value is going to meet.
    pub option: Option<u32>,
}

pub(super) type Pieces = SmallVec<[Piece; 16]>;

#[derive(Default)]
pub(super) struct Rest {
    pub pieces: Pieces,
}

impl Key {
    /// Its bytes, with the colon.
    pub fn length(self, nodes: &Nodes, shortest: &Shortest, container: CaseId) -> u64 {
        match self {
            Self::None => 0,
            Self::Declared(member) => nodes.object(container).names.word(member).len() as u64 + 2,
            Self::Fresh(case) => shortest.lengths[case as usize].saturating_add(1),
        }
    }
}

impl Piece {
    /// The bytes of one such member, with a comma.
    pub fn length(&self, nodes: &Nodes, shortest: &Shortest, container: CaseId) -> u64 {
        let key = self.key.length(nodes, shortest, container);
        key.saturating_add(shortest.length(self.node)).saturating_add(1)
    }
}

impl Rest {
    /// Appends the pieces of a container. Gives their bytes, the closing bracket included.
    pub fn add(
        &mut self,
        nodes: &Nodes,
        shortest: &Shortest,
        id: CaseId,
        progress: Progress<'_>,
    ) -> u64 {
        let first = self.pieces.len();
        let cost = |piece: &Piece| piece.length(nodes, shortest, id);
        let found = match nodes.case(id) {
            Case::Array(array) => self.add_items(array, progress, cost),
            _ => self.add_members(nodes.object(id), progress, cost),
        };
        let pieces = &self.pieces[first..];
        let lengths = pieces.iter().map(|piece| cost(piece).saturating_mul(piece.times.into()));
        match found.map(|()| lengths.fold(1, u64::saturating_add)) {
            None | Some(ENDLESS) => ENDLESS,
            Some(length) => length - u64::from(progress.count == 0 && !pieces.is_empty()),
        }
    }

    fn add_items(
        &mut self,
        array: &ArrayCase,
        progress: Progress<'_>,
        cost: impl Fn(&Piece) -> u64,
    ) -> Option<()> {
        let (mut count, mut quota) =
            (progress.count, progress.entry.map_or(0, |(entry, _)| entry.quota));
        let lacks_repeat = array.repeats == Repeats::Required
            && progress.entry.is_none_or(|(entry, _)| entry.required_left > 0);
        let min = array.min.max(if lacks_repeat { 2 } else { 0 });
        loop {
            let need = array.quota.need(count, quota);
            if count >= min && need == 0 {
                return Some(());
            }
            let choices = array.slot(count).iter().filter_map(|variant| {
                let next = array.quota.next(quota, variant.hits)?;
                let left = array.quota.need(count + 1, next);
                let helps = left < need.max(1) && fits(count + 1, left, array.max);
                helps.then_some((Piece { key: Key::None, node: variant.node, times: 1 }, next))
            });
            let (mut piece, next) = choices.min_by_key(|(piece, _)| cost(piece))?;
            if need == 0 && next == quota && count as usize + 1 >= array.slots.len() {
                piece.times = min - count;
            }
            self.pieces.push(piece);
            (count, quota) = (count + piece.times, next);
        }
    }

    fn add_members(
        &mut self,
        object: &ObjectCase,
        progress: Progress<'_>,
        cost: impl Fn(&Piece) -> u64,
    ) -> Option<()> {
        let first = self.pieces.len();
        let is_set = |bit| {
            progress
                .entry
                .is_some_and(|(entry, pool)| entry.bits.contains(pool, object.bit_count(), bit))
        };
        let declared = |member, node| Piece { key: Key::Declared(member), node, times: 1 };
        let is_required = |member: u32| object.members[member as usize].is_required;
        let mut options = SmallVec::<[&[Demand]; 4]>::new();
        for factor @ Factor { members, first_bit, .. } in &object.factors {
            let bits = *first_bit..first_bit + factor.options.len() as u32;
            let settled = progress.option.filter(|bit| bits.contains(bit));
            let standing = bits.zip(&factor.options);
            let standing =
                standing.filter(|(bit, _)| !is_set(*bit) && settled.is_none_or(|s| s == *bit));
            let (_, option) = standing.min_by_key(|(_, option)| {
                let asks = members.iter().zip(*option);
                let due =
                    asks.filter(|&(&m, ask)| !is_set(m) && (ask.is_required || is_required(m)));
                due.map(|(&member, ask)| cost(&declared(member, ask.node)))
                    .fold(0, u64::saturating_add)
            })?;
            options.push(option);
        }
        let demand = |index: u32| {
            let member = object.members[index as usize];
            let own = Demand { node: member.node, is_required: member.is_required };
            member.factor.map_or(own, |(factor, slot)| options[factor as usize][slot as usize])
        };
        let piece = |member| declared(member, demand(member).node);

        let done = progress.entry.map_or(0, |(entry, _)| entry.ordered_done as usize);
        let asked = object.factors.iter().flat_map(|factor| &factor.members).copied();
        let asked = asked.filter(|&member| demand(member).is_required && !is_required(member));
        let due =
            object.ordered[done..].iter().copied().chain(ones_in(&object.unordered)).chain(asked);
        self.pieces.extend(due.filter(|&member| !is_set(member)).map(piece));
        let mut count = progress.count.saturating_add((self.pieces.len() - first) as u32);

        let mut spare = Vec::new();
        if count < object.min {
            let unused =
                ones_in(&object.optional).filter(|&m| !is_set(m) && !demand(m).is_required);
            spare.extend(unused.map(piece));
            spare.sort_by_key(|piece| std::cmp::Reverse(cost(piece)));
        }
        let mut quota = progress.entry.map_or(0, |(entry, _)| entry.quota);
        loop {
            let need = object.quota.need(0, quota);
            if count >= object.min && need == 0 {
                return Some(());
            }
            let choices = object.classes.iter().flat_map(|class| {
                class.variants.iter().filter_map(move |variant| {
                    let next = object.quota.next(quota, variant.hits)?;
                    let piece = Piece { key: Key::Fresh(class.key), node: variant.node, times: 1 };
                    (object.quota.need(0, next) < need.max(1)).then_some((piece, next))
                })
            });
            let fresh = choices.min_by_key(|(piece, _)| cost(piece));
            let is_cheaper = |spare: &mut Piece| {
                need == 0 && fresh.is_none_or(|(fresh, _)| cost(spare) <= cost(&fresh))
            };
            let (mut piece, next) =
                spare.pop_if(is_cheaper).map(|piece| (piece, quota)).or(fresh)?;
            if need == 0 && next == quota && matches!(piece.key, Key::Fresh(_)) {
                piece.times = object.min - count;
            }
            self.pieces.push(piece);
            (count, quota) = (count.saturating_add(piece.times), next);
        }
    }
}
