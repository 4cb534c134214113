//! Lists of scalars.

use super::types::Types;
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
    pub fn kind(self) -> Types {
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

    pub fn contains(&self, scalar: Scalar<'_>) -> bool {
        match scalar {
            Scalar::Literal(kind) => self.literals.meets(kind),
            Scalar::String(text) => self.strings.binary_search(&text).is_ok(),
            Scalar::Number(value) => {
                self.numbers.binary_search_by(|number| number.0.cmp(value)).is_ok()
            }
        }
    }
}
