//! Builds one mask, by recursion over a region of tokens and a cursor.

use std::sync::Arc;

use super::cache::{Entry, Generation, MaskCache, Tails};
use super::exceptions::{self, Doubts, Exits};
use super::machine::{Exceptions, Machine, Part, Parts, Shortcut};
use super::scan::Region;
use super::token_set::Row;
use super::word_walk::Passed;
use crate::bits::set_bit;
use crate::byte_set::ByteSet;
use crate::vocab::trie::Trie;

/// The recursion is as deep as a token is long. Past this depth, tokens are checked one by one.
const MAX_DEPTH: u32 = 96;

/// Stepping through this many tokens is quicker than asking the cache about them.
const TINY_REGION: usize = 4;

/// With no more children than this, going through them is quicker than looking some up.
const FEW_CHILDREN: usize = 6;

/// The tokens that were last found to leave a lexeme. They are the same all through a string.
#[derive(Default)]
pub(crate) struct LastExit {
    /// The exit's name, and the tails that were run from it.
    found_for: Option<(u128, Arc<Tails>)>,
    tokens: Vec<u32>,
    doubtful: Vec<u32>,
}

impl LastExit {
    /// Must be called when an accepted cursor is released.
    pub fn forget(&mut self) {
        self.found_for = None;
    }
}

/// Writes the tokens that `machine` takes at `at` over `row`. Returns the number of cache lookups.
pub(crate) fn fill<M: Machine>(
    cache: &MaskCache,
    machine: &M,
    store: &mut M::Store,
    at: M::Cursor,
    last_exit: &mut LastExit,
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
            last_exit,
            row: Row::new(row),
            doubts: Doubts::default(),
            lookups: 0,
        };
        builder.cover(Region::whole(vocabulary.trie()), at, 0);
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
    last_exit: &'a mut LastExit,
    row: Row<'a>,
    doubts: Doubts,
    lookups: u64,
}

impl<'a, M: Machine> Builder<'a, M> {
    /// Allows the tokens below `region`'s node whose bytes from there `at` takes.
    fn cover(&mut self, region: Region<'a>, at: M::Cursor, depth: u32) {
        if let Some(Shortcut { nested, after, follow }) = self.machine.shortcut(self.store, at) {
            self.lookups += 1;
            let entry = self.generation.nested_entry(self.cache, region, nested, &follow);
            self.row.add(&entry.inside);
            return self.descend_exits(region, entry, after, depth);
        }
        let (mut parts, mut has_exceptions, mut is_first_lexeme) = (Parts::new(), false, true);
        self.machine.parts(self.store, at, &mut parts);
        for part in &parts {
            match part {
                Part::Bytes { bytes, from } => {
                    let labels = region.trie.child_labels(region.node);
                    let may_lead_on = labels.len() > FEW_CHILDREN
                        || labels.iter().any(|&label| bytes.contains(label));
                    if may_lead_on && !self.walk_words(region, *from, depth) {
                        self.walk(region, *from, bytes, depth);
                    }
                }
                &Part::Lexeme { lexeme, ref follow, exit, ref exceptions } => {
                    self.lookups += 1;
                    let entry = self.generation.entry(self.cache, region, lexeme, follow);
                    self.row.add(&entry.inside);
                    has_exceptions |= matches!(exceptions, Exceptions::Any);
                    if let Exceptions::Closing(bytes) = *exceptions
                        && let exits = Exits::of(entry, region, lexeme)
                        && exits.start_with(bytes)
                    {
                        self.collect_exceptions(region, at, Some((exits, *follow)));
                    }
                    // One exit is remembered, so a second would only push out the first.
                    if depth == 0 && std::mem::take(&mut is_first_lexeme) {
                        self.leave_remembering(region, entry, exit);
                    } else {
                        self.leave(region, entry, exit, depth);
                    }
                }
            }
        }
        if has_exceptions {
            self.collect_exceptions(region, at, None);
        }
    }

    #[inline(never)]
    fn collect_exceptions(
        &mut self,
        region: Region<'a>,
        at: M::Cursor,
        only: Option<(&Exits, ByteSet)>,
    ) {
        exceptions::collect(self.machine, self.store, region, at, only, &mut self.doubts);
    }

    /// Allows the tokens that leave a lexeme.
    #[inline]
    fn leave(&mut self, region: Region<'a>, entry: &'a Entry, exit: M::Cursor, depth: u32) {
        if entry.has_exits()
            && let Some(after) = self.machine.leave(self.store, exit)
        {
            self.descend_exits(region, entry, after, depth);
        }
    }

    #[inline]
    fn descend_exits(&mut self, region: Region<'a>, entry: &'a Entry, at: M::Cursor, depth: u32) {
        let tails = entry.tails.iter().map(|tails| Region::whole(&tails.trie));
        let is_narrow =
            entry.has_narrow_follow && depth < MAX_DEPTH && !self.machine.is_unsure(self.store, at);
        for region in entry.large_exits.iter().map(|&node| Region { node, ..region }).chain(tails) {
            if is_narrow {
                self.walk(region, at, entry.follow(), depth + 1);
            } else {
                self.descend(region, at, depth);
            }
        }
    }

    fn leave_remembering(&mut self, region: Region<'a>, entry: &'a Entry, exit: M::Cursor) {
        let tails = entry.tails.as_ref().filter(|_| entry.large_exits.is_empty());
        let Some((tails, name)) = tails.zip(self.machine.exit_name(self.store, exit)) else {
            return self.leave(region, entry, exit, 0);
        };
        let LastExit { found_for, tokens, doubtful } = &mut *self.last_exit;
        if found_for.as_ref().is_some_and(|known| known.0 == name && Arc::ptr_eq(&known.1, tails)) {
            self.doubts.unknown.extend_from_slice(doubtful);
            return self.row.add_tokens(tokens);
        }
        tokens.clear();
        (*found_for, self.row.log) = (None, Some(std::mem::take(tokens)));
        let before = self.doubts.counts();
        self.leave(region, entry, exit, 0);
        if let Some(tokens) = self.row.log.take() {
            self.last_exit.doubtful.clear();
            self.last_exit.doubtful.extend(self.doubts.since(before));
            (self.last_exit.found_for, self.last_exit.tokens) =
                (Some((name, tails.clone())), tokens);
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
            if let Some(next) = self.machine.step_text(self.store, from, &text) {
                self.descend(Region { node, ..region }, next, depth);
            }
        }
        is_list
    }

    fn walk(&mut self, region: Region<'a>, from: M::Cursor, bytes: &ByteSet, depth: u32) {
        let trie = region.trie;
        if trie.children(region.node).len() <= FEW_CHILDREN {
            for node in trie.children_in(region.node, bytes) {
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
        // A wide lexeme, such as a comment, has often taken them on another reading.
        if self.machine.is_ambiguous(at) && self.row.has_all(tokens()) {
            return;
        }
        match region.trie.children(region.node).len() {
            0 => {}
            1..=TINY_REGION if tokens().len() <= TINY_REGION => {
                self.walk(region, at, &ByteSet::ALL, depth + 1)
            }
            _ => self.cover(region, at, depth + 1),
        }
    }
}
