//! A fixed partition of the characters into at most 128 symbols, so that a set of them is one integer.
//!
//! Each printable ASCII character is a symbol, numbered by its code. The codes of the rare control
//! characters are lent to the rest of Unicode: letters by script, marks, numbers, spaces and signs.
//! This choice affects speed only. Where an automaton tells the characters of a symbol apart, their
//! tokens are walked one by one.

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

use crate::byte_set::ByteSet;

pub(crate) type Symbol = u8;

/// Bit `s` stands for symbol `s`.
pub(crate) type Symbols = u128;

const CONTROL: Symbol = 0;
/// Bytes that no text can hold at this place.
const INVALID: Symbol = 1;
/// The first bytes of a character, which may still become one of several symbols, but no blank.
const PREFIX: Symbol = 2;
/// The same, where it may become a blank.
const BLANK_PREFIX: Symbol = 3;
/// ECMA-262's white space and line terminators, which `\s` and `.` single out.
const SPACE: Symbol = 4;
const LINE_END: Symbol = 5;
const C1_CONTROL: Symbol = 6;
const MARK: Symbol = 7;
const NUMBER: Symbol = 8;
const SIGN: Symbol = 12;
const OTHER_LETTER: Symbol = 14;
const LATIN_1: Symbol = 15;
const LATIN_A: Symbol = 16;
const LATIN_B: Symbol = 17;
const GREEK: Symbol = 18;
const RUSSIAN: Symbol = 19;
const CYRILLIC: Symbol = 20;
const HEBREW: Symbol = 21;
const ARABIC: Symbol = 22;
const INDIC: Symbol = 23;
const THAI: Symbol = 24;
const HIRAGANA: Symbol = 25;
const KATAKANA: Symbol = 26;
const HAN: Symbol = 27;
const HANGUL: Symbol = 28;

const BLANKS: Symbols = 1 << SPACE | 1 << LINE_END | 1 << C1_CONTROL;

/// The characters beyond ASCII that are no letters. The first class that has one gives its symbol.
const NON_LETTERS: [(&str, Symbol); 6] = [
    (r"[\x80-\x9f]", C1_CONTROL),
    (r"[\u2028\u2029]", LINE_END),
    (r"[\p{Zs}\ufeff]", SPACE),
    (r"\p{M}", MARK),
    (r"\p{N}", NUMBER),
    (r"\P{L}", SIGN),
];

/// The first code point of each block beyond ASCII, and the symbol of its letters.
#[rustfmt::skip]
const LETTERS: [(u32, Symbol); 23] = [
    (0x80, OTHER_LETTER), (0xc0, LATIN_1), (0x100, LATIN_A), (0x180, LATIN_B), (0x250, OTHER_LETTER),
    (0x370, GREEK), (0x400, CYRILLIC), (0x410, RUSSIAN), (0x450, CYRILLIC), (0x500, OTHER_LETTER),
    (0x590, HEBREW), (0x600, ARABIC), (0x700, OTHER_LETTER), (0x900, INDIC), (0xe00, THAI),
    (0xe80, OTHER_LETTER), (0x3040, HIRAGANA), (0x30a0, KATAKANA), (0x3100, OTHER_LETTER),
    (0x4e00, HAN), (0x9fa6, OTHER_LETTER), (0xac00, HANGUL), (0xd7a4, OTHER_LETTER),
];

pub(crate) const fn symbols_of(ascii: &[u8]) -> Symbols {
    let (mut symbols, mut index) = (0, 0);
    while index < ascii.len() {
        symbols |= 1 << of_ascii(ascii[index]);
        index += 1;
    }
    symbols
}

const fn span(first: u8, last: u8) -> Symbols {
    Symbols::MAX << first & Symbols::MAX >> (127 - last)
}

/// The symbols that stand for one byte, and are numbered by it.
pub(crate) const SINGLE_BYTES: Symbols = span(b' ', 0x7f) | symbols_of(b"\t\n\r");
const ASCII: Symbols = SINGLE_BYTES | symbols_of(b"\0\x0b");
pub(crate) const NON_ASCII: Symbols = !ASCII;
pub(crate) const ASCII_CONTROLS: Symbols = ASCII & span(0, 0x1f);

/// Sets that patterns often take or refuse whole, the larger first. Each gets a bitmap of its own.
pub(super) const GROUPS: [Symbols; 13] = {
    let (lower, upper, digits) = (span(b'a', b'z'), span(b'A', b'Z'), span(b'0', b'9'));
    let words = lower | upper | digits;
    let signs = span(b'!', b'~') & !words;
    let odd = 1 << INVALID | 1 << BLANK_PREFIX | BLANKS;
    [
        (words | signs | NON_ASCII) & !odd & !symbols_of(b"\"\\"),
        !words & !symbols_of(b" _-.:/"),
        words,
        NON_ASCII | ASCII_CONTROLS | symbols_of(b"\x7f\"\\<>"),
        lower,
        upper,
        NON_ASCII & !odd,
        span(b'g', b'z'),
        span(b'G', b'Z'),
        digits,
        symbols_of(b"!$&'()*;=~"),
        symbols_of(b"[]{}^`|"),
        ASCII_CONTROLS | 1 << INVALID | symbols_of(b"\"\\"),
    ]
};

#[inline]
pub(crate) const fn of_ascii(byte: u8) -> Symbol {
    match byte {
        b' '.. | b'\t'..=b'\x0b' | b'\r' => byte,
        b'\x0c' => b'\x0b',
        _ => CONTROL,
    }
}

/// The symbols whose bytes may be among `bytes`.
pub(crate) fn touched_by(bytes: ByteSet) -> Symbols {
    let of_byte = |byte: u8| if byte.is_ascii() { 1 << of_ascii(byte) } else { NON_ASCII };
    bytes.iter().fold(0, |symbols, byte| symbols | of_byte(byte))
}

pub(crate) fn members(mut symbols: Symbols) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let symbol = (symbols != 0).then(|| symbols.trailing_zeros() as usize)?;
        symbols &= symbols - 1;
        Some(symbol)
    })
}

/// The symbol of each character beyond ASCII.
pub(crate) struct SymbolTable {
    /// The first code point of each run of characters with one symbol.
    starts: Vec<u32>,
    /// The symbol of each run, as a set. All these symbols are below 32.
    sets: Vec<u32>,
}

impl SymbolTable {
    pub(super) fn new() -> Self {
        let classes = NON_LETTERS.map(|(source, symbol)| {
            match regex_syntax::parse(source).map(|hir| hir.into_kind()) {
                Ok(HirKind::Class(Class::Unicode(class))) => (class, symbol),
                _ => (ClassUnicode::empty(), symbol),
            }
        });
        let ranges = classes.iter().flat_map(|(class, _)| class.iter());
        let edges = ranges.flat_map(|range| [range.start() as u32, range.end() as u32 + 1]);
        let mut starts: Vec<u32> = edges.chain(LETTERS.map(|block| block.0)).collect();
        starts.retain(|&start| char::from_u32(start).is_some_and(|c| !c.is_ascii()));
        starts.sort_unstable();
        let symbol_at = |code: u32| {
            let has = |class: &ClassUnicode| {
                let after = class.ranges().partition_point(|range| range.start() as u32 <= code);
                class.ranges()[..after].last().is_some_and(|range| code <= range.end() as u32)
            };
            let letter = LETTERS[LETTERS.partition_point(|block| block.0 <= code) - 1].1;
            classes.iter().find(|(class, _)| has(class)).map_or(letter, |&(_, symbol)| symbol)
        };
        let mut runs: Vec<(u32, u32)> = starts.iter().map(|&at| (at, 1 << symbol_at(at))).collect();
        runs.dedup_by_key(|run| run.1);
        let (starts, sets) = runs.into_iter().unzip();
        Self { starts, sets }
    }

    /// The symbols of an inclusive range of code points beyond ASCII.
    fn of_range(&self, low: u32, high: u32) -> Symbols {
        let run_of = |code| self.starts.partition_point(|&start| start <= code) - 1;
        self.sets[run_of(low)..=run_of(high)].iter().fold(0, |all, set| all | set).into()
    }

    /// The symbols that may stand for a character beyond ASCII in an inclusive range.
    pub fn meeting(&self, low: char, high: char) -> Symbols {
        if high.is_ascii() {
            return 0;
        }
        let symbols = self.of_range(u32::from(low).max(0x80), high.into());
        symbols | 1 << BLANK_PREFIX | Symbols::from(symbols & !BLANKS != 0) << PREFIX
    }

    /// Appends a symbol for each character of a token, a last incomplete one included.
    pub(super) fn read(&self, token: &[u8], out: &mut Vec<Symbol>) {
        let mut chunks = token.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            out.extend(chunk.valid().chars().map(|c| match u8::try_from(c) {
                Ok(byte @ ..0x80) => of_ascii(byte),
                _ => self.of_range(c.into(), c.into()).trailing_zeros() as Symbol,
            }));
            let rest = chunk.invalid();
            if let Err(error) = str::from_utf8(rest) {
                let may_go_on = chunks.peek().is_none() && error.error_len().is_none();
                out.push(if may_go_on { self.of_prefix(rest) } else { INVALID });
            }
        }
    }

    /// The symbol of all characters whose UTF-8 starts with `prefix`.
    fn of_prefix(&self, prefix: &[u8]) -> Symbol {
        let total = prefix[0].leading_ones() as usize;
        let lead = u32::from(prefix[0] & 0x7f >> total);
        let bits = prefix[1..].iter().fold(lead, |bits, &byte| bits << 6 | u32::from(byte & 0x3f));
        let free = 6 * (total - prefix.len());
        let low = (bits << free).max([0x80, 0x800, 0x10000][total - 2]);
        match self.of_range(low, ((bits + 1) << free) - 1) {
            symbols if symbols.is_power_of_two() => symbols.trailing_zeros() as Symbol,
            symbols if symbols & BLANKS == 0 => PREFIX,
            _ => BLANK_PREFIX,
        }
    }
}
