//! Builds one mask, by recursion over a region of tokens and a cursor.

use super::cache::{Generation, MaskCache};
use super::exceptions::{self, Doubts, Exits};
use super::machine::{Exceptions, Machine, Part};
use super::scan::Region;
use super::token_set::{Row, set_bit};
use super::word_walk::Passed;
use crate::byte_set::ByteSet;
use crate::vocab::trie::Trie;

/// The recursion is as deep as a token is long. Past this depth, tokens are checked one by one.
const MAX_DEPTH: u32 = 96;

/// Stepping through this many tokens is quicker than asking the cache about them.
const TINY_REGION: usize = 3;

/// Writes the tokens that `machine` takes at `at` over `row`. Returns the number of cache lookups.
pub(crate) fn fill<M: Machine>(
    cache: &MaskCache,
    machine: &M,
    store: &mut M::Store,
    at: M::Cursor,
    row: &mut [u32],
) -> u64 {
    let vocabulary = &cache.vocabulary;
    let mark = M::mark(store);
    let lookups = cache.with_generation(|generation| {
        let mut builder = Builder {
            cache,
            generation,
            machine,
            store,
            row: Row::new(row),
            parts: Vec::with_capacity(8),
            doubts: Doubts::default(),
            lookups: 0,
        };
        builder.cover(Region { trie: vocabulary.trie(), node: Trie::ROOT }, at, 0);
        let Builder { mut row, store, doubts, lookups, .. } = builder;
        let row = row.words();
        for token in doubts.into_tokens(row) {
            M::release(store, mark);
            let next = machine.step_token(store, at, token, vocabulary.text(token));
            set_bit(row, token, next.is_some());
        }
        machine.named_tokens(store, at, row);
        lookups
    });
    M::release(store, mark);
    lookups
}

struct Builder<'a, M: Machine> {
    cache: &'a MaskCache,
    generation: &'a Generation,
    machine: &'a M,
    store: &'a mut M::Store,
    row: Row<'a>,
    /// The parts of every cursor on the recursion's path.
    parts: Vec<Part<'a, M::Cursor>>,
    doubts: Doubts,
    lookups: u64,
}

impl<'a, M: Machine> Builder<'a, M> {
    /// Allows the tokens below `region`'s node whose bytes from there `at` takes.
    fn cover(&mut self, region: Region<'a>, at: M::Cursor, depth: u32) {
        let first = self.parts.len();
        self.machine.parts(self.store, at, &mut self.parts);
        let mut has_exceptions = false;
        for index in first..self.parts.len() {
            match self.parts[index] {
                Part::Bytes { bytes, from } => {
                    let bytes = bytes & region.trie.next_bytes(region.node);
                    if !bytes.is_empty() && !self.walk_words(region, from, depth) {
                        self.walk(region, from, bytes, depth);
                    }
                }
                Part::Lexeme { lexeme, follow, exit, exceptions } => {
                    self.lookups += 1;
                    let entry = self.generation.entry(self.cache, region, lexeme, &follow);
                    self.row.add(&entry.inside);
                    has_exceptions |= matches!(exceptions, Exceptions::Any);
                    if let Exceptions::Closing(bytes) = exceptions
                        && let exits = Exits::of(entry, region, lexeme)
                        && exits.start_with(bytes)
                    {
                        exceptions::collect(
                            self.machine,
                            self.store,
                            region,
                            at,
                            Some((exits, follow)),
                            &mut self.doubts,
                        );
                    }
                    if entry.has_exits()
                        && let Some(after) = self.machine.leave(self.store, exit)
                    {
                        for &node in &entry.large_exits {
                            self.descend(Region { node, ..region }, after, depth);
                        }
                        if let Some(tails) = &entry.tails {
                            self.descend(
                                Region { trie: &tails.trie, node: Trie::ROOT },
                                after,
                                depth,
                            );
                        }
                    }
                }
            }
        }
        self.parts.truncate(first);
        if has_exceptions {
            exceptions::collect(self.machine, self.store, region, at, None, &mut self.doubts);
        }
    }

    /// Follows listed words down the trie, and steps the machine only where a token runs past one.
    #[inline]
    fn walk_words(&mut self, region: Region<'a>, from: M::Cursor, depth: u32) -> bool {
        let is_root =
            region.node == Trie::ROOT && std::ptr::eq(region.trie, self.cache.vocabulary.trie());
        let (row, mut passed) = (&mut self.row, Passed::new());
        let is_list = self.machine.word_choices(self.store, from, |choice| {
            choice.cover(region, is_root, row, &mut passed)
        });
        for (node, text) in passed {
            if let Some(next) =
                text.iter().try_fold(from, |at, &byte| self.machine.step(self.store, at, byte))
            {
                self.descend(Region { node, ..region }, next, depth);
            }
        }
        is_list
    }

    fn walk(&mut self, region: Region<'a>, from: M::Cursor, bytes: ByteSet, depth: u32) {
        let (trie, children) = (region.trie, region.trie.children(region.node));
        if children.len() <= 2 * bytes.len() {
            for node in children.filter(|&node| bytes.contains(trie.label(node))) {
                self.enter(Region { trie, node }, from, depth);
            }
        } else {
            for node in bytes.iter().filter_map(|byte| trie.child(region.node, byte)) {
                self.enter(Region { trie, node }, from, depth);
            }
        }
    }

    /// Steps over the byte that leads to `region`.
    #[inline]
    fn enter(&mut self, region: Region<'a>, from: M::Cursor, depth: u32) {
        if let Some(next) = self.machine.step(self.store, from, region.trie.label(region.node)) {
            self.row.add_tokens(region.trie.tokens_at(region.node));
            self.descend(region, next, depth);
        }
    }

    #[inline]
    fn descend(&mut self, region: Region<'a>, at: M::Cursor, depth: u32) {
        let tokens = || region.trie.tokens_under(region.node);
        if depth >= MAX_DEPTH || self.machine.is_unsure(self.store, at) {
            return self.doubts.unknown.extend_from_slice(tokens());
        }
        match region.trie.children(region.node).len() {
            0 => {}
            1..=TINY_REGION if tokens().len() <= TINY_REGION => {
                self.walk(region, at, ByteSet::ALL, depth + 1)
            }
            _ => self.cover(region, at, depth + 1),
        }
    }
}
