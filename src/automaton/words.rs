//! Finite languages: from a list of words to an automaton, and back.

use super::alphabet::{Alphabet, char_after};
use super::dfa::{Class, Dfa, Edge, StateId};
use super::graph::Graph;
use super::interner::{Interner, Rows};
use super::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;

/// [`Dfa::words`] writes out no more characters than this in all.
const MOST_LISTED_CHARS: u64 = 1 << 24;

/// [`Dfa::count`] steps no more states than this once it is going round in cycles.
const MOST_COUNTING_STEPS: usize = 1 << 21;

/// Builds the minimal automaton of sorted words: a state that no later word can reach is final,
/// and is shared with any equal one.
struct WordGraph {
    graph: Graph,
    /// Each finished state as its accepting flag, then a class and a target for each edge.
    finished: Interner<u32>,
    /// The states along the last word in the same form, end to end. Each but the last ends in a
    /// class that still lacks its target.
    open: Vec<u32>,
    open_starts: Vec<usize>,
}

impl WordGraph {
    fn open_state(&mut self) {
        self.open_starts.push(self.open.len());
        self.open.push(0);
    }

    /// Finishes all open states but the first `depth`.
    fn close_to(&mut self, depth: usize) {
        for start in self.open_starts.drain(depth..).rev() {
            let row = &self.open[start..];
            let state = self.finished.intern(row);
            if state as usize == self.graph.len() {
                row[1..].chunks_exact(2).for_each(|edge| self.graph.add_edge(edge[0], edge[1]));
                self.graph.end_state(row[0] == 1);
            }
            self.open.truncate(start);
            self.open.push(state);
        }
    }
}

/// An alphabet with a class of its own for each character of the words.
fn alphabet_of(words: &[&str]) -> Alphabet {
    let mut in_ascii = [false; 128];
    let mut beyond = hashbrown::HashSet::<char>::new();
    for c in words.iter().flat_map(|word| word.chars()) {
        match in_ascii.get_mut(c as usize) {
            Some(is_used) => *is_used = true,
            None => _ = beyond.insert(c),
        }
    }
    let ascii = ('\0'..='\x7f').filter(|&c| in_ascii[c as usize]);
    let mut chars: Vec<char> = ascii.chain(beyond).collect();
    chars.sort_unstable();
    let mut runs = vec![('\0', 0)];
    for (label, &c) in (1..).zip(&chars) {
        runs.pop_if(|run| run.0 == c);
        runs.push((c, label));
        runs.extend(char_after(c).map(|after| (after, 0)));
    }
    Alphabet::from_runs(runs, chars.len() + 1).0
}

impl Dfa {
    /// The automaton of exactly these words. It is linear in them, so no limit on states applies.
    pub fn from_words<'a>(
        words: impl IntoIterator<Item = &'a str>,
        fuel: &mut Fuel,
    ) -> Result<Self, CompileError> {
        let mut words: Vec<&str> = words.into_iter().collect();
        fuel.spend(100 + words.iter().map(|word| 16 + word.len()).sum::<usize>())?;
        words.sort_unstable();
        let alphabet = alphabet_of(&words);
        let ascii = alphabet.ascii_table();
        let class_of =
            |c| ascii.get(c as usize).map_or_else(|| alphabet.class_of(c), |&k| Class::from(k));
        let mut builder = WordGraph {
            graph: Graph::new(),
            finished: Interner::with_capacity(4 * words.len()),
            open: Vec::with_capacity(64),
            open_starts: Vec::with_capacity(32),
        };
        builder.open_state();
        let mut previous = "";
        for word in words {
            let shared = word.chars().zip(previous.chars()).take_while(|(a, b)| a == b).count();
            fuel.spend(12 * (word.len() - shared))?;
            builder.close_to(shared + 1);
            for c in word.chars().skip(shared) {
                builder.open.push(class_of(c));
                builder.open_state();
            }
            builder.open[builder.open_starts[builder.open_starts.len() - 1]] = 1;
            previous = word;
        }
        builder.close_to(0);
        Ok(builder.graph.finish_minimal(builder.open[0], alphabet))
    }

    /// The number of accepted continuations of `min..=max` characters, or `cap` if that is less.
    /// It is also `cap` if only counting texts of some hundred thousand characters could tell.
    pub fn count(&self, state: StateId, min: u32, max: u32, cap: u64) -> u64 {
        if !self.can_finish(state, min, max) {
            return 0;
        }
        if max == UNBOUNDED && self.longest(state) == UNBOUNDED {
            return cap;
        }
        let mut sizes = vec![0u64; self.class_count()];
        for ((low, high), class) in self.alphabet.ranges() {
            sizes[class as usize] += (low..=high).size_hint().0 as u64;
        }
        // The number of texts of `length` characters that lead to each state.
        let mut paths = vec![(state, 1u64)];
        let (mut length, mut total) = (0u32, 0u64);
        let mut landmark = (0, 0, paths.clone());
        let mut steps_in_cycles = 0;
        loop {
            if length as usize > self.state_count() {
                steps_in_cycles += paths.len();
                if steps_in_cycles > MOST_COUNTING_STEPS {
                    return cap;
                }
            }
            let sum = |is_counted: &dyn Fn(StateId) -> bool| {
                let counted = paths.iter().filter(|path| is_counted(path.0));
                counted.fold(total, |sum, path| sum.saturating_add(path.1))
            };
            if sum(&|state| self.can_finish(state, min.saturating_sub(length), max - length)) >= cap
            {
                return cap;
            }
            total = sum(&|state| length >= min && self.is_accepting(state));
            if length == max || paths.is_empty() {
                return total;
            }
            paths = self.extend_paths(&paths, &sizes, cap);
            length += 1;
            // Once the counts repeat, whole periods are skipped, so a huge bound costs nothing.
            let period = length - landmark.0;
            if paths == landmark.2 && (length <= min || landmark.0 >= min) {
                let periods = (if length <= min { min } else { max } - length) / period;
                length += periods * period;
                total = total.saturating_add((total - landmark.1).saturating_mul(periods.into()));
                landmark = (length, total, landmark.2);
            } else if length == min || period > landmark.0 - if length > min { min } else { 0 } {
                landmark = (length, total, paths.clone());
            }
        }
    }

    fn extend_paths(
        &self,
        paths: &[(StateId, u64)],
        sizes: &[u64],
        cap: u64,
    ) -> Vec<(StateId, u64)> {
        let mut next = Vec::new();
        for &(state, count) in paths {
            let ways = |edge: &Edge| count.saturating_mul(sizes[edge.class as usize]).min(cap);
            next.extend(self.edges(state).iter().map(|edge| (edge.target, ways(edge))));
        }
        next.sort_unstable();
        next.dedup_by(|later, kept| {
            if later.0 == kept.0 {
                kept.1 = kept.1.saturating_add(later.1).min(cap);
            }
            later.0 == kept.0
        });
        next
    }

    /// The accepted texts of `min..=max` characters in order, if there are at most `cap` and they
    /// do not run to many megabytes.
    pub fn words(&self, min: u32, max: u32, cap: u64) -> Option<Vec<String>> {
        let count = self.count(self.start(), min, max, cap.saturating_add(1));
        if count > cap || count.saturating_mul(min.max(1).into()) > MOST_LISTED_CHARS {
            return None;
        }
        let ranges =
            Rows::group(self.class_count(), || self.alphabet.ranges().map(|(r, c)| (c, r)));
        let (mut words, mut text, mut listed) = (Vec::new(), Vec::new(), 0);
        let mut stack = Vec::from_iter((count > 0).then_some((self.start(), 0u32, None)));
        while let Some((state, length, last)) = stack.pop() {
            text.truncate(length.saturating_sub(1) as usize);
            text.extend(last);
            if length >= min && self.is_accepting(state) {
                words.push(text.iter().collect::<String>());
                listed += u64::from(length);
            }
            if listed + u64::from(length) > MOST_LISTED_CHARS {
                return None;
            }
            let Some(most) = max.checked_sub(length + 1) else { continue };
            for &Edge { class, target } in self.edges(state) {
                if self.can_finish(target, min.saturating_sub(length + 1), most) {
                    let chars = ranges.row(class).iter().flat_map(|&(low, high)| low..=high);
                    stack.extend(chars.map(|c: char| (target, length + 1, Some(c))));
                }
            }
        }
        words.sort_unstable();
        Some(words)
    }
}
