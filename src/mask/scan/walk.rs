//! The walk of a trie beside a scanner.

use std::ops::Range;

use super::Scan;

use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::{Pending, needs_escape};
use crate::automaton::text::{Text, TextState};
use crate::byte_set::ByteSet;
use crate::mask::token_set::TokenSet;
use crate::number::{NumberState, Numbers};
use crate::vocab::trie::{NodeId, Trie};

/// With more children than this, asking which bytes may come is cheaper than trying each.
const MANY_CHILDREN: usize = 16;
/// Recursion is faster, but a build without optimisation takes about a kilobyte of stack a byte.
const MAX_RECURSION: u32 = 64;

/// What the children of a node came to.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    all_inside: bool,
    /// A token that is not inside goes on with a `follow` byte.
    is_left: bool,
}

impl Outcome {
    pub const NO_CHILDREN: Self = Self { all_inside: true, is_left: false };

    #[inline(always)]
    pub fn add(&mut self, is_inside: bool, may_follow: bool) {
        self.all_inside &= is_inside;
        self.is_left |= !is_inside & may_follow;
    }
}

pub(super) struct Walk<'a, S> {
    pub trie: &'a Trie,
    pub scanner: &'a S,
    pub follow: &'a ByteSet,
    /// The walk gives up once it has found more tokens than this.
    limit: usize,
    depth: u32,
    pub inside: Vec<u32>,
    pub exits: Vec<NodeId>,
}

impl<'a, S: Selective> Walk<'a, S> {
    pub fn new(trie: &'a Trie, scanner: &'a S, follow: &'a ByteSet, limit: usize) -> Self {
        Self { trie, scanner, follow, limit, depth: 0, inside: Vec::new(), exits: Vec::new() }
    }

    #[inline]
    pub fn gave_up(&self) -> bool {
        self.inside.len() > self.limit
    }

    pub fn finish(self, words: usize) -> Scan {
        Scan { inside: TokenSet::new(self.inside, words), exits: self.exits }
    }

    /// Walks all below `node`. Like the methods below, it returns whether every token is inside.
    pub fn visit(&mut self, node: NodeId, state: &S::State) -> bool {
        if let digits @ 1.. = self.scanner.free_digits(state)
            && has_only_digits(self.trie, node, digits.min(MAX_RECURSION))
        {
            let own = self.trie.tokens_at(node).len();
            self.inside.extend_from_slice(&self.trie.tokens_under(node)[own..]);
            return true;
        }
        let labels = self.trie.child_labels(node);
        if labels.len() > MANY_CHILDREN {
            return self.visit_bushy(node, state);
        }
        let mut outcome = Outcome::NO_CHILDREN;
        for (child, &byte) in self.trie.children(node).zip(labels) {
            let is_inside = self.enter(child, byte, state, Self::visit);
            outcome.add(is_inside, self.follow.contains(byte));
        }
        self.conclude(node, state, outcome)
    }

    fn visit_bushy(&mut self, node: NodeId, state: &S::State) -> bool {
        let live = self.scanner.live(*state);
        let labels = self.trie.child_labels(node);
        let span = live.span(labels);
        let mut outcome = Outcome::NO_CHILDREN;
        let first = self.trie.children(node).start + span.start as NodeId;
        for (child, &byte) in (first..).zip(&labels[span.clone()]) {
            if self.gave_up() {
                return false;
            }
            let is_inside = live.contains(byte) && self.enter(child, byte, state, Self::visit);
            outcome.add(is_inside, self.follow.contains(byte));
        }
        if span.len() < labels.len() {
            let mut refused = labels[..span.start].iter().chain(&labels[span.end..]);
            let is_final = self.scanner.is_final(*state);
            outcome.add(false, is_final && refused.any(|&byte| self.follow.contains(byte)));
        }
        self.conclude(node, state, outcome)
    }

    /// Notes whether `node` is an exit.
    #[inline(always)]
    pub fn conclude(&mut self, node: NodeId, state: &S::State, outcome: Outcome) -> bool {
        if outcome.is_left && self.scanner.is_final(*state) {
            self.exits.push(node);
        }
        outcome.all_inside
    }

    /// Steps from the parent's `state` into `child`, and goes on by `below`.
    #[inline(always)]
    pub fn enter(
        &mut self,
        child: NodeId,
        byte: u8,
        state: &S::State,
        below: impl FnOnce(&mut Self, NodeId, &S::State) -> bool,
    ) -> bool {
        let Some(next) = self.take(child, byte, state) else { return false };
        if self.trie.children(child).is_empty() {
            return true;
        }
        if self.depth == MAX_RECURSION {
            return self.visit_deep(child, next);
        }
        self.depth += 1;
        let all_inside = below(self, child, &next);
        self.depth -= 1;
        all_inside
    }

    /// Steps into `child`, and collects its tokens.
    #[inline(always)]
    fn take(&mut self, child: NodeId, byte: u8, state: &S::State) -> Option<S::State> {
        let next = self.scanner.quick_step(state, byte)?;
        match self.trie.tokens_at(child) {
            [] => {}
            &[token] => self.inside.push(token),
            tokens => self.inside.extend_from_slice(tokens),
        }
        Some(next)
    }

    /// [`visit`](Self::visit) with its stack on the heap.
    #[cold]
    fn visit_deep(&mut self, node: NodeId, state: S::State) -> bool {
        let trie = self.trie;
        let mut path = vec![(node, state, trie.children(node), Outcome::NO_CHILDREN)];
        let mut all_inside = true;
        while let Some((node, state, mut children, mut outcome)) = path.pop() {
            let Some(child) = children.next() else {
                all_inside = self.conclude(node, &state, outcome);
                if let Some((.., parent)) = path.last_mut() {
                    parent.add(all_inside, self.follow.contains(trie.label(node)));
                }
                continue;
            };
            let next = self.take(child, trie.label(child), &state);
            if next.is_none() {
                outcome.add(false, self.follow.contains(trie.label(child)));
            }
            path.push((node, state, children, outcome));
            path.extend(next.map(|next| (child, next, trie.children(child), Outcome::NO_CHILDREN)));
        }
        all_inside
    }
}

/// Whether all tokens below `node` go on with up to `most` digits and nothing else.
fn has_only_digits(trie: &Trie, node: NodeId, most: u32) -> bool {
    let is_short = |child| {
        trie.children(child).is_empty() || most > 1 && has_only_digits(trie, child, most - 1)
    };
    trie.child_labels(node).iter().all(u8::is_ascii_digit) && trie.children(node).all(is_short)
}

/// A superset of the bytes that a state takes.
#[derive(Clone, Copy)]
pub(super) struct Live {
    pub ascii: u128,
    pub others: bool,
}

impl Live {
    const ALL: Self = Self { ascii: u128::MAX, others: true };

    pub fn of(bytes: ByteSet) -> Self {
        let ascii = bytes.ascii();
        Self { ascii, others: bytes != ByteSet::of_ascii(ascii) }
    }

    #[inline]
    pub fn contains(self, byte: u8) -> bool {
        self.ascii.checked_shr(byte.into()).map_or(self.others, |bits| bits & 1 != 0)
    }

    /// The part of the sorted `labels` that holds every live one.
    fn span(self, labels: &[u8]) -> Range<usize> {
        let first = self.ascii.trailing_zeros();
        let end = if self.others { 256 } else { (128 - self.ascii.leading_zeros()).max(first) };
        let position = |bound| labels.partition_point(|&label| u32::from(label) < bound);
        position(first)..position(end)
    }
}

/// A scanner that can rule out most bytes at once.
pub(super) trait Selective: Scanner {
    fn live(&self, state: Self::State) -> Live;

    /// How many digits are certainly taken, whatever they are.
    #[inline(always)]
    fn free_digits(&self, _state: &Self::State) -> u32 {
        0
    }

    /// The same as `step`, in a form to inline into the walk.
    #[inline(always)]
    fn quick_step(&self, state: &Self::State, byte: u8) -> Option<Self::State> {
        self.step(*state, byte)
    }
}

impl Selective for Text<'_> {
    #[inline(always)]
    fn quick_step(&self, at: &TextState, byte: u8) -> Option<TextState> {
        #[inline(never)]
        fn step(text: &Text, at: &TextState, byte: u8) -> Option<TextState> {
            text.step(*at, byte)
        }
        let is_plain = byte.is_ascii() & !needs_escape(byte);
        if !(is_plain && matches!(at.pending, Pending::None)) {
            return step(self, at, byte);
        }
        self.advance(*at, 1, self.dfa.step(at.state, byte.into()))
    }

    fn live(&self, at: TextState) -> Live {
        if at.pending != Pending::None {
            return Live::ALL;
        }
        let escape = u128::from(self.step(at, b'\\').is_some()) << b'\\';

        Live {
            ascii: self.dfa.live_ascii(at.state) | escape,
            others: self.dfa.is_live_beyond_ascii(at.state),
        }
    }
}

impl Selective for Numbers {
    fn free_digits(&self, state: &NumberState) -> u32 {
        state.free_digits()
    }

    fn live(&self, state: NumberState) -> Live {
        Live::of(self.next_bytes(state))
    }
}
