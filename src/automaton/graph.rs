//! A deterministic automaton under construction, and its reduction to the canonical minimal one.

use super::alphabet::{Alphabet, Class};
use super::dfa::{Dfa, Edge, Reach, StateId};
use super::row_ids::RowIds;
use super::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

const NONE: u32 = u32::MAX;

/// States are added in order, each after its edges. A missing edge rejects.
pub(super) struct Graph {
    edges: Rows<Edge>,
    accepting: Vec<bool>,
}

impl Graph {
    pub fn new() -> Self {
        Self { edges: Rows::with_capacity(32, 128), accepting: Vec::with_capacity(32) }
    }

    pub fn len(&self) -> usize {
        self.accepting.len()
    }

    /// Adds an edge of the next state. Edges come in the order of their classes.
    #[inline]
    pub fn add_edge(&mut self, class: Class, target: StateId) {
        self.edges.items.push(Edge { class, target });
    }

    pub fn end_state(&mut self, accepting: bool) {
        self.edges.end_row();
        self.accepting.push(accepting);
    }

    /// The minimal automaton of the language that begins at state 0.
    pub fn minimize(self, alphabet: Alphabet, fuel: &mut Fuel) -> Result<Dfa, CompileError> {
        fuel.spend(100 + 6 * self.len() + 2 * self.edges.items.len())?;
        let incoming = self.incoming();
        let (reach, live) = self.measure(&incoming);
        let mut partition = Partition::by_reach(live, &reach);
        partition.refine(&incoming, fuel)?;
        Ok(self.quotient(0, &reach, &partition.block_of, alphabet))
    }

    /// As `minimize`, for a graph in which no two states have the same language.
    pub fn finish_minimal(self, start: StateId, alphabet: Alphabet) -> Dfa {
        let reach = self.measure_in_order().unwrap_or_else(|| self.measure(&self.incoming()).0);
        let own_block = |(state, reach): (u32, &Reach)| if reach.is_live() { state } else { NONE };
        let blocks: Vec<u32> = (0..).zip(&reach).map(own_block).collect();
        self.quotient(start, &reach, &blocks, alphabet)
    }

    /// For each state, the class and the source of every edge into it.
    fn incoming(&self) -> Rows<(Class, StateId)> {
        Rows::group(self.len(), || {
            (0..self.len() as u32).flat_map(|source| {
                self.edges.row(source).iter().map(move |edge| (edge.target, (edge.class, source)))
            })
        })
    }

    /// Each state's distances to acceptance, if all edges lead to earlier states that are live.
    fn measure_in_order(&self) -> Option<Vec<Reach>> {
        let mut reach: Vec<Reach> = Vec::with_capacity(self.len());
        for (state, &accepting) in (0..).zip(&self.accepting) {
            let mut own = if accepting { Reach { shortest: 0, longest: 0 } } else { Reach::NONE };
            for edge in self.edges.row(state) {
                let to = reach.get(edge.target as usize).filter(|to| to.is_live())?;
                own.shortest = own.shortest.min(to.shortest + 1);
                own.longest = own.longest.max(to.longest + 1);
            }
            reach.push(own);
        }
        Some(reach)
    }

    /// Each state's distances to acceptance, and the states that have any, nearest first.
    fn measure(&self, incoming: &Rows<(Class, StateId)>) -> (Vec<Reach>, Vec<StateId>) {
        let mut reach = vec![Reach::NONE; self.len()];
        let mut live = Vec::with_capacity(self.len());
        live.extend((0..self.len() as u32).filter(|&state| self.accepting[state as usize]));
        live.iter().for_each(|&state| reach[state as usize].shortest = 0);
        let mut open_edges = vec![0u32; self.len()];
        let mut done = 0;
        while let Some(&state) = live.get(done) {
            done += 1;
            reach[state as usize].longest = UNBOUNDED;
            for &(_, source) in incoming.row(state) {
                open_edges[source as usize] += 1;
                if !reach[source as usize].is_live() {
                    reach[source as usize].shortest = reach[state as usize].shortest + 1;
                    live.push(source);
                }
            }
        }
        // Peeling off states with no edge left, first in first out, meets them in the order of
        // their longest paths, and never meets one that reaches a cycle.
        let mut peeled = Vec::with_capacity(live.len());
        peeled.extend(live.iter().filter(|&&s| open_edges[s as usize] == 0).map(|&s| (s, 0)));
        done = 0;
        while let Some(&(state, longest)) = peeled.get(done) {
            done += 1;
            reach[state as usize].longest = longest;
            for &(_, source) in incoming.row(state) {
                open_edges[source as usize] -= 1;
                if open_edges[source as usize] == 0 {
                    peeled.push((source, longest + 1));
                }
            }
        }
        (reach, live)
    }

    /// Keeps one state of each block, numbered breadth first, so equal languages give equal automata.
    fn quotient(&self, start: StateId, reach: &[Reach], blocks: &[u32], alphabet: Alphabet) -> Dfa {
        let mut numbers = vec![Dfa::DEAD; self.len()];
        let mut kept = Vec::with_capacity(self.len());
        let mut edges = Rows::with_capacity(self.len() + 1, self.edges.items.len());
        edges.end_row();
        if let Some(number) = numbers.get_mut(blocks[start as usize] as usize) {
            *number = 1;
            kept.push(start);
        }
        while let Some(&state) = kept.get(edges.len() - 1) {
            for &Edge { class, target } in self.edges.row(state) {
                let Some(number) = numbers.get_mut(blocks[target as usize] as usize) else {
                    continue;
                };
                if *number == Dfa::DEAD {
                    kept.push(target);
                    *number = kept.len() as StateId;
                }
                edges.items.push(Edge { class, target: *number });
            }
            edges.end_row();
        }
        let reach = [Reach::NONE].into_iter().chain(kept.iter().map(|&s| reach[s as usize]));
        let (alphabet, edges) = merge_classes(alphabet, edges);
        Dfa::new(alphabet, edges, reach.collect())
    }
}

/// Merges the classes that every state treats alike.
fn merge_classes(alphabet: Alphabet, edges: Rows<Edge>) -> (Alphabet, Rows<Edge>) {
    let (states, classes) = (0..edges.len() as u32, alphabet.class_count());
    let columns = Rows::group(classes, || {
        states.clone().flat_map(|state| {
            let pack = move |edge: &Edge| u64::from(state) << 32 | u64::from(edge.target);
            edges.row(state).iter().map(move |edge| (edge.class, pack(edge)))
        })
    });
    let mut distinct = RowIds::with_capacity(classes);
    let groups: Vec<Class> = (0..classes as u32).map(|c| distinct.intern(columns.row(c))).collect();
    if distinct.len() == classes {
        return (alphabet, edges);
    }
    let mut merged = Rows::with_capacity(edges.len(), edges.items.len());
    for state in states {
        // A group's first class comes before those of all later groups.
        let mut unseen = 0;
        for edge in edges.row(state) {
            let class = groups[edge.class as usize];
            if class >= unseen {
                merged.items.push(Edge { class, target: edge.target });
                unseen = class + 1;
            }
        }
        merged.end_row();
    }
    (alphabet.merge(&groups, distinct.len()), merged)
}

#[derive(Clone, Copy)]
struct Block {
    start: u32,
    /// The states from `start` up to here are marked.
    marked_end: u32,
    end: u32,
}

/// Hopcroft's partition refinement over the live states.
struct Partition {
    /// The states, block by block.
    states: Vec<StateId>,
    position: Vec<u32>,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
}

impl Partition {
    /// Starts from the distance to acceptance, which alone tells most states apart.
    fn by_reach(states: Vec<StateId>, reach: &[Reach]) -> Self {
        let (mut position, mut block_of) = (vec![0; reach.len()], vec![NONE; reach.len()]);
        let mut blocks: Vec<Block> = Vec::with_capacity(states.len());
        for (index, &state) in (0..).zip(&states) {
            let block = reach[state as usize].shortest;
            match blocks.get_mut(block as usize) {
                Some(block) => block.end += 1,
                None => blocks.push(Block { start: index, marked_end: index, end: index + 1 }),
            }
            (position[state as usize], block_of[state as usize]) = (index, block);
        }
        Self { states, position, block_of, blocks }
    }

    fn refine(
        &mut self,
        incoming: &Rows<(Class, StateId)>,
        fuel: &mut Fuel,
    ) -> Result<(), CompileError> {
        let (mut sources, mut touched) = (Vec::new(), Vec::new());
        let mut splitter = 0;
        while splitter < self.blocks.len() && self.blocks.len() < self.states.len() {
            let Block { start, end, .. } = self.blocks[splitter];
            splitter += 1;
            sources.clear();
            for &state in &self.states[start as usize..end as usize] {
                sources.extend(incoming.row(state).iter().filter(|&&(_, source)| {
                    let block = self.blocks[self.block_of[source as usize] as usize];
                    block.end - block.start > 1
                }));
            }
            fuel.spend(2 + 2 * sources.len())?;
            sources.sort_unstable_by_key(|&(class, _): &(Class, StateId)| class);
            for same_class in sources.chunk_by(|a, b| a.0 == b.0) {
                same_class.iter().for_each(|&(_, source)| self.mark(source, &mut touched));
                touched.drain(..).for_each(|block| self.split(block));
            }
        }
        Ok(())
    }

    fn mark(&mut self, state: StateId, touched: &mut Vec<u32>) {
        let id = self.block_of[state as usize];
        let block = &mut self.blocks[id as usize];
        if block.marked_end == block.start {
            touched.push(id);
        }
        let (from, to) = (self.position[state as usize], block.marked_end);
        block.marked_end += 1;
        self.states.swap(from as usize, to as usize);
        self.position[self.states[from as usize] as usize] = from;
        self.position[state as usize] = to;
    }

    /// The smaller part becomes the new block, and so is the one that splits others later.
    fn split(&mut self, id: u32) {
        let Block { start, marked_end: middle, end } = self.blocks[id as usize];
        let unmarked = |start, end| Block { start, marked_end: start, end };
        let (mut small, mut large) = (unmarked(start, middle), unmarked(middle, end));
        if middle - start > end - middle {
            (small, large) = (large, small);
        }
        self.blocks[id as usize] = large;
        if small.start < small.end {
            for &state in &self.states[small.start as usize..small.end as usize] {
                self.block_of[state as usize] = self.blocks.len() as u32;
            }
            self.blocks.push(small);
        }
    }
}
