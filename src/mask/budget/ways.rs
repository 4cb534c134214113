//! Follows a machine's parts through the vocabulary, and gives each way through them to a partition.
//!
//! The mask builder takes the same paths, but needs only the union of their tokens. It skips what
//! cannot add to that, and what it skips is what tells two costs apart.

use super::Place;
use super::classes::{BudgetCache, VOCABULARY_TRIE};
use super::partition::{Partition, Way};
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::Pending;
use crate::byte_set::ByteSet;
use crate::mask::machine::{Exceptions, Lexeme, Machine, Part, Parts};
use crate::mask::scan::Region;
use crate::number::{EXACT_DIGITS, NumberState, Numbers};
use crate::vocab::trie::NodeId;

/// The recursion is as deep as a token is long. Past this depth, each token is a class.
const MAX_DEPTH: u32 = 64;

/// Splits the tokens of `row`. Unless it `sorts_all`, those inside a wide lexeme may be left as one
/// set, and it gives the longest way to finish such a lexeme.
pub(super) fn partition<'r, M: Machine>(
    place: &mut Place<'_, M>,
    row: &'r [u32],
    sorts_all: bool,
) -> (Partition<'r>, u64) {
    let Place { cache, machine, at, .. } = *place;
    let (store, partition) = (&mut *place.store, Partition::new(row));
    let mark = M::mark(store);
    let mut walk = Walk { cache, machine, store, sorts_all, partition, spread: 0 };
    let region = Region::whole(cache.vocabulary.trie());
    walk.cover(Path { trie_id: VOCABULARY_TRIE, region, way: Way::default(), depth: 0 }, at);
    let Walk { store, mut partition, spread, .. } = walk;
    machine.named_sets(store, at).into_iter().for_each(|tokens| partition.add_named(tokens));
    M::release(store, mark);
    partition.finish();
    (partition, spread)
}

/// How the walk came to a region.
#[derive(Clone, Copy)]
struct Path<'t> {
    trie_id: u64,
    region: Region<'t>,
    way: Way,
    depth: u32,
}

impl Path<'_> {
    fn to(self, node: NodeId) -> Self {
        Self { region: Region { node, ..self.region }, depth: self.depth + 1, ..self }
    }
}

struct Walk<'a, 'r, M: Machine> {
    cache: &'a BudgetCache,
    machine: &'a M,
    store: &'a mut M::Store,
    sorts_all: bool,
    partition: Partition<'r>,
    spread: u64,
}

impl<M: Machine> Walk<'_, '_, M> {
    fn cover(&mut self, path: Path<'_>, at: M::Cursor) {
        let region @ Region { trie, node } = path.region;
        if path.depth >= MAX_DEPTH || self.machine.is_unsure(self.store, at) {
            return self.partition.add_singly(trie.tokens_under(node));
        }
        if trie.children(node).is_empty() && !path.way.takes_text {
            return;
        }
        let (mut parts, mut has_exceptions) = (Parts::new(), false);
        self.machine.parts(self.store, at, &mut parts);
        for &part in &parts {
            let (lexeme, follow, exit, exceptions) = match part {
                Part::Lexeme { lexeme, follow, exit, exceptions } => {
                    (lexeme, follow, exit, exceptions)
                }
                Part::Bytes { bytes, from } => {
                    self.step(path, from, bytes);
                    continue;
                }
            };
            let takes_text = !matches!(exceptions, Exceptions::None);
            let is_barred = matches!(exceptions, Exceptions::Closing(_) | Exceptions::Any);
            match lexeme {
                // A token's second text may run into its first.
                _ if takes_text && path.way.takes_text => {
                    self.partition.add_singly(trie.tokens_under(node))
                }
                _ if trie.children(node).is_empty() => {}
                _ => {
                    let may_respell = match lexeme {
                        Lexeme::Text(_, state) => {
                            !matches!(state.pending, Pending::None | Pending::Utf8 { .. })
                        }
                        Lexeme::Number(numbers, _) => {
                            !numbers.is_integral() || numbers.longest_finish() > EXACT_DIGITS.into()
                        }
                    };
                    let way =
                        path.way.and(Way { takes_text, may_respell: takes_text && may_respell });
                    self.read(Path { way, ..path }, lexeme, follow, exit);
                    match lexeme {
                        Lexeme::Text(..) => has_exceptions |= takes_text,
                        Lexeme::Number(numbers, state) if is_barred => {
                            self.follow_number(region, at, numbers, state)
                        }
                        Lexeme::Number(..) => {}
                    }
                }
            }
        }
        if has_exceptions {
            self.follow_taken(region, at);
        }
    }

    fn step(&mut self, path: Path<'_>, from: M::Cursor, bytes: ByteSet) {
        let trie = path.region.trie;
        for node in trie.children_in(path.region.node, &bytes) {
            if let Some(next) = self.machine.step(self.store, from, trie.label(node)) {
                self.partition.add_set(trie.tokens_at(node), path.way);
                self.cover(path.to(node), next);
            }
        }
    }

    fn read(&mut self, path: Path<'_>, lexeme: Lexeme<'_>, follow: ByteSet, exit: M::Cursor) {
        let classes = self.cache.classes(path.trie_id, path.region, lexeme, follow);
        self.partition.add_lexeme(&classes, classes.is_sorted || self.sorts_all, path.way);
        if !classes.is_sorted && self.sorts_all {
            let sorting = self.cache.sorting(path.trie_id, path.region, lexeme);
            self.partition.add_lexeme(&sorting, true, Way::default());
        } else if !classes.is_sorted {
            self.spread = self.spread.max(self.cache.longest_finish(lexeme));
        }
        if (classes.tails.is_some() || !classes.large_exits.is_empty())
            && let Some(after) = self.machine.leave(self.store, exit)
        {
            for &node in &classes.large_exits {
                self.cover(path.to(node), after);
            }
            if let Some(tails) = &classes.tails {
                let region = Region::whole(&tails.trie);
                self.cover(
                    Path { trie_id: tails.id, region, depth: path.depth + 1, ..path },
                    after,
                );
            }
        }
    }

    /// Like [`follow_taken`](Self::follow_taken), for a number. Its lexeme has no exits, so the tokens that leave it are listed too.
    fn follow_number(
        &mut self,
        Region { trie, node: start }: Region<'_>,
        at: M::Cursor,
        numbers: &Numbers,
        state: NumberState,
    ) {
        // Each with the machine's cursor, for as long as the number may be a taken one.
        let mut pending = vec![(start, state, Some(at))];
        while let Some((node, state, at)) = pending.pop() {
            let toward = at
                .filter(|_| node != start)
                .and_then(|at| self.machine.exception_bytes(self.store, at));
            for (child, &byte) in trie.children(node).zip(trie.child_labels(node)) {
                if let Some(state) = numbers.step(state, byte) {
                    let at = at.filter(|_| toward.is_none_or(|bytes| bytes.contains(byte)));
                    if at.is_some() {
                        self.partition.add_singly(trie.tokens_at(child));
                    }
                    pending.push((
                        child,
                        state,
                        at.and_then(|at| self.machine.step(self.store, at, byte)),
                    ));
                } else if node != start {
                    self.partition.add_singly(trie.tokens_under(child));
                }
            }
        }
    }

    /// On the way to a taken text, the shortest way out may be barred.
    fn follow_taken(&mut self, Region { trie, node }: Region<'_>, at: M::Cursor) {
        let mut pending = vec![(node, Some(at))];
        while let Some((node, at)) = pending.pop() {
            let onward = |at| Some((at, self.machine.exception_bytes(self.store, at)?));
            let Some((at, bytes)) = at.and_then(onward) else {
                self.partition.add_singly(trie.tokens_under(node));
                continue;
            };
            if !bytes.is_empty() {
                self.partition.add_singly(trie.tokens_at(node));
            }
            for child in trie.children_in(node, &bytes) {
                pending.push((child, self.machine.step(self.store, at, trie.label(child))));
            }
        }
    }
}
