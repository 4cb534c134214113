//! Builds the slow masks of a grammar ahead of its first token.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::builder::{self, LastExit};
use super::cache::MaskCache;
use super::machine::{Lexeme, Machine};
use super::scan::Region;
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;

/// The most states that are prepared for one grammar, and for one of its lexemes. The misses of a
/// number are cheap, and nearly all are in its first digits.
const MAX_STATES: usize = 2048;
const MAX_TEXT_STATES: usize = 160;
const MAX_NUMBER_STATES: usize = 64;
const MAX_REHEARSED: u32 = 2048;
/// For the lexemes, and again for the rehearsal. The clock will do, as no result depends on it.
const MAX_TIME: Duration = Duration::from_millis(25);

impl Lexeme<'_> {
    fn most_states(self) -> usize {
        if matches!(self, Self::Text(..)) { MAX_TEXT_STATES } else { MAX_NUMBER_STATES }
    }

    /// The states after one printable byte, most of them once.
    fn successors(self) -> impl Iterator<Item = Self> {
        let (mut last, bytes) = (
            None,
            match self {
                Self::Text(text, at) => text.next_bytes(at),
                Self::Number(numbers, at) => numbers.next_bytes(at),
            },
        );
        let printable = bytes.iter().filter(|byte| matches!(byte, b' '..0x7f) && *byte != b'\\');
        let nexts = printable.filter_map(move |byte| match self {
            Self::Text(text, at) => Some(Self::Text(text, text.step(at, byte)?)),
            Self::Number(numbers, at) => Some(Self::Number(numbers, numbers.step(at, byte)?)),
        });
        nexts.filter(move |next| last.replace(next.key()) != Some(next.key()))
    }
}

type State<'a> = (Lexeme<'a>, ByteSet);

pub(crate) struct Preparation<'a> {
    cache: &'a MaskCache,
    states: Vec<State<'a>>,
    deadline: Instant,
}

impl<'a> Preparation<'a> {
    /// Plans the states that ASCII text reaches, those nearest to the start of one of `lexemes`
    /// first. Even if all are wide, they fill no more than a quarter of the cache.
    pub fn new(cache: &'a MaskCache, lexemes: Vec<State<'a>>) -> Self {
        let vocabulary = &cache.vocabulary;
        let limit = MAX_STATES.min(cache.budget / 4 / (4 * vocabulary.mask_words()).max(1024));
        let mut seen = FxHashSet::default();
        let mut is_new = |&(lexeme, follow): &State<'_>| {
            seen.insert((lexeme.clamped(vocabulary.longest_token()).key(), follow))
        };
        let mut states: Vec<_> = lexemes.into_iter().filter(&mut is_new).take(limit).collect();
        // For each state its lexeme, and for each lexeme the states that it may still add.
        let mut origins: Vec<_> = (0..states.len()).collect();
        let mut rooms: Vec<_> = states.iter().map(|state| state.0.most_states()).collect();
        for visited in 0.. {
            let Some(&(lexeme, follow)) = states.get(visited) else { break };
            let (origin, before) = (origins[visited], states.len());
            let nexts = lexeme.successors().map(|next| (next, follow)).filter(&mut is_new);
            states.extend(nexts.take(rooms[origin].min(limit - before)));
            rooms[origin] -= states.len() - before;
            origins.resize(states.len(), origin);
        }
        Self { cache, states, deadline: Instant::now() + MAX_TIME }
    }

    pub fn states(&self) -> &[State<'a>] {
        &self.states
    }

    pub fn build(&self, states: &[State<'_>]) {
        let region = Region::whole(self.cache.vocabulary.trie());
        for (lexeme, follow) in states {
            if Instant::now() < self.deadline {
                self.cache.with_generation(|it| _ = it.entry(self.cache, region, *lexeme, follow));
            }
        }
    }
}

/// Builds masks for the sake of what they leave in the caches.
pub(crate) struct Rehearsal<'a> {
    cache: &'a MaskCache,
    row: Vec<u32>,
    masks_left: u32,
    deadline: Instant,
}

impl<'a> Rehearsal<'a> {
    pub fn new(cache: &'a MaskCache) -> Self {
        let row = vec![0; cache.vocabulary.mask_words()];
        Self { cache, row, masks_left: MAX_REHEARSED, deadline: Instant::now() + MAX_TIME }
    }

    pub fn is_over(&self) -> bool {
        self.masks_left == 0 || Instant::now() >= self.deadline
    }

    pub fn fill<M: Machine>(&mut self, machine: &M, store: &mut M::Store, at: M::Cursor) {
        if !self.is_over() {
            self.masks_left -= 1;
            builder::fill(self.cache, machine, store, at, &mut LastExit::default(), &mut self.row);
        }
    }
}
