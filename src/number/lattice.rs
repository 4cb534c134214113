//! The constraints that repeat along the number line: to be a multiple, or not to be one.
//!
//! They are decided from a *residue*, which is a number's digits modulo one machine word, so a
//! reader needs no big arithmetic. That is left to rounding the bounds, once, and to counting.

use std::ops::{Range, RangeInclusive};

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::ToPrimitive;

use super::decimal::strip_zeros;
use super::{Decimal, NumberRules, doubles};
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// No digit that can be spelled stands this far from the point.
const FARTHEST_POWER: i64 = 10_000;

/// The fuel for one round of big arithmetic.
const DECADE_WORK: usize = 100;

/// `factor`, which is no multiple of ten, times ten to the `power`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Divisor {
    factor: u64,
    power: i32,
}

impl Divisor {
    const ONE: Self = Self { factor: 1, power: 0 };

    fn new(value: &Decimal) -> Option<Self> {
        let power = value.power().clamp(-FARTHEST_POWER, FARTHEST_POWER) as i32;
        Some(Self { factor: value.significand()?, power })
    }

    /// How many units of ten to the `grid` lie between two multiples. `grid` is at least `power`.
    #[inline]
    fn period(self, grid: i32) -> u64 {
        let mut zeros = (grid - self.power) as u32;
        let mut period = self.factor >> self.factor.trailing_zeros().min(zeros);
        while zeros > 0 && period.is_multiple_of(5) {
            period /= 5;
            zeros -= 1;
        }
        period
    }

    /// Whether it divides digits whose last one stands at `power`. That digit may be a zero only
    /// if `power` is at least the divisor's.
    #[inline]
    fn divides(self, residue: u64, power: i32) -> bool {
        power >= self.power && (self.factor == 1 || residue.is_multiple_of(self.period(power)))
    }

    fn lcm(self, other: Self) -> Option<Self> {
        let power = self.power.max(other.power);
        let (factor, zeros) = strip_zeros(lcm(self.period(power), other.period(power))?);
        Some(Self { factor, power: power + zeros as i32 })
    }
}

fn lcm(left: u64, right: u64) -> Option<u64> {
    left.checked_mul(right / left.gcd(&right))
}

/// Significant digits, as far as a lattice has to know them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, packed(2))]
pub(super) struct Residue {
    /// The digits before the trailing zeros, modulo the lattice's modulus.
    head: u64,
    zeros: u16,
}

/// The positive numbers that pass the rules on multiples and have few enough digits.
#[derive(Debug)]
pub(super) struct Lattice {
    divisor: Divisor,
    non_divisors: Box<[Divisor]>,
    modulus: u64,
    /// The greatest power of any divisor. Above it, a zero is a digit like any other.
    coarsest: i32,
    /// Integers are ruled out, for a reader of doubles too. That depends on all the digits, so
    /// they are kept to what a residue holds whole, which is enough for every double.
    pub fractional: bool,
    /// So is a number whose double is that of a shorter one that is ruled out, at the same price.
    pub avoids_near_multiples: bool,
    /// The most digits from the first that is not zero to the last.
    pub precision: i32,
}

impl Lattice {
    pub fn new(rules: &NumberRules, precision: i32) -> Result<Self, CompileError> {
        Self::in_one_word(rules, precision).ok_or_else(|| {
            let message = "`multipleOf` needs more than 19 significant digits here";
            CompileError::new(ErrorKind::Unsupported, message).with_remedy("use fewer digits")
        })
    }

    fn in_one_word(rules: &NumberRules, precision: i32) -> Option<Self> {
        let finest = Divisor { factor: 1, power: -FARTHEST_POWER as i32 };
        let unit = if rules.integer { Divisor::ONE } else { finest };
        let divisor =
            rules.divisors.iter().try_fold(unit, |all, one| all.lcm(Divisor::new(one)?))?;
        let non_divisors: Box<[_]> =
            rules.non_divisors.iter().map(Divisor::new).collect::<Option<_>>()?;
        let fractional = non_divisors.iter().any(|other| other.divides(1, 0));
        let avoids_near_multiples =
            !rules.integer && non_divisors.iter().any(|&other| other != Divisor::ONE);
        let mut others = non_divisors.iter();
        let (modulus, coarsest, precision) = if fractional || avoids_near_multiples {
            (u64::MAX, i32::MAX, doubles::ROUND_TRIP_DIGITS)
        } else {
            let coarsest = others.clone().map(|other| other.power).fold(divisor.power, i32::max);
            let modulus = others.try_fold(divisor.factor, |all, other| lcm(all, other.factor))?;
            (modulus, coarsest, precision)
        };
        Some(Self {
            divisor,
            non_divisors,
            modulus,
            coarsest,
            fractional,
            avoids_near_multiples,
            precision,
        })
    }

    /// Whether it holds every number with no digit below ten to the `grid`.
    pub fn holds_all(&self, grid: i32) -> bool {
        self.has_no_gaps() && self.divisor.divides(1, grid)
    }

    /// Whether it holds every multiple of its divisor, and so ten times each number that it holds.
    #[inline]
    pub fn has_no_gaps(&self) -> bool {
        self.non_divisors.is_empty()
    }

    /// Appends a digit that will stand at ten to the `least_power` or higher.
    #[inline]
    pub fn push(&self, residue: Residue, digit: u8, least_power: i32) -> Residue {
        if digit == 0 && least_power < self.coarsest {
            return Residue { head: residue.head, zeros: residue.zeros + 1 };
        }
        let head = self.append(residue.head, u32::from(residue.zeros) + 1, digit.into());
        Residue { head, zeros: 0 }
    }

    /// How many of `room` more digits, after one at ten to the `power`, can be anything, because
    /// the rest can still make a multiple. It is negative if no multiple is certain.
    #[inline]
    pub fn free_digits(&self, power: i32, room: i32) -> i32 {
        let needed = (self.divisor.factor - 1).checked_ilog10().map_or(0, |log| log as i32 + 1);
        if self.has_no_gaps() { room.min(power - self.divisor.power) - needed } else { -1 }
    }

    /// Whether the digits, with the last at ten to the `power`, become a number of the lattice
    /// when up to `room` more are appended.
    #[inline]
    pub fn extends(&self, residue: Residue, power: i32, room: i32) -> bool {
        let grid = self.divisor.power.max(power - room);
        self.free_digits(power, room) >= 0
            || self.holds(residue.head, power + i32::from(residue.zeros))
            || (grid < power && self.extends_to_grid(residue, (power - grid) as u32, grid))
    }

    /// Tries the multiples that `width` more digits make. Few in a row can fail.
    fn extends_to_grid(&self, residue: Residue, width: u32, grid: i32) -> bool {
        let Some(period) = self.period(grid) else { return false };
        let places = u32::from(residue.zeros) + width;
        let first = period - self.append(residue.head, places, 0) % period;
        let end = 10u128.saturating_pow(width);
        let tails = |counts: Range<u64>| {
            counts
                .map(|count| u128::from(first) + u128::from(count) * u128::from(period))
                .take_while(|&tail| tail < end)
        };
        // Small tails come last: they may be near a multiple, which is slow to tell.
        let small = if self.avoids_near_multiples { 40 / period } else { 0 };
        tails(small..u64::MAX).chain(tails(0..small)).any(|tail| {
            let (tail, zeros) = strip_zeros(tail);
            self.holds(self.append(residue.head, places - zeros, tail), grid + zeros as i32)
        })
    }

    /// `head` times ten to the `places`, plus `tail`, as a residue.
    #[inline]
    fn append(&self, head: u64, places: u32, tail: u128) -> u64 {
        if self.modulus == 1 {
            return 0;
        }
        if let (1, Ok(head), 0..10) = (places, u32::try_from(head), tail) {
            return (u64::from(head) * 10 + tail as u64) % self.modulus;
        }
        let reduce = |wide: u128| match u64::try_from(wide) {
            Ok(narrow) => narrow % self.modulus,
            Err(_) => (wide % u128::from(self.modulus)) as u64,
        };
        let shift = |head: u64, places: u32| u128::from(head) * u128::from(10u64.pow(places));
        let head = (0..places / 18).fold(head, |head, _| reduce(shift(head, 18)));
        reduce(shift(head, places % 18) + tail)
    }

    #[inline]
    fn holds(&self, head: u64, power: i32) -> bool {
        self.divisor.divides(head, power)
            && !self.rules_out(head, power)
            && (!self.fractional || doubles::reads_as_fraction(head, power))
            && !(self.avoids_near_multiples && self.is_near_multiple(head, power))
    }

    #[inline]
    fn rules_out(&self, head: u64, power: i32) -> bool {
        self.non_divisors.iter().any(|other| other.divides(head, power))
    }

    fn is_near_multiple(&self, head: u64, power: i32) -> bool {
        doubles::short_neighbour(head, power).is_some_and(|near| {
            self.rules_out(near.0, near.1) && doubles::read_alike((head, power), near)
        })
    }

    fn contains(&self, value: &Decimal) -> bool {
        let number = |digits: &[u8]| digits.iter().fold(0, |sum, d| sum * 10 + u64::from(d - b'0'));
        let append = |head, part: &[u8]| self.append(head, part.len() as u32, number(part).into());
        value.digits().len() <= self.precision as usize
            && self.holds(value.digits().chunks(18).fold(0, append), value.power() as i32)
    }

    /// The units of ten to the `grid` between multiples, unless all of those are ruled out.
    fn period(&self, grid: i32) -> Option<u64> {
        let period = self.divisor.period(grid);
        (!self.rules_out(period, grid)).then_some(period)
    }

    /// The least and the greatest of its numbers from `low` to `high`, which are positive.
    pub fn narrow(
        &self,
        [low, high]: &[Decimal; 2],
        fuel: &mut Fuel,
    ) -> Result<Option<[Decimal; 2]>, CompileError> {
        let mut search = |from: &Decimal, scales: &mut dyn Iterator<Item = i32>, upward: bool| {
            if self.contains(from) {
                return Ok(Some(from.clone()));
            }
            for scale in scales {
                fuel.spend(1 + self.non_divisors.len())?;
                let Some(run) = self.run(scale, low, high) else { continue };
                fuel.spend(DECADE_WORK * (1 + self.non_divisors.len()))?;
                if let Some(found) = run.values(upward).find(|value| self.contains(value)) {
                    return Ok(Some(found));
                }
            }
            Ok::<_, CompileError>(None)
        };
        let Some(first) = search(low, &mut self.scales(low, high), true)? else { return Ok(None) };
        Ok(search(high, &mut self.scales(low, high).rev(), false)?.map(|last| [first, last]))
    }

    /// How many of its numbers lie from `low` to `high`, up to `cap`. Where there are gaps it tries
    /// the multiples one by one, and leaves the rest uncounted when `tries` run out.
    pub fn count(&self, [low, high]: &[Decimal; 2], cap: u64, tries: &mut usize) -> u64 {
        let mut count = 0;
        for run in self.scales(low, high).filter_map(|scale| self.run(scale, low, high)) {
            if self.has_no_gaps() {
                count += run.len().min(cap - count);
            } else {
                let values = run.values(true).take(*tries).inspect(|_| *tries -= 1);
                let wanted = usize::try_from(cap - count).unwrap_or(usize::MAX);
                count += values.filter(|value| self.contains(value)).take(wanted).count() as u64;
            }
            if count == cap {
                break;
            }
        }
        count
    }

    fn scales(&self, low: &Decimal, high: &Decimal) -> RangeInclusive<i32> {
        self.divisor.power.max(low.scale() as i32)..=high.scale() as i32
    }

    /// The multiples from `low` to `high` whose first digit stands at ten to the `scale`.
    fn run(&self, scale: i32, low: &Decimal, high: &Decimal) -> Option<Run> {
        let grid = self.divisor.power.max(scale + 1 - self.precision);
        let period = self.period(grid)?;
        let decade = |scale: i32| BigUint::from(10u8).pow((scale - grid) as u32);
        let starts_inside = low.scale() == i64::from(scale);
        let is_between = low.power() < grid.into();
        let from =
            if starts_inside { low.units(grid) + u8::from(is_between) } else { decade(scale) };
        let ends_inside = high.scale() == i64::from(scale);
        let to = if ends_inside { high.units(grid) } else { decade(scale + 1) - 1u8 };
        let (first, last) = ((from + (period - 1)) / period, to / period);
        (first <= last).then_some(Run { first, last, period, grid })
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.non_divisors)
    }
}

/// `first` to `last` times `period` units of ten to the `grid`.
struct Run {
    first: BigUint,
    last: BigUint,
    period: u64,
    grid: i32,
}

impl Run {
    fn len(&self) -> u64 {
        (&self.last - &self.first + 1u8).to_u64().unwrap_or(u64::MAX)
    }

    fn values(&self, upward: bool) -> impl Iterator<Item = Decimal> {
        (0..self.len()).map(move |index| {
            let times = if upward { &self.first + index } else { &self.last - index };
            Decimal::from_units(&(times * self.period), self.grid)
        })
    }
}
