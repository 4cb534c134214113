//! The shortest way to finish a number.

use smallvec::SmallVec;

use super::numbers::Form;
use super::scanner::Phase;
use super::{Decimal, NumberState, Numbers};
use crate::automaton::scanner::Scanner;

/// The bytes of a number, in the order that breaks ties. `E` and `+` never shorten one.
const BYTES: &[u8] = b"0123456789.e-";

/// The exponents that two, three, four and five bytes spell, with the `e`.
const EXPONENTS: [(i32, i32); 4] = [(0, 9), (-9, 99), (-99, 999), (-999, 999)];

/// The states along a text, each with the index in `BYTES` of the byte that follows it.
type Path = SmallVec<[(NumberState, usize); 4]>;

impl Numbers {
    /// The most bytes of any number: its digits, a point, two signs and an exponent.
    pub fn longest_text(&self) -> u64 {
        self.digits as u64 + 4 + super::EXPONENT_DIGITS as u64
    }

    /// The most bytes that [`shortest_finish`](Self::shortest_finish) appends, from any state.
    pub fn longest_finish(&self) -> u64 {
        let to_interval = |[low, high]: &[Decimal; 2]| match self.form {
            // A sign, and one digit more than the first number has.
            Form::Integer => low.scale() + 3,
            // The digits of an end, the zeros before or after them, punctuation and an exponent.
            _ => {
                let digits = low.digits().len().max(high.digits().len()) as i64;
                digits + low.scale().max(-high.scale()).max(0) + 8
            }
        };
        match self.form {
            Form::Any => 1,
            _ if self.is_dense => {
                let intervals = self.sides.iter().flat_map(|side| &side.ends);
                self.longest_text().min(intervals.map(to_interval).fold(2, i64::max) as u64)
            }
            _ => self.longest_text(),
        }
    }

    /// Appends the first of the shortest texts that finish the number. After its first byte, that
    /// is the rest of it.
    pub fn shortest_finish(&self, state: NumberState, out: &mut Vec<u8>) {
        if self.is_final(state) {
            return;
        }
        // Double the length until a text is found, then halve the doubt.
        let mut lengths = (0..=self.digits.ilog2() + 2).map(|doublings| 1 << doublings);
        let found = lengths.find_map(|length| Some((length, self.finish_within(state, length)?)));
        let Some((length, mut best)) = found else { return };
        let mut least = length / 2 + 1;
        while least < best.len() {
            let length = least.midpoint(best.len());
            match self.finish_within(state, length) {
                Some(shorter) => best = shorter,
                None => least = length + 1,
            }
        }
        out.extend(best.iter().map(|&(_, choice)| BYTES[choice]));
    }

    /// The first text of one to `length` bytes that finishes the number.
    fn finish_within(&self, start: NumberState, length: usize) -> Option<Path> {
        let mut path = Path::new();
        let (mut state, mut choice) = (start, 0);
        loop {
            let Some(&byte) = BYTES.get(choice) else {
                (state, choice) = path.pop().map(|(state, tried)| (state, tried + 1))?;
                continue;
            };
            let left = length - path.len() - 1;
            match self.step(state, byte) {
                Some(next) if self.is_final(next) => {
                    path.push((state, choice));
                    return Some(path);
                }
                Some(next) if left > 0 && self.may_finish_within(next, left as i32) => {
                    path.push((state, choice));
                    (state, choice) = (next, 0);
                }
                _ => choice += 1,
            }
        }
    }

    /// Among significant digits this errs only along the digits of an interval's end, so the
    /// search does not branch.
    fn may_finish_within(&self, state: NumberState, length: i32) -> bool {
        let (scale, left) = (state.scale(), self.digits_left(state));
        let reaches = |low, high, room: i32| self.reaches(state, low, high, room.clamp(0, left));
        let point = i32::from(state.phase == Phase::Whole);
        let plain = match state.phase {
            Phase::Whole => {
                let top = scale + length.min(left);
                reaches(top, top, length) || reaches(scale, top - 1, length - point)
            }
            Phase::Point | Phase::Fraction => reaches(scale, scale, length),
            _ => return true,
        };
        let needed = i32::from(state.phase == Phase::Point);
        let mut exponents = (2..=length - needed).zip(EXPONENTS);
        let scientific = |(bytes, (low, high))| reaches(low, high, length - bytes - point);
        plain || self.form == Form::Any || (self.takes_exponent(state) && exponents.any(scientific))
    }
}
