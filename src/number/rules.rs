//! What a number must satisfy, apart from how it is read.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::Decimal;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: Decimal,
    pub exclusive: bool,
}

/// A conjunction of constraints on a number. The default takes every number.
///
/// Order, repeats and implied bounds leave no trace, so equal rules make equal keys.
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
        let old = self.lower.take();
        self.lower = Some(self.tighter(old, value, exclusive, Ordering::Greater));
    }

    pub fn at_most(&mut self, value: &Decimal, exclusive: bool) {
        let old = self.upper.take();
        self.upper = Some(self.tighter(old, value, exclusive, Ordering::Less));
    }

    fn tighter(
        &mut self,
        old: Option<Bound>,
        value: &Decimal,
        exclusive: bool,
        inward: Ordering,
    ) -> Bound {
        let new = Bound { value: value.clone(), exclusive };
        let Some(old) = old else { return new };
        let is_tighter = *value == old.value && exclusive || value.cmp(&old.value) == inward;
        let (kept, dropped) = if is_tighter { (new, old) } else { (old, new) };
        // To a reader of doubles, `<= 0.99999999999999999999` does not imply `< 1`.
        if dropped.exclusive && !kept.exclusive && dropped.value.to_f64() == kept.value.to_f64() {
            self.exceptions.insert(dropped.value);
        }
        kept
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
