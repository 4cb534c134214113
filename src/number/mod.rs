//! Exact decimal numbers, sets of them, and the reader of their JSON spellings.
//!
//! [`NumberRules`] says which values are valid. [`Numbers`] splits that into intervals for each
//! sign and a lattice of multiples, and reads a number's text against both.

mod decimal;
mod doubles;
mod finish;
mod intervals;
mod lattice;
mod numbers;
mod rules;
mod scanner;
#[cfg(test)]
mod tests;

pub(crate) use decimal::Decimal;
pub(crate) use numbers::Numbers;
pub(crate) use rules::NumberRules;
pub(crate) use scanner::NumberState;

use crate::byte_set::ByteSet;

/// All that numbers are spelled with.
pub(crate) const NUMBER_BYTES: ByteSet = ByteSet::of(b"0123456789.eE+-");

/// The decimal digits that every double keeps apart.
pub(crate) const EXACT_DIGITS: u32 = 15;

/// The most digits before the exponent, unless the rules' own constants need more.
const DIGITS: i32 = 64;
const EXPONENT_DIGITS: u8 = 3;
const LARGEST_EXPONENT: i32 = 999;
