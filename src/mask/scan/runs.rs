//! Finds a set of symbols that an automaton takes in any order, and for how long.
//!
//! Every answer is sound; the search only tries to leave few tokens to the walk.

use crate::automaton::dfa::{Dfa, StateId};
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{Text, TextState, UNBOUNDED, window_after};
use crate::vocab::index::{Index, MAX_LENGTH_LIMIT};
use crate::vocab::symbols::{self, ASCII_CONTROLS, Symbols, symbols_of};

/// The transitions that all searches of one scan may read: about as slow as walking every token.
const MAX_WORK: u32 = 100_000;
/// The transitions after which the search from one state tries no further set.
const MAX_GROWTH_WORK: u32 = 8000;
/// Leaving this many tokens to the walk is cheaper than searching on.
const FEW_TOKENS: u32 = 150;
/// Leaving this many is worth a search for each letter.
const MANY_TOKENS: u32 = 8000;

/// What follows from a state when only `safe` symbols are read.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// Every text of these symbols, up to `length` characters, is taken.
    pub safe: Symbols,
    pub length: Option<u32>,
    /// Some longer text of them may be taken too.
    pub may_go_on: bool,
    /// The other symbols that may be taken after such a text. All the rest are refused.
    pub unsure: Symbols,
    /// The lexeme may end after such a text.
    pub may_end: bool,
}

/// How some states treat each symbol. A symbol of several characters may be in both sets.
struct Fate {
    /// One of the states refuses one of its characters.
    refused: Symbols,
    /// One of the states takes one of its characters, here or after more text.
    taken: Symbols,
}

pub(super) struct Runs<'a> {
    text: Text<'a>,
    index: &'a Index,
    /// The symbols that have a character in each class of the automaton.
    classes: Vec<Symbols>,
    /// The symbols whose bytes do not spell them: they are refused, or start an escape.
    unspelled: Symbols,
    escapes: Symbols,
    /// The last level of a search at which each state was queued. Levels count on across searches.
    queued_at: Vec<u32>,
    level: u32,
    states: Vec<StateId>,
    edges: Vec<(Symbols, StateId)>,
    work: u32,
    known: Vec<(TextState, Run)>,
}

impl<'a> Runs<'a> {
    pub fn new(text: Text<'a>, index: &'a Index) -> Self {
        let dfa = text.dfa;
        let mut classes = vec![0; dfa.class_count()];
        for byte in 0..0x80 {
            classes[dfa.class_of(byte.into()) as usize] |= 1 << symbols::of_ascii(byte);
        }
        let mut is_done = vec![false; classes.len()];
        for class in dfa.classes_in(0x80, char::MAX.into()) {
            if !std::mem::replace(&mut is_done[class as usize], true) {
                let meeting =
                    dfa.class_ranges(class).map(|(low, high)| index.symbols.meeting(low, high));
                classes[class as usize] |= meeting.fold(0, |all, symbols| all | symbols);
            }
        }
        let (unspelled, escapes) = match text.spelling {
            Spelling::Raw => (0, 0),
            _ => (ASCII_CONTROLS | symbols_of(b"\"\\"), symbols_of(b"\\")),
        };
        Self {
            text,
            index,
            classes,
            unspelled,
            escapes,
            queued_at: vec![0; dfa.state_count()],
            level: 0,
            states: Vec::new(),
            edges: Vec::new(),
            work: 0,
            known: Vec::new(),
        }
    }

    /// The run from `start`, a state between characters, that settles the most tokens.
    pub fn best(&mut self, start: TextState) -> Run {
        if let Some(&(_, run)) = self.known.iter().find(|known| known.0 == start) {
            return run;
        }
        let work_before = self.work;
        let mut best = self.explore(start, !0);
        let cost = self.cost(&best);
        if cost > FEW_TOKENS {
            // One symbol that leads to a picky state, like the `%` of a URI, can spoil the whole set.
            let grown = self.grow(start, work_before + cost.min(MAX_GROWTH_WORK));
            best = grown.filter(|run| self.cost(run) < cost).unwrap_or(best);
        }
        if self.cost(&best) > MANY_TOKENS {
            best = self.spare_letters(start, best, 0);
        }
        self.known.push((start, best));
        best
    }

    /// If `first` gives up letters that many tokens have, a run that gives up others. Only the
    /// tokens with letters of both are then left to the walk.
    pub fn second(&mut self, start: TextState, first: &Run) -> Option<Run> {
        if self.cost(first) < MANY_TOKENS / 2 || first.length.is_some() {
            return None;
        }
        let given_up = first.unsure & self.letters();
        let second = self.spare_letters(start, *first, given_up);
        (given_up & second.safe != 0).then_some(second)
    }

    /// The letters that the automaton tells from all other characters.
    fn letters(&self) -> Symbols {
        let singles = self.classes.iter().filter(|symbols| symbols.is_power_of_two());
        let letters = singles.filter(|one| (one.trailing_zeros() as u8).is_ascii_alphabetic());
        letters.fold(0, |all, one| all | one)
    }

    /// Where a word is forbidden, a search gives up its last letter. Any of its letters will do,
    /// so this tries the others, and keeps the `dear` ones if it can.
    fn spare_letters(&mut self, start: TextState, mut best: Run, dear: Symbols) -> Run {
        let letters = symbols::members(self.letters() & !dear).map(|letter| 1 << letter);
        let mut letters: Vec<_> = letters.map(|one| (self.index.weight(one), one)).collect();
        letters.sort_unstable();
        let price =
            |this: &Self, run: &Run| this.cost(run) + 8 * this.index.weight(run.unsure & dear);
        let mut wanted = !0;
        for (weight, letter) in letters {
            if weight >= price(self, &best) || self.work > MAX_WORK / 2 {
                break;
            }
            let run = self.explore(start, wanted & !letter);
            if price(self, &run) < price(self, &best) {
                (best, wanted) = (run, wanted & !letter);
            }
        }
        best
    }

    /// Adds one group of symbols after another, and keeps each that helps.
    fn grow(&mut self, start: TextState, work_limit: u32) -> Option<Run> {
        let mut grown: Option<Run> = None;
        for group in self.groups(start) {
            let run = self.explore(start, grown.map_or(0, |run| run.safe) | group);
            if grown.is_none_or(|grown| self.cost(&run) < self.cost(&grown)) {
                grown = Some(run);
            }
            if self.work > work_limit {
                break;
            }
        }
        grown
    }

    /// About how many tokens a run leaves to the walk.
    pub fn cost(&self, run: &Run) -> u32 {
        let too_long = run.length.filter(|_| run.may_go_on).map(|n| self.index.count_longer(n + 1));
        self.index.weight(run.unsure & !self.escapes) + too_long.unwrap_or(0)
    }

    /// The symbols that `start` takes, grouped by the state they lead to, the commonest first.
    /// Empty if there is no choice to make.
    fn groups(&mut self, start: TextState) -> Vec<Symbols> {
        self.states.clear();
        self.states.push(start.state);
        self.read_edges(start.min, start.max);
        self.edges.sort_unstable_by_key(|edge| edge.1);
        let by_target = self.edges.chunk_by(|a, b| a.1 == b.1);
        let mut groups: Vec<_> =
            by_target.map(|edges| edges.iter().fold(0, |all, edge| all | edge.0)).collect();
        if groups.len() < 2 {
            return Vec::new();
        }
        // A symbol whose characters lead to several states belongs to none of their groups.
        let (_, shared) =
            groups.iter().fold((0, 0), |(seen, twice), g| (seen | g, twice | seen & g));
        groups.iter_mut().for_each(|group| *group &= !shared);
        groups.push(shared);
        groups.retain(|&group| self.index.weight(group) > 0);
        groups.sort_by_cached_key(|&group| std::cmp::Reverse(self.index.weight(group)));
        groups
    }

    /// Lists the edges of `states` that leave a way to finish in `min..=max` more characters.
    fn read_edges(&mut self, min: u32, max: u32) -> Fate {
        let dfa = self.text.dfa;
        let mut fate = Fate { refused: self.unspelled, taken: 0 };
        self.edges.clear();
        self.work += (self.states.len() * self.classes.len()) as u32;
        let Some((min, max)) = window_after(min, max, 1) else { return fate };
        for &state in &self.states {
            for (class, &symbols) in (0..).zip(&self.classes) {
                let target = dfa.next(state, class);
                if dfa.can_finish(target, min, max) {
                    fate.taken |= symbols;
                    self.edges.push((symbols, target));
                } else {
                    fate.refused |= symbols;
                    if max == UNBOUNDED && target != Dfa::DEAD {
                        fate.taken |= symbols;
                    }
                }
            }
        }
        fate.taken &= !self.unspelled;
        fate
    }

    /// Follows all texts of the `wanted` symbols, a character at a time. Where some are refused,
    /// it gives up what the fewest tokens have: those symbols, the others, or all greater lengths.
    fn explore(&mut self, start: TextState, wanted: Symbols) -> Run {
        let (mut safe, mut taken, mut may_end) = (wanted, self.escapes, false);
        let (mut min, mut max) = (start.min, start.max);
        let work_before = self.work;
        self.level += 1;
        let first_level = self.level;
        let mut has_skipped = false;
        self.queued_at[start.state as usize] = self.level;
        self.states.clear();
        self.states.push(start.state);
        let mut depth = 0;
        let (length, may_go_on) = loop {
            let longer = self.index.count_longer(depth);
            if self.states.is_empty() || longer == 0 {
                break (None, false);
            }
            may_end |= self.states.iter().any(|&s| self.text.dfa.is_accepting(s));
            let fate = self.read_edges(min, max);
            taken |= fate.taken;
            if depth == 0 {
                safe &= fate.taken & !fate.refused;
            }
            let lost = safe & (fate.refused | !fate.taken);
            let kept = safe & fate.taken;
            let losing = if lost == 0 { 0 } else { self.index.weight(lost) };
            if !has_skipped
                && (kept == 0 || lost != 0 && self.index.weight(kept) < losing.min(longer))
            {
                safe &= !kept;
                break (Some(depth), false);
            }
            let is_too_slow = self.work - work_before > 16 * longer + 2000 || self.work > MAX_WORK;
            if is_too_slow || losing > longer {
                break (Some(depth), true);
            }
            safe &= !lost;

            self.level += 1;
            // With no upper bound, a state refuses the most when it is first reached.
            let known_since = if max == UNBOUNDED { first_level } else { self.level };
            self.states.clear();
            for &(_, target) in self.edges.iter().filter(|edge| edge.0 & safe != 0) {
                let queued_at = &mut self.queued_at[target as usize];
                if *queued_at < known_since {
                    *queued_at = self.level;
                    self.states.push(target);
                }
                has_skipped |= *queued_at != self.level;
            }
            (min, max) = window_after(min, max, 1).unwrap_or_default();
            depth += 1;
        };
        // Up to two characters come before a token's body.
        let longest = MAX_LENGTH_LIMIT - 2;
        let may_go_on = may_go_on || length.is_some_and(|length| length > longest);
        let length = length.map(|length| length.min(longest));
        Run { safe, length, may_go_on, unsure: taken & !safe, may_end }
    }
}
