//! How long a completion can get, so that an ample budget needs no look at any token.
//!
//! Each open container adds at most its *share*, which holds for any place in it. A token opens
//! no more containers than it has brackets.

use super::rest::{Key, Piece, Progress, Rest};
use super::shortest::{ENDLESS, Shortest};
use crate::byte_set::ByteSet;
use crate::json::machine::JsonMachine;
use crate::json::nodes::{ArrayCase, Case, CaseId, NodeId, Nodes, ObjectCase, Repeats};
use crate::json::store::{Container, Cursor, Frame, Store};
use crate::mask::budget::BudgetCache;
use crate::mask::completion::Bound;
use crate::mask::words::Words;

/// Free text is mended with one more byte, unless this many texts that differ only there are taken.
const FREE_MENDERS: u64 = 32;

/// Chains of nested values are followed this far. A longer one is several of them.
const MAX_CHAIN: u64 = 8;

pub(super) struct Bounds {
    /// By case. That of a scalar is the longest way to finish it.
    shares: Vec<u64>,
    /// By case, what each taken text can add, in parts of [`FREE_MENDERS`].
    rates: Vec<u64>,
    /// The share of the value at the root, and what declared names can add to an open key.
    base: u64,
    per_token: u64,
}

fn longest_word(words: &Words) -> u64 {
    (0..words.len()).map(|index| words.word(index).len() as u64).max().unwrap_or(0)
}

/// The longest way to finish a scalar, or a key of an object, with its punctuation.
pub(super) fn longest_part(nodes: &Nodes, id: CaseId) -> u64 {
    match nodes.case(id) {
        Case::Strings(words) | Case::Literals(words) => longest_word(words) + 1,
        Case::Text(language, _) => nodes.text(id).0.longest_finish(language.min) + 2,
        Case::Number(numbers) => numbers.longest_text(),
        Case::Array(_) => 1,
        Case::Object(object) => {
            let classes = object.classes.iter().map(|class| longest_part(nodes, class.key));
            classes.fold(longest_word(&object.names), u64::max) + 3
        }
    }
}

/// Whether a case's own fillers may collide. Mending those has no bound worth knowing.
fn fillers_collide(case: &Case) -> bool {
    match case {
        Case::Array(array) => match array.repeats {
            Repeats::Allowed => false,
            Repeats::Forbidden => array.min > 1 || !array.quota.counters.is_empty(),
            Repeats::Required => true,
        },
        Case::Object(object) if !object.classes.is_empty() => {
            object.min > object.required_count + 1 || !object.quota.counters.is_empty()
        }
        _ => false,
    }
}

fn array_share(array: &ArrayCase, shortest: &Shortest, length: u64) -> u64 {
    if array.quota.counters.is_empty() {
        return length;
    }
    let counted: u64 = array.quota.counters.iter().map(|counter| u64::from(counter.min)).sum();
    let items = counted + u64::from(array.min) + array.slots.len() as u64;
    let longest = array.slots.iter().flatten().map(|variant| shortest.length(variant.node)).max();
    longest.unwrap_or(0).saturating_add(1).saturating_mul(items).saturating_add(2)
}

fn object_share(nodes: &Nodes, shortest: &Shortest, id: CaseId, object: &ObjectCase) -> u64 {
    let cost = |member, node| {
        let piece = Piece { key: Key::Declared(member), node, times: 1 };
        if nodes.is_satisfiable(node) { piece.length(nodes, shortest, id) } else { 0 }
    };
    let dearest_options = object.factors.iter().flat_map(|factor| {
        let dearest = |(slot, &member): (usize, &u32)| {
            factor.options.iter().map(|option| cost(member, option[slot].node)).max().unwrap_or(0)
        };
        factor.members.iter().enumerate().map(dearest)
    });
    // An option may rule out the cheap members that make up a minimum.
    if !object.factors.is_empty() && object.min > object.required_count {
        return ENDLESS;
    }
    dearest_options.fold(shortest.lengths[id as usize], u64::saturating_add)
}

impl Bounds {
    fn new(nodes: &Nodes, root: NodeId, shortest: &Shortest, cache: &BudgetCache) -> Self {
        let mut shares = vec![0; nodes.cases.len()];
        for &id in &shortest.order {
            let own = match nodes.case(id) {
                case if fillers_collide(case) || Self::filler_is_declared(nodes, shortest, id) => {
                    ENDLESS
                }
                Case::Array(array) => array_share(array, shortest, shortest.lengths[id as usize]),
                Case::Object(object) => object_share(nodes, shortest, id, object),
                _ => 0,
            };
            shares[id as usize] = own.saturating_add(longest_part(nodes, id));
        }
        let widest = |values: &[u64], node: NodeId| {
            nodes.node(node).cases.iter().map(|&id| values[id as usize]).max().unwrap_or(0)
        };
        let widest_child = |values: &[u64], id: CaseId| {
            let mut most = 0;
            nodes.case(id).for_each_child(|child| most = widest(values, child).max(most));
            most
        };
        let widest_inner = |values: &[u64]| {
            shortest.order.iter().map(|&id| widest_child(values, id)).max().unwrap_or(0)
        };
        let inner = widest_inner(&shares);

        let mut rates = vec![0; nodes.cases.len()];
        let mut names = 0;
        for &id in &shortest.order {
            rates[id as usize] = mending_rate(nodes, id, inner);
            if let Case::Object(object) = nodes.case(id) {
                names = rates[id as usize].saturating_mul(object.names.len().into()).max(names);
            }
        }
        // The containers that one token opens, and then the value in the last of them.
        let links = cache.most_in_a_token(ByteSet::of(b"[{")) + 1;
        let mut chains = shares.clone();
        for _ in 1..links.min(MAX_CHAIN) {
            let shorter = chains.clone();
            for &id in &shortest.order {
                chains[id as usize] =
                    shares[id as usize].saturating_add(widest_child(&shorter, id));
            }
        }
        let members = cache.most_in_a_token(ByteSet::of(b",[{")) + 1;
        let rate = rates.iter().copied().max().unwrap_or(0);
        let mending = rate.saturating_mul(members).div_ceil(FREE_MENDERS);
        let per_token = widest_inner(&chains).saturating_mul(links.div_ceil(MAX_CHAIN));
        Self {
            base: widest(&shares, root)
                .saturating_add(names.div_ceil(FREE_MENDERS))
                .saturating_add(2),
            per_token: per_token.saturating_add(mending),
            shares,
            rates,
        }
    }

    /// Whether the shortest object needs an undeclared key, and would be given a declared one.
    fn filler_is_declared(nodes: &Nodes, shortest: &Shortest, id: CaseId) -> bool {
        let Case::Object(object) = nodes.case(id) else { return false };
        let mut rest = Rest::default();
        rest.add(nodes, shortest, id, Progress::default());
        rest.pieces.iter().any(|piece| {
            let Key::Fresh(case) = piece.key else { return false };
            let mut key = Vec::new();
            shortest.write_scalar(nodes, case, longest_word(&object.names) as usize + 1, &mut key);
            object.names.find(&key[1..]).is_some()
        })
    }
}

/// Each mending leaves one taken text behind for good, and starts the rest of a value anew.
fn mending_rate(nodes: &Nodes, id: CaseId, widest_share: u64) -> u64 {
    let rate_of = |id: CaseId| match nodes.case(id) {
        Case::Text(language, _) if language.dfa.is_any() => 1,
        Case::Text(..) => FREE_MENDERS.saturating_mul(longest_part(nodes, id)),
        Case::Array(_) | Case::Object(_) => widest_share.saturating_mul(2 * FREE_MENDERS),
        // Their shares hold for any text.
        Case::Strings(_) | Case::Literals(_) | Case::Number(_) => 0,
    };
    let rate = match nodes.case(id) {
        Case::Object(object) => object.classes.iter().map(|class| rate_of(class.key)).max(),
        Case::Array(array) if array.repeats != Repeats::Allowed => {
            let variants = array.slots.iter().flatten();
            variants
                .flat_map(|variant| &nodes.node(variant.node).cases)
                .map(|&id| rate_of(id))
                .max()
        }
        _ => None,
    };
    rate.unwrap_or(0)
}

impl JsonMachine {
    pub(in crate::json) fn bound(&self, store: &Store, at: Cursor, cache: &BudgetCache) -> Bound {
        let make = || Bounds::new(&self.nodes, self.root, self.shortest(), cache);
        let bounds = self.tables.bounds.get_or_init(make);
        let (mut base, mut frame) = (bounds.base, at.frame);
        while store.frame(frame).container != Container::Root {
            let &Frame { parent, count, .. } = store.frame(frame);
            let is_outermost = store.frame(parent).container == Container::Root;
            let shares = store.entries_of(frame).iter().map(|entry| {
                let taken = bounds.rates[entry.case as usize].saturating_mul(count.into());
                let share = if is_outermost { 0 } else { bounds.shares[entry.case as usize] };
                share.saturating_add(taken.div_ceil(FREE_MENDERS))
            });
            base = base.saturating_add(shares.max().unwrap_or(0));
            frame = parent;
        }
        Bound { base, per_token: bounds.per_token }
    }
}
