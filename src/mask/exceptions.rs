//! Finds the tokens for which a lexeme's cached answer may be wrong, because texts are taken.

use super::cache::Entry;
use super::machine::{Exceptions, Lexeme, Machine};
use super::scan::Region;
use super::token_set::get_bit;
use crate::automaton::spelling::{Decoded, Pending, Spelling, push_plain};
use crate::automaton::text::TextState;
use crate::byte_set::ByteSet;

/// Tokens whose bit is settled last, by running them through the machine.
#[derive(Default)]
pub(super) struct Doubts {
    pub unknown: Vec<u32>,
    /// Refused on one reading, so they need a look only if some part has allowed them.
    refused: Vec<u32>,
}

impl Doubts {
    #[inline]
    pub fn into_tokens(self, row: &[u32]) -> Vec<u32> {
        let mut tokens = self.unknown;
        tokens.extend(self.refused.into_iter().filter(|&token| get_bit(row, token)));
        tokens.sort_unstable();
        tokens.dedup();
        tokens
    }
}

impl Exceptions {
    /// Whether any token of `entry` may be an exception. For keys that are words this is rare:
    /// few tokens hold both a letter and a quote.
    #[inline]
    pub(super) fn touch(self, region: Region<'_>, lexeme: Lexeme<'_>, entry: &Entry) -> bool {
        match self {
            Self::None => false,
            Self::Any => true,
            Self::Closing(bytes) => {
                let heads = entry.heads.get_or_init(|| heads(region, lexeme, entry));
                !(bytes & *heads).is_empty()
            }
        }
    }
}

/// Among the tokens that add text to the lexeme and then leave it, the first bytes of that text
/// in its plain spelling.
#[cold]
fn heads(region: Region<'_>, lexeme: Lexeme<'_>, entry: &Entry) -> ByteSet {
    let Lexeme::Text(text, TextState { pending: Pending::None, .. }) = lexeme else {
        return ByteSet::ALL;
    };
    let trie = region.trie;
    // A node's tokens are a slice of its ancestors' tokens.
    let extent = |node| trie.tokens_under(node).as_ptr_range();
    let exits = entry.exits().filter(|&exit| exit != region.node);
    let mut starts: Vec<_> = exits.map(|exit| extent(exit).start).collect();
    starts.sort_unstable();
    let has_exit = |&node: &u32| {
        let first = starts.partition_point(|&start| start < extent(node).start);
        starts.get(first).is_some_and(|start| extent(node).contains(start))
    };
    let mut heads = ByteSet::EMPTY;
    for child in trie.children(region.node).filter(has_exit) {
        if trie.label(child) != b'\\' || text.spelling == Spelling::Raw {
            heads.insert(trie.label(child));
            continue;
        }
        for letter in trie.children(child).filter(has_exit).map(|node| trie.label(node)) {
            let Some(Decoded::Char(c)) = text.spelling.decode(Pending::Backslash, letter) else {
                return ByteSet::ALL;
            };
            let mut plain = Vec::new();
            push_plain(&mut plain, c);
            heads.insert(plain[0]);
        }
    }
    heads
}

/// Follows the taken texts through `region`, and lists the tokens that run into the end of one.
pub(super) fn collect<M: Machine>(
    machine: &M,
    store: &mut M::Store,
    region: Region<'_>,
    at: M::Cursor,
    doubts: &mut Doubts,
) {
    let trie = region.trie;
    let mut pending = vec![(region.node, at)];
    while let Some((node, at)) = pending.pop() {
        let Some(bytes) = machine.exception_bytes(store, at) else {
            doubts.unknown.extend_from_slice(trie.tokens_under(node));
            continue;
        };
        for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
            match machine.step(store, at, trie.label(child)) {
                Some(next) => pending.push((child, next)),
                None => doubts.refused.extend_from_slice(trie.tokens_under(child)),
            }
        }
    }
}
