//! An exact decimal value.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::Zero;
use smallvec::SmallVec;

/// Written exponents saturate here, so that sums of exponents and lengths cannot overflow.
const EXPONENT_CAP: i64 = 1 << 59;

/// The least scale of a double. A smaller number is not spelled out in full.
const LEAST_PLAIN_SCALE: i64 = -324;

/// A number of any size and precision. Equal values are equal, however they were written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    /// ASCII, with no zero at either end. Empty for zero.
    digits: SmallVec<[u8; 24]>,
    /// The power of ten of the last digit.
    power: i64,
    negative: bool,
}

impl Decimal {
    pub fn zero() -> Self {
        Self::default()
    }

    pub fn one() -> Self {
        Self::power_of_ten(0)
    }

    /// Reads a JSON number.
    pub fn parse(text: &str) -> Option<Self> {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let size = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let is_padded = whole.len() > 1 && whole.starts_with('0');
        if is_padded || ![whole, fraction, size].into_iter().all(is_digits) {
            return None;
        }
        let size = size.parse().unwrap_or(EXPONENT_CAP).min(EXPONENT_CAP);
        let exponent = if exponent.starts_with('-') { -size } else { size };
        let digits = whole.bytes().chain(fraction.bytes());
        let value = Self::from_digits(digits, exponent - fraction.len() as i64);
        Some(if text.starts_with('-') { value.negated() } else { value })
    }

    pub fn is_integer(&self) -> bool {
        self.power >= 0
    }

    pub fn is_positive(&self) -> bool {
        !self.negative && !self.is_zero()
    }

    /// The value of a non-negative integer, or `u64::MAX` if it is larger.
    pub fn to_count(&self) -> Option<u64> {
        let unit = || 10u64.saturating_pow(self.power.min(20) as u32);
        let count = || self.significand().unwrap_or(u64::MAX).saturating_mul(unit());
        (self.is_integer() && !self.negative).then(count)
    }

    /// The ordinary JSON spellings: the plain one, then those of Python's and JavaScript's writers.
    /// There are none for a value that is not finite as a double.
    pub fn spellings(&self) -> Vec<String> {
        let scale = self.scale();
        if scale >= i64::from(f64::MAX_10_EXP) && self.to_f64().is_infinite() {
            return Vec::new();
        }
        let mut spellings = Vec::new();
        if scale >= LEAST_PLAIN_SCALE {
            spellings.push(self.plain());
        }
        if scale < -4 {
            spellings.push(self.scientific(2));
        }
        if (-9..-6).contains(&scale) {
            spellings.push(self.scientific(1));
        }
        spellings
    }

    pub(super) fn power_of_ten(power: i64) -> Self {
        Self::from_digits([b'1'], power)
    }

    /// The integer that the ASCII `digits` spell, times ten to the `power`.
    pub(super) fn from_digits(digits: impl IntoIterator<Item = u8>, power: i64) -> Self {
        let mut digits: SmallVec<_> = digits.into_iter().skip_while(|&d| d == b'0').collect();
        let Some(last) = digits.iter().rposition(|&digit| digit != b'0') else {
            return Self::zero();
        };
        let power = power + (digits.len() - 1 - last) as i64;
        digits.truncate(last + 1);
        Self { digits, power, negative: false }
    }

    /// `units` times ten to the `grid`.
    pub(super) fn from_units(units: &BigUint, grid: i32) -> Self {
        Self::from_digits(units.to_radix_be(10).into_iter().map(|digit| digit + b'0'), grid.into())
    }

    /// How many whole times ten to the `grid` fits into the magnitude.
    pub(super) fn units(&self, grid: i32) -> BigUint {
        let length = (self.scale() + 1 - i64::from(grid)).max(0) as usize;
        let digits = self.digits.iter().map(|digit| digit - b'0').chain(std::iter::repeat(0));
        BigUint::from_radix_be(&digits.take(length).collect::<Vec<_>>(), 10).unwrap_or_default()
    }

    pub(super) fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub(super) fn digits(&self) -> &[u8] {
        &self.digits
    }

    /// The digits as an integer, if that fits.
    pub(super) fn significand(&self) -> Option<u64> {
        let push = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        self.digits.iter().try_fold(0, push)
    }

    /// The power of ten of the last digit.
    pub(super) fn power(&self) -> i64 {
        self.power
    }

    /// The power of ten of the first digit.
    pub(super) fn scale(&self) -> i64 {
        self.power + self.digits.len().max(1) as i64 - 1
    }

    pub(super) fn negated(&self) -> Self {
        Self { negative: self.is_positive(), ..self.clone() }
    }

    pub(super) fn abs(&self) -> Self {
        Self { negative: false, ..self.clone() }
    }

    pub(super) fn to_f64(&self) -> f64 {
        self.scientific(1).parse().unwrap_or(f64::NAN)
    }

    pub(super) fn is_multiple_of(&self, divisor: &Self) -> bool {
        let is_finer = self.power < divisor.power;
        if self.is_zero() || divisor.is_zero() || is_finer || self.scale() < divisor.scale() {
            return self.is_zero();
        }
        // A divisor has fewer than four factors 2 or 5 for each digit, so more zeros add nothing.
        let zeros = (self.power - divisor.power).min(4 * divisor.digits.len() as i64) as u32;
        if let Some(divisor) = divisor.significand() {
            let digits = self.digits.iter().map(|digit| digit - b'0').chain((0..zeros).map(|_| 0));
            let push =
                |rest: u128, digit: u8| (rest * 10 + u128::from(digit)) % u128::from(divisor);
            return digits.fold(0, push) == 0;
        }
        let integer = |of: &Self| BigUint::parse_bytes(&of.digits, 10).unwrap_or_default();
        (integer(self) * BigUint::from(10u8).pow(zeros) % integer(divisor)).is_zero()
    }

    fn sign_and_digits(&self) -> (&str, &str) {
        let digits = if self.is_zero() { "0" } else { str::from_utf8(&self.digits).unwrap_or("0") };
        (if self.negative { "-" } else { "" }, digits)
    }

    fn plain(&self) -> String {
        let (sign, digits) = self.sign_and_digits();
        if self.is_integer() {
            return [sign, digits, &"0".repeat(self.power as usize)].concat();
        }
        match usize::try_from(self.scale()) {
            Ok(last) => [sign, &digits[..=last], ".", &digits[last + 1..]].concat(),
            Err(_) => [sign, "0.", &"0".repeat((-1 - self.scale()) as usize), digits].concat(),
        }
    }

    /// The normalised form, with an exponent of at least `width` digits.
    fn scientific(&self, width: usize) -> String {
        let (sign, digits) = self.sign_and_digits();
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{sign}{first}{point}{rest}e{:+0width$}", self.scale(), width = width + 1)
    }
}

impl From<u64> for Decimal {
    fn from(value: u64) -> Self {
        let places = (0..=value.checked_ilog10().unwrap_or(0)).rev();
        Self::from_digits(places.map(|place| b'0' + (value / 10u64.pow(place) % 10) as u8), 0)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let sign = |of: &Self| i8::from(of.is_positive()) - i8::from(of.negative);
        sign(self).cmp(&sign(other)).then_with(|| {
            let order = (self.scale(), self.digits()).cmp(&(other.scale(), other.digits()));
            if self.negative { order.reverse() } else { order }
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A JSON spelling that is never much longer than the digits.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_short = (-6..21).contains(&self.scale());
        f.write_str(&if is_short { self.plain() } else { self.scientific(1) })
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `digits`, which are not zero, without the zeros at their end, and how many those are.
#[inline]
pub(super) fn strip_zeros<T: Integer + From<u8> + Copy>(mut digits: T) -> (T, u32) {
    let (ten, mut zeros) = (T::from(10), 0);
    while digits.is_multiple_of(&ten) {
        digits = digits / ten;
        zeros += 1;
    }
    (digits, zeros)
}
