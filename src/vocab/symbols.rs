//! A fixed partition of the characters into at most 128 symbols, so that a set of them is one integer.
//!
//! Each printable ASCII character is a symbol, numbered by its code. The codes of the rare control
//! characters are lent to blocks of Unicode. The choice of blocks affects speed only: where an
//! automaton tells the characters of a block apart, their tokens are walked one by one.

use crate::byte_set::ByteSet;

pub(crate) type Symbol = u8;

/// Bit `s` stands for symbol `s`.
pub(crate) type Symbols = u128;

const CONTROL: Symbol = 0;
/// Bytes that no text can hold at this place.
const INVALID: Symbol = 1;
/// The first bytes of a character, which may still become one of several symbols.
const MIXED: Symbol = 2;
/// ECMA-262's white space and line terminators, which `\s` and `.` single out.
const SPACE: Symbol = 3;
const LINE_END: Symbol = 4;
const C1_CONTROL: Symbol = 5;
const SIGN: Symbol = 6;
const LATIN_1: Symbol = 7;
const LATIN_A: Symbol = 8;
const TIMES: Symbol = 12;
const LATIN_B: Symbol = 14;
const MARK: Symbol = 15;
const GREEK: Symbol = 16;
const RUSSIAN: Symbol = 17;
const CYRILLIC: Symbol = 18;
const HEBREW_ARABIC: Symbol = 19;
const INDIC_THAI: Symbol = 20;
const OTHER_SCRIPT: Symbol = 21;
const PUNCTUATION: Symbol = 22;
const HIRAGANA: Symbol = 23;
const KATAKANA: Symbol = 24;
const HAN: Symbol = 25;
const RARE_EAST_ASIAN: Symbol = 26;
const HANGUL: Symbol = 27;
const COMPATIBILITY: Symbol = 28;
const ASTRAL: Symbol = 29;

/// The first code point and the symbol of each block beyond ASCII.
#[rustfmt::skip]
const BLOCKS: [(u32, Symbol); 45] = [
    (0x80, C1_CONTROL), (0xa0, SPACE), (0xa1, SIGN), (0xc0, LATIN_1), (0xd7, TIMES),
    (0xd8, LATIN_1), (0xf7, TIMES), (0xf8, LATIN_1), (0x100, LATIN_A), (0x180, LATIN_B),
    (0x250, MARK), (0x370, GREEK), (0x400, CYRILLIC), (0x410, RUSSIAN), (0x450, CYRILLIC),
    (0x500, HEBREW_ARABIC), (0x800, INDIC_THAI), (0x1000, OTHER_SCRIPT), (0x1680, SPACE),
    (0x1681, OTHER_SCRIPT), (0x1e00, LATIN_B), (0x1f00, GREEK), (0x2000, SPACE),
    (0x200b, PUNCTUATION), (0x2028, LINE_END), (0x202a, PUNCTUATION), (0x202f, SPACE),
    (0x2030, PUNCTUATION), (0x205f, SPACE), (0x2060, PUNCTUATION), (0x3000, SPACE),
    (0x3001, PUNCTUATION), (0x3040, HIRAGANA), (0x30a0, KATAKANA), (0x3100, RARE_EAST_ASIAN),
    (0x4e00, HAN), (0x9fa6, RARE_EAST_ASIAN), (0xac00, HANGUL), (0xd7a4, RARE_EAST_ASIAN),
    (0xe000, COMPATIBILITY), (0xfeff, SPACE), (0xff00, COMPATIBILITY), (0x10000, ASTRAL),
    (0x20000, RARE_EAST_ASIAN), (0x40000, ASTRAL),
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
    let odd = 1 << INVALID | 1 << MIXED | 1 << SPACE | 1 << LINE_END | 1 << C1_CONTROL;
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
        ASCII_CONTROLS | 1 << INVALID | 1 << MIXED | symbols_of(b"\"\\"),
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

fn of_code(code: u32) -> Symbol {
    match u8::try_from(code) {
        Ok(byte @ ..0x80) => of_ascii(byte),
        _ => BLOCKS[BLOCKS.partition_point(|block| block.0 <= code) - 1].1,
    }
}

/// The inclusive ranges of code points beyond ASCII, each with the symbols that may stand for one
/// of its characters.
pub(crate) fn non_ascii_ranges() -> impl Iterator<Item = (u32, u32, Symbols)> {
    let ends = BLOCKS[1..].iter().map(|next| next.0 - 1).chain([char::MAX as u32]);
    BLOCKS.iter().zip(ends).map(|(&(low, symbol), high)| (low, high, 1 << symbol | 1 << MIXED))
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

/// Appends a symbol for each character of a token, a last incomplete one included.
pub(super) fn read(token: &[u8], out: &mut Vec<Symbol>) {
    let mut chunks = token.utf8_chunks().peekable();
    while let Some(chunk) = chunks.next() {
        out.extend(chunk.valid().chars().map(|c| of_code(c.into())));
        let rest = chunk.invalid();
        if let Err(error) = str::from_utf8(rest) {
            let may_go_on = chunks.peek().is_none() && error.error_len().is_none();
            out.push(if may_go_on { of_prefix(rest) } else { INVALID });
        }
    }
}

/// The symbol of all characters whose UTF-8 starts with `prefix`.
fn of_prefix(prefix: &[u8]) -> Symbol {
    let total = prefix[0].leading_ones() as usize;
    let lead = u32::from(prefix[0] & 0x7f >> total);
    let bits = prefix[1..].iter().fold(lead, |bits, &byte| bits << 6 | u32::from(byte & 0x3f));
    let free = 6 * (total - prefix.len());
    let low = (bits << free).max([0x80, 0x800, 0x10000][total - 2]);
    let high = ((bits + 1) << free) - 1;
    let is_split = BLOCKS.iter().any(|block| low < block.0 && block.0 <= high);
    if is_split { MIXED } else { of_code(low) }
}
