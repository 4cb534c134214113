//! Sorts the tokens of a lexeme by what is left to write after them, once for all grammars.

use std::convert::Infallible;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use rustc_hash::FxHashMap;

use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::mask::cache::LexemeKey;
use crate::mask::completion::MAX_COMPLETION;
use crate::mask::machine::Lexeme;
use crate::mask::scan::Region;
use crate::mask::token_set::TokenSet;
use crate::memo::Memo;
use crate::vocab::Vocabulary;
use crate::vocab::trie::{NodeId, Trie};

/// An exit with more tokens than this is walked where it is, not copied to a trie of tails.
const MERGED_TOKENS: usize = 2048;

/// The id of the vocabulary's trie. A trie of tails has the id of its [`Classes`].
pub(super) const VOCABULARY_TRIE: u64 = 0;

/// Unlike a mask's entry, this lists every exit, also those of tokens that stay inside: the way
/// out may be shorter through one.
pub(super) struct Classes {
    pub id: u64,
    /// The tokens that the lexeme takes whole. Those of one set are finished by the same text.
    pub inside: Vec<TokenSet>,
    pub tails: Option<Trie>,
    pub large_exits: Vec<NodeId>,
    /// The key holds the automaton's address.
    _owner: Arc<dyn Send + Sync>,
}

/// What token budgets know of one vocabulary. All of it is made at first use.
pub(crate) struct BudgetCache {
    pub vocabulary: Vocabulary,
    classes: Memo<(u64, NodeId, LexemeKey, ByteSet), Arc<Classes>>,
    counts: Memo<ByteSet, u64>,
    last_id: AtomicU64,
}

impl BudgetCache {
    pub fn new(vocabulary: Vocabulary, bytes: usize) -> Self {
        let (classes, counts) = (Memo::new(bytes - bytes / 64), Memo::new(bytes / 64));
        Self { vocabulary, classes, counts, last_id: AtomicU64::new(VOCABULARY_TRIE) }
    }

    pub fn memory_bytes(&self) -> usize {
        self.classes.memory_bytes() + self.counts.memory_bytes()
    }

    /// The most times that any one token holds one of `bytes`.
    pub fn most_in_a_token(&self, bytes: ByteSet) -> u64 {
        let Ok(most) = self.counts.get_or_make(bytes, |_| {
            let texts =
                (0..self.vocabulary.size() as u32).filter_map(|id| self.vocabulary.text(id));
            let counts =
                texts.map(|text| text.iter().filter(|&&byte| bytes.contains(byte)).count());
            Ok::<_, Infallible>((counts.max().unwrap_or(0) as u64, 0))
        });
        most
    }

    pub(super) fn classes(
        &self,
        trie_id: u64,
        region: Region<'_>,
        lexeme: Lexeme<'_>,
        follow: ByteSet,
    ) -> Arc<Classes> {
        let lexeme = lexeme.clamped(self.vocabulary.longest_token());
        let key = (trie_id, region.node, lexeme.key(), follow);
        let make = |_: &_| Ok::<_, Infallible>(self.build(region, lexeme, follow));
        let Ok(classes) = self.classes.get_or_make(key, make);
        classes
    }

    fn build(
        &self,
        region: Region<'_>,
        lexeme: Lexeme<'_>,
        follow: ByteSet,
    ) -> (Arc<Classes>, usize) {
        let (inside, exits) = match lexeme {
            Lexeme::Text(text, start) => sort(region, &text, start, follow, |end, finish| {
                let end = text.finish_char(end, finish);
                // The true minimum may be far above the clamped one, so the text is not known.
                if end.min > 0 {
                    finish.extend(
                        [end.state, end.min, u32::MAX].map(u32::to_le_bytes).as_flattened(),
                    );
                } else {
                    text.finish(end, MAX_COMPLETION, finish);
                }
            }),
            Lexeme::Number(numbers, start) => {
                sort(region, &**numbers, start, follow, |end, finish| {
                    numbers.shortest_finish(end, finish);
                })
            }
        };
        let trie = region.trie;
        let (large_exits, small_exits): (Vec<_>, Vec<_>) = exits.iter().partition(|&&exit| {
            let followers = trie.children(exit).filter(|&child| follow.contains(trie.label(child)));
            followers.map(|child| trie.tokens_under(child).len()).sum::<usize>() > MERGED_TOKENS
        });
        let words = self.vocabulary.mask_words();
        let inside: Vec<_> =
            inside.into_iter().map(|tokens| TokenSet::new(tokens, words)).collect();
        let tails = (!small_exits.is_empty()).then(|| trie.tails(&small_exits, &follow));
        let (_, _owner, owner_bytes) = lexeme.owner();
        let bytes = inside.iter().map(|set| size_of_val(set) + set.memory_bytes()).sum::<usize>()
            + tails.as_ref().map_or(0, Trie::memory_bytes)
            + owner_bytes;
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        (Arc::new(Classes { id, inside, tails, large_exits, _owner }), bytes)
    }
}

/// The tokens inside a lexeme, grouped by what `describe` writes of their last state, and the
/// nodes at which the lexeme may end and a `follow` byte comes.
fn sort<S: Scanner<State: Eq + Hash>>(
    Region { trie, node }: Region<'_>,
    scanner: &S,
    start: S::State,
    follow: ByteSet,
    describe: impl Fn(S::State, &mut Vec<u8>),
) -> (Vec<Vec<u32>>, Vec<NodeId>) {
    let (mut groups, mut exits) = (Vec::<Vec<u32>>::new(), Vec::new());
    let (mut by_state, mut by_description) = (FxHashMap::default(), HashMap::new());
    let mut pending = vec![(node, start)];
    while let Some((node, state)) = pending.pop() {
        let mut is_followed = false;
        for (child, &byte) in trie.children(node).zip(trie.child_labels(node)) {
            is_followed |= follow.contains(byte);
            let Some(next) = scanner.step(state, byte) else { continue };
            pending.push((child, next));
            let tokens = trie.tokens_at(child);
            if tokens.is_empty() {
                continue;
            }
            let group = *by_state.entry(next).or_insert_with(|| {
                let mut description = Vec::new();
                describe(next, &mut description);
                *by_description.entry(description).or_insert_with(|| {
                    groups.push(Vec::new());
                    groups.len() - 1
                })
            });
            groups[group].extend_from_slice(tokens);
        }
        if is_followed && scanner.is_final(state) {
            exits.push(node);
        }
    }
    (groups, exits)
}
