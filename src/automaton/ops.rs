//! Intersection, union and complement.

use hashbrown::HashMap;

use super::dfa::{Dfa, StateId, check_states};
use super::graph::Graph;
use crate::error::CompileError;
use crate::limits::Fuel;

impl Dfa {
    pub fn intersect(&self, other: &Self, fuel: &mut Fuel) -> Result<Self, CompileError> {
        self.product(other, |a, b| a && b, fuel)
    }

    pub fn union(&self, other: &Self, fuel: &mut Fuel) -> Result<Self, CompileError> {
        self.product(other, |a, b| a || b, fuel)
    }

    pub fn complement(&self, fuel: &mut Fuel) -> Result<Self, CompileError> {
        fuel.spend(100 + self.state_count().saturating_mul(4 + 3 * self.class_count()))?;
        let mut graph = Graph::new();
        for state in 0..self.state_count() as StateId {
            for class in 0..self.class_count() as u32 {
                graph.add_edge(class, self.next(state, class));
            }
            graph.end_state(!self.is_accepting(state));
        }
        Ok(graph.finish_minimal(self.start(), self.alphabet.clone()))
    }

    /// Runs both automata at once. `combine` must be monotone.
    fn product(
        &self,
        other: &Self,
        combine: impl Fn(bool, bool) -> bool,
        fuel: &mut Fuel,
    ) -> Result<Self, CompileError> {
        fuel.spend((self.alphabet.memory_bytes() + other.alphabet.memory_bytes()) / 2)?;
        let (alphabet, parts) = self.alphabet.join(&other.alphabet);
        // A word list may be past the limit already.
        let sizes = [self.state_count(), other.state_count()].into_iter();
        let free = sizes.filter(|&size| size > fuel.limits.automaton_states).sum();
        let mut pairs = vec![(self.start(), other.start())];
        let mut numbers = HashMap::<_, StateId>::with_capacity(32);
        numbers.insert(pairs[0], 0);
        let mut graph = Graph::new();
        while let Some(&(a, b)) = pairs.get(graph.len()) {
            fuel.spend(4 + parts.len())?;
            check_states(pairs.len(), free, fuel)?;
            for (class, part) in (0..).zip(&parts) {
                let pair = (self.next(a, part[0]), other.next(b, part[1]));
                if combine(pair.0 != Self::DEAD, pair.1 != Self::DEAD) {
                    let target = numbers.entry(pair).or_insert_with(|| {
                        pairs.push(pair);
                        pairs.len() as StateId - 1
                    });
                    graph.add_edge(class, *target);
                }
            }
            graph.end_state(combine(self.is_accepting(a), other.is_accepting(b)));
        }
        graph.minimize(alphabet, fuel)
    }
}
