//! The parts of a pattern that stand for one character: literals, escapes and classes.

use super::{Parsed, Parser, invalid, unsupported};
use crate::automaton::expr::ExprId;
use crate::automaton::ranges::{
    CharRange, EVERY_CHAR, gaps, normalize, of_class, of_code_points, to_class,
};
use crate::automaton::regex::{ASCII_WORD, named_class};
use crate::automaton::spelling::astral;

pub(super) const ANY: &[CharRange] = &[EVERY_CHAR];
pub(super) const NOT_LINE_END: &[CharRange] =
    &[('\0', '\t'), ('\x0b', '\x0c'), ('\x0e', '\u{2027}'), ('\u{202a}', char::MAX)];
const DIGIT: &[CharRange] = &[('0', '9')];
/// The long s and the Kelvin sign fold to ASCII letters.
const CASELESS_WORD: &[CharRange] = &[
    ('0', '9'),
    ('A', 'Z'),
    ('_', '_'),
    ('a', 'z'),
    ('\u{17f}', '\u{17f}'),
    ('\u{212a}', '\u{212a}'),
];
const SPACE: &[CharRange] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];

/// The work of finding a Unicode property, beside that for each of its ranges.
const PROPERTY_WORK: usize = 500;

impl Parser<'_> {
    pub(super) fn word_chars(&self) -> &'static [CharRange] {
        if self.flags.ignore_case { CASELESS_WORD } else { ASCII_WORD }
    }

    pub(super) fn literal(&mut self, code: u32) -> Parsed<ExprId> {
        match char::from_u32(code) {
            Some(c) if !self.flags.ignore_case => Ok(self.tree.chars(&[(c, c)])),
            _ => {
                self.add_range(code, code)?;
                Ok(self.finish_set(false))
            }
        }
    }

    pub(super) fn escaped_atom(&mut self, offset: usize) -> Parsed<ExprId> {
        if self.rest().starts_with("k<") {
            return Err(unsupported("a back-reference", offset));
        }
        if let Some(number) = self.number().filter(|_| !self.source[offset..].starts_with("\\0")) {
            self.lowest_number = self.lowest_number.into_iter().chain([(number, offset)]).min();
        }
        self.at = offset + 1;
        match self.escape(offset)? {
            Some(code) => self.literal(code),
            None => Ok(self.finish_set(false)),
        }
    }

    /// Reads a class after its `[`.
    pub(super) fn class(&mut self, offset: usize) -> Parsed<ExprId> {
        let negated = self.eat("^");
        while !self.eat("]") {
            let start = self.at;
            let low = self.class_atom(offset)?;
            if self.rest().starts_with("-]") || !self.eat("-") {
                low.map_or(Ok(()), |code| self.add_range(code, code))?;
                continue;
            }
            match (low, self.class_atom(offset)?) {
                (Some(low), Some(high)) if low > high => {
                    return Err(invalid("the range is out of order", start));
                }
                (Some(low), Some(high)) => self.add_range(low, high)?,
                // Beside a set, as in `[\w-.]`, the hyphen stands for itself.
                (low, high) => {
                    for code in [low, Some('-' as u32), high].into_iter().flatten() {
                        self.add_range(code, code)?;
                    }
                }
            }
        }
        Ok(self.finish_set(negated))
    }

    /// Gives the next code point of a class, or adds a set such as `\d`.
    fn class_atom(&mut self, class_offset: usize) -> Parsed<Option<u32>> {
        match self.next_char() {
            None => Err(invalid("`[` is never closed", class_offset)),
            Some('\\') if self.eat("b") => Ok(Some(8)),
            Some('\\') => self.escape(self.at - 1),
            Some(c) => Ok(Some(c as u32)),
        }
    }

    /// Gives the code point that follows the backslash at `offset`, or adds a set such as `\d`.
    fn escape(&mut self, offset: usize) -> Parsed<Option<u32>> {
        let c = self.next_char().ok_or_else(|| invalid("nothing follows the backslash", offset))?;
        let code = match c {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => {
                let set = match c {
                    'd' | 'D' => DIGIT,
                    's' | 'S' => SPACE,
                    _ => self.word_chars(),
                };
                self.fuel.spend(2 * set.len())?;
                self.add_set(set, c.is_ascii_uppercase());
                return Ok(None);
            }
            'p' | 'P' => return self.add_property(c == 'P', offset).map(|()| None),
            't' => Some(0x9),
            'n' => Some(0xa),
            'v' => Some(0xb),
            'f' => Some(0xc),
            'r' => Some(0xd),
            'c' => self.next_char().filter(char::is_ascii_alphabetic).map(|c| c as u32 % 32),
            'x' | 'u' if self.eat("{") => {
                let digits = self.take_while(usize::MAX, u8::is_ascii_hexdigit);
                u32::from_str_radix(digits, 16).ok().filter(|_| self.eat("}"))
            }
            'x' => self.hex(2),
            'u' => self.hex(4).map(|unit| self.join_surrogates(unit)),
            'U' => self.hex(8),
            '0'..='7' => {
                self.at -= 1;
                let most = if c <= '3' { 3 } else { 2 };
                u32::from_str_radix(self.take_while(most, |b| (b'0'..=b'7').contains(b)), 8).ok()
            }
            // Other dialects give these meanings that ECMA-262 lacks.
            _ if c.is_ascii_alphabetic() => None,
            _ => Some(c as u32),
        };
        match code {
            Some(code) if code <= char::MAX as u32 => Ok(Some(code)),
            _ => Err(invalid(&format!("`\\{c}` starts no valid escape"), offset)),
        }
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let digits = self.take_while(length, u8::is_ascii_hexdigit);
        u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length)
    }

    fn join_surrogates(&mut self, high: u32) -> u32 {
        let at = self.at;
        if (0xd800..0xdc00).contains(&high)
            && self.eat("\\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex(4)
        {
            return astral(high, low);
        }
        self.at = at;
        high
    }

    fn add_property(&mut self, negated: bool, offset: usize) -> Parsed<()> {
        let name = if self.eat("{") {
            self.take_until('}')
        } else {
            Some(self.take_while(1, u8::is_ascii_uppercase))
        };
        let set = match name {
            Some("Cs" | "Surrogate") => Some(Vec::new()),
            name => name.and_then(|name| named_class(&format!("\\p{{{name}}}"))),
        };
        let set = set.ok_or_else(|| invalid("unknown Unicode property", offset))?;
        self.fuel.spend(PROPERTY_WORK + 8 * set.len())?;
        let first = self.ranges.len();
        self.add_set(&set, negated);
        self.fold_case(first)
    }

    fn add_set(&mut self, set: &[CharRange], negated: bool) {
        if negated { self.ranges.extend(gaps(set)) } else { self.ranges.extend_from_slice(set) }
    }

    fn add_range(&mut self, low: u32, high: u32) -> Parsed<()> {
        let first = self.ranges.len();
        self.ranges.extend(of_code_points(low, high));
        self.fold_case(first)
    }

    /// Adds the other cases of the ranges from `first` on, if case is ignored.
    #[inline]
    fn fold_case(&mut self, first: usize) -> Parsed<()> {
        if self.flags.ignore_case {
            let ranges = self.ranges.split_off(first);
            let size: usize = ranges.iter().map(|&(low, high)| high as usize - low as usize).sum();
            self.fuel.spend(32 + size / 2 + 4 * size.min(3000))?;
            let mut class = to_class(ranges);
            class.case_fold_simple();
            self.ranges.extend(of_class(&class));
        }
        Ok(())
    }

    fn finish_set(&mut self, negated: bool) -> ExprId {
        normalize(&mut self.ranges);
        let set = if negated {
            self.tree.chars(&gaps(&self.ranges).collect::<Vec<_>>())
        } else {
            self.tree.chars(&self.ranges)
        };
        self.ranges.clear();
        set
    }
}
