//! What a value must satisfy, with every combinator resolved: a node is a union of cases, and a
//! case is a conjunction of constraints on one JSON type.

use std::sync::Arc;

use smallvec::SmallVec;

use super::quota::{Quota, Variants};
use crate::automaton::language::Language;
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{Text, TextState};
use crate::byte_set::ByteSet;
use crate::mask::words::Words;
use crate::number::Numbers;

pub(crate) type NodeId = u32;
pub(crate) type CaseId = u32;

#[derive(Clone, Default)]
pub(crate) struct Nodes {
    pub nodes: Vec<Node>,
    pub cases: Vec<Case>,
    /// The node that takes every value, if there is one.
    pub any: Option<NodeId>,
    /// The memory of the automata that the cases keep alive, formats aside.
    pub automaton_bytes: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Node {
    /// After pruning, only cases that some value satisfies.
    pub cases: SmallVec<[CaseId; 4]>,
    /// A superset of the bytes that a value starts with. Empty if there is no value.
    pub first: ByteSet,
}

#[derive(Clone)]
pub(crate) enum Case {
    /// One of a list of strings.
    Strings(Words),
    /// One of a list of numbers, `true`, `false` and `null`.
    Literals(Words),
    Text(Language, Spelling),
    Number(Arc<Numbers>),
    Array(Box<ArrayCase>),
    Object(Box<ObjectCase>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Repeats {
    #[default]
    Allowed,
    Forbidden,
    /// `uniqueItems` under `not`.
    Required,
}

#[derive(Clone)]
pub(crate) struct ArrayCase {
    /// What each position may hold. The last slot stands for all later positions.
    pub slots: SmallVec<[Variants; 1]>,
    pub min: u32,
    pub max: u32,
    pub quota: Quota,
    pub repeats: Repeats,
    /// Set by pruning.
    pub item_lists: ItemLists,
}

/// The lists of words that an array's items are drawn from, if all positions are alike and no item
/// may come twice. A live case has a bit for each of those words, which is set once it is used.
#[derive(Clone, Default)]
pub(crate) struct ItemLists {
    /// Each list's case, and the word of 64 bits at which its bits begin.
    pub lists: Vec<(CaseId, u32)>,
    pub bit_count: u32,
    /// There are no other items, and no two words have one value. So an unused word is no repeat.
    pub are_all: bool,
}

impl ArrayCase {
    #[inline]
    pub fn slot(&self, position: u32) -> &Variants {
        &self.slots[(position as usize).min(self.slots.len() - 1)]
    }
}

#[derive(Clone, Default)]
pub(crate) struct ObjectCase {
    pub names: Words,
    /// One for each name.
    pub members: Vec<Member>,
    /// The required members that have a fixed order, in that order.
    pub ordered: Vec<u32>,
    /// What undeclared keys may be. No declared name belongs to a class.
    pub classes: SmallVec<[KeyClass; 1]>,
    pub factors: Vec<Factor>,
    pub min: u32,
    pub max: u32,
    /// Counts undeclared members only.
    pub quota: Quota,
    /// Set by pruning, a bit for each member: the optional ones that have a value.
    pub optional: SmallVec<[u64; 2]>,
    /// Likewise, the required ones that may come anywhere.
    pub unordered: SmallVec<[u64; 2]>,
    /// Likewise, those that a factor decides. Empty if there is no factor.
    pub in_factors: Vec<u64>,
    pub required_count: u32,
}

impl ObjectCase {
    /// The bits of a live case: one for each member that was used, then one for each option of a
    /// factor that is ruled out.
    #[inline]
    pub fn bit_count(&self) -> u32 {
        self.factors
            .last()
            .map_or(self.names.len(), |last| last.first_bit + last.options.len() as u32)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub node: NodeId,
    pub is_required: bool,
    /// The factor that decides the value in place of `node`, and the member's index in it.
    pub factor: Option<(u32, u32)>,
}

#[derive(Clone)]
pub(crate) struct KeyClass {
    /// A [`Case::Text`].
    pub key: CaseId,
    pub variants: Variants,
    /// How many keys there are, saturated.
    pub capacity: u32,
}

/// A choice that concerns a few members and no others. Keeping such choices apart is what stops
/// forty independent conditionals from becoming 2^40 cases.
#[derive(Clone)]
pub(crate) struct Factor {
    pub members: Vec<u32>,
    /// For each option, what it asks of each of `members`.
    pub options: Vec<Vec<Demand>>,
    pub first_bit: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub node: NodeId,
    pub is_required: bool,
}

impl Nodes {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn case(&self, id: CaseId) -> &Case {
        &self.cases[id as usize]
    }

    #[inline]
    pub fn is_satisfiable(&self, id: NodeId) -> bool {
        !self.node(id).cases.is_empty()
    }

    #[inline]
    pub fn array(&self, id: CaseId) -> &ArrayCase {
        let Case::Array(array) = self.case(id) else {
            unreachable!("an array's frame holds array cases")
        };
        array
    }

    #[inline]
    pub fn object(&self, id: CaseId) -> &ObjectCase {
        let Case::Object(object) = self.case(id) else {
            unreachable!("an object's frame holds object cases")
        };
        object
    }

    /// The list that a thread over words reads: an enum's values, or an object's names.
    #[inline]
    pub fn words(&self, id: CaseId) -> &Words {
        match self.case(id) {
            Case::Strings(words) | Case::Literals(words) => words,
            _ => &self.object(id).names,
        }
    }

    /// A text case's reader, and its first state.
    #[inline]
    pub fn text(&self, id: CaseId) -> (Text<'_>, TextState) {
        let Case::Text(Language { dfa, min, max }, spelling) = self.case(id) else {
            unreachable!("a text thread reads a text case")
        };
        (Text { dfa, spelling: *spelling }, TextState::new(dfa.start(), *min, *max))
    }

    #[inline]
    pub fn numbers(&self, id: CaseId) -> &Arc<Numbers> {
        let Case::Number(numbers) = self.case(id) else {
            unreachable!("a number thread reads a number case")
        };
        numbers
    }

    pub fn memory_bytes(&self) -> usize {
        let cases = self.cases.iter().map(Case::memory_bytes).sum::<usize>();
        self.nodes.capacity() * size_of::<Node>()
            + self.cases.capacity() * size_of::<Case>()
            + cases
            + self.automaton_bytes
    }
}

impl Case {
    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// The nodes of the values directly inside.
    pub fn for_each_child(&self, mut visit: impl FnMut(NodeId)) {
        match self {
            Self::Array(array) => {
                array.slots.iter().flatten().for_each(|variant| visit(variant.node))
            }
            Self::Object(object) => {
                object.members.iter().for_each(|member| visit(member.node));
                let variants = object.classes.iter().flat_map(|class| &class.variants);
                variants.for_each(|variant| visit(variant.node));
                let demands = object.factors.iter().flat_map(|factor| &factor.options).flatten();
                demands.for_each(|demand| visit(demand.node));
            }
            _ => {}
        }
    }

    fn memory_bytes(&self) -> usize {
        match self {
            Self::Strings(words) | Self::Literals(words) => words.memory_bytes(),
            Self::Text(..) => 0,
            Self::Number(numbers) => numbers.memory_bytes(),
            Self::Array(array) => {
                size_of::<ArrayCase>() + size_of_val(&*array.slots) + array.quota.memory_bytes()
            }
            Self::Object(object) => {
                let demands =
                    object.factors.iter().map(|factor| factor.options.len() * factor.members.len());
                size_of::<ObjectCase>()
                    + object.names.memory_bytes()
                    + size_of_val(&*object.members)
                    + size_of_val(&*object.ordered)
                    + demands.sum::<usize>() * size_of::<Demand>()
            }
        }
    }
}
