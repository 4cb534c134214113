//! Lists of scalars, and whether one given scalar satisfies a term.

use super::term::{Lit, Term, Terms, Types};
use crate::number::Decimal;

/// The scalars of an `enum` or a `const`, sorted and distinct.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Values<'d> {
    pub literals: Types,
    pub strings: Vec<&'d str>,
    /// Each with the digits that the schema gave it.
    pub numbers: Vec<(Decimal, &'d str)>,
}

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Literal(Types),
    String(&'a str),
    Number(&'a Decimal),
}

impl Scalar<'_> {
    fn kind(self) -> Types {
        match self {
            Self::Literal(kind) => kind,
            Self::String(_) => Types::STRING,
            Self::Number(_) => Types::NUMBER,
        }
    }
}

impl<'d> Values<'d> {
    pub fn sorted(mut self) -> Self {
        self.strings.sort_unstable();
        self.strings.dedup();
        self.numbers.sort_by(|a, b| a.0.cmp(&b.0));
        self.numbers.dedup_by(|a, b| a.0 == b.0);
        self
    }

    pub fn union<'a>(lists: impl Iterator<Item = &'a Self>) -> Self
    where
        'd: 'a,
    {
        let mut all = Self::default();
        for list in lists {
            all.literals = all.literals | list.literals;
            all.strings.extend(&list.strings);
            all.numbers.extend(list.numbers.iter().cloned());
        }
        all.sorted()
    }

    pub fn types(&self) -> Types {
        let present = |is_empty: bool, kind| if is_empty { Types::NONE } else { kind };
        self.literals
            | present(self.strings.is_empty(), Types::STRING)
            | present(self.numbers.is_empty(), Types::NUMBER)
    }

    pub fn len(&self) -> usize {
        self.literals.each().count() + self.strings.len() + self.numbers.len()
    }

    /// The values of the given types.
    pub fn scalars(&self, types: Types) -> impl Iterator<Item = Scalar<'_>> {
        let strings = if types.meets(Types::STRING) { &self.strings[..] } else { &[] };
        let numbers = if types.meets(Types::NUMBER) { &self.numbers[..] } else { &[] };
        let strings = strings.iter().map(|text| Scalar::String(text));
        let numbers = numbers.iter().map(|number| Scalar::Number(&number.0));
        strings.chain(numbers).chain((self.literals & types).each().map(Scalar::Literal))
    }

    fn contains(&self, scalar: Scalar<'_>) -> bool {
        match scalar {
            Scalar::Literal(kind) => self.literals.meets(kind),
            Scalar::String(text) => self.strings.binary_search(&text).is_ok(),
            Scalar::Number(value) => {
                self.numbers.binary_search_by(|number| number.0.cmp(value)).is_ok()
            }
        }
    }
}

/// The most terms that one question visits. Shared terms could otherwise make it exponential.
const MAX_VISITS: u32 = 100_000;
const MAX_DEPTH: u32 = 128;

/// Asks whether a scalar certainly satisfies terms.
pub(super) struct Check<'a, 'd> {
    terms: &'a Terms<'d>,
    scalar: Scalar<'a>,
    /// The answer for a constraint that is not enforced.
    relaxed: bool,
    pub visits: u32,
    /// Whether a "no" may have stood for "not known".
    pub is_unsure: bool,
}

impl<'a, 'd> Check<'a, 'd> {
    pub fn new(terms: &'a Terms<'d>, scalar: Scalar<'a>, relaxed: bool) -> Self {
        Self { terms, scalar, relaxed, visits: 0, is_unsure: false }
    }

    pub fn holds(&mut self, lit: Lit) -> bool {
        self.visit(lit, 0)
    }

    fn visit(&mut self, lit: Lit, depth: u32) -> bool {
        let (terms, kind, negate) = (self.terms, self.scalar.kind(), lit.is_negated());
        self.visits += 1;
        if !terms.types(lit).meets(kind) || !terms.types(!lit).meets(kind) {
            return terms.types(lit).meets(kind);
        }
        if self.visits > MAX_VISITS || depth > MAX_DEPTH {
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
            let mut rules = Default::default();
            super::scalars::add_rule(&mut rules, atom, false);
            rules.contains(value)
        }
        _ => true,
    }
}
