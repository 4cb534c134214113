//! What a reader of doubles makes of a decimal.

use num_bigint::BigUint;
use num_traits::Zero;

use super::decimal::strip_zeros;
use super::{DIGITS, Decimal, EXACT_DIGITS};

/// The digits that spell every double.
pub(super) const ROUND_TRIP_DIGITS: i32 = 17;

/// From here on every double is an integer.
pub(super) const FIRST_WITHOUT_FRACTION: u64 = 1 << 52;

/// The largest number of [`DIGITS`] digits that reads as a finite double.
pub(super) fn largest() -> Decimal {
    let digits = *b"1797693134862315807937289714053034150799341327100378269361737789";
    Decimal::from_digits(digits, (f64::MAX_10_EXP + 1 - DIGITS).into())
}

/// The least number that reads as a finite double greater than the one that `value` reads as.
pub(super) fn above(value: &Decimal) -> Option<Decimal> {
    match value.to_f64() {
        f64::MAX | f64::INFINITY => None,
        f64::NEG_INFINITY => Some(largest().negated()),
        double if double < 0.0 => {
            let (units, grid) = last_reading_as(double.next_up());
            Some(Decimal::from_units(&units, grid).negated())
        }
        double => {
            let (units, grid) = last_reading_as(double);
            Some(Decimal::from_units(&(units + 1u8), grid))
        }
    }
}

/// The mirror image of [`above`].
pub(super) fn below(value: &Decimal) -> Option<Decimal> {
    above(&value.negated()).map(|mirrored| mirrored.negated())
}

/// The largest magnitude that reads as that of `double`, in units of a power of ten.
/// It has as many digits as its plain spelling has room for.
fn last_reading_as(double: f64) -> (BigUint, i32) {
    let bits = double.abs().to_bits();
    let biased = (bits >> 52).max(1);
    let mantissa = bits - ((biased - 1) << 52);
    // The next double takes over at `odd` times two to the `twos`.
    let (odd, twos) = (2 * mantissa + 1, biased as i32 - 1076);
    let digits_at = |scale: i32| (DIGITS + scale.min(0)).max(ROUND_TRIP_DIGITS + 3);
    let grid_at = |scale: i32| scale + 1 - digits_at(scale);
    let power = |base: u8, exponent: i32| BigUint::from(base).pow(exponent.max(0) as u32);

    // A binary logarithm leaves two decimal scales to choose from.
    let scale = (f64::from(odd.ilog2() as i32 + twos) * std::f64::consts::LOG10_2).floor() as i32;
    let grid = grid_at(scale);
    let numerator = (power(5, -grid) * odd) << (twos - grid).max(0);
    // A tie reads as the even mantissa.
    let numerator = numerator - mantissa % 2;
    let units = (numerator >> (grid - twos).max(0)) / power(5, grid);
    let is_next_scale = !(&units / power(10, digits_at(scale))).is_zero();
    if is_next_scale && grid_at(scale + 1) > grid {
        (units / 10u8, grid + 1)
    } else {
        (units, grid)
    }
}

/// Whether `significand` times ten to the `power` reads as a double with a fraction.
/// It has at most [`ROUND_TRIP_DIGITS`] digits, and must not be so small that it reads as zero.
pub(super) fn reads_as_fraction(significand: u64, power: i32) -> bool {
    let Some(one) = 10u64.checked_pow(power.min(0).unsigned_abs()) else { return true };
    let (whole, fraction) = (significand / one, significand % one);
    if whole == 0 {
        return u128::from(one - fraction) << 54 > u128::from(one);
    }
    // The nearest integer must be more than half the distance between two doubles away.
    let distance = u128::from(fraction.min(one - fraction));
    whole < FIRST_WITHOUT_FRACTION && distance << (53 - whole.ilog2()) > u128::from(one)
}

/// The number of [`EXACT_DIGITS`] digits, with no zeros at its end, that may read as the same
/// double as this longer one.
pub(super) fn short_neighbour(significand: u64, power: i32) -> Option<(u64, i32)> {
    let dropped = significand.checked_ilog10()?.checked_sub(EXACT_DIGITS)? + 1;
    let unit = 10u64.pow(dropped);
    let short = (significand + unit / 2) / unit;
    if (short * unit).abs_diff(significand) > significand.div_ceil(FIRST_WITHOUT_FRACTION) {
        return None;
    }
    let (short, zeros) = strip_zeros(short);
    Some((short, power + (dropped + zeros) as i32))
}

/// Whether two pairs of a significand and a power read as one double of full precision.
pub(super) fn read_alike(left: (u64, i32), right: (u64, i32)) -> bool {
    let read = |(significand, power)| format!("{significand}e{power}").parse().unwrap_or(f64::NAN);
    let double = read(left);
    double.is_normal() && double == read(right)
}
