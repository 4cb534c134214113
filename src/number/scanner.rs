//! Reads a number byte by byte, and refuses a byte as soon as no valid number can follow.
//!
//! Digits stand for the numbers that start with them, at every scale that more whole digits or an
//! exponent could give them. They can go on if at some scale those numbers include the end of an
//! interval, or lie inside an interval and include a point of the lattice.

use super::intervals::{Intervals, Meeting, Rank};
use super::lattice::Residue;
use super::numbers::Form;
use super::{EXACT_DIGITS, EXPONENT_DIGITS, LARGEST_EXPONENT, Numbers};
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;

/// What was read last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    #[default]
    Start,
    Minus,
    /// `0`, `0.` and `0.0`: no significant digit yet.
    Zero,
    ZeroPoint,
    ZeroFraction,
    /// `1`, `1.` and `1.0`.
    Whole,
    Point,
    Fraction,
    /// `1e`.
    Mark,
    /// `1e+` or `1e1`, and `1e-` or `1e-1`.
    Exponent,
    NegativeExponent,
}

/// A place in a number. It forgets what can no longer matter, so that most prefixes share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NumberState {
    residue: Residue,
    rank: Rank,
    /// The digits before the exponent.
    digits: i16,
    /// The power of ten of the first significant digit, before the exponent.
    scale: i16,
    exponent: i16,
    exponent_digits: u8,
    /// How many more digits are known to be allowed, whatever they are. They skip the search.
    free_digits: u8,
    pub(super) phase: Phase,
    negative: bool,
}

impl NumberState {
    /// How many more significant digits are certainly allowed, whatever they are.
    pub fn free_digits(self) -> u32 {
        self.free_digits.into()
    }

    /// The fewest distinct doubles that the number can still come to be.
    pub fn values_ahead(self) -> u64 {
        let room = (EXACT_DIGITS as i32 - self.significant()).max(0) as u32;
        10u64.pow(room.min(self.free_digits()))
    }

    pub(super) fn scale(self) -> i32 {
        self.scale.into()
    }

    /// The phase and scale that one more significant digit gives.
    #[inline]
    fn before_digit(self) -> Self {
        let is_whole = self.phase == Phase::Whole;
        let phase = if is_whole { Phase::Whole } else { Phase::Fraction };
        Self { phase, scale: self.scale + i16::from(is_whole), ..self }
    }

    /// The digits from the first that is not zero.
    #[inline]
    fn significant(self) -> i32 {
        (self.digits + self.scale.min(0)).into()
    }
}

impl Numbers {
    pub fn start(&self) -> NumberState {
        NumberState::default()
    }

    #[inline]
    fn side(&self, state: NumberState) -> &Intervals {
        &self.sides[usize::from(state.negative)]
    }

    #[inline]
    pub(super) fn digits_left(&self, state: NumberState) -> i32 {
        self.digits - i32::from(state.digits)
    }

    #[inline]
    pub(super) fn takes_exponent(&self, state: NumberState) -> bool {
        self.form == Form::Any || (self.form == Form::Normalised && state.scale == 0)
    }

    /// Whether a valid number starts with the state's significant digits, has at most `room` more,
    /// and has a scale from `low` to `high`. It does not count the digits of an interval's end.
    #[inline]
    pub(super) fn reaches(&self, state: NumberState, low: i32, high: i32, room: i32) -> bool {
        self.reach(state, low, high, room) != Meeting::Nothing
    }

    #[inline]
    fn reach(&self, state: NumberState, low: i32, high: i32, room: i32) -> Meeting {
        self.search(state, low, high, |scale| {
            self.lattice.extends(
                state.residue,
                scale + 1 - state.significant(),
                self.room(state, room),
            )
        })
    }

    /// How many of `digits` more can be significant.
    #[inline]
    fn room(&self, state: NumberState, digits: i32) -> i32 {
        digits.min(self.lattice.precision - state.significant()).max(0)
    }

    /// Tries the scales from the top. `on_lattice` decides for those inside an interval.
    #[inline]
    fn search(
        &self,
        state: NumberState,
        low: i32,
        mut high: i32,
        on_lattice: impl Fn(i32) -> bool,
    ) -> Meeting {
        loop {
            match self.side(state).meet(state.rank, low, high) {
                Meeting::Inside(scale) if !self.is_dense && !on_lattice(scale) => high = scale - 1,
                meeting => return meeting,
            }
            // A multiple at a lower scale would have given one at this scale.
            if self.lattice.has_no_gaps() {
                return Meeting::Nothing;
            }
        }
    }

    /// The least and the greatest scale that the state's digits can still get.
    #[inline]
    fn scales(&self, state: NumberState) -> (i32, i32) {
        let scale = state.scale();
        if self.takes_exponent(state) {
            (scale - LARGEST_EXPONENT, scale + LARGEST_EXPONENT)
        } else if state.phase == Phase::Whole {
            (scale, self.digits - 1)
        } else {
            (scale, scale)
        }
    }

    /// Counts a significant digit in a state whose phase and scale are already those after it.
    #[inline]
    fn append(&self, mut state: NumberState, byte: u8) -> NumberState {
        if !self.is_dense {
            let least_power = self.scales(state).0 - state.significant();
            state.residue = self.lattice.push(state.residue, byte - b'0', least_power);
        }
        state.digits += 1;
        state
    }

    /// Like `append`, for a digit that may not be allowed.
    #[inline]
    fn push(&self, mut state: NumberState, byte: u8) -> Option<NumberState> {
        let length = state.significant();
        if self.digits_left(state) == 0 || (length >= self.lattice.precision && byte != b'0') {
            return None;
        }
        state.rank = self.side(state).push(state.rank, length as usize, byte);
        self.keep(self.append(state, byte))
    }

    /// Gives the state if it can go on, in the form that it shares with others.
    #[inline]
    fn keep(&self, mut state: NumberState) -> Option<NumberState> {
        let (low, high) = self.scales(state);
        let next_end = self.side(state).next_end(low);
        if next_end > high {
            state.rank = Rank::default();
        }
        let left = self.digits_left(state);
        let mut free = match self.reach(state, low, high, left) {
            Meeting::Nothing => return None,
            Meeting::Inside(top) if state.rank.is_settled() => {
                let power = top + 1 - state.significant();
                let free = self.lattice.free_digits(power, self.room(state, left));
                if state.phase == Phase::Whole { free.min(power) } else { free }
            }
            _ => 0,
        };
        if state.phase == Phase::Whole && self.form != Form::Any {
            // Past an end's scale the rank may be forgotten, and a second digit bars an exponent.
            free = if self.takes_exponent(state) { 0 } else { free.min(next_end - low) };
        }
        state.free_digits = free.clamp(0, u8::MAX.into()) as u8;
        Some(state)
    }

    /// A digit after nothing but zeros. `phase` is the one that a significant digit leads to.
    fn first_digit(&self, state: NumberState, byte: u8, phase: Phase) -> Option<NumberState> {
        let first = NumberState { rank: self.side(state).root(), scale: -state.digits, ..state };
        if byte != b'0' {
            return self.push(NumberState { phase, ..first }, byte);
        }
        // Common readers take `-0` for a float, and then refuse it as an integer.
        if state.phase == Phase::Minus && self.form == Form::Integer {
            return None;
        }
        let phase = if phase == Phase::Whole { Phase::Zero } else { Phase::ZeroFraction };
        let next = NumberState { phase, digits: state.digits + 1, ..state };
        (self.digits_left(next) >= 0 && self.follows_zeros(next)).then_some(next)
    }

    /// Whether a valid number starts with the zeros read so far.
    fn follows_zeros(&self, state: NumberState) -> bool {
        let any_digits = NumberState { rank: self.side(state).root(), ..state };
        let on_lattice = |scale: i32| {
            let room = (self.digits + scale).min(self.lattice.precision) - 1;
            let residue = |digit| self.lattice.push(Residue::default(), digit, scale);
            (1..=9).any(|digit| self.lattice.extends(residue(digit), scale, room))
        };
        let high = (-state.digits).into();
        self.has_zero
            || self.search(any_digits, 1 - self.digits, high, on_lattice) != Meeting::Nothing
    }

    fn point(&self, state: NumberState) -> Option<NumberState> {
        if self.form == Form::Integer || self.digits_left(state) == 0 {
            return None;
        }
        if state.phase == Phase::Zero {
            return Some(NumberState { phase: Phase::ZeroPoint, ..state });
        }
        self.keep(NumberState { phase: Phase::Point, ..state })
    }

    /// The state when no more significant digits will come.
    #[inline]
    fn close(&self, state: NumberState) -> NumberState {
        let rank = self.side(state).close(state.rank, state.significant() as usize);
        NumberState { rank, ..state }
    }

    fn mark(&self, state: NumberState) -> Option<NumberState> {
        if matches!(state.phase, Phase::Zero | Phase::ZeroFraction) {
            // Zero takes any exponent, like digits too small for one to make them overflow.
            let tiny = NumberState { scale: -LARGEST_EXPONENT as i16, ..self.start() };
            return (self.form == Form::Any).then_some(NumberState { phase: Phase::Mark, ..tiny });
        }
        let digits = if self.is_dense { 0 } else { state.digits };
        let next = NumberState { phase: Phase::Mark, digits, free_digits: 0, ..self.close(state) };
        let (low, high) = self.scales(next);
        (self.takes_exponent(state) && self.reaches(next, low, high, 0)).then_some(next)
    }

    /// Whether an exponent from `low` to `high`, with the state's sign, makes the number valid.
    fn has_exponent(&self, state: NumberState, low: i32, high: i32) -> bool {
        let (low, high) = if state.phase == Phase::Exponent { (low, high) } else { (-high, -low) };
        self.reaches(state, state.scale() + low, state.scale() + high, 0)
    }

    fn exponent_sign(&self, state: NumberState, phase: Phase) -> Option<NumberState> {
        let next = NumberState { phase, ..state };
        self.has_exponent(next, 0, LARGEST_EXPONENT).then_some(next)
    }

    fn exponent_digit(&self, mut state: NumberState, byte: u8) -> Option<NumberState> {
        let left = (EXPONENT_DIGITS - state.exponent_digits).checked_sub(1)?;
        state.exponent = state.exponent * 10 + i16::from(byte - b'0');
        state.exponent_digits += 1;
        let exponent = i32::from(state.exponent);
        let mut units = (0..=left).map(|more| 10i32.pow(more.into()));
        let is_live =
            units.any(|unit| self.has_exponent(state, exponent * unit, (exponent + 1) * unit - 1));
        is_live.then_some(state)
    }

    #[inline(never)]
    fn checked_step(&self, state: NumberState, byte: u8) -> Option<NumberState> {
        use Phase::*;
        match (state.phase, byte) {
            (Whole | Point | Fraction, b'0'..=b'9') => self.push(state.before_digit(), byte),
            (Start, b'-') if !self.sides[1].is_empty() => {
                Some(NumberState { phase: Minus, negative: !self.is_symmetric, ..state })
            }
            (Start | Minus, b'0'..=b'9') => self.first_digit(state, byte, Whole),
            (ZeroPoint | ZeroFraction, b'0'..=b'9') => self.first_digit(state, byte, Fraction),
            (Zero | Whole, b'.') => self.point(state),
            (Zero | ZeroFraction | Whole | Fraction, b'e' | b'E') => self.mark(state),
            (Mark, b'+') => self.exponent_sign(state, Exponent),
            (Mark, b'-') => self.exponent_sign(state, NegativeExponent),
            (Mark, b'0'..=b'9') => {
                self.exponent_digit(NumberState { phase: Exponent, ..state }, byte)
            }
            (Exponent | NegativeExponent, b'0'..=b'9') => self.exponent_digit(state, byte),
            _ => None,
        }
    }
}

impl Scanner for Numbers {
    type State = NumberState;

    // As a call, it copies the state twice and takes a fifth longer.
    #[inline(always)]
    fn step(&self, state: NumberState, byte: u8) -> Option<NumberState> {
        if state.free_digits == 0 || !byte.is_ascii_digit() {
            return self.checked_step(state, byte);
        }
        let state = NumberState { free_digits: state.free_digits - 1, ..state };
        Some(self.append(state.before_digit(), byte))
    }

    #[inline]
    fn is_final(&self, state: NumberState) -> bool {
        match state.phase {
            Phase::Zero | Phase::ZeroFraction => self.has_zero,
            Phase::Whole | Phase::Fraction => {
                self.reaches(self.close(state), state.scale(), state.scale(), 0)
            }
            Phase::Exponent | Phase::NegativeExponent if state.exponent_digits > 0 => {
                self.has_exponent(state, state.exponent.into(), state.exponent.into())
            }
            _ => false,
        }
    }

    #[inline]
    fn next_bytes(&self, state: NumberState) -> ByteSet {
        use Phase::*;
        match (state.phase, self.form) {
            (Start, _) => const { ByteSet::of(b"-0123456789") },
            (Zero, Form::Integer) => ByteSet::EMPTY,
            (Zero, _) => const { ByteSet::of(b".eE") },
            (Whole, Form::Normalised | Form::Any) => const { ByteSet::of(b"0123456789.eE") },
            (ZeroFraction | Fraction, _) => const { ByteSet::of(b"0123456789eE") },
            (Mark, _) => const { ByteSet::of(b"+-0123456789") },
            _ => const { ByteSet::of(b"0123456789") },
        }
    }
}
