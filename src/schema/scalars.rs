//! The cases of strings, numbers, booleans and null.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::check::add_rule;
use super::lit::{Lit, LitSet, Lits};
use super::solver::Solver;
use super::tableau::{Draft, Goal};
use super::term::{Term, Terms};
use super::types::Types;
use super::values::{Scalar, Values};
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::spelling::{Spelling, push_plain_str};
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::json::nodes::{Case, CaseId};
use crate::mask::words::{BARE_END, Words};
use crate::number::NumberRules;

/// A union has at most the product of its operands' states.
const MAX_UNION_STATES: usize = 50_000;

/// Bounds on a length or a count.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub min: u32,
    pub max: u32,
}

impl Default for Size {
    fn default() -> Self {
        Self { min: 0, max: UNBOUNDED }
    }
}

impl Size {
    /// The bounds under `atom` too, if it is one on size.
    pub fn with(self, terms: &Terms<'_>, atom: Lit) -> Option<Self> {
        let (min, max) = match (terms.term(atom), atom.is_negated()) {
            (&Term::AtLeast(_, min), false) => (min, UNBOUNDED),
            (&Term::AtLeast(_, min), true) => (0, min - 1),
            (&Term::AtMost(_, max), false) => (0, max),
            (&Term::AtMost(_, max), true) => (max + 1, UNBOUNDED),
            _ => return None,
        };
        Some(Self { min: self.min.max(min), max: self.max.min(max) })
    }

    pub fn is_empty(self) -> bool {
        self.min > self.max
    }
}

#[derive(Clone, Default)]
pub(super) struct ScalarDraft<'d> {
    /// The first `enum`, if there is one. The case is then the part of it that passes `atoms`.
    list: Option<Rc<Values<'d>>>,
    atoms: LitSet,
    size: Size,
}

fn passes(solver: &mut Solver<'_, '_>, scalar: Scalar<'_>, atoms: &[Lit]) -> bool {
    atoms.iter().all(|&atom| solver.holds(atom, scalar))
}

impl<'d> Draft<'d> for ScalarDraft<'d> {
    fn conflicts(&self, solver: &mut Solver<'_, 'd>, kind: Types, atom: Lit) -> bool {
        match self.list.clone().or_else(|| solver.terms.values(atom).cloned()) {
            Some(list) => !list.scalars(kind).any(|scalar| {
                solver.holds(atom, scalar) && passes(solver, scalar, self.atoms.as_slice())
            }),
            None => {
                self.atoms.contains(!atom)
                    || self.size.with(&solver.terms, atom).is_some_and(Size::is_empty)
            }
        }
    }

    fn add(&mut self, solver: &mut Solver<'_, 'd>, goal: Goal) {
        solver.fuel.charge(8);
        self.size = self.size.with(&solver.terms, goal.lit).unwrap_or(self.size);
        match solver.terms.values(goal.lit) {
            Some(list) if self.list.is_none() => self.list = Some(list.clone()),
            _ => _ = self.atoms.insert(goal.lit),
        }
    }

    fn size(&self) -> usize {
        self.atoms.as_slice().len()
    }

    fn finish(
        self,
        solver: &mut Solver<'_, 'd>,
        kind: Types,
        out: &mut Vec<CaseId>,
    ) -> Result<(), CompileError> {
        let case = match (kind, &self.list) {
            (Types::STRING, Some(list)) => self.listed_strings(solver, list)?,
            (Types::NUMBER, Some(list)) => self.listed_numbers(solver, list)?,
            (Types::STRING, None) => self.text(solver)?,
            (Types::NUMBER, None) => self.number(solver)?,
            _ => {
                out.push(solver.literal_case(kind));
                None
            }
        };
        out.extend(case.map(|case| solver.add_case(case)));
        Ok(())
    }
}

fn sorted(mut words: Words) -> Option<Words> {
    words.sort();
    (words.len() > 0).then_some(words)
}

impl<'d> ScalarDraft<'d> {
    fn listed_strings(
        &self,
        solver: &mut Solver<'_, 'd>,
        list: &Values<'d>,
    ) -> Result<Option<Case>, CompileError> {
        let bytes = list.strings.iter().map(|text| text.len()).sum();
        solver.fuel.spend(list.strings.len() * 3 + bytes / 4)?;
        let mut words = Words::with_capacity(list.strings.len(), bytes);
        let writable = solver.settings.writable.strings.as_ref();
        let strings =
            list.strings.iter().filter(|text| writable.is_none_or(|dfa| dfa.matches(text)));
        for text in
            strings.filter(|text| passes(solver, Scalar::String(text), self.atoms.as_slice()))
        {
            words.push(b'"', |out| push_plain_str(out, text));
        }
        Ok(sorted(words).map(Case::Strings))
    }

    fn listed_numbers(
        &self,
        solver: &mut Solver<'_, 'd>,
        list: &Values<'d>,
    ) -> Result<Option<Case>, CompileError> {
        solver.fuel.spend(20 * list.numbers.len())?;
        let is_integer = self
            .atoms
            .as_slice()
            .iter()
            .any(|&atom| !atom.is_negated() && *solver.terms.term(atom) == Term::Integer);
        let mut words = Words::default();
        for (value, digits) in &list.numbers {
            if !passes(solver, Scalar::Number(value), self.atoms.as_slice()) {
                continue;
            }
            let spellings = value.spellings();
            solver.narrowings += u32::from(spellings.is_empty());
            let as_written = (!is_integer && !spellings.is_empty()).then_some(*digits);
            for spelling in spellings.iter().map(String::as_str).chain(as_written) {
                words.push(BARE_END, |out| out.extend_from_slice(spelling.as_bytes()));
            }
        }
        Ok(sorted(words).map(Case::Literals))
    }

    fn text(&self, solver: &mut Solver<'_, 'd>) -> Result<Option<Case>, CompileError> {
        let interner = solver.interner;
        let writable = solver.settings.writable.strings.as_ref().unwrap_or(interner.any());
        let (mut dfa, mut excluded, mut operands) = (writable.clone(), Vec::new(), 0);
        // What must match comes first: it is mostly the smaller language.
        let (negated, plain): (Lits, Lits) =
            self.atoms.as_slice().iter().copied().partition(|atom| atom.is_negated());
        for atom in plain.into_iter().chain(negated) {
            match solver.terms.term(atom).clone() {
                Term::Values(list) => {
                    solver.fuel.spend(list.strings.len())?;
                    excluded.extend(&list.strings);
                }
                Term::Matches(other) => {
                    solver.note_culprit(atom);
                    let other = if atom.is_negated() {
                        interner.complement(&other.0, solver.fuel)?
                    } else {
                        other.0
                    };
                    dfa = interner.intersect(&dfa, &other, solver.fuel)?;
                    operands += 1 + u32::from(atom.is_negated());
                }
                _ => {}
            }
        }
        if !excluded.is_empty() {
            let others = Dfa::from_words(excluded, solver.fuel)?.complement(solver.fuel)?;
            dfa = interner.intersect(&dfa, &interner.intern(Arc::new(others)), solver.fuel)?;
            operands += 2;
        }
        let (Size { min, max }, shared) = (self.size, Arc::as_ptr(&dfa));
        let text = Language { dfa, min, max }.prepared(solver.fuel)?;
        if operands > 1 || Arc::as_ptr(&text.dfa) != shared {
            solver.nodes.automaton_bytes += text.dfa.memory_bytes();
        }
        let spelling = if text.dfa.is_any() { Spelling::FreeJson } else { Spelling::Json };
        Ok(text.dfa.can_finish(text.dfa.start(), min, max).then_some(Case::Text(text, spelling)))
    }

    fn number(&self, solver: &mut Solver<'_, 'd>) -> Result<Option<Case>, CompileError> {
        let mut rules = NumberRules::default();
        for &atom in self.atoms.as_slice() {
            let term = solver.terms.term(atom);
            solver.fuel.spend(if let Term::Values(list) = term {
                10 * list.numbers.len()
            } else {
                0
            })?;
            add_rule(&mut rules, term, atom.is_negated());
            solver.note_culprit(atom);
        }
        Ok(solver.interner.numbers(rules, solver.fuel)?.map(Case::Number))
    }
}

impl Solver<'_, '_> {
    /// Unites the small automata among `cases` that have the same bounds on length, since each
    /// one that runs costs a mask of its own.
    pub fn merge_texts(&mut self, cases: &[CaseId]) -> Result<SmallVec<[CaseId; 4]>, CompileError> {
        if cases.len() < 3 {
            return Ok(cases.into());
        }
        let mut merged = SmallVec::new();
        let mut open: Option<(Language, Option<CaseId>)> = None;
        for &id in cases {
            let Case::Text(text, Spelling::Json) = self.nodes.case(id).clone() else {
                merged.push(id);
                continue;
            };
            match &mut open {
                Some((all, source))
                    if (all.min, all.max) == (text.min, text.max)
                        && all.dfa.state_count() * text.dfa.state_count() <= MAX_UNION_STATES =>
                {
                    (all.dfa, *source) =
                        (self.interner.union(&all.dfa, &text.dfa, self.fuel)?, None);
                }
                _ => merged.extend(
                    open.replace((text, Some(id))).map(|done| self.text_case(done)).transpose()?,
                ),
            }
        }
        merged.extend(open.map(|done| self.text_case(done)).transpose()?);
        Ok(merged)
    }

    fn text_case(
        &mut self,
        (text, source): (Language, Option<CaseId>),
    ) -> Result<CaseId, CompileError> {
        if let Some(unchanged) = source {
            return Ok(unchanged);
        }
        let text = text.prepared(self.fuel)?;
        self.nodes.automaton_bytes += text.dfa.memory_bytes();
        Ok(self.add_case(Case::Text(text, Spelling::Json)))
    }
}

pub(super) fn literals(types: Types) -> Case {
    let mut words = Words::with_capacity(3, 13);
    for (kind, word) in [(Types::FALSE, "false"), (Types::NULL, "null"), (Types::TRUE, "true")] {
        if types.meets(kind) {
            words.push(BARE_END, |out| out.extend_from_slice(word.as_bytes()));
        }
    }
    Case::Literals(words)
}
