//! Finds the tokens for which a lexeme's cached answer may be wrong, because texts are taken.

use super::cache::Entry;
use super::machine::{Exceptions, Lexeme, Machine};
use super::scan::Region;
use crate::automaton::spelling::{Decoded, Pending, Spelling, push_plain};
use crate::automaton::text::TextState;
use crate::byte_set::ByteSet;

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
    doubtful: &mut Vec<u32>,
) {
    let trie = region.trie;
    let mut pending = vec![(region.node, Some(at))];
    while let Some((node, at)) = pending.pop() {
        let Some((at, bytes)) = at.and_then(|at| Some((at, machine.exception_bytes(store, at)?)))
        else {
            doubtful.extend_from_slice(trie.tokens_under(node));
            continue;
        };
        for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
            pending.push((child, machine.step(store, at, trie.label(child))));
        }
    }
}
