//! Compiles number rules into what their reader needs.

use super::intervals::{Intervals, MOST_INTERVALS};
use super::lattice::Lattice;
use super::rules::Bound;
use super::{DIGITS, Decimal, LARGEST_EXPONENT, NumberRules, doubles};
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// A constant with more digits than this is rounded towards the valid numbers.
const MOST_DIGITS: i32 = 1000;

/// The fuel for finding the neighbours of a number among the doubles.
const NEIGHBOUR_WORK: usize = 400;

/// The most numbers that one count tries one by one.
const COUNT_TRIES: usize = 1 << 18;

/// The spellings that a reader takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// No fraction and no exponent.
    Integer,
    /// An exponent only after a single whole digit that is not zero.
    Normalised,
    Any,
}

/// The reader of the JSON numbers that satisfy some [`NumberRules`].
#[derive(Debug)]
pub(crate) struct Numbers {
    pub(super) form: Form,
    /// The most digits before the exponent, zeros included.
    pub(super) digits: i32,
    pub(super) has_zero: bool,
    /// The magnitudes of the positive numbers, then of the negative ones.
    pub(super) sides: [Intervals; 2],
    /// Whether the sides are equal, so that a reader can forget the sign.
    pub(super) is_symmetric: bool,
    pub(super) lattice: Lattice,
    /// Whether the lattice holds all that can be spelled, so that a reader can skip it.
    pub(super) is_dense: bool,
}

impl Numbers {
    /// Gives `None` if no number that can be spelled satisfies the rules.
    pub fn new(rules: &NumberRules, fuel: &mut Fuel) -> Result<Option<Self>, CompileError> {
        let form = match rules.integer {
            true => Form::Integer,
            false if *rules == NumberRules::default() => Form::Any,
            false => Form::Normalised,
        };
        let digits = digits_for(rules);
        let lattice = Lattice::new(rules, digits)?;
        let pieces = pieces(rules, fuel)?;
        let zero = Decimal::zero();
        let has_zero =
            lattice.has_no_gaps() && pieces.iter().any(|[low, high]| *low <= zero && zero <= *high);

        let reach = reach(form, digits, &lattice);
        let mirrored = pieces.iter().rev().map(|[low, high]| [high.negated(), low.negated()]);
        let mirrored: Vec<_> = mirrored.collect();
        let sides = [
            side(&pieces, &reach, form, &lattice, fuel)?,
            side(&mirrored, &reach, form, &lattice, fuel)?,
        ];
        if !has_zero && sides.iter().all(Intervals::is_empty) {
            return Ok(None);
        }
        let digits = room_for_small_ends(digits, &sides);
        let finest = if rules.integer { 0 } else { -LARGEST_EXPONENT - digits };
        let (is_symmetric, is_dense) = (sides[0] == sides[1], lattice.holds_all(finest));
        Ok(Some(Self { form, digits, has_zero, sides, is_symmetric, lattice, is_dense }))
    }

    /// Whether each value has one spelling, which is that of an integer.
    pub fn is_integral(&self) -> bool {
        self.form == Form::Integer
    }

    /// The number of distinct values that can be spelled, or `cap` if there are more.
    /// It can be too low where `not_multiple_of` leaves more than some 50,000, and never too high.
    pub fn count(&self, cap: u64) -> u64 {
        let mut tries = COUNT_TRIES;
        let mut count = u64::from(self.has_zero).min(cap);
        for interval in self.sides.iter().flat_map(|side| &side.ends) {
            if count < cap {
                count += self.lattice.count(interval, cap - count, &mut tries);
            }
        }
        count
    }

    pub fn memory_bytes(&self) -> usize {
        let sides: usize = self.sides.iter().map(Intervals::memory_bytes).sum();
        size_of::<Self>() + sides + self.lattice.memory_bytes()
    }
}

/// The digits that it takes to spell the rules' own constants.
fn digits_for(rules: &NumberRules) -> i32 {
    let bounds = [&rules.lower, &rules.upper].into_iter().flatten();
    let constants = bounds.map(|bound| (&bound.value, bound.exclusive));
    let constants = constants.chain(rules.divisors.iter().map(|divisor| (divisor, false)));
    let finite = constants.filter(|(value, _)| value.scale() <= f64::MAX_10_EXP.into());
    let lengths = finite.map(|(value, exclusive)| match rules.integer {
        // The first integer past a bound can be one digit longer.
        true => value.scale() + 1 + i64::from(exclusive),
        false => value.digits().len() as i64,
    });
    lengths.fold(DIGITS.into(), i64::max).min(MOST_DIGITS.into()) as i32
}

/// The closed intervals that the bounds and exceptions leave of the finite doubles, ascending.
fn pieces(rules: &NumberRules, fuel: &mut Fuel) -> Result<Vec<[Decimal; 2]>, CompileError> {
    fuel.spend(NEIGHBOUR_WORK * (1 + rules.exceptions.len()))?;
    let closed = |bound: &Bound, inward: fn(&Decimal) -> Option<Decimal>| match bound.exclusive {
        true => inward(&bound.value),
        false => Some(bound.value.clone()),
    };
    let largest = doubles::largest();
    let low = rules.lower.as_ref().map_or(Some(largest.negated()), |b| closed(b, doubles::above));
    let high = rules.upper.as_ref().map_or(Some(largest), |b| closed(b, doubles::below));
    let mut pieces = Vec::new();
    let (Some(mut low), Some(high)) = (low, high) else { return Ok(pieces) };
    for exception in &rules.exceptions {
        if let Some(before) = doubles::below(exception).filter(|before| *before >= low) {
            pieces.push([low.clone(), (&before).min(&high).clone()]);
        }
        let Some(after) = doubles::above(exception) else { return Ok(pieces) };
        low = low.max(after);
        if low > high {
            return Ok(pieces);
        }
    }
    pieces.push([low, high]);
    Ok(pieces)
}

/// The least and the greatest magnitude that can be valid and spelled, whatever the bounds.
fn reach(form: Form, digits: i32, lattice: &Lattice) -> [Decimal; 2] {
    // Zero is a multiple of everything, and what is smaller than this reads as zero.
    let least_double = || doubles::above(&Decimal::zero()).unwrap_or_default();
    if lattice.fractional {
        return [least_double(), doubles::FIRST_WITHOUT_FRACTION.into()];
    }
    if lattice.avoids_near_multiples {
        return [least_double(), doubles::largest()];
    }
    if form == Form::Integer {
        let nines = Decimal::from_digits(std::iter::repeat_n(b'9', digits as usize), 0);
        return [Decimal::one(), nines.min(doubles::largest())];
    }
    [Decimal::power_of_ten((-LARGEST_EXPONENT).into()), doubles::largest()]
}

/// The positive parts of `pieces`, each narrowed until both its ends are valid.
fn side(
    pieces: &[[Decimal; 2]],
    [least, greatest]: &[Decimal; 2],
    form: Form,
    lattice: &Lattice,
    fuel: &mut Fuel,
) -> Result<Intervals, CompileError> {
    let mut ends = Vec::new();
    let mut open_above = false;
    for [low, high] in pieces {
        let (low, high) = (low.max(least), high.min(greatest));
        if low <= high
            && let Some(interval) = lattice.narrow(&[low.clone(), high.clone()], fuel)?
        {
            ends.push(interval);
            open_above =
                form == Form::Integer && high == greatest && high.scale() < f64::MAX_10_EXP.into();
        }
    }
    if ends.len() > MOST_INTERVALS {
        let message = format!("more than {MOST_INTERVALS} numbers are ruled out one by one");
        return Err(CompileError::new(ErrorKind::Unsupported, message));
    }
    Ok(Intervals::new(ends, form == Form::Any, open_above))
}

/// A reader that has started on the digits of an end must be able to finish them, also after the
/// zeros of a plain spelling such as `0.000123`.
fn room_for_small_ends(digits: i32, sides: &[Intervals; 2]) -> i32 {
    let ends = sides.iter().flat_map(|side| side.ends.as_flattened());
    let too_long = ends.filter(|end| end.scale() < 0 && 1 - end.power() > digits.into());
    let mut spans: Vec<_> = too_long.map(|end| (-end.scale(), 1 - end.power())).collect();
    spans.sort_unstable();
    spans.into_iter().fold(digits, |digits, (zeros, length)| match zeros < digits.into() {
        true => digits.max(length as i32),
        false => digits,
    })
}
