//! The cache of lexeme masks, shared by all grammars and threads.
//!
//! Entries are only ever added to a generation, so reading takes no lock. A full generation is
//! replaced whole, and is freed when the last mask being built from it is done.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use arc_swap::{ArcSwap, Guard};
use hashbrown::HashSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::exceptions::Exits;
use super::machine::Lexeme;
use super::scan::{Nested, Region, Scan, scan};
use super::token_set::TokenSet;
use crate::automaton::spelling::{Pending, Spelling};
use crate::automaton::text::TextState;
use crate::byte_set::ByteSet;
use crate::memo::lock;
use crate::number::NumberState;
use crate::vocab::Vocabulary;
use crate::vocab::trie::{NodeId, Trie};

/// An exit with more tokens than this is walked where it is. Smaller ones are merged into one
/// trie, so that the machine reads each distinct tail once.
const MERGED_TOKENS: usize = 768;

/// The heap cost of an entry beyond its sets.
const ENTRY_BYTES: usize = 512;

/// Entries form a trie over their hashes. Its top is small, so that it stays in the processor's
/// cache, and the first entries, which all grammars use, are found there.
const MAX_BUCKETS: usize = 1 << 12;
const BRANCHES: usize = 4;

/// A lexeme by identity. Compilers intern automata, and an entry keeps its automaton alive, so an
/// address stands for the content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LexemeKey {
    Text(usize, Spelling, TextState),
    Number(usize, NumberState),
    Nested(u32),
}

/// Every mask hashes a few, so the fields that seldom tell two apart are left out.
impl Hash for LexemeKey {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match *self {
            Self::Text(address, _, TextState { state, min, max, pending }) => {
                hasher.write_u64(address as u64 ^ u64::from(state) << 40);
                hasher.write_u64(u64::from(min) << 32 | u64::from(max));
                if pending != Pending::None {
                    pending.hash(hasher);
                }
            }
            Self::Number(address, state) => (address, state).hash(hasher),
            Self::Nested(name) => name.hash(hasher),
        }
    }
}

impl<'a> Lexeme<'a> {
    /// The same lexeme with its lengths cut down to what a token can tell apart.
    #[inline]
    pub(super) fn clamped(self, longest_token: u32) -> Self {
        let Self::Text(text, at) = self else { return self };
        let (min, max) = text.dfa.clamp(at.state, at.min, at.max, longest_token);
        Self::Text(text, TextState { min, max, ..at })
    }

    #[inline]
    pub(super) fn key(self) -> LexemeKey {
        match self {
            Self::Text(text, at) => {
                LexemeKey::Text(Arc::as_ptr(text.dfa).addr(), text.spelling, at)
            }
            Self::Number(numbers, at) => LexemeKey::Number(Arc::as_ptr(numbers).addr(), at),
        }
    }

    pub(super) fn owner(self) -> (usize, Arc<dyn Send + Sync>, usize) {
        match self {
            Self::Text(text, _) => {
                (Arc::as_ptr(text.dfa).addr(), text.dfa.clone(), text.dfa.memory_bytes())
            }
            Self::Number(numbers, _) => {
                (Arc::as_ptr(numbers).addr(), numbers.clone(), numbers.memory_bytes())
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    trie: usize,
    node: NodeId,
    lexeme: LexemeKey,
    follow: ByteSet,
}

impl Key {
    #[inline]
    fn new(region: Region<'_>, lexeme: LexemeKey, follow: ByteSet) -> Self {
        Self { trie: std::ptr::from_ref(region.trie).addr(), node: region.node, lexeme, follow }
    }

    #[inline]
    fn hash(&self) -> usize {
        let place = self.trie as u64 ^ u64::from(self.node) << 40;
        FxBuildHasher.hash_one((place, self.lexeme, self.follow.ascii())) as usize
    }
}

/// What is left of the tokens that leave a lexeme at its small exits.
pub(crate) struct Tails {
    pub trie: Trie,
    exits: Arc<[NodeId]>,
}

pub(super) struct Entry {
    key: Key,
    pub inside: TokenSet,
    pub tails: Option<Arc<Tails>>,
    /// The other exits, as nodes of the region's trie.
    pub large_exits: Box<[NodeId]>,
    /// So few bytes can follow that stepping over each is quicker than asking what comes next.
    pub has_narrow_follow: bool,
    /// Few lexemes have exceptions, so it waits for its first use.
    pub exit_index: OnceLock<Exits>,
    next: [OnceLock<Box<Entry>>; BRANCHES],
}

impl Entry {
    #[inline]
    pub fn follow(&self) -> &ByteSet {
        &self.key.follow
    }

    #[inline]
    pub fn has_exits(&self) -> bool {
        self.tails.is_some() || !self.large_exits.is_empty()
    }

    pub fn exits(&self) -> impl Iterator<Item = NodeId> {
        self.tails.iter().flat_map(|tails| &*tails.exits).chain(&self.large_exits).copied()
    }
}

/// A trie's address, the bytes that follow, and the exits.
type TailsKey = (usize, ByteSet, Arc<[NodeId]>);

/// What entries share, by address or by content.
#[derive(Default)]
struct Owned {
    automata: FxHashMap<usize, Arc<dyn Send + Sync>>,
    /// Many states take the same tokens, and one copy stays in the processor's cache.
    bitmaps: HashSet<Arc<[u32]>>,
    tails: FxHashMap<TailsKey, Arc<Tails>>,
}

pub(super) struct Generation {
    buckets: Box<[OnceLock<Box<Entry>>]>,
    owned: Mutex<Owned>,
    bytes: AtomicUsize,
}

impl Generation {
    fn new(budget: usize) -> Self {
        let count = (budget / ENTRY_BYTES / 4).clamp(1, MAX_BUCKETS).next_power_of_two();
        let buckets: Box<[_]> = (0..count).map(|_| OnceLock::new()).collect();
        let bytes = AtomicUsize::new(size_of_val(&*buckets));
        Self { buckets, owned: Mutex::default(), bytes }
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// The entry of a lexeme in a region of the vocabulary's trie or of this generation's tails.
    #[inline(always)]
    pub fn entry(
        &self,
        cache: &MaskCache,
        region: Region<'_>,
        lexeme: Lexeme<'_>,
        follow: &ByteSet,
    ) -> &Entry {
        let lexeme = lexeme.clamped(cache.vocabulary.longest_token());
        self.find(cache, Key::new(region, lexeme.key(), *follow), region, || {
            self.keep_alive(lexeme);
            scan(&cache.vocabulary, region, lexeme, follow)
        })
    }

    /// The same for a nested text.
    pub fn nested_entry(
        &self,
        cache: &MaskCache,
        region: Region<'_>,
        nested: &dyn Nested,
        follow: &ByteSet,
    ) -> &Entry {
        let key = Key::new(region, LexemeKey::Nested(nested.name()), *follow);
        self.find(cache, key, region, || nested.scan(region, follow, cache.vocabulary.mask_words()))
    }

    #[inline(always)]
    fn find(
        &self,
        cache: &MaskCache,
        key: Key,
        region: Region<'_>,
        scan: impl Fn() -> Scan,
    ) -> &Entry {
        let hash = key.hash();
        let (mut link, mut rest) =
            (&self.buckets[hash & (self.buckets.len() - 1)], hash / MAX_BUCKETS);
        loop {
            // A thread that finds the link being filled waits, and so shares the work.
            let entry = link.get_or_init(|| self.build(cache, key, region.trie, scan()));
            if entry.key == key {
                return entry;
            }
            (link, rest) = (&entry.next[rest % BRANCHES], rest / BRANCHES);
        }
    }

    #[cold]
    fn keep_alive(&self, lexeme: Lexeme<'_>) {
        let (address, owner, bytes) = lexeme.owner();
        if lock(&self.owned).automata.insert(address, owner).is_none() {
            self.bytes.fetch_add(bytes, Relaxed);
        }
    }

    #[cold]
    fn build(&self, cache: &MaskCache, key: Key, trie: &Trie, mut scan: Scan) -> Box<Entry> {
        cache.misses.fetch_add(1, Relaxed);
        let (large_exits, small_exits) = match scan.exits[..] {
            [_] => (scan.exits, Vec::new()),
            _ => trie.large_and_small(&scan.exits, &key.follow, MERGED_TOKENS),
        };
        let mut bytes = ENTRY_BYTES + scan.inside.memory_bytes() + size_of_val(&*large_exits);
        let mut owned = lock(&self.owned);
        if let TokenSet::Dense(bits) = &mut scan.inside
            && let shared = owned.bitmaps.get_or_insert(bits.clone())
            && !Arc::ptr_eq(shared, bits)
        {
            bytes -= size_of_val(&**bits);
            *bits = shared.clone();
        }
        let tails = (!small_exits.is_empty()).then(|| {
            let slot = owned.tails.entry((key.trie, key.follow, small_exits.into()));
            let tails = slot.or_insert_with_key(|(_, follow, exits)| {
                let trie = trie.tails(exits, follow);
                bytes += ENTRY_BYTES + trie.memory_bytes() + size_of_val(&**exits);
                Arc::new(Tails { trie, exits: exits.clone() })
            });
            tails.clone()
        });
        self.bytes.fetch_add(bytes, Relaxed);
        Box::new(Entry {
            key,
            inside: scan.inside,
            tails,
            large_exits: large_exits.into(),
            has_narrow_follow: key.follow.iter().nth(2).is_none(),
            exit_index: OnceLock::new(),
            next: Default::default(),
        })
    }
}

impl Drop for Generation {
    fn drop(&mut self) {
        let mut entries: Vec<_> = self.buckets.iter_mut().filter_map(OnceLock::take).collect();
        while let Some(mut entry) = entries.pop() {
            entries.extend(entry.next.iter_mut().filter_map(OnceLock::take));
        }
    }
}

pub(crate) struct MaskCache {
    pub vocabulary: Vocabulary,
    pub(super) budget: usize,
    current: ArcSwap<Generation>,
    misses: AtomicU64,
}

impl MaskCache {
    pub fn new(vocabulary: Vocabulary, budget: usize) -> Self {
        let current = ArcSwap::from_pointee(Generation::new(budget));
        Self { vocabulary, budget, current, misses: AtomicU64::new(0) }
    }

    /// Runs `work` on the current generation, and replaces that if `work` has filled it.
    #[inline]
    pub(super) fn with_generation<T>(&self, work: impl FnOnce(&Generation) -> T) -> T {
        let generation: Guard<Arc<Generation>> = self.current.load();
        let result = work(&generation);
        if generation.memory_bytes() > self.budget {
            self.current.compare_and_swap(&generation, Arc::new(Generation::new(self.budget)));
        }
        result
    }

    pub fn misses(&self) -> u64 {
        self.misses.load(Relaxed)
    }

    pub fn memory_bytes(&self) -> usize {
        self.current.load().memory_bytes()
    }
}
