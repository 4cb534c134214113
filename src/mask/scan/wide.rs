//! The scan of a state that many tokens survive.
//!
//! Heads are grouped by the state they lead to. From there some symbols are safe in any order (see
//! `runs`), and the index gives all tokens with such a head and such a body as one bitmap. The walk
//! then enters only subtrees where a token is unsure or may leave the lexeme.

use super::runs::{Run, Runs};
use super::walk::{Outcome, Selective, Walk};
use super::{Region, Scan};
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::Pending;
use crate::automaton::text::{Text, TextState};
use crate::bits::set_bit;
use crate::byte_set::ByteSet;
use crate::mask::token_set::TokenSet;
use crate::simd::or_into;
use crate::vocab::Vocabulary;
use crate::vocab::index::{Index, Selection, Summary};
use crate::vocab::symbols::{self, NON_ASCII, SINGLE_BYTES, Symbols, symbols_of};
use crate::vocab::trie::{NodeId, Trie};

/// Heads with fewer tokens than this are walked sooner than their run is found.
const GROUP_TOKENS: u32 = 24;
/// A selection reads 10 to 50 bitmaps, which takes as long as walking this many tokens.
const SELECTION_TOKENS: u32 = 400;
/// A run that leaves fewer tokens than this to the walk is not worth refining for each head.
const SHARED_RUN_COST: u32 = 1000;

/// A node of the vocabulary's trie that lies at or before the heads of its tokens.
#[derive(Clone, Copy)]
pub(super) struct Place {
    node: NodeId,
    spaced: bool,
    /// The node is that of a head.
    has_head: bool,
}

impl Place {
    pub fn of(vocabulary: &Vocabulary, Region { trie, node }: Region<'_>) -> Option<Self> {
        if !std::ptr::eq(trie, vocabulary.trie()) {
            return None;
        }
        let is_single = |byte: u8| byte.is_ascii() && SINGLE_BYTES >> byte & 1 != 0;
        let parents = [(trie.child(Trie::ROOT, b' '), true), (Some(Trie::ROOT), false)];
        parents.into_iter().find_map(|(parent, spaced)| {
            let has_head = trie.children(parent?).contains(&node);
            let is_known = parent? == node || has_head && is_single(trie.label(node));
            is_known.then_some(Self { node, spaced, has_head })
        })
    }
}

/// How the walk tells that the bitmap has settled a subtree.
#[derive(Clone, Copy)]
struct Pruning {
    safe: Symbols,
    max_length: u32,
    /// A token that the bitmap lacks may yet be inside, or leave the lexeme, if its body has one of
    /// these, or if it has more characters than `doubtful_length`.
    doubtful: Symbols,
    doubtful_length: u32,
}

impl Pruning {
    /// Whether all tokens of a subtree are inside, if that needs no walk.
    #[inline(always)]
    fn settle(&self, under: Summary) -> Option<bool> {
        let is_selected = (under.bodies & !self.safe == 0) & (under.length <= self.max_length);
        let is_doubtful =
            (under.bodies & self.doubtful != 0) | (under.length > self.doubtful_length);
        (is_selected | !is_doubtful).then_some(is_selected)
    }
}

/// Those of a head's one or two runs. Either may settle a subtree.
#[derive(Clone, Copy)]
struct Prunings<'a>(&'a Pruning, Option<&'a Pruning>);

impl<'a> Prunings<'a> {
    fn add(earlier: Option<Self>, group: &'a Group) -> Option<Self> {
        Some(Self(&group.pruning, earlier.map(|earlier| earlier.0)))
    }

    #[inline(always)]
    fn settle(self, under: Summary) -> Option<bool> {
        self.0.settle(under).or_else(|| self.1?.settle(under))
    }
}

/// Heads that share a run.
struct Group {
    spaced: bool,
    heads: Symbols,
    pruning: Pruning,
    /// Its selection, as an index into `Plan::selections`.
    selection: usize,
}

struct Plan<'a> {
    text: Text<'a>,
    index: &'a Index,
    runs: Runs<'a>,
    follow: Symbols,
    groups: Vec<Group>,
    /// Each with about how many tokens it could hold.
    selections: Vec<(Selection, u32)>,
}

impl Plan<'_> {
    /// Plans for the heads at the start of a token, or after its leading space.
    fn add_heads(&mut self, spaced: bool, state: TextState) {
        let live = self.text.live(state);
        let mut heads = live.ascii & SINGLE_BYTES;
        if !spaced {
            heads &= !symbols_of(b" ");
        }
        if state.pending == Pending::None {
            // A run from before the head serves the heads beyond ASCII, and if it leaves little to
            // the walk, every safe head.
            let run = self.runs.best(state);
            let served = if self.runs.cost(&run) < SHARED_RUN_COST { heads & run.safe } else { 0 };
            self.add_group(spaced, served | if live.others { NON_ASCII } else { 0 }, run, 0);
            heads &= !served;
        }
        let mut targets: Vec<(TextState, Symbols)> = Vec::new();
        for byte in symbols::members(heads) {
            let Some(next) = self.text.quick_step(&state, byte as u8) else { continue };
            match targets.iter_mut().rfind(|target| target.0 == next) {
                Some(target) => target.1 |= 1 << byte,
                None => targets.push((next, 1 << byte)),
            }
        }
        for (next, heads) in targets {
            self.add_bodies(spaced, heads, next);
        }
    }

    /// Plans for `heads`, which all lead to `state`.
    fn add_bodies(&mut self, spaced: bool, heads: Symbols, state: TextState) {
        if state.pending == Pending::None && self.index.count_heads(spaced, heads) >= GROUP_TOKENS {
            let run = self.runs.best(state);
            self.add_group(spaced, heads, run, 1);
            if let Some(second) = self.runs.second(state, &run) {
                self.add_group(spaced, heads, second, 1);
            }
        }
    }

    /// The run starts `skipped` characters after the optional space.
    fn add_group(&mut self, spaced: bool, heads: Symbols, run: Run, skipped: u32) {
        let max_length = run.length.map(|length| u32::from(spaced) + skipped + length);
        let pruning = Pruning {
            safe: run.safe,
            max_length: max_length.unwrap_or(u32::MAX),
            doubtful: run.unsure | if run.may_end { self.follow } else { 0 },
            doubtful_length: max_length.filter(|_| run.may_go_on).unwrap_or(u32::MAX),
        };

        let key = (run.safe, max_length);
        let known = self.selections.iter().position(|(s, _)| (s.body, s.max_length) == key);
        let selection = known.unwrap_or_else(|| {
            self.selections.push((Selection { heads: [0; 2], body: run.safe, max_length }, 0));
            self.selections.len() - 1
        });
        // A head beyond ASCII is in the body too, so naming an unsafe one would only cost time.
        let selected = heads & (!NON_ASCII | run.safe);
        let (Selection { heads: all_heads, .. }, tokens) = &mut self.selections[selection];
        all_heads[usize::from(spaced)] |= selected;
        // Few words are spelled with a handful of ASCII characters.
        if run.safe.count_ones() >= 8 || run.safe & NON_ASCII != 0 {
            *tokens += self.index.count_heads(spaced, selected);
        }
        self.groups.push(Group { spaced, heads, pruning, selection });
    }

    /// The tokens of every selection that pays. The groups of the others are left to the walk.
    fn select(&mut self, words: usize) -> Option<Vec<u32>> {
        let pays = |selection: &(Selection, u32)| selection.1 >= SELECTION_TOKENS;
        self.groups.retain(|group| pays(&self.selections[group.selection]));
        let rows =
            self.selections.iter().filter(|selection| pays(selection)).map(|(selection, _)| {
                let mut row = vec![0; words];
                self.index.select(selection, &mut row);
                row
            });
        rows.reduce(|mut all, row| {
            or_into(&mut all, &row);
            all
        })
    }

    /// The prunings for each head. All bytes beyond ASCII share the last entry.
    fn prunings(&self, spaced: bool) -> [Option<Prunings<'_>>; 129] {
        let mut table = [None; 129];
        for group in self.groups.iter().filter(|group| group.spaced == spaced) {
            let beyond_ascii = (group.heads & NON_ASCII != 0).then_some(128);
            for head in symbols::members(group.heads & SINGLE_BYTES).chain(beyond_ascii) {
                table[head] = Prunings::add(table[head], group);
            }
        }
        table
    }
}

type TextWalk<'a, 'b> = Walk<'a, Text<'b>>;

pub(super) fn scan(
    vocabulary: &Vocabulary,
    place: Place,
    text: Text,
    state: TextState,
    follow: &ByteSet,
) -> Scan {
    let (trie, index, words) = (vocabulary.trie(), vocabulary.index(), vocabulary.mask_words());
    let mut plan = Plan {
        text,
        index,
        runs: Runs::new(text, index),
        follow: symbols::touched_by(*follow),
        groups: Vec::new(),
        selections: Vec::new(),
    };
    if place.has_head {
        plan.add_bodies(place.spaced, 1 << trie.label(place.node), state);
    } else {
        plan.add_heads(place.spaced, state);
    }
    if let Some(next) = text.step(state, b' ').filter(|_| place.node == Trie::ROOT) {
        plan.add_heads(true, next);
    }
    let selected = plan.select(words);

    let mut walk = Walk::new(trie, &text, follow, usize::MAX);
    match plan.groups.iter().fold(None, Prunings::add) {
        None => walk.visit(place.node, &state),
        Some(prunings) if place.has_head => bodies(&mut walk, index, prunings, place.node, &state),
        Some(_) => heads(&mut walk, &plan, place.spaced, place.node, &state),
    };
    let Some(mut row) = selected else { return walk.finish(words) };
    trie.tokens_at(place.node).iter().for_each(|&token| set_bit(&mut row, token, false));
    walk.inside.iter().for_each(|&token| set_bit(&mut row, token, true));
    Scan { inside: TokenSet::Dense(row.into()), exits: walk.exits }
}

/// [`Walk::visit`] for the root or the leading space.
fn heads(walk: &mut TextWalk, plan: &Plan, spaced: bool, node: NodeId, state: &TextState) -> bool {
    let (live, prunings) = (walk.scanner.live(*state), plan.prunings(spaced));
    let mut outcome = Outcome::NO_CHILDREN;
    for ((child, &byte), under) in children(walk.trie, plan.index, node) {
        let is_inside = match prunings[usize::from(byte.min(128))] {
            Some(prunings) => prunings.settle(under).unwrap_or_else(|| {
                walk.enter(child, byte, state, |walk, node, next| {
                    bodies(walk, plan.index, prunings, node, next)
                })
            }),
            None if !spaced && byte == b' ' => {
                walk.enter(child, byte, state, |walk, node, next| {
                    heads(walk, plan, true, node, next)
                })
            }
            None => live.contains(byte) && walk.enter(child, byte, state, Walk::visit),
        };
        outcome.add(is_inside, walk.follow.contains(byte));
    }
    walk.conclude(node, state, outcome)
}

/// [`Walk::visit`] for a node at or below a head.
fn bodies(
    walk: &mut TextWalk,
    index: &Index,
    prunings: Prunings,
    node: NodeId,
    state: &TextState,
) -> bool {
    let mut outcome = Outcome::NO_CHILDREN;
    for ((child, &byte), under) in children(walk.trie, index, node) {
        let is_inside = match prunings.settle(under) {
            Some(is_inside) => is_inside,
            None => walk.enter(child, byte, state, |walk, node, next| {
                bodies(walk, index, prunings, node, next)
            }),
        };
        outcome.add(is_inside, walk.follow.contains(byte));
    }
    walk.conclude(node, state, outcome)
}

#[inline(always)]
fn children<'a>(
    trie: &'a Trie,
    index: &'a Index,
    node: NodeId,
) -> impl Iterator<Item = ((NodeId, &'a u8), Summary)> {
    trie.children(node).zip(trie.child_labels(node)).zip(index.summaries(trie.children(node)))
}
