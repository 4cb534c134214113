//! Sorts the tokens of a lexeme by what is left to write after them.

use std::hash::Hash;

use hashbrown::HashMap;
use rustc_hash::FxHashMap;

use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::mask::completion::MAX_COMPLETION;
use crate::mask::machine::Lexeme;
use crate::mask::scan::Region;
use crate::vocab::trie::NodeId;

/// The most steps that are remembered. A walk of a vocabulary takes few distinct ones, very often.
const KEPT_STEPS: usize = 1 << 12;

/// The tokens inside a lexeme in groups, and the nodes at which it may end and a `follow` byte comes.
type Sorted = (Vec<Vec<u32>>, Vec<NodeId>);

pub(super) fn sort_lexeme(region: Region<'_>, lexeme: Lexeme<'_>, follow: ByteSet) -> Sorted {
    match lexeme {
        Lexeme::Text(text, start) => sort(region, &text, start, follow, |end, finish| {
            let end = text.finish_char(end, finish);
            // The true minimum may be far above the clamped one, so the text is not known.
            if end.min > 0 {
                finish.extend([end.state, end.min, u32::MAX].map(u32::to_le_bytes).as_flattened());
            } else {
                text.finish(end, MAX_COMPLETION, finish);
            }
        }),
        Lexeme::Number(numbers, start) => sort(region, &**numbers, start, follow, |end, finish| {
            numbers.shortest_finish(end, finish);
        }),
    }
}

/// A scanner whose states are numbered as they are met.
struct Numbered<'a, S: Scanner> {
    scanner: &'a S,
    /// Each with the group of the tokens that end in it, once there is one.
    states: Vec<(S::State, Option<u32>)>,
    numbers: FxHashMap<S::State, u32>,
    /// A state's number and a byte, and where they lead.
    steps: Vec<Option<(u32, u8, Option<u32>)>>,
}

impl<S: Scanner<State: Eq + Hash>> Numbered<'_, S> {
    #[inline]
    fn step(&mut self, from: u32, byte: u8) -> Option<u32> {
        let slot = (from as usize * 131 + usize::from(byte)) & (self.steps.len() - 1);
        match self.steps[slot] {
            Some((state, read, to)) if state == from && read == byte => to,
            _ => {
                let to = self.scanner.step(self.states[from as usize].0, byte).map(|state| {
                    *self.numbers.entry(state).or_insert_with(|| {
                        self.states.push((state, None));
                        self.states.len() as u32 - 1
                    })
                });
                self.steps[slot] = Some((from, byte, to));
                to
            }
        }
    }
}

/// Groups by what `describe` writes of a token's last state.
fn sort<S: Scanner<State: Eq + Hash>>(
    Region { trie, node }: Region<'_>,
    scanner: &S,
    start: S::State,
    follow: ByteSet,
    describe: impl Fn(S::State, &mut Vec<u8>),
) -> Sorted {
    let (mut groups, mut exits, mut by_description) = (Vec::new(), Vec::new(), HashMap::new());
    let (states, numbers) = (vec![(start, None)], FxHashMap::from_iter([(start, 0)]));
    let steps = vec![None; trie.tokens_under(node).len().next_power_of_two().min(KEPT_STEPS)];
    let mut numbered = Numbered { scanner, states, numbers, steps };
    let mut pending = vec![(node, 0)];
    while let Some((node, from)) = pending.pop() {
        let mut is_followed = false;
        for child in trie.children(node) {
            is_followed |= follow.contains(trie.label(child));
            let Some(to) = numbered.step(from, trie.label(child)) else { continue };
            if !trie.children(child).is_empty() {
                pending.push((child, to));
            }
            for &token in trie.tokens_at(child) {
                let (state, group) = &mut numbered.states[to as usize];
                let group = *group.get_or_insert_with(|| {
                    let mut description = Vec::new();
                    describe(*state, &mut description);
                    *by_description.entry(description).or_insert_with(|| {
                        groups.push(Vec::new());
                        groups.len() as u32 - 1
                    })
                });
                groups[group as usize].push(token);
            }
        }
        if is_followed && scanner.is_final(numbered.states[from as usize].0) {
            exits.push(node);
        }
    }
    (groups, exits)
}
