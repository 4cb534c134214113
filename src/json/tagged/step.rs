//! Translates one byte of tags or of a raw string to JSON.

use smallvec::SmallVec;

use super::{Cursor, Last, Phase, Store, Tagged};
use crate::automaton::spelling::push_plain;
use crate::byte_set::ByteSet;
use crate::json::machine::WHITESPACE;
use crate::json::store::{self, Container, Mode};
use crate::mask::machine::Machine;

/// Python's words, and JSON's.
pub(super) const PYTHON: [(&str, &str); 3] =
    [("True", "true"), ("False", "false"), ("None", "null")];

/// At most a JSON reading, a raw one and an end tag.
pub(super) type Readings = SmallVec<[Cursor; 3]>;

impl Tagged<'_> {
    pub(super) fn start(self, store: &mut Store) -> Cursor {
        let root = self.json.start(&mut store.json);
        if self.style.is_nested {
            return Cursor { json: root, phase: Phase::Json };
        }
        let json = self.feed(store, root, b"{").expect("the schema was compiled as an object");
        Cursor { json, phase: Phase::Between { gap: self.json.max_whitespace } }
    }

    #[inline]
    pub(super) fn can_end(self, store: &mut Store, at: Cursor) -> bool {
        match at.phase {
            Phase::Between { .. } => self.feed(store, at.json, b"}").is_some(),
            phase => phase == Phase::Json && at.json.mode == Mode::Done,
        }
    }

    #[inline]
    pub(super) fn feed(
        self,
        store: &mut Store,
        at: store::Cursor,
        bytes: &[u8],
    ) -> Option<store::Cursor> {
        bytes.iter().try_fold(at, |at, &byte| self.json.step(&mut store.json, at, byte))
    }

    /// Whether the JSON machine is in the arguments' own object, and not in a value's container.
    #[inline]
    pub(super) fn is_at_top(store: &Store, at: store::Cursor) -> bool {
        store.json.frame(store.json.frame(at.frame).parent).container == Container::Root
    }

    /// With `is_markup`, the byte may not be read as part of a key or a value.
    pub(super) fn step(
        self,
        store: &mut Store,
        at: Cursor,
        byte: u8,
        is_markup: bool,
    ) -> Option<Cursor> {
        let mut next = Readings::new();
        for index in 0..at.count() {
            self.advance(store, at.reading(store, index), byte, is_markup, &mut next);
        }
        // An end tag inside a string of a JSON value ends nothing.
        if next.len() > 1 && next[0].is_quoted() {
            next.retain(|at| !matches!(at.phase, Phase::Between { .. }));
        }
        Self::join(store, &next)
    }

    pub(super) fn step_marker(self, store: &mut Store, at: Cursor, name: &str) -> Option<Cursor> {
        if at.reading(store, 0).is_quoted() {
            return None;
        }
        name.bytes().try_fold(at, |at, byte| self.step(store, at, byte, true))
    }

    pub(super) fn join(store: &mut Store, readings: &[Cursor]) -> Option<Cursor> {
        let first = *readings.first()?;
        let is_unsure = |at: &Cursor| at.phase == Phase::Unsure || at.json.mode == Mode::Unsure;
        if readings.iter().any(is_unsure) {
            return Some(first.with(Phase::Unsure));
        }
        if readings.len() == 1 {
            return Some(first);
        }
        let start = store.readings.len() as u32;
        store.readings.extend_from_slice(readings);
        Some(first.with(Phase::Several { start, count: readings.len() as u8 }))
    }

    /// Appends what becomes of one reading.
    fn advance(self, store: &mut Store, at: Cursor, byte: u8, is_markup: bool, out: &mut Readings) {
        let style = self.style;
        let to = |phase| move |json| Cursor { json, phase };
        match at.phase {
            Phase::Between { gap } if WHITESPACE.contains(byte) => {
                out.extend(gap.checked_sub(1).map(|gap| at.with(Phase::Between { gap })));
            }
            Phase::Between { .. } if byte == b'<' => {
                let opener = if at.json.mode == Mode::After { &b",\""[..] } else { b"\"" };
                out.extend(self.feed(store, at.json, opener).map(to(Phase::Open { read: 1 })));
            }
            Phase::Open { read } if style.open.as_bytes()[read as usize] == byte => {
                out.push(at.with(match read as usize + 1 == style.open.len() {
                    true if style.is_nested => Phase::Raw(Last::Other),
                    true => Phase::Key,
                    false => Phase::Open { read: read + 1 },
                }));
            }
            Phase::Key if byte == style.key_end() && style.is_nested => {
                out.extend(self.feed(store, at.json, b"\":").map(to(Phase::Json)));
            }
            Phase::Key if byte == style.key_end() => {
                if let Some(json) = self.feed(store, at.json, b"\":") {
                    let live = self.live_heads(store, json);
                    self.advance_head(store, json, live, 0, byte, out);
                }
            }
            Phase::Key if !is_markup && byte != b'"' && byte != b'\\' => {
                out.extend(self.feed(store, at.json, &[byte]).map(to(Phase::Key)));
            }
            Phase::Head { live, read } => self.advance_head(store, at.json, live, read, byte, out),
            Phase::Pad { head } if byte == b'\n' => self.open_value(store, at.json, head, out),
            Phase::Pad { head } => {
                let mut readings = Readings::new();
                self.open_value(store, at.json, head, &mut readings);
                readings.into_iter().for_each(|at| self.advance(store, at, byte, is_markup, out));
            }
            Phase::Start { head } if !is_markup => {
                if style.heads[head as usize].json.contains(byte) {
                    out.extend(self.feed(store, at.json, &[byte]).map(to(Phase::Json)));
                } else if style.is_python
                    && let Some(word) = PYTHON.iter().position(|word| word.0.as_bytes()[0] == byte)
                {
                    let json = self.feed(store, at.json, PYTHON[word].1.as_bytes());
                    out.extend(json.map(to(Phase::Python { word: word as u8, read: 1 })));
                }
            }
            Phase::Python { word, read }
                if PYTHON[word as usize].0.as_bytes()[read as usize] == byte =>
            {
                let is_last = read as usize + 1 == PYTHON[word as usize].0.len();
                out.push(at.with(if is_last {
                    Phase::Json
                } else {
                    Phase::Python { word, read: read + 1 }
                }));
            }
            Phase::Json if style.is_nested => self.advance_nested(store, at, byte, is_markup, out),
            Phase::Json => self.advance_json(store, at.json, byte, is_markup, out),
            Phase::Raw(last) => {
                self.end_raw(store, at, last, byte, out);
                if !is_markup {
                    let last = match (last, byte) {
                        (Last::Unknown, _) => Last::Unknown,
                        (_, b'\n') if style.is_padded => Last::LineBreak,
                        _ => Last::Other,
                    };
                    out.extend(self.feed_raw(store, at.json, byte).map(to(Phase::Raw(last))));
                }
            }
            Phase::RawEnd(last) => self.end_raw(store, at, last, byte, out),
            Phase::Close { read, is_raw } if style.close.as_bytes()[read as usize] == byte => {
                out.push(at.with(match read as usize + 1 == style.close.len() {
                    true if style.is_nested => Phase::Json,
                    true => Phase::Between { gap: self.json.max_whitespace },
                    false => Phase::Close { read: read + 1, is_raw },
                }));
            }
            Phase::UnknownClose if byte == b'<' => out.push(at.with(Phase::Unsure)),
            Phase::Unsure => out.push(at),
            _ => {}
        }
    }

    /// The heads after which the member has some value, as bits.
    fn live_heads(self, store: &mut Store, at: store::Cursor) -> u8 {
        let starts = self.json.next_bytes(&mut store.json, at);
        let mut live = 0;
        for (index, head) in self.style.heads.iter().enumerate() {
            let quote = if head.is_raw { ByteSet::QUOTE } else { ByteSet::EMPTY };
            let mut bytes = (starts & (head.json | quote)).iter();
            live |= u8::from(bytes.any(|byte| self.feed(store, at, &[byte]).is_some())) << index;
        }
        live
    }

    fn advance_head(
        self,
        store: &mut Store,
        json: store::Cursor,
        mut live: u8,
        read: u8,
        byte: u8,
        out: &mut Readings,
    ) {
        for (head, text) in (0..).zip(self.style.heads.iter().map(|head| head.text.as_bytes())) {
            if live >> head & 1 == 0 || text[read as usize] != byte {
                live &= !(1 << head);
            } else if read as usize + 1 == text.len() {
                return match self.style.is_padded {
                    true => out.push(Cursor { json, phase: Phase::Pad { head } }),
                    false => self.open_value(store, json, head, out),
                };
            }
        }
        out.extend(
            (live != 0).then_some(Cursor { json, phase: Phase::Head { live, read: read + 1 } }),
        );
    }

    /// Appends the readings before a value's first byte.
    pub(super) fn open_value(
        self,
        store: &mut Store,
        at: store::Cursor,
        head: u8,
        out: &mut Readings,
    ) {
        let kinds = &self.style.heads[head as usize];
        if !(self.json.next_bytes(&mut store.json, at) & kinds.json).is_empty() {
            out.push(Cursor { json: store::Cursor { gap: 0, ..at }, phase: Phase::Start { head } });
        }
        if kinds.is_raw
            && let Some(json) = self.feed(store, at, b"\"")
        {
            out.push(Cursor { json, phase: Phase::Raw(Last::Other) });
        }
    }

    fn advance_json(
        self,
        store: &mut Store,
        at: store::Cursor,
        byte: u8,
        is_markup: bool,
        out: &mut Readings,
    ) {
        if Self::is_at_top(store, at) && !(byte.is_ascii_alphanumeric() || b".+-".contains(&byte)) {
            if self.style.value_ends().contains(byte) {
                let json = match at.mode {
                    Mode::InBare => self.json.close_scalar(&mut store.json, at).ok().flatten(),
                    _ => Some(at),
                };
                let phase = Phase::Close { read: u8::from(byte == b'<'), is_raw: false };
                out.extend(json.map(|json| Cursor { json, phase }));
            }
        } else if !is_markup {
            out.extend(
                self.feed(store, at, &[byte]).map(|json| Cursor { json, phase: Phase::Json }),
            );
        }
    }

    /// Outside the keys and strings of a nested style.
    fn advance_nested(
        self,
        store: &mut Store,
        at: Cursor,
        byte: u8,
        is_markup: bool,
        out: &mut Readings,
    ) {
        let (bytes, phase) = match (byte, at.json.mode) {
            (b'<', Mode::Value | Mode::FirstItem) => (&b"\""[..], Phase::Open { read: 1 }),
            _ if is_markup || byte == b'"' => return,
            // The template prints null as Python does.
            (b'N', _) => (PYTHON[2].1.as_bytes(), Phase::Python { word: 2, read: 1 }),
            _ => (&[byte][..], Phase::Json),
        };
        let Some(json) = self.feed(store, at.json, bytes) else { return };
        // No byte opens a key, so it is open as soon as it may come.
        if matches!(json.mode, Mode::FirstKey | Mode::Key) {
            let key = self.feed(store, json, b"\"");
            out.extend(key.map(|json| Cursor { json, phase: Phase::Key }));
        }
        out.extend((json.mode != Mode::Key).then_some(Cursor { json, phase }));
    }

    #[inline]
    fn feed_raw(self, store: &mut Store, at: store::Cursor, byte: u8) -> Option<store::Cursor> {
        match byte {
            b'\n' => self.feed(store, at, b"\\n"),
            b'"' | b'\\' => self.feed(store, at, &[b'\\', byte]),
            0..0x20 => {
                let mut escape = Vec::new();
                push_plain(&mut escape, byte.into());
                self.feed(store, at, &escape)
            }
            _ => self.feed(store, at, &[byte]),
        }
    }

    /// Appends the end tag that `byte` begins after a raw string, unless JSON has begun it.
    #[inline]
    fn end_raw(self, store: &mut Store, at: Cursor, last: Last, byte: u8, out: &mut Readings) {
        let phase = match (byte, last) {
            (b'<', Last::Other) => Phase::Close { read: 1, is_raw: true },
            (b'<', Last::Unknown) => Phase::Unsure,
            (b'\n', Last::Unknown) if self.style.is_padded => Phase::UnknownClose,
            (b'\n', _) if self.style.is_padded => Phase::Close { read: 0, is_raw: true },
            _ => return,
        };
        if !out.iter().any(|other| matches!(other.phase, Phase::Close { .. })) {
            out.extend(self.feed(store, at.json, b"\"").map(|json| Cursor { json, phase }));
        }
    }
}
