//! The automaton of a list of words.

use super::alphabet::Alphabet;
use super::dfa::{Class, Dfa};
use super::graph::Graph;
use super::ranges::char_after;
use super::row_ids::RowIds;
use crate::error::CompileError;
use crate::limits::Fuel;

/// Builds the minimal automaton of sorted words: a state that no later word can reach is final,
/// and is shared with any equal one.
struct WordGraph {
    graph: Graph,
    /// Each finished state as its accepting flag, then a class and a target for each edge.
    finished: RowIds<u32>,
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
            finished: RowIds::with_capacity(4 * words.len()),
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
}
