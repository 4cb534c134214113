//! Describes a position between tags to the mask builder.

use std::sync::Arc;

use super::step::{PYTHON, Readings};
use super::{Cursor, Last, Phase, Store, Tagged};
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{Text, TextState, UNBOUNDED};
use crate::byte_set::ByteSet;
use crate::json::JsonMachine;
use crate::json::machine::WHITESPACE;
use crate::json::parts::gap_lexeme;
use crate::mask::machine::{Exceptions, Lexeme, Machine, Part};

const ANGLE: ByteSet = ByteSet::of(b"<");
const LINE_BREAK: ByteSet = ByteSet::of(b"\n");

type Parts<'a> = crate::mask::machine::Parts<'a, Cursor>;

/// The JSON machine's parts at `at`, with their cursors in its phase.
#[inline]
pub(super) fn of_json<'a>(
    json: &'a JsonMachine,
    store: &mut Store,
    at: Cursor,
) -> impl Iterator<Item = Part<'a, Cursor>> + use<'a> {
    let mut parts = crate::mask::machine::Parts::new();
    json.parts(&mut store.json, at.json, &mut parts);
    parts.into_iter().map(move |part| match part {
        Part::Bytes { bytes, from } => Part::Bytes { bytes, from: Cursor { json: from, ..at } },
        Part::Lexeme { lexeme, follow, exit, exceptions } => {
            Part::Lexeme { lexeme, follow, exit: Cursor { json: exit, ..at }, exceptions }
        }
    })
}

/// The same texts without quotes or escapes.
pub(super) fn raw(lexeme: Lexeme<'_>) -> Option<Lexeme<'_>> {
    let Lexeme::Text(text, state) = lexeme else { return None };
    Some(Lexeme::Text(Text { spelling: Spelling::Raw, ..text }, state))
}

/// The raw bytes that stand for these first bytes of a JSON string's rest.
pub(super) fn unescaped(bytes: ByteSet) -> ByteSet {
    if bytes.contains(b'\\') {
        bytes | ByteSet::QUOTE | (0..0x20).collect()
    } else {
        bytes & !ByteSet::QUOTE
    }
}

impl<'a> Tagged<'a> {
    /// `bytes` with the key's end in place of a closing quote.
    pub(super) fn key_bytes(self, bytes: ByteSet) -> ByteSet {
        let end = ByteSet::of(&[self.style.key_end()]);
        if bytes.contains(b'"') { bytes & !ByteSet::QUOTE | end } else { bytes }
    }

    pub(super) fn next_bytes(self, store: &mut Store, at: Cursor) -> ByteSet {
        let (style, ends) = (self.style, self.style.value_ends());
        let byte_of = |text: &str, read: u8| ByteSet::of(&[text.as_bytes()[read as usize]]);
        let mut json = || self.json.next_bytes(&mut store.json, at.json);
        match at.phase {
            Phase::Between { .. } => WHITESPACE | ANGLE,
            Phase::Open { read } => byte_of(style.open, read),
            Phase::Key => self.key_bytes(json()),
            Phase::Head { live, read } => {
                let heads = style.heads.iter().enumerate().filter(|head| live >> head.0 & 1 == 1);
                heads.map(|(_, head)| head.text.as_bytes()[read as usize]).collect()
            }
            Phase::Json if !style.is_nested => json() | ends,
            Phase::Start { .. } | Phase::Json => json() | ends | ByteSet::of(b"TFN"),
            Phase::Python { word, read } => byte_of(PYTHON[word as usize].0, read),
            Phase::Raw(_) => unescaped(json()) | ends,
            Phase::RawEnd(_) | Phase::UnknownClose => ends,
            Phase::Close { read, .. } => byte_of(style.close, read),
            Phase::Plain | Phase::Pad { .. } | Phase::Unsure => ByteSet::ALL,
            Phase::Several { .. } => (0..at.count()).fold(ByteSet::EMPTY, |bytes, index| {
                bytes | self.next_bytes(store, at.reading(store, index))
            }),
        }
    }

    pub(super) fn parts(self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        let ends = self.style.value_ends();
        match at.phase {
            Phase::Between { gap: 0 } => out.push(Part::Bytes { bytes: ANGLE, from: at }),
            Phase::Between { gap } => out.push(Part::Lexeme {
                lexeme: gap_lexeme(gap),
                follow: ANGLE,
                exit: at.with(Phase::Between { gap: 0 }),
                exceptions: Exceptions::None,
            }),
            Phase::Key => out.extend(of_json(self.json, store, at).filter_map(|part| {
                Some(match part {
                    Part::Bytes { bytes, from } => {
                        Part::Bytes { bytes: self.key_bytes(bytes), from }
                    }
                    Part::Lexeme { lexeme, follow, exit, exceptions } => {
                        let (lexeme, follow) = (raw(lexeme)?, self.key_bytes(follow));
                        Part::Lexeme { lexeme, follow, exit, exceptions }
                    }
                })
            })),
            Phase::Pad { head } => self.pad_parts(store, at, head, out),
            Phase::Json if self.style.is_nested => {
                out.extend(of_json(self.json, store, at));
                out.push(Part::Bytes { bytes: ByteSet::of(b"<N"), from: at });
            }
            Phase::Start { .. } | Phase::Json => self.json_parts(store, at, out),
            Phase::Raw(last) => {
                self.raw_parts(store, at, out);
                out.push(Part::Bytes { bytes: ends, from: at.with(Phase::RawEnd(last)) });
            }
            Phase::Several { .. }
                if matches!(
                    at.reading(store, 0).phase,
                    Phase::Key | Phase::Raw(_) | Phase::Close { is_raw: true, .. }
                ) =>
            {
                for index in (0..at.count()).rev() {
                    self.parts(store, at.reading(store, index), out);
                }
            }
            Phase::Several { .. } => {
                // Beside a JSON reading, which one an end tag belongs to depends on all of them.
                let mut bytes = ByteSet::EMPTY;
                for index in (0..at.count()).rev() {
                    let reading = at.reading(store, index);
                    match reading.phase {
                        Phase::Raw(_) => {
                            self.raw_parts(store, reading, out);
                            bytes |= ends;
                        }
                        Phase::Start { .. } | Phase::Json => self.json_parts(store, reading, out),
                        _ => bytes |= self.next_bytes(store, reading),
                    }
                }
                out.push(Part::Bytes { bytes, from: at });
            }
            _ => out.push(Part::Bytes { bytes: self.next_bytes(store, at), from: at }),
        }
    }

    fn pad_parts(self, store: &mut Store, at: Cursor, head: u8, out: &mut Parts<'a>) {
        let (first, mut readings) = (out.len(), Readings::new());
        self.open_value(store, at.json, head, &mut readings);
        let Some(value) = Self::join(store, &readings) else { return };
        self.parts(store, value, out);
        // Those parts would take the line break for the value's, which only free text can afford.
        let mut is_misread = false;
        for part in &mut out[first..] {
            match part {
                Part::Bytes { bytes, .. } => *bytes = *bytes & !LINE_BREAK,
                Part::Lexeme { lexeme: Lexeme::Text(text, state), .. } => {
                    let is_free = Arc::ptr_eq(text.dfa, &self.tags.strings)
                        && (state.min, state.max) == (1, UNBOUNDED);
                    is_misread |= !is_free && text.dfa.live_ascii(state.state) >> b'\n' & 1 == 1;
                }
                Part::Lexeme { .. } => {}
            }
        }
        let from = if is_misread { at.with(Phase::Unsure) } else { at };
        out.push(Part::Bytes { bytes: LINE_BREAK, from });
    }

    /// The parts that add to a raw string.
    fn raw_parts(self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        for part in of_json(self.json, store, at.with(Phase::Raw(Last::Unknown))) {
            match part {
                Part::Bytes { bytes, from } => {
                    out.push(Part::Bytes { bytes: unescaped(bytes), from })
                }
                Part::Lexeme { lexeme: Lexeme::Text(text, state), exit, exceptions, .. } => {
                    let state = TextState { min: state.min.max(1), ..state };
                    if text.dfa.can_finish(state.state, state.min, state.max) {
                        out.push(Part::Lexeme {
                            lexeme: Lexeme::Text(Text { spelling: Spelling::Raw, ..text }, state),
                            follow: self.style.value_ends(),
                            exit: exit.with(Phase::RawEnd(Last::Unknown)),
                            // A token that closes the string is checked in any case.
                            exceptions: match exceptions {
                                Exceptions::Closing(_) => Exceptions::Later,
                                other => other,
                            },
                        });
                    }
                }
                Part::Lexeme { .. } => {}
            }
        }
    }

    fn json_parts(self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        if !Self::is_at_top(store, at.json) {
            return out.extend(of_json(self.json, store, at));
        }
        let ends = self.style.value_ends();
        let (own_bytes, takes_numbers) = match at.phase {
            Phase::Start { head } => {
                (ByteSet::of(b"TFN"), self.style.heads[head as usize].json.contains(b'0'))
            }
            _ => (ends, true),
        };
        // The white space that JSON has after a value is left out.
        out.extend(of_json(self.json, store, at).filter_map(|part| match part {
            Part::Lexeme { lexeme: lexeme @ Lexeme::Number(..), exit, exceptions, .. } => {
                let exit = exit.with(Phase::Json);
                takes_numbers.then_some(Part::Lexeme { lexeme, follow: ends, exit, exceptions })
            }
            Part::Lexeme { .. } => None,
            bytes => Some(bytes),
        }));
        out.push(Part::Bytes { bytes: own_bytes, from: at });
    }
}
