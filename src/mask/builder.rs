//! Builds one mask, by recursion over a region of tokens and a cursor.

use super::cache::{Generation, MaskCache};
use super::exceptions;
use super::machine::{Machine, Part};
use super::scan::Region;
use super::token_set::{Row, set_bit};
use crate::byte_set::ByteSet;
use crate::vocab::trie::Trie;

/// The recursion is as deep as a token is long. Past this depth, tokens are checked one by one.
const MAX_DEPTH: u32 = 96;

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
            doubtful: Vec::new(),
            lookups: 0,
        };
        builder.cover(Region { trie: vocabulary.trie(), node: Trie::ROOT }, at, 0);
        let Builder { mut row, store, doubtful, lookups, .. } = builder;
        let row = row.words();
        for token in doubtful {
            M::release(store, mark);
            set_bit(
                row,
                token,
                machine.step_token(store, at, token, vocabulary.text(token)).is_some(),
            );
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
    /// Tokens whose bit is settled last, by running them through the machine.
    doubtful: Vec<u32>,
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
                Part::Bytes { bytes, from } => self.walk(region, from, bytes, depth),
                Part::Lexeme { lexeme, follow, exit, exceptions } => {
                    self.lookups += 1;
                    let entry = self.generation.entry(self.cache, region, lexeme, &follow);
                    self.row.add(&entry.inside);
                    has_exceptions |= exceptions.touch(region, lexeme, entry);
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
            exceptions::collect(self.machine, self.store, region, at, &mut self.doubtful);
        }
    }

    #[inline]
    fn walk(&mut self, region: Region<'a>, from: M::Cursor, bytes: ByteSet, depth: u32) {
        for byte in bytes.iter() {
            if let Some(node) = region.trie.child(region.node, byte)
                && let Some(next) = self.machine.step(self.store, from, byte)
            {
                self.row.add_tokens(region.trie.tokens_at(node));
                self.descend(Region { node, ..region }, next, depth);
            }
        }
    }

    #[inline]
    fn descend(&mut self, region: Region<'a>, at: M::Cursor, depth: u32) {
        if depth >= MAX_DEPTH || self.machine.is_unsure(self.store, at) {
            self.doubtful.extend_from_slice(region.trie.tokens_under(region.node));
        } else if !region.trie.children(region.node).is_empty() {
            self.cover(region, at, depth + 1);
        }
    }
}
