//! Splits the allowed tokens into classes that lead to cursors of the same cost.
//!
//! It follows the machine's parts as the mask builder does. Each way through them is a set of
//! tokens, and two tokens are of one class if they are in all the same sets.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Place;
use super::classes::{BudgetCache, Classes, VOCABULARY_TRIE};
use crate::mask::machine::{Exceptions, Machine, Part, Parts};
use crate::mask::scan::Region;
use crate::mask::token_set::{TokenSet, get_bit, set_bit};
use crate::simd::clear_from;
use crate::vocab::trie::Trie;

/// The recursion is as deep as a token is long. Past this depth, each token is a class.
const MAX_DEPTH: u32 = 64;

#[derive(Default)]
pub(super) struct Partition {
    /// The tokens of small sets, each with its class.
    listed: Vec<(u32, u32)>,
    places: FxHashMap<u32, u32>,
    /// For each class, the last set that split it and the class that its tokens there went to.
    splits: Vec<(u32, u32)>,
    set_count: u32,
    /// The lexemes that have sets kept as bitmaps, and the large sets of named tokens.
    wide: Vec<Arc<Classes>>,
    named: Vec<TokenSet>,
}

fn bitmaps(sets: &[TokenSet]) -> impl Iterator<Item = &[u32]> {
    sets.iter().filter_map(|set| match set {
        TokenSet::Dense(bits) => Some(&**bits),
        TokenSet::Sparse(_) => None,
    })
}

impl Partition {
    pub fn new<M: Machine>(place: &mut Place<'_, M>, row: &[u32]) -> Self {
        let Place { cache, machine, at, .. } = *place;
        let mut partition = Self { splits: vec![(0, 0)], ..Self::default() };
        partition.places.reserve(1024);
        let mut walk = Walk { cache, machine, store: place.store, row, partition };
        let region = Region { trie: cache.vocabulary.trie(), node: Trie::ROOT };
        walk.cover(VOCABULARY_TRIE, region, at, 0);
        let mut partition = walk.partition;
        for tokens in machine.named_sets(place.store, at) {
            let set = TokenSet::new(tokens, row.len());
            if let TokenSet::Sparse(tokens) = &set {
                partition.add_set(tokens, row);
            }
            partition.named.push(set);
        }
        let (wide, named) =
            (std::mem::take(&mut partition.wide), std::mem::take(&mut partition.named));
        for bits in wide.iter().flat_map(|classes| bitmaps(&classes.inside)).chain(bitmaps(&named))
        {
            partition.set_count += 1;
            for index in 0..partition.listed.len() {
                if get_bit(bits, partition.listed[index].0) {
                    partition.split(index);
                }
            }
        }
        Self { wide, named, ..partition }
    }

    pub fn class_count(&self) -> usize {
        self.splits.len()
    }

    /// The tokens that are in some small set, each with its class.
    pub fn listed(&self) -> impl Iterator<Item = (u32, usize)> {
        self.listed.iter().map(|&(token, class)| (token, class as usize))
    }

    /// Writes over `class` the tokens of `among`, none of them listed, that are in the same sets as
    /// `token`. Gives false if those are none, so that nothing is known of them.
    pub fn wide_class_of(&self, token: u32, among: &[u32], class: &mut Vec<u32>) -> bool {
        among.clone_into(class);
        let mut is_in_any = false;
        // A token can be in several sets of one lexeme: a trie of tails holds it once for each exit.
        let lexemes = self.wide.iter().flat_map(|classes| bitmaps(&classes.inside));
        for set in lexemes.chain(bitmaps(&self.named)) {
            if get_bit(set, token) {
                class.iter_mut().zip(set).for_each(|(word, set)| *word &= set);
                is_in_any = true;
            } else {
                clear_from(class, set);
            }
        }
        set_bit(class, token, true);
        is_in_any
    }

    fn add_set(&mut self, tokens: &[u32], row: &[u32]) {
        self.set_count += 1;
        for &token in tokens.iter().filter(|&&token| get_bit(row, token)) {
            let index = *self.places.entry(token).or_insert_with(|| {
                self.listed.push((token, 0));
                self.listed.len() as u32 - 1
            });
            self.split(index as usize);
        }
    }

    fn add_singly(&mut self, tokens: &[u32], row: &[u32]) {
        tokens.chunks(1).for_each(|token| self.add_set(token, row));
    }

    /// Moves a listed token to the part of its class that lies in the newest set.
    fn split(&mut self, index: usize) {
        let class = &mut self.listed[index].1;
        if self.splits[*class as usize].0 != self.set_count {
            self.splits[*class as usize] = (self.set_count, self.splits.len() as u32);
            self.splits.push((0, 0));
        }
        *class = self.splits[*class as usize].1;
    }
}

struct Walk<'a, M: Machine> {
    cache: &'a BudgetCache,
    machine: &'a M,
    store: &'a mut M::Store,
    row: &'a [u32],
    partition: Partition,
}

impl<M: Machine> Walk<'_, M> {
    fn cover(&mut self, trie_id: u64, region: Region<'_>, at: M::Cursor, depth: u32) {
        let trie = region.trie;
        if depth >= MAX_DEPTH || self.machine.is_unsure(self.store, at) {
            return self.partition.add_singly(trie.tokens_under(region.node), self.row);
        }
        if trie.children(region.node).is_empty() {
            return;
        }
        let mut parts = Parts::new();
        self.machine.parts(self.store, at, &mut parts);
        let mut has_exceptions = false;
        for part in parts {
            match part {
                Part::Bytes { bytes, from } => {
                    for node in
                        trie.children(region.node).filter(|&n| bytes.contains(trie.label(n)))
                    {
                        if let Some(next) = self.machine.step(self.store, from, trie.label(node)) {
                            self.partition.add_set(trie.tokens_at(node), self.row);
                            self.cover(trie_id, Region { trie, node }, next, depth + 1);
                        }
                    }
                }
                Part::Lexeme { lexeme, follow, exit, exceptions } => {
                    has_exceptions |= !matches!(exceptions, Exceptions::None);
                    let classes = self.cache.classes(trie_id, region, lexeme, follow);
                    self.add_inside(&classes);
                    if (classes.tails.is_some() || !classes.large_exits.is_empty())
                        && let Some(after) = self.machine.leave(self.store, exit)
                    {
                        for &node in &classes.large_exits {
                            self.cover(trie_id, Region { trie, node }, after, depth + 1);
                        }
                        if let Some(trie) = &classes.tails {
                            self.cover(
                                classes.id,
                                Region { trie, node: Trie::ROOT },
                                after,
                                depth + 1,
                            );
                        }
                    }
                }
            }
        }
        if has_exceptions {
            self.follow_taken(region, at);
        }
    }

    fn add_inside(&mut self, classes: &Arc<Classes>) {
        for set in &classes.inside {
            if let TokenSet::Sparse(tokens) = set {
                self.partition.add_set(tokens, self.row);
            }
        }
        if bitmaps(&classes.inside).next().is_some() {
            self.partition.wide.push(classes.clone());
        }
    }

    /// On the way to a taken text, the shortest way out may be barred.
    fn follow_taken(&mut self, Region { trie, node }: Region<'_>, at: M::Cursor) {
        let mut pending = vec![(node, Some(at))];
        while let Some((node, at)) = pending.pop() {
            let onward = |at| Some((at, self.machine.exception_bytes(self.store, at)?));
            let Some((at, bytes)) = at.and_then(onward) else {
                self.partition.add_singly(trie.tokens_under(node), self.row);
                continue;
            };
            if !bytes.is_empty() {
                self.partition.add_singly(trie.tokens_at(node), self.row);
            }
            for child in trie.children(node).filter(|&child| bytes.contains(trie.label(child))) {
                pending.push((child, self.machine.step(self.store, at, trie.label(child))));
            }
        }
    }
}
