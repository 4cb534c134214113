//! How characters are written as bytes: plain UTF-8, or the inside of a JSON string.

use crate::byte_set::ByteSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spelling {
    /// UTF-8 and nothing else.
    Raw,
    /// JSON with the short escapes, and `\uXXXX` for control and non-ASCII characters.
    Json,
    /// JSON with every escape.
    FreeJson,
}

/// The part of one character that has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Pending {
    #[default]
    None,
    /// `bits` has been read of a sequence of `total` bytes, of which `left` are to come.
    Utf8 {
        bits: u16,
        left: u8,
        total: u8,
    },
    Backslash,
    /// `\u` and all but `left` of its digits.
    Hex {
        bits: u16,
        left: u8,
    },
    /// A high surrogate, then `read` bytes of the escape for the low one. Its third and fourth
    /// digits give eight bits, its second two.
    Low {
        high: u16,
        bits: u8,
        read: u8,
    },
}

pub(crate) enum Decoded {
    Char(char),
    Partial(Pending),
}

/// The letter after a backslash, and the character that the two stand for.
const SHORT_ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 8),
    (b'f', 12),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];

impl Spelling {
    /// Reads one more byte. `Partial` does not promise that any character is still possible.
    #[inline]
    pub fn decode(self, pending: Pending, byte: u8) -> Option<Decoded> {
        match (pending, byte) {
            (Pending::None, 0..0x20 | b'"') if self != Self::Raw => None,
            (Pending::None, b'\\') if self != Self::Raw => {
                Some(Decoded::Partial(Pending::Backslash))
            }
            (Pending::None, 0..0x80) => Some(Decoded::Char(byte as char)),
            _ => self.decode_long(pending, byte),
        }
    }

    fn decode_long(self, pending: Pending, byte: u8) -> Option<Decoded> {
        let hex = || (byte as char).to_digit(16);
        let partial = match pending {
            Pending::None => {
                let total = byte.leading_ones() as u8;
                if !(2..=4).contains(&total) {
                    return None;
                }
                Pending::Utf8 { bits: u16::from(byte & 0x7f >> total), left: total - 1, total }
            }
            Pending::Utf8 { .. } if byte & 0xc0 != 0x80 => return None,
            Pending::Utf8 { bits, left, total } => {
                let bits = u32::from(bits) << 6 | u32::from(byte & 0x3f);
                if left == 1 {
                    let shortest = char::from_u32(bits).filter(|c| c.len_utf8() == total as usize);
                    return shortest.map(Decoded::Char);
                }
                Pending::Utf8 { bits: bits as u16, left: left - 1, total }
            }
            Pending::Backslash if byte == b'u' => Pending::Hex { bits: 0, left: 4 },
            Pending::Backslash => {
                let escape = SHORT_ESCAPES.iter().find(|escape| escape.0 == byte)?;
                return Some(Decoded::Char(escape.1 as char));
            }
            Pending::Hex { bits, left } => match (bits << 4 | hex()? as u16, left) {
                (bits, 2..) => Pending::Hex { bits, left: left - 1 },
                (high @ 0xd800..0xdc00, _) => Pending::Low { high, bits: 0, read: 0 },
                (0x20..0x7f, _) if self == Self::Json => return None,
                (unit, _) => return char::from_u32(unit.into()).map(Decoded::Char),
            },
            Pending::Low { high, bits, read } => {
                let bits = match (read, byte) {
                    (0, b'\\') | (1, b'u') | (2, b'd' | b'D') => 0,
                    (3, _) => hex()?.checked_sub(0xc)?,
                    (4 | 5, _) => u32::from(bits) << 4 | hex()?,
                    _ => return None,
                };
                if read == 5 {
                    return char::from_u32(astral(high.into(), bits)).map(Decoded::Char);
                }
                Pending::Low { high, bits: bits as u8, read: read + 1 }
            }
        };
        Some(Decoded::Partial(partial))
    }

    /// Whether `test` holds for one of the inclusive ranges of code points that `pending` may
    /// still become. No range is empty or holds a surrogate.
    pub fn any_range(self, pending: Pending, mut test: impl FnMut(u32, u32) -> bool) -> bool {
        let mut within = |low: u32, high: u32, least: u32, most: u32| {
            let (low, high) = (low.max(least), high.min(most));
            low <= high && test(low, high)
        };
        let block = |bits: u32, free: u8| (bits << free, ((bits + 1) << free) - 1);
        let (low, high) = match pending {
            Pending::None => (0, 0x10ffff),
            Pending::Utf8 { bits, left, total } => {
                let (low, high) = block(bits.into(), 6 * left);
                (low.max([0x80, 0x800, 0x10000][total as usize - 2]), high)
            }
            Pending::Low { high, bits, read } => {
                let (low, last) = block(bits.into(), [10, 10, 10, 10, 8, 4][read as usize]);
                (astral(high.into(), low), astral(high.into(), last))
            }
            Pending::Backslash | Pending::Hex { .. } => {
                let (low, high) = match pending {
                    Pending::Hex { bits, left } => block(bits.into(), 4 * left),
                    _ if b"\"\\/".iter().any(|&c| within(c.into(), c.into(), 0, 0x7f)) => {
                        return true;
                    }
                    _ => (0, 0xffff),
                };
                let (first, last) = (low.max(0xd800), high.min(0xdbff));
                return within(low, high, 0, if self == Self::Json { 0x1f } else { 0x7e })
                    || within(low, high, 0x7f, 0xd7ff)
                    || within(low, high, 0xe000, 0xffff)
                    || first <= last && within(astral(first, 0), astral(last, 0x3ff), 0, u32::MAX);
            }
        };
        within(low, high, 0, 0xd7ff) || within(low, high, 0xe000, 0x10ffff)
    }
}

impl Pending {
    /// A superset of the bytes that may come next in the middle of a character.
    pub fn next_bytes(self) -> ByteSet {
        match self {
            Self::None => ByteSet::ALL,
            Self::Utf8 { .. } => (0x80..0xc0).collect(),
            Self::Backslash => const { ByteSet::of(b"\"\\/bfnrtu") },
            Self::Hex { .. } | Self::Low { .. } => {
                const { ByteSet::of(b"\\u0123456789abcdefABCDEF") }
            }
        }
    }
}

/// The code point of a surrogate pair. Of the low one only the last ten bits count.
pub(crate) fn astral(high_surrogate: u32, low: u32) -> u32 {
    0x10000 + ((high_surrogate - 0xd800) << 10) + (low & 0x3ff)
}

/// Whether a byte cannot stand for itself in a JSON string.
#[inline]
pub(crate) fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// Appends the plain JSON spelling of a character: escaped only if it must be, and then briefly.
pub(crate) fn push_plain(out: &mut Vec<u8>, c: char) {
    if !u8::try_from(c).is_ok_and(needs_escape) {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    } else if let Some(escape) = SHORT_ESCAPES.iter().find(|escape| escape.1 == c as u8) {
        out.extend([b'\\', escape.0]);
    } else {
        out.extend_from_slice(format!("\\u{:04x}", c as u32).as_bytes());
    }
}

/// Appends the plain JSON spelling of a text, without quotes.
pub(crate) fn push_plain_str(out: &mut Vec<u8>, text: &str) {
    if text.bytes().fold(true, |plain, byte| plain & !needs_escape(byte)) {
        out.extend_from_slice(text.as_bytes());
    } else {
        text.chars().for_each(|c| push_plain(out, c));
    }
}

/// The same as a string of its own.
pub(crate) fn plain_string(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    push_plain_str(&mut bytes, text);
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads one character, and checks that each prefix of it still admits it.
    fn read(spelling: Spelling, bytes: &[u8]) -> Option<char> {
        let mut prefixes = vec![Pending::None];
        for &byte in bytes {
            match spelling.decode(*prefixes.last().unwrap(), byte)? {
                Decoded::Partial(pending) => prefixes.push(pending),
                Decoded::Char(c) => {
                    let holds = |low, high| (low..=high).contains(&(c as u32));
                    assert!(prefixes.iter().all(|&p| spelling.any_range(p, holds)), "{c:?}");
                    return Some(c);
                }
            }
        }
        None
    }

    #[test]
    fn every_character_reads_back_from_each_spelling() {
        for c in ('\0'..'\u{900}').chain(('\u{900}'..=char::MAX).step_by(97)).chain([char::MAX]) {
            let mut plain = Vec::new();
            push_plain(&mut plain, c);
            let units = c.encode_utf16(&mut [0; 2]).to_vec();
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04X}")).collect();
            assert_eq!(read(Spelling::Raw, c.to_string().as_bytes()), Some(c));
            assert_eq!(read(Spelling::Json, &plain), Some(c));
            assert_eq!(read(Spelling::FreeJson, escaped.as_bytes()), Some(c));
            let printable = (' '..='~').contains(&c);
            assert_eq!(read(Spelling::Json, escaped.as_bytes()), (!printable).then_some(c));
        }
    }

    #[test]
    fn hopeless_prefixes_admit_no_character() {
        for prefix in [&b"\xc0"[..], b"\xe0\x9f", b"\xed\xa0", b"\xf4\x90", b"\xf5", b"\\udc"] {
            let pending = prefix.iter().fold(Pending::None, |pending, &byte| {
                match Spelling::FreeJson.decode(pending, byte) {
                    Some(Decoded::Partial(pending)) => pending,
                    _ => panic!("{prefix:?}"),
                }
            });
            assert!(!Spelling::FreeJson.any_range(pending, |_, _| true), "{prefix:?}");
        }
    }
}
