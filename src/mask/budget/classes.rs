//! Keeps the tokens of a lexeme, in sets that leave the same to write, once for all grammars.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::sorting::sort_lexeme;
use crate::automaton::finish::Finishes;
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{Text, TextState, UNBOUNDED};
use crate::byte_set::ByteSet;
use crate::mask::cache::LexemeKey;
use crate::mask::machine::Lexeme;
use crate::mask::scan::{Region, Scan, scan};
use crate::mask::token_set::TokenSet;
use crate::memo::Memo;
use crate::number::NUMBER_BYTES;
use crate::vocab::Vocabulary;
use crate::vocab::trie::{NodeId, Trie};

/// An exit with more tokens than this is walked where it is, not copied to a trie of tails.
const MERGED_TOKENS: usize = 2048;

/// The id of the vocabulary's trie. All others are [`Tails`].
pub(super) const VOCABULARY_TRIE: u64 = 0;

/// Keeps alive an automaton whose address is in a key.
type Owner = Arc<dyn Send + Sync>;

/// What is left of the tokens that leave a lexeme at its small exits.
pub(super) struct Tails {
    pub id: u64,
    pub trie: Trie,
}

/// Unlike a mask's entry, this lists every exit, also those of tokens that stay inside: the way
/// out may be shorter through one.
pub(super) struct Classes {
    /// The tokens that the lexeme takes whole.
    pub inside: Vec<TokenSet>,
    /// Whether those of one set are finished by the same text. If not, there is one dense set:
    /// sorting it takes a walk of the whole vocabulary, which only the last few steps need.
    pub is_sorted: bool,
    pub tails: Option<Arc<Tails>>,
    pub large_exits: Vec<NodeId>,
    _owner: Owner,
}

/// What token budgets know of one vocabulary. All of it is made at first use.
pub(crate) struct BudgetCache {
    pub vocabulary: Vocabulary,
    pub(super) step_work: u64,
    classes: Memo<(u64, NodeId, LexemeKey, ByteSet), Arc<Classes>>,
    tails: Memo<(u64, Vec<NodeId>, ByteSet), Arc<Tails>>,
    finishes: Memo<(usize, Spelling), (Finishes, Owner)>,
    counts: Memo<ByteSet, u64>,
    lacking: OnceLock<ByteSet>,
    last_id: AtomicU64,
}

/// Whether no token can both stay inside a lexeme and leave it.
pub(super) fn has_sharp_end(lexeme: Lexeme<'_>, follow: ByteSet) -> bool {
    match lexeme {
        Lexeme::Text(text, _) => text.spelling != Spelling::Raw && follow == ByteSet::QUOTE,
        Lexeme::Number(..) => !follow.is_empty() && (follow & NUMBER_BYTES).is_empty(),
    }
}

impl BudgetCache {
    pub fn new(vocabulary: Vocabulary, bytes: usize, step_work: u64) -> Self {
        let share = bytes / 32;
        Self {
            vocabulary,
            step_work,
            classes: Memo::new(23 * share),
            tails: Memo::new(4 * share),
            finishes: Memo::new(4 * share),
            counts: Memo::new(share),
            lacking: OnceLock::new(),
            last_id: AtomicU64::new(VOCABULARY_TRIE),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let Self { classes, tails, finishes, counts, .. } = self;
        classes.memory_bytes()
            + tails.memory_bytes()
            + finishes.memory_bytes()
            + counts.memory_bytes()
    }

    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.vocabulary.size() as u32).filter_map(|id| self.vocabulary.text(id))
    }

    /// The most times that any one token holds one of `bytes`.
    pub fn most_in_a_token(&self, bytes: ByteSet) -> u64 {
        self.counts.get_or_insert(bytes, |_| {
            let count = |text: &[u8]| text.iter().filter(|&&byte| bytes.contains(byte)).count();
            (self.texts().map(count).max().unwrap_or(0) as u64, 0)
        })
    }

    /// The bytes of UTF-8 that a completion may need, and that no token but one of `stop_tokens` is.
    pub(super) fn lacking_bytes(&self, stop_tokens: &[u32]) -> ByteSet {
        let trie = self.vocabulary.trie();
        let lacks = |&byte: &u8, stop_tokens: &[u32]| {
            let tokens = trie.child(Trie::ROOT, byte).map_or(&[][..], |node| trie.tokens_at(node));
            tokens.iter().all(|token| stop_tokens.contains(token))
        };
        let lacking = *self.lacking.get_or_init(|| {
            // If every token is whole characters, no completion starts inside one.
            let splits_chars = self.texts().any(|text| str::from_utf8(text).is_err());
            let needed = (0..if splits_chars { 0xc0 } else { 0x80 }).chain(0xc2..0xf5);
            needed.filter(|byte| lacks(byte, &[])).collect()
        });
        let stops = stop_tokens.iter().filter_map(|&token| self.vocabulary.text(token)?.first());
        lacking | stops.copied().filter(|byte| lacks(byte, stop_tokens)).collect()
    }

    pub fn finishes(&self, text: Text<'_>) -> Finishes {
        let key = (Arc::as_ptr(text.dfa).addr(), text.spelling);
        let make = |_: &_| ((text.finishes(), text.dfa.clone() as Owner), text.dfa.memory_bytes());
        self.finishes.get_or_insert(key, make).0
    }

    /// The most bytes that finish a lexeme, after any further text.
    pub(super) fn longest_finish(&self, lexeme: Lexeme<'_>) -> u64 {
        match lexeme {
            Lexeme::Text(text, at) => self.finishes(text).longest(at.min),
            Lexeme::Number(numbers, _) => numbers.longest_finish(),
        }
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
        self.classes.get_or_insert(key, |_| self.build(trie_id, region, lexeme, follow))
    }

    /// Sets that sort the tokens inside a lexeme. They may hold others too.
    pub(super) fn sorting(
        &self,
        trie_id: u64,
        region: Region<'_>,
        lexeme: Lexeme<'_>,
    ) -> Arc<Classes> {
        let lexeme = match lexeme {
            // Free text is finished alike under any maximum, and an endless minimum sorts its tokens
            // by their length. So nearly all windows share one walk.
            Lexeme::Text(text, at) if text.dfa.is_any() => {
                let min = if at.min > 1 { UNBOUNDED } else { at.min };
                Lexeme::Text(text, TextState { min, max: UNBOUNDED, ..at })
            }
            _ => lexeme,
        };
        self.classes(trie_id, region, lexeme, ByteSet::EMPTY)
    }

    fn build(
        &self,
        trie_id: u64,
        region: Region<'_>,
        lexeme: Lexeme<'_>,
        follow: ByteSet,
    ) -> (Arc<Classes>, usize) {
        let scanned =
            has_sharp_end(lexeme, follow).then(|| scan(&self.vocabulary, region, lexeme, &follow));
        let (inside, is_sorted, mut exits) = match scanned {
            Some(Scan { inside: inside @ TokenSet::Dense(_), exits, .. }) => {
                (vec![inside], false, exits)
            }
            _ => {
                let (groups, exits) = sort_lexeme(region, lexeme, follow);
                let words = self.vocabulary.mask_words();
                (
                    groups.into_iter().map(|tokens| TokenSet::new(tokens, words)).collect(),
                    true,
                    exits,
                )
            }
        };
        exits.sort_unstable();
        let trie = region.trie;
        let (large_exits, small_exits) = trie.large_and_small(&exits, &follow, MERGED_TOKENS);
        let tails = (!small_exits.is_empty()).then(|| {
            self.tails.get_or_insert((trie_id, small_exits, follow), |(_, exits, _)| {
                let (id, trie) =
                    (self.last_id.fetch_add(1, Relaxed) + 1, trie.tails(exits, &follow));
                let bytes = trie.memory_bytes() + size_of_val(&**exits);
                (Arc::new(Tails { id, trie }), bytes)
            })
        });
        let (_, _owner, owner_bytes) = lexeme.owner();
        // The tails count here too, since they can outlive their own entry.
        let bytes = inside.iter().map(|set| size_of_val(set) + set.memory_bytes()).sum::<usize>()
            + tails.as_ref().map_or(0, |tails| tails.trie.memory_bytes())
            + owner_bytes;
        (Arc::new(Classes { inside, is_sorted, tails, large_exits, _owner }), bytes)
    }
}
