//! The shortest way to finish a number.

use super::numbers::Form;
use super::scanner::Phase;
use super::{NumberState, Numbers};
use crate::automaton::scanner::Scanner;

/// The bytes of a number, in the order that breaks ties. `E` and `+` never shorten one.
const BYTES: &[u8] = b"0123456789.e-";

/// The exponents that two, three, four and five bytes spell, with the `e`.
const EXPONENTS: [(i32, i32); 4] = [(0, 9), (-9, 99), (-99, 999), (-999, 999)];

impl Numbers {
    /// Appends the first of the shortest texts that finish the number. After its first byte, that
    /// is the rest of it.
    pub fn shortest_finish(&self, state: NumberState, out: &mut Vec<u8>) {
        let start = out.len();
        // Nothing shorter than `least` finishes. The length doubles until a text is found.
        let (mut least, mut length) = (0, 0);
        while least <= 2 * self.digits && !self.finish_within(state, length, out) {
            (least, length) = (length + 1, 2 * length + 1);
        }
        let mut shorter = Vec::new();
        while least < (out.len() - start) as i32 {
            length = (least + (out.len() - start) as i32) / 2;
            if self.finish_within(state, length, &mut shorter) {
                out.truncate(start);
                out.append(&mut shorter);
            } else {
                least = length + 1;
            }
        }
    }

    /// Appends the first text of at most `length` bytes that finishes the number, if there is one.
    /// The recursion is as deep as a number is long.
    fn finish_within(&self, state: NumberState, length: i32, out: &mut Vec<u8>) -> bool {
        if self.is_final(state) {
            return true;
        }
        if length == 0 || !self.may_finish_within(state, length) {
            return false;
        }
        for &byte in BYTES {
            let Some(next) = self.step(state, byte) else { continue };
            out.push(byte);
            if self.finish_within(next, length - 1, out) {
                return true;
            }
            out.pop();
        }
        false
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
