//! Finds the tokens for which a lexeme's cached answer may be wrong, because texts are taken.

use std::ops::Range;

use super::cache::Entry;
use super::machine::{Lexeme, MANY_VALUES, Machine};
use super::scan::Region;
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::{Decoded, Pending, Spelling, push_plain};
use crate::automaton::text::TextState;
use crate::bits::get_bit;
use crate::byte_set::ByteSet;
use crate::number::{NUMBER_BYTES, NumberState, Numbers};
use crate::vocab::trie::{NodeId, Trie};

/// Tokens whose bit is settled last, by running them through the machine.
#[derive(Default)]
pub(super) struct Doubts {
    pub unknown: Vec<u32>,
    /// Refused on one reading, so they need a look only if some part has allowed them.
    refused: Vec<u32>,
}

impl Doubts {
    pub fn counts(&self) -> [usize; 2] {
        [self.unknown.len(), self.refused.len()]
    }

    /// The tokens that were added since there were `counts`.
    pub fn since(&self, counts: [usize; 2]) -> impl Iterator<Item = u32> {
        self.unknown[counts[0]..].iter().chain(&self.refused[counts[1]..]).copied()
    }

    #[inline]
    pub fn into_tokens(self, row: &[u32]) -> Vec<u32> {
        let mut tokens = self.unknown;
        tokens.extend(self.refused.into_iter().filter(|&token| get_bit(row, token)));
        tokens.sort_unstable();
        tokens.dedup();
        tokens
    }
}

/// Where the tokens that add text to a lexeme leave it, or leave a number few values.
pub(super) struct Exits {
    /// The first bytes of that text, in its plain spelling.
    heads: ByteSet,
    /// Sorted. A node's tokens are a slice of its ancestors', so an address stands for a node.
    places: Box<[usize]>,
    /// Present for a number: the tokens that go on past its end, which no entry covers.
    past_number: Option<Box<[u32]>>,
}

fn places(trie: &Trie, node: NodeId) -> Range<usize> {
    let tokens = trie.tokens_under(node).as_ptr_range();
    tokens.start.addr()..tokens.end.addr()
}

impl Exits {
    #[inline]
    pub fn of<'a>(entry: &'a Entry, region: Region<'_>, lexeme: Lexeme<'_>) -> &'a Self {
        entry.exit_index.get_or_init(|| {
            if let Lexeme::Number(numbers, state) = lexeme {
                return Self::of_number(region, numbers, state);
            }
            let exits = entry.exits().filter(|&exit| exit != region.node);
            let mut places: Box<[_]> = exits.map(|exit| places(region.trie, exit).start).collect();
            places.sort_unstable();
            let mut exits = Self { heads: ByteSet::ALL, places, past_number: None };
            exits.heads = exits.find_heads(region, lexeme).unwrap_or(ByteSet::ALL);
            exits
        })
    }

    fn of_number(Region { trie, node }: Region<'_>, numbers: &Numbers, start: NumberState) -> Self {
        let (mut few, mut past, mut pending) = (Vec::new(), Vec::new(), vec![(node, start)]);
        while let Some((parent, state)) = pending.pop() {
            for child in trie.children(parent) {
                if let Some(next) = numbers.step(state, trie.label(child)) {
                    pending.push((child, next));
                    if next.values_ahead() < MANY_VALUES && !trie.tokens_at(child).is_empty() {
                        few.push(places(trie, child).start);
                    }
                } else if parent != node
                    && !NUMBER_BYTES.contains(trie.label(child))
                    && numbers.is_final(state)
                {
                    past.extend_from_slice(trie.tokens_under(child));
                }
            }
        }
        few.sort_unstable();
        Self { heads: ByteSet::ALL, places: few.into(), past_number: Some(past.into()) }
    }

    /// Whether a token may close the lexeme on a text that starts with one of `bytes`. For keys
    /// that are words this is rare: few tokens hold both a letter and a quote.
    #[inline]
    pub fn start_with(&self, bytes: ByteSet) -> bool {
        !(bytes & self.heads).is_empty()
    }

    fn lie_under(&self, trie: &Trie, node: NodeId) -> bool {
        let range = places(trie, node);
        let first = self.places.partition_point(|&place| place < range.start);
        self.places.get(first).is_some_and(|place| range.contains(place))
    }

    fn find_heads(&self, Region { trie, node }: Region<'_>, lexeme: Lexeme<'_>) -> Option<ByteSet> {
        let Lexeme::Text(text, TextState { pending: Pending::None, .. }) = lexeme else {
            return None;
        };
        let onward = |node| trie.children(node).filter(|&child| self.lie_under(trie, child));
        let mut heads = ByteSet::EMPTY;
        for child in onward(node) {
            if trie.label(child) != b'\\' || text.spelling == Spelling::Raw {
                heads.insert(trie.label(child));
                continue;
            }
            for letter in onward(child).map(|node| trie.label(node)) {
                let Decoded::Char(c) = text.spelling.decode(Pending::Backslash, letter)? else {
                    return None;
                };
                let mut plain = Vec::new();
                push_plain(&mut plain, c);
                heads.insert(plain[0]);
            }
        }
        Some(heads)
    }
}

/// Follows the taken texts through `region`, and lists the tokens that run into the end of one.
/// `only` limits that to the tokens that leave a lexeme, and gives the bytes that follow it.
pub(super) fn collect<M: Machine>(
    machine: &M,
    store: &mut M::Store,
    region: Region<'_>,
    at: M::Cursor,
    only: Option<(&Exits, ByteSet)>,
    doubts: &mut Doubts,
) {
    let trie = region.trie;
    let past_number = only.and_then(|(exits, _)| exits.past_number.as_deref());
    doubts.unknown.extend_from_slice(past_number.unwrap_or_default());
    let mut pending = vec![(region.node, at)];
    while let Some((node, at)) = pending.pop() {
        // Only its first byte begins a number, so the machine may know of none yet.
        let is_number_due = past_number.is_some() && node == region.node;
        let bytes =
            if is_number_due { Some(NUMBER_BYTES) } else { machine.exception_bytes(store, at) };
        let Some(bytes) = bytes else {
            doubts.unknown.extend_from_slice(trie.tokens_under(node));
            continue;
        };
        let leaves = |&child: &NodeId| {
            only.is_none_or(|(exits, follow)| {
                follow.contains(trie.label(child)) && node != region.node
                    || exits.lie_under(trie, child)
            })
        };
        for child in trie.children_in(node, &bytes).filter(leaves) {
            match machine.step(store, at, trie.label(child)) {
                Some(next) => pending.push((child, next)),
                None => doubts.refused.extend_from_slice(trie.tokens_under(child)),
            }
        }
    }
}
