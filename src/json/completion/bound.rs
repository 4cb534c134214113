//! How long a completion can get, so that an ample budget needs no look at any token.
//!
//! Each open container adds at most its *rest*, which holds for any place in it. On top of that a
//! token can start one member, and open no more containers than it has brackets.

use super::mending::Mending;
use super::rest::{Key, Piece};
use super::shortest::{ENDLESS, Shortest};
use super::sizes::{Sizes, widest, widest_child};
use crate::byte_set::ByteSet;
use crate::json::machine::JsonMachine;
use crate::json::nodes::{Case, CaseId, Member, NodeId, Nodes, Repeats};
use crate::json::store::{Container, Cursor, Store};
use crate::json::unique::{NUMBER_SIZE, TEXT_MARGIN};
use crate::mask::budget::BudgetCache;
use crate::mask::completion::Bound;

/// Chains of nested values are followed this far. A longer one is several of them.
const MAX_CHAIN: u64 = 8;

/// What one open container adds to the bound.
#[derive(Clone, Copy, Default)]
struct Share {
    /// The members that it may lack, and its end.
    rest: u64,
    /// The member that is open in it after the next token.
    opening: u64,
    mending: Mending,
    /// Where its run in [`Bounds::done`] starts.
    first_done: usize,
}

pub(super) struct Bounds {
    /// By case.
    shares: Vec<Share>,
    /// For each container, by how many of its ordered members have come, their part of its rest.
    done: Vec<u64>,
    /// The value that is open at the root after the next token.
    opening: u64,
    /// What a token adds that opens more than [`MAX_CHAIN`] containers.
    further_chains: u64,
    per_token: u64,
    bytes: ByteSet,
}

/// The most that one token adds to the containers that it passes.
struct TokenReach {
    members: u64,
    /// To the size of an item, as [`Frame::watched_size`](crate::json::store::Frame) counts it.
    size: u64,
}

impl TokenReach {
    fn new(sizes: &Sizes, mendings: &[Mending], cache: &BudgetCache) -> Self {
        let most = |bytes: &[u8]| cache.most_in_a_token(ByteSet::of(bytes)) + 1;
        let mut size = 0;
        if mendings.iter().any(|mending| mending.per_item_byte > 0) {
            size = u64::from(cache.vocabulary.longest_token())
                + sizes.longest_word
                + most(b"0123456789") * u64::from(NUMBER_SIZE)
                + most(b"\"]}") * u64::from(TEXT_MARGIN);
        }
        Self { members: most(b",[{"), size }
    }
}

impl Bounds {
    fn new(nodes: &Nodes, root: NodeId, shortest: &Shortest, cache: &BudgetCache) -> Self {
        let sizes = Sizes::new(nodes, shortest, cache);
        let mendings = sizes.mendings(nodes, shortest);
        let reach = TokenReach::new(&sizes, &mendings, cache);
        let is_container = |&id: &CaseId| nodes.case(id).is_container();
        let containers: Vec<_> = shortest.order.iter().copied().filter(is_container).collect();

        // The most that is lacking of a value, by case, if the last token has begun it.
        let mut chains = sizes.parts.clone();
        let (mut shares, mut most_mending) = (vec![Share::default(); nodes.cases.len()], 0);
        let mut done = Vec::new();
        for &id in &containers {
            let (index, mending) = (id as usize, mendings[id as usize]);
            let growth = mending.after(reach.members, reach.size);
            let rest = sizes.rests[index].saturating_add(mending.fixed).saturating_add(growth);
            let opening = sizes.longest_member(nodes, shortest, id);
            shares[index] = Share { rest, opening, mending, first_done: done.len() };
            push_done(nodes, shortest, id, &mut done);
            chains[index] = rest.saturating_add(opening);
            most_mending = growth.max(most_mending);
        }
        // The containers that one token opens, and then the value in the last of them.
        let links = cache.most_in_a_token(ByteSet::of(b"[{")) + 1;
        for _ in 0..links.min(MAX_CHAIN) {
            // Parents go first, so that they see the chains of the round before.
            for &id in containers.iter().rev() {
                let share = &mut shares[id as usize];
                share.opening = widest_child(nodes, &chains, id).max(share.opening);
                chains[id as usize] = share.rest.saturating_add(share.opening);
            }
        }
        let longest = shares.iter().map(|share| share.opening).max().unwrap_or(0);
        let further_chains = longest.saturating_mul((links - 1) / MAX_CHAIN);
        Self {
            opening: widest(nodes, &chains, root),
            further_chains,
            per_token: longest.saturating_add(further_chains).saturating_add(most_mending),
            bytes: bytes_in_use(nodes, shortest, cache),
            shares,
            done,
        }
    }
}

fn push_done(nodes: &Nodes, shortest: &Shortest, id: CaseId, done: &mut Vec<u64>) {
    done.push(0);
    let Case::Object(object) = nodes.case(id) else { return };
    let mut sum = 0u64;
    for &index in &object.ordered {
        if let Member { node, factor: None, .. } = object.members[index as usize] {
            let piece = Piece { key: Key::Declared(index), node, times: 1 };
            sum = sum.saturating_add(piece.length(nodes, shortest, id));
        }
        done.push(sum);
    }
}

fn bytes_in_use(nodes: &Nodes, shortest: &Shortest, cache: &BudgetCache) -> ByteSet {
    let mut bytes = ByteSet::PRINTABLE;
    // Where a text can always go on, mending has no need of a byte that the vocabulary lacks.
    let can_run_out = |id: CaseId| {
        let (text, start) = nodes.text(id);
        !text.stays_endless(start)
    };
    let compares_items = shortest.order.iter().any(
        |&id| matches!(nodes.case(id), Case::Array(array) if array.repeats == Repeats::Forbidden),
    );
    for &id in &shortest.order {
        match nodes.case(id) {
            Case::Text(..) if compares_items && can_run_out(id) => return ByteSet::ALL,
            Case::Object(object) if object.classes.iter().any(|class| can_run_out(class.key)) => {
                return ByteSet::ALL;
            }
            Case::Text(..) => bytes |= cache.finishes(nodes.text(id).0).bytes,
            Case::Strings(_) | Case::Object(_) => {
                let words = nodes.words(id);
                let all = (0..words.len()).flat_map(|index| words.word(index));
                bytes |= all.copied().filter(|&byte| byte > b'~').collect();
            }
            Case::Literals(_) | Case::Number(_) | Case::Array(_) => {}
        }
    }
    bytes
}

impl JsonMachine {
    pub(in crate::json) fn bound(&self, store: &Store, at: Cursor, cache: &BudgetCache) -> Bound {
        let make = || Bounds::new(&self.nodes, self.root, self.shortest(), cache);
        let bounds = self.tables.bounds.get_or_init(make);
        let is_root = |id| store.frame(id).container == Container::Root;
        let mut base = if is_root(at.frame) { bounds.opening } else { 0 };
        let (mut id, mut item_size, mut per_item_byte) =
            (at.frame, at.text.range().len() as u64, 0);
        while !is_root(id) {
            let (frame, mut rest) = (store.frame(id), 0);
            // The token may close all that is inside this container, and start a member here.
            for entry in store.entries_of(id) {
                let share = &bounds.shares[entry.case as usize];
                base = share.opening.max(base);
                let mending = share.mending.after(frame.count.into(), 0);
                let done = bounds.done[share.first_done + entry.ordered_done as usize];
                let left = if share.rest == ENDLESS { ENDLESS } else { share.rest - done };
                rest = left.saturating_add(mending).max(rest);
                per_item_byte = share.mending.per_item_byte.max(per_item_byte);
            }
            base = base.saturating_add(rest);
            item_size = item_size.saturating_add(frame.watched_size());
            id = frame.parent;
        }
        let base = base.saturating_add(item_size.saturating_mul(per_item_byte));
        let Bounds { further_chains, per_token, bytes, .. } = *bounds;
        Bound { base: base.saturating_add(further_chains), per_token, bytes }
    }
}
