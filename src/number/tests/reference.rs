//! The slow and obvious meaning of rules: exact fractions, and the standard library's doubles.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::Zero;

use super::clauses;

/// A well-formed JSON number, worth `units` times ten to the `power`.
pub struct Literal {
    pub text: String,
    units: BigInt,
    power: i32,
    double: f64,
}

impl Literal {
    pub fn new(text: &str) -> Option<Self> {
        jiter::Jiter::new(text.as_bytes())
            .next_number_bytes()
            .ok()
            .filter(|n| n.len() == text.len())?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        Some(Self {
            text: text.to_owned(),
            units: mantissa.replace('.', "").parse().ok()?,
            power: exponent.parse::<i16>().ok().map(i32::from)? - places,
            double: text.parse().ok()?,
        })
    }

    fn aligned(&self, other: &Self) -> [BigInt; 2] {
        let power = self.power.min(other.power);
        [self, other].map(|one| &one.units * BigInt::from(10).pow((one.power - power) as u32))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let [left, right] = self.aligned(other);
        left.cmp(&right)
    }

    pub fn is_multiple_of(&self, other: &Self) -> bool {
        let [left, right] = self.aligned(other);
        (left % right).is_zero()
    }

    pub fn significant_digits(&self) -> usize {
        self.units.magnitude().to_string().trim_end_matches('0').len()
    }
}

pub struct Reference {
    clauses: Vec<(String, Literal)>,
    /// Whether the rules leave out all integers.
    fractional: bool,
    /// Whether they leave out multiples among numbers that need not be whole.
    pub has_few_digits: bool,
}

impl Reference {
    pub fn new(rules: &str) -> Self {
        let clauses: Vec<_> = clauses(rules)
            .map(|(operator, operand)| (operator.to_owned(), Literal::new(operand).unwrap()))
            .collect();
        let one = Literal::new("1").unwrap();
        let fractional = clauses.iter().any(|(op, value)| op == "!%" && one.is_multiple_of(value));
        let has = |operator: &str| clauses.iter().any(|(op, _)| op == operator);
        let has_few_digits = has("!%") && !has("int");
        Self { clauses, fractional, has_few_digits }
    }

    /// Whether the exact value passes.
    pub fn contains(&self, number: &Literal) -> bool {
        self.clauses.iter().all(|(operator, operand)| match operator.as_str() {
            ">=" => number.compare(operand).is_ge(),
            ">" => number.compare(operand).is_gt(),
            "<=" => number.compare(operand).is_le(),
            "<" => number.compare(operand).is_lt(),
            "!=" => number.compare(operand).is_ne(),
            "!%" => !number.is_multiple_of(operand),
            _ => number.is_multiple_of(operand),
        })
    }

    fn holds_as_double(&self, double: f64) -> bool {
        let holds = |(operator, operand): &(String, Literal)| match operator.as_str() {
            ">=" => double >= operand.double,
            ">" => double > operand.double,
            "<=" => double <= operand.double,
            "<" => double < operand.double,
            "!=" => double != operand.double,
            "!%" if self.has_few_digits && (double.is_normal() || double == 0.0) => {
                let short = Literal::new(&format!("{double:.14e}")).unwrap();
                short.double != double || !short.is_multiple_of(operand)
            }
            _ => true,
        };
        double.is_finite()
            && self.clauses.iter().all(holds)
            && !(self.fractional && double.fract() == 0.0)
    }

    fn is_well_spelled(&self, text: &str) -> bool {
        if self.clauses.iter().any(|(operator, _)| operator == "int") {
            return !text.contains(['.', 'e', 'E']) && text != "-0";
        }
        let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else { return true };
        let whole = mantissa.trim_start_matches('-').split('.').next().unwrap();
        exponent.trim_start_matches(['+', '-']).len() <= 3
            && (self.clauses.is_empty() || (whole.len() == 1 && whole != "0"))
    }

    /// Whether the text is valid, leaving aside how many digits it has.
    pub fn accepts(&self, number: &Literal) -> bool {
        self.is_well_spelled(&number.text)
            && self.holds_as_double(number.double)
            && self.contains(number)
    }
}
