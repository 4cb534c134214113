//! What a cache miss computes: the tokens that stay inside a lexeme, and where others leave it.

use super::machine::Lexeme;
use super::token_set::TokenSet;
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::vocab::Vocabulary;
use crate::vocab::trie::{NodeId, Trie};

/// The tokens below one node of a trie, which is the vocabulary's or a trie of tails.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub trie: &'a Trie,
    pub node: NodeId,
}

pub(super) struct Scan {
    /// The tokens below the region's node whose bytes from there the lexeme takes whole.
    pub inside: TokenSet,
    /// The nodes, the region's own included, at which the lexeme may end and a token that is not
    /// inside goes on with a `follow` byte. Further nodes at which it may end do no harm.
    pub exits: Vec<NodeId>,
}

pub(super) fn scan(
    vocabulary: &Vocabulary,
    region: Region<'_>,
    lexeme: Lexeme<'_>,
    follow: &ByteSet,
) -> Scan {
    let mut walk = Walk { trie: region.trie, follow, inside: Vec::new(), exits: Vec::new() };
    match lexeme {
        Lexeme::Text(text, state) => walk.visit(&text, region.node, state),
        Lexeme::Number(numbers, state) => walk.visit(&**numbers, region.node, state),
    };
    Scan { inside: TokenSet::new(walk.inside, vocabulary.mask_words()), exits: walk.exits }
}

struct Walk<'a> {
    trie: &'a Trie,
    follow: &'a ByteSet,
    inside: Vec<u32>,
    exits: Vec<NodeId>,
}

impl Walk<'_> {
    /// Returns whether every token below `node` is inside.
    fn visit<S: Scanner>(&mut self, scanner: &S, node: NodeId, state: S::State) -> bool {
        let (mut all_inside, mut is_left) = (true, false);
        for child in self.trie.children(node) {
            let byte = self.trie.label(child);
            let is_inside = scanner.step(state, byte).is_some_and(|next| {
                self.inside.extend_from_slice(self.trie.tokens_at(child));
                self.visit(scanner, child, next)
            });
            all_inside &= is_inside;
            is_left |= !is_inside && self.follow.contains(byte);
        }
        if is_left && scanner.is_final(state) {
            self.exits.push(node);
        }
        all_inside
    }
}
