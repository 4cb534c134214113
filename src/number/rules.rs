//! What a number must satisfy, apart from how it is read.

use std::collections::BTreeSet;

use super::Decimal;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: Decimal,
    pub exclusive: bool,
}

/// A conjunction of constraints on a number. The default takes every number.
///
/// The order in which constraints were added, repeats and weaker bounds leave no trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NumberRules {
    pub(super) lower: Option<Bound>,
    pub(super) upper: Option<Bound>,
    pub(super) divisors: BTreeSet<Decimal>,
    pub(super) non_divisors: BTreeSet<Decimal>,
    pub(super) exceptions: BTreeSet<Decimal>,
    pub(super) integer: bool,
}

impl NumberRules {
    pub fn at_least(&mut self, value: &Decimal, exclusive: bool) {
        if self.lower.as_ref().is_none_or(|old| (value, exclusive) > (&old.value, old.exclusive)) {
            self.lower = Some(Bound { value: value.clone(), exclusive });
        }
    }

    pub fn at_most(&mut self, value: &Decimal, exclusive: bool) {
        if self.upper.as_ref().is_none_or(|old| (value, old.exclusive) < (&old.value, exclusive)) {
            self.upper = Some(Bound { value: value.clone(), exclusive });
        }
    }

    pub fn multiple_of(&mut self, divisor: &Decimal) {
        if divisor.is_zero() {
            self.at_least(divisor, false);
            self.at_most(divisor, false);
        } else if !(self.integer && Decimal::one().is_multiple_of(divisor)) {
            self.divisors.insert(divisor.abs());
        }
    }

    pub fn not_multiple_of(&mut self, divisor: &Decimal) {
        if divisor.is_zero() {
            self.except(divisor);
        } else {
            self.non_divisors.insert(divisor.abs());
        }
    }

    pub fn except(&mut self, value: &Decimal) {
        self.exceptions.insert(value.clone());
    }

    /// Asks for an integer that is spelled with no fraction and no exponent.
    pub fn integer(&mut self) {
        self.integer = true;
        self.divisors.retain(|divisor| !Decimal::one().is_multiple_of(divisor));
    }

    /// Whether the exact `value` satisfies the rules, whatever its spelling.
    pub fn contains(&self, value: &Decimal) -> bool {
        let is_on = |bound: &Bound| !bound.exclusive && *value == bound.value;
        self.lower.as_ref().is_none_or(|bound| *value > bound.value || is_on(bound))
            && self.upper.as_ref().is_none_or(|bound| *value < bound.value || is_on(bound))
            && (!self.integer || value.is_integer())
            && self.divisors.iter().all(|divisor| value.is_multiple_of(divisor))
            && !self.non_divisors.iter().any(|divisor| value.is_multiple_of(divisor))
            && !self.exceptions.contains(value)
    }
}
