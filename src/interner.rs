//! Automata and number sets that all grammars of a compiler share.
//!
//! Equal content gets one address, which is what lets grammars share cached masks.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::pattern;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::memo::Memo;
use crate::number::{NumberRules, Numbers};

/// An automaton that compares by address.
#[derive(Clone)]
pub(crate) struct SharedDfa(pub Arc<Dfa>);

impl PartialEq for SharedDfa {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SharedDfa {}

impl Hash for SharedDfa {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Intersect(SharedDfa, SharedDfa),
    Union(SharedDfa, SharedDfa),
    Complement(SharedDfa),
    /// Words, and endings.
    Avoid(Vec<String>, Vec<String>),
}

/// Results are kept with the fuel that they cost.
pub(crate) struct Interner {
    any: Arc<Dfa>,
    automata: Memo<Arc<Dfa>, Arc<Dfa>>,
    patterns: Memo<String, (Language, u64)>,
    operations: Memo<Operation, (Arc<Dfa>, u64)>,
    numbers: Memo<NumberRules, (Option<Arc<Numbers>>, u64)>,
}

impl Interner {
    pub fn new(budget: usize) -> Self {
        Self {
            any: Arc::new(Dfa::any()),
            automata: Memo::new(budget / 4),
            patterns: Memo::new(budget / 4),
            operations: Memo::new(budget / 4),
            numbers: Memo::new(budget / 4),
        }
    }

    /// The automaton that accepts every text.
    pub fn any(&self) -> &Arc<Dfa> {
        &self.any
    }

    /// The shared automaton that equals `dfa`.
    pub fn intern(&self, dfa: Arc<Dfa>) -> Arc<Dfa> {
        if dfa.is_any() {
            return self.any.clone();
        }
        self.automata.get_or_insert(dfa, |dfa| (dfa.clone(), dfa.memory_bytes()))
    }

    /// The texts that an ECMA-262 pattern finds a match in.
    pub fn pattern(&self, source: &str, fuel: &mut Fuel) -> Result<Language, CompileError> {
        charged(&self.patterns, source.to_owned(), fuel, |source, fuel| {
            let language = pattern::compile(source, fuel)?;
            let bytes = source.len() + language.dfa.memory_bytes();
            Ok((Language { dfa: self.intern(language.dfa), ..language }, bytes))
        })
    }

    pub fn intersect(
        &self,
        a: &Arc<Dfa>,
        b: &Arc<Dfa>,
        fuel: &mut Fuel,
    ) -> Result<Arc<Dfa>, CompileError> {
        match (a.is_any(), b.is_any()) {
            (true, _) => Ok(b.clone()),
            (_, true) => Ok(a.clone()),
            _ => self.apply(Operation::Intersect(SharedDfa(a.clone()), SharedDfa(b.clone())), fuel),
        }
    }

    pub fn union(
        &self,
        a: &Arc<Dfa>,
        b: &Arc<Dfa>,
        fuel: &mut Fuel,
    ) -> Result<Arc<Dfa>, CompileError> {
        self.apply(Operation::Union(SharedDfa(a.clone()), SharedDfa(b.clone())), fuel)
    }

    pub fn complement(&self, dfa: &Arc<Dfa>, fuel: &mut Fuel) -> Result<Arc<Dfa>, CompileError> {
        self.apply(Operation::Complement(SharedDfa(dfa.clone())), fuel)
    }

    /// The texts in which none of `words` starts, even if `follower` comes next.
    pub fn avoiding(
        &self,
        words: &[&str],
        follower: &str,
        fuel: &mut Fuel,
    ) -> Result<Arc<Dfa>, CompileError> {
        let mut endings = Vec::new();
        for word in words {
            fuel.spend(word.len().saturating_mul(1 + word.len() / 64))?;
            let splits = word.char_indices().skip(1).map(|(at, _)| word.split_at(at));
            let overlaps = splits.filter(|(_, rest)| follower.starts_with(rest));
            endings.extend(overlaps.map(|(start, _)| start.to_owned()));
        }
        self.apply(Operation::Avoid(words.iter().map(|&word| word.into()).collect(), endings), fuel)
    }

    fn apply(&self, operation: Operation, fuel: &mut Fuel) -> Result<Arc<Dfa>, CompileError> {
        charged(&self.operations, operation, fuel, |operation, fuel| {
            let (result, operand_bytes) = match operation {
                Operation::Intersect(a, b) => {
                    (a.0.intersect(&b.0, fuel)?, a.0.memory_bytes() + b.0.memory_bytes())
                }
                Operation::Union(a, b) => {
                    (a.0.union(&b.0, fuel)?, a.0.memory_bytes() + b.0.memory_bytes())
                }
                Operation::Complement(a) => (a.0.complement(fuel)?, a.0.memory_bytes()),
                Operation::Avoid(words, endings) => {
                    let bytes = words.iter().chain(endings).map(|word| word.len() + 24).sum();
                    (Dfa::avoiding(words, endings, fuel)?, bytes)
                }
            };
            let bytes = operand_bytes + result.memory_bytes();
            Ok((self.intern(Arc::new(result)), bytes))
        })
    }

    /// `None` if no number satisfies the rules.
    pub fn numbers(
        &self,
        rules: NumberRules,
        fuel: &mut Fuel,
    ) -> Result<Option<Arc<Numbers>>, CompileError> {
        charged(&self.numbers, rules, fuel, |rules, fuel| {
            let numbers = Numbers::new(rules, fuel)?;
            let bytes =
                size_of::<NumberRules>() + 2 * numbers.as_ref().map_or(0, Numbers::memory_bytes);
            Ok((numbers.map(Arc::new), bytes))
        })
    }

    pub fn memory_bytes(&self) -> usize {
        self.automata.memory_bytes()
            + self.patterns.memory_bytes()
            + self.operations.memory_bytes()
            + self.numbers.memory_bytes()
    }
}

/// Spends the same fuel on a hit as on a miss.
pub(crate) fn charged<K: Eq + Hash, V: Clone>(
    memo: &Memo<K, (V, u64)>,
    key: K,
    fuel: &mut Fuel,
    make: impl FnOnce(&K, &mut Fuel) -> Result<(V, usize), CompileError>,
) -> Result<V, CompileError> {
    let before = fuel.spent();
    let (value, cost) = memo.get_or_make(key, |key| {
        let (value, bytes) = make(key, fuel)?;
        Ok::<_, CompileError>(((value, fuel.spent() - before), bytes))
    })?;
    fuel.spend((before + cost - fuel.spent()) as usize)?;
    Ok(value)
}
