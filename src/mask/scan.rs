//! What a cache miss computes: the tokens that stay inside a lexeme, and where others leave it.
//!
//! A narrow state is a pruned walk of the trie. For a wide one, the vocabulary's index settles most
//! tokens in bulk, and the walk skips every subtree that holds only such tokens.

mod nested;
mod runs;
#[cfg(test)]
mod tests;
mod walk;
mod wide;

pub(crate) use self::nested::{Nested, scan_machine};
use self::walk::Walk;
use super::machine::Lexeme;
use super::token_set::TokenSet;
use crate::byte_set::ByteSet;
use crate::vocab::Vocabulary;
use crate::vocab::trie::{NodeId, Trie};

/// A state is taken as wide once a walk has found this many tokens. That costs about a microsecond.
const NARROW_TOKENS: usize = 160;

/// The tokens below one node of a trie, which is the vocabulary's or a trie of tails.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub trie: &'a Trie,
    pub node: NodeId,
}

impl<'a> Region<'a> {
    /// All tokens of a trie.
    #[inline]
    pub fn whole(trie: &'a Trie) -> Self {
        Self { trie, node: Trie::ROOT }
    }
}

pub(crate) struct Scan {
    /// The tokens below the region's node whose bytes from there the lexeme takes whole.
    pub inside: TokenSet,
    /// The nodes, the region's own included, at which the lexeme may end and a token that is not
    /// inside goes on with a `follow` byte.
    pub exits: Vec<NodeId>,
}

pub(super) fn scan(
    vocabulary: &Vocabulary,
    region: Region<'_>,
    lexeme: Lexeme<'_>,
    follow: &ByteSet,
) -> Scan {
    let words = vocabulary.mask_words();
    let (text, state) = match lexeme {
        Lexeme::Text(text, state) => (text, state),
        Lexeme::Number(numbers, state) => {
            let mut walk = Walk::new(region.trie, &**numbers, follow, usize::MAX);
            walk.visit(region.node, &state);
            return walk.finish(words);
        }
    };
    let place = wide::Place::of(vocabulary, region);
    let limit = if place.is_some() { NARROW_TOKENS } else { usize::MAX };
    let mut walk = Walk::new(region.trie, &text, follow, limit);
    walk.visit(region.node, &state);
    match place {
        Some(place) if walk.gave_up() => wide::scan(vocabulary, place, text, state, follow),
        _ => walk.finish(words),
    }
}
