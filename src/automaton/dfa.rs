//! The immutable, minimal automaton over Unicode characters.

use std::hash::{Hash, Hasher};

use super::alphabet::Alphabet;
pub(crate) use super::alphabet::Class;
use super::graph::Graph;
use super::lengths::Lengths;
use super::ranges::CharRange;
use super::text::UNBOUNDED;
use crate::byte_set::ByteSet;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

pub(crate) type StateId = u32;

/// A table of up to this many cells is always worth having.
const SMALL_TABLE: usize = 1 << 16;
/// A larger one is built if at least one cell in this many holds an edge.
const SPARSEST_TABLE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub class: Class,
    pub target: StateId,
}

/// The fewest and the most characters from a state to an accepting one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    pub shortest: u32,
    pub longest: u32,
}

impl Reach {
    pub const NONE: Self = Self { shortest: UNBOUNDED, longest: 0 };

    #[inline]
    pub fn is_live(self) -> bool {
        self.shortest != UNBOUNDED
    }
}

/// Every state but [`DEAD`](Self::DEAD) can reach an accepting one. The form is canonical: two
/// automata are equal, with the same state and class numbers, exactly if their languages are.
#[derive(Debug)]
pub(crate) struct Dfa {
    pub(super) alphabet: Alphabet,
    ascii: [u8; 128],
    edges: Rows<Edge>,
    /// The target of each state and class. Empty for a large, sparse automaton such as a word list.
    table: Vec<StateId>,
    pub(super) reach: Vec<Reach>,
    pub(super) lengths: Lengths,
}

impl Dfa {
    pub const DEAD: StateId = 0;

    pub(super) fn new(alphabet: Alphabet, edges: Rows<Edge>, reach: Vec<Reach>) -> Self {
        let classes = alphabet.class_count();
        let cells = edges.len().saturating_mul(classes);
        let mut table = Vec::new();
        if cells <= SMALL_TABLE.max(SPARSEST_TABLE * edges.items.len()) {
            table = vec![Self::DEAD; cells];
            for (state, row) in (0..).zip(table.chunks_exact_mut(classes)) {
                edges.row(state).iter().for_each(|edge| row[edge.class as usize] = edge.target);
            }
        }
        let lengths = Lengths::new(&edges, &reach);
        Self { ascii: alphabet.ascii_table(), alphabet, edges, table, reach, lengths }
    }

    /// An equal automaton that shares no table of lengths with this one.
    pub(super) fn duplicate(&self) -> Self {
        Self::new(self.alphabet.clone(), self.edges.clone(), self.reach.clone())
    }

    /// The automaton that accepts every text.
    pub fn any() -> Self {
        let mut graph = Graph::new();
        graph.add_edge(0, 0);
        graph.end_state(true);
        graph.finish_minimal(0, Alphabet::from_runs(vec![('\0', 0)], 1).0)
    }

    /// [`DEAD`](Self::DEAD) if the language is empty.
    #[inline]
    pub fn start(&self) -> StateId {
        StateId::from(!self.is_empty())
    }

    /// The number of states, [`DEAD`](Self::DEAD) included.
    #[inline]
    pub fn state_count(&self) -> usize {
        self.reach.len()
    }

    #[inline]
    pub fn class_count(&self) -> usize {
        self.alphabet.class_count()
    }

    #[inline]
    pub fn class_of(&self, c: char) -> Class {
        match self.ascii.get(c as usize) {
            Some(&class) => Class::from(class),
            None => self.alphabet.class_of(c),
        }
    }

    /// The classes that meet an inclusive range of code points. One may come several times.
    #[inline]
    pub fn classes_in(&self, low: u32, high: u32) -> impl Iterator<Item = Class> + '_ {
        self.alphabet.classes_in(low, high)
    }

    /// The characters of a class, in order.
    pub fn class_ranges(&self, class: Class) -> impl Iterator<Item = CharRange> + '_ {
        self.alphabet.ranges().filter(move |run| run.1 == class).map(|run| run.0)
    }

    #[inline]
    pub fn next(&self, state: StateId, class: Class) -> StateId {
        match self.table.get(state as usize * self.class_count() + class as usize) {
            Some(&target) => target,
            None => self.search_edges(state, class),
        }
    }

    #[inline(never)]
    fn search_edges(&self, state: StateId, class: Class) -> StateId {
        let edges = self.edges(state);
        edges
            .binary_search_by_key(&class, |edge| edge.class)
            .map_or(Self::DEAD, |i| edges[i].target)
    }

    #[inline]
    pub fn step(&self, state: StateId, c: char) -> StateId {
        self.next(state, self.class_of(c))
    }

    /// The edges to live states, in the order of their classes.
    #[inline]
    pub fn edges(&self, state: StateId) -> &[Edge] {
        self.edges.row(state)
    }

    /// Bit `c` is set if the ASCII character `c` leads to a live state.
    pub fn live_ascii(&self, state: StateId) -> u128 {
        let runs = self.alphabet.ranges().take_while(|((low, _), _)| low.is_ascii());
        let live = runs.filter(|&(_, class)| self.next(state, class) != Self::DEAD);
        live.fold(0, |bits, ((low, high), _)| {
            bits | (u128::MAX << low as u32 & u128::MAX >> 127u32.saturating_sub(high as u32))
        })
    }

    /// Whether some character beyond ASCII does.
    #[inline]
    pub fn is_live_beyond_ascii(&self, state: StateId) -> bool {
        self.classes_in(0x80, char::MAX.into()).any(|class| self.next(state, class) != Self::DEAD)
    }

    /// A superset of the first bytes, in UTF-8, of the characters that do.
    pub fn live_bytes(&self, state: StateId) -> ByteSet {
        let longer =
            if self.is_live_beyond_ascii(state) { ByteSet::LEADING } else { ByteSet::EMPTY };
        ByteSet::of_ascii(self.live_ascii(state)) | longer
    }

    #[inline]
    pub fn is_accepting(&self, state: StateId) -> bool {
        self.shortest(state) == 0
    }

    /// The fewest characters to an accepting state; [`UNBOUNDED`] for the dead state.
    #[inline]
    pub fn shortest(&self, state: StateId) -> u32 {
        self.reach[state as usize].shortest
    }

    /// The most characters to an accepting state, or [`UNBOUNDED`].
    #[inline]
    pub fn longest(&self, state: StateId) -> u32 {
        self.reach[state as usize].longest
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.state_count() == 1
    }

    pub fn is_any(&self) -> bool {
        self.state_count() == 2 && self.class_count() == 1 && self.next(1, 0) == 1
    }

    pub fn matches(&self, text: &str) -> bool {
        self.is_accepting(text.chars().fold(self.start(), |state, c| self.step(state, c)))
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.alphabet.memory_bytes()
            + self.edges.memory_bytes()
            + size_of_val(&self.table[..])
            + size_of_val(&self.reach[..])
            + self.lengths.memory_bytes()
    }
}

impl PartialEq for Dfa {
    fn eq(&self, other: &Self) -> bool {
        self.alphabet == other.alphabet
            && self.edges == other.edges
            && self.reach.iter().zip(&other.reach).all(|(a, b)| a.shortest == b.shortest)
    }
}

impl Eq for Dfa {}

impl Hash for Dfa {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.alphabet.hash(hasher);
        for state in 0..self.state_count() as StateId {
            let edges = self.edges(state);
            hasher.write_usize(2 * edges.len() + usize::from(self.is_accepting(state)));
            for edge in edges {
                hasher.write_u64(u64::from(edge.class) << 32 | u64::from(edge.target));
            }
        }
    }
}

/// Refuses an automaton of more than `automaton_states` states, beyond the `free` ones.
#[inline]
pub(super) fn check_states(states: usize, free: usize, fuel: &Fuel) -> Result<(), CompileError> {
    let limit = fuel.limits.automaton_states;
    if states > limit.saturating_add(free) {
        let what = "this needs an automaton with too many states";
        return Err(CompileError::limit(what, "automaton_states", limit));
    }
    Ok(())
}
