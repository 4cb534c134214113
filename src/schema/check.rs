//! Whether one given scalar satisfies a term.

use super::lit::Lit;
use super::term::{Term, Terms};
use super::values::Scalar;
use crate::limits::Fuel;
use crate::number::{Decimal, NumberRules};

/// The most terms that one question visits. Shared terms could otherwise make it exponential.
const MAX_VISITS: u32 = 100_000;
const MAX_DEPTH: u32 = 128;

/// Asks whether a scalar certainly satisfies terms.
pub(super) struct Check<'a, 'd> {
    terms: &'a Terms<'d>,
    fuel: &'a mut Fuel,
    scalar: Scalar<'a>,
    /// The answer for a constraint that is not enforced.
    relaxed: bool,
    visits: u32,
    /// Whether a "no" may have stood for "not known".
    pub is_unsure: bool,
}

impl<'a, 'd> Check<'a, 'd> {
    pub fn new(
        terms: &'a Terms<'d>,
        fuel: &'a mut Fuel,
        scalar: Scalar<'a>,
        relaxed: bool,
    ) -> Self {
        Self { terms, fuel, scalar, relaxed, visits: 0, is_unsure: false }
    }

    pub fn holds(&mut self, lit: Lit) -> bool {
        self.visit(lit, 0)
    }

    fn visit(&mut self, lit: Lit, depth: u32) -> bool {
        let (terms, kind, negate) = (self.terms, self.scalar.kind(), lit.is_negated());
        self.visits += 1;
        if let Some(verdict) = terms.verdict(lit, kind) {
            self.fuel.charge(1);
            return verdict;
        }
        let work = match self.scalar {
            Scalar::String(text) if matches!(terms.term(lit), Term::Matches(_)) => {
                3 + text.len() / 4
            }
            Scalar::String(text) => 3 + text.len() / 64,
            _ => 5,
        };
        if self.visits > MAX_VISITS || depth > MAX_DEPTH || !self.fuel.charge(work) {
            self.is_unsure = true;
            return false;
        }
        self.is_unsure |= matches!(terms.term(lit), Term::Between { .. });
        let mut holds = |lit: Lit| self.visit(lit, depth + 1);
        match (terms.term(lit), negate) {
            (Term::All(lits), false) | (Term::Any(lits), true) => {
                lits.iter().all(|lit| holds(lit.negated_if(negate)))
            }
            (Term::Any(lits), false) | (Term::All(lits), true) => {
                lits.iter().any(|lit| holds(lit.negated_if(negate)))
            }
            (Term::One(lits), _) => {
                let verdicts: Vec<_> = lits.iter().map(|&lit| (holds(lit), holds(!lit))).collect();
                let passed = verdicts.iter().filter(|verdict| verdict.0).count();
                let mut open = verdicts.iter().filter(|verdict| !verdict.1);
                match (negate, open.next(), open.next()) {
                    (false, None, _) => passed > 0,
                    (false, Some(only), second) => only.0 && second.is_none(),
                    (true, first, _) => passed > 1 || first.is_none(),
                }
            }
            (&Term::Branch { test, then, otherwise }, _) => {
                holds(test) && holds(then.negated_if(negate))
                    || holds(!test) && holds(otherwise.negated_if(negate))
            }
            (&Term::Unordered(inner), _) => holds(inner.negated_if(negate)),
            (Term::Ref(_), _) => holds(terms.resolve(lit)),
            (&Term::Between { narrow, wide }, _) => holds(if negate { !wide } else { narrow }),
            (Term::Relaxed(_), _) => self.relaxed,
            (atom, _) => satisfies(atom, self.scalar) != negate,
        }
    }
}

fn satisfies(atom: &Term<'_>, scalar: Scalar<'_>) -> bool {
    match (atom, scalar) {
        (Term::Values(values), _) => values.contains(scalar),
        (&Term::AtLeast(_, min), Scalar::String(text)) => text.chars().count() >= min as usize,
        (&Term::AtMost(_, max), Scalar::String(text)) => text.chars().count() <= max as usize,
        (Term::Matches(dfa), Scalar::String(text)) => dfa.0.matches(text),
        (_, Scalar::Number(value)) => {
            let mut rules = NumberRules::default();
            add_rule(&mut rules, atom, false);
            rules.contains(value)
        }
        _ => true,
    }
}

pub(super) fn add_rule(rules: &mut NumberRules, atom: &Term<'_>, is_negated: bool) {
    match (atom, is_negated) {
        (Term::Integer, false) => rules.integer(),
        (Term::Integer, true) => rules.not_multiple_of(&Decimal::one()),
        (Term::MultipleOf(divisor), false) => rules.multiple_of(divisor),
        (Term::MultipleOf(divisor), true) => rules.not_multiple_of(divisor),
        (Term::Values(list), true) => {
            list.numbers.iter().for_each(|number| rules.except(&number.0))
        }
        (Term::Bound { value, is_lower, is_exclusive }, _) => match *is_lower != is_negated {
            true => rules.at_least(value, *is_exclusive != is_negated),
            false => rules.at_most(value, *is_exclusive != is_negated),
        },
        _ => {}
    }
}
