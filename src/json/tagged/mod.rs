//! A tool's arguments, as JSON or in a style of tags.
//!
//! Tags are translated to the JSON that they stand for, and that is fed to the JSON machine. Where
//! a value may be a raw string or JSON, both readings run side by side, and JSON wins.

mod completion;
mod parts;
mod read;
mod step;
pub(crate) mod style;

use std::sync::Arc;

use self::style::Style;
use super::JsonMachine;
use super::store;
use crate::automaton::dfa::Dfa;
use crate::bits::set_bit;
use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::mask::budget::BudgetCache;
use crate::mask::completion::{Bound, Completion};
use crate::mask::machine::{Lexeme, Machine, Parts, Shortcut};
use crate::mask::prepare::Rehearsal;
use crate::mask::words::WordChoice;

pub(crate) struct Arguments {
    json: JsonMachine,
    tags: Option<Tags>,
}

/// The schema must have been compiled so that keys match the style's and strings `strings`.
pub(crate) struct Tags {
    pub style: &'static Style,
    /// The texts without the style's fence.
    pub strings: Arc<Dfa>,
    /// The special tokens in the style's text.
    pub markers: Arc<[(String, u32)]>,
}

/// One reading of the text so far, or a list of them.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    json: store::Cursor,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// There are no tags.
    Plain,
    /// Before or after a member, with this much white space still allowed.
    Between {
        gap: u32,
    },
    Open {
        read: u8,
    },
    Key,
    /// In one of the heads whose bits are set.
    Head {
        live: u8,
        read: u8,
    },
    /// After a head, where a line break is not yet the value's.
    Pad {
        head: u8,
    },
    /// Before the first byte of a JSON value.
    Start {
        head: u8,
    },
    /// In a JSON value or, in a nested style, outside keys and strings.
    Json,
    /// In one of Python's words, which the JSON machine has been given whole.
    Python {
        word: u8,
        read: u8,
    },
    Raw(Last),
    /// In a mask, a raw string that goes no further.
    RawEnd(Last),
    Close {
        read: u8,
        is_raw: bool,
    },
    /// In a mask, after the line break that ends a string whose text is not known.
    UnknownClose,
    Unsure,
    /// A run of `Store::readings`.
    Several {
        start: u32,
        count: u8,
    },
}

/// The last character of a raw string.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    LineBreak,
    Other,
    /// A mask has come here through a lexeme, or apart from the other readings.
    Unknown,
}

#[derive(Clone, Default)]
pub(crate) struct Store {
    json: store::Store,
    readings: Vec<Cursor>,
}

/// The machine of arguments in tags, as its methods see it.
#[derive(Clone, Copy)]
struct Tagged<'a> {
    json: &'a JsonMachine,
    tags: &'a Tags,
    style: &'static Style,
}

impl Arguments {
    pub fn new(json: JsonMachine, tags: Option<Tags>) -> Self {
        Self { json, tags }
    }

    #[inline]
    fn tagged(&self) -> Option<Tagged<'_>> {
        self.tags.as_ref().map(|tags| Tagged { json: &self.json, tags, style: tags.style })
    }

    /// Whether they may be written as no text at all.
    pub fn may_be_empty(&self) -> bool {
        let store = &mut Store::default();
        self.tags.is_some() && {
            let start = self.start(store);
            self.can_end(store, start)
        }
    }

    /// The JSON that a whole text of this machine stands for.
    pub fn to_json(&self, text: &str) -> String {
        self.tagged().map_or_else(|| text.trim().to_owned(), |tagged| tagged.to_json(text))
    }
}

impl Cursor {
    #[inline]
    fn plain(json: store::Cursor) -> Self {
        Self { json, phase: Phase::Plain }
    }

    #[inline]
    fn with(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }

    #[inline]
    fn count(self) -> usize {
        if let Phase::Several { count, .. } = self.phase { count.into() } else { 1 }
    }

    #[inline]
    fn reading(self, store: &Store, index: usize) -> Self {
        match self.phase {
            Phase::Several { start, .. } => store.readings[start as usize + index],
            _ => self,
        }
    }

    fn readings(self, store: &Store) -> impl Iterator<Item = Self> {
        (0..self.count()).map(move |index| self.reading(store, index))
    }

    /// Whether it is a JSON reading inside one of that value's own strings.
    fn is_quoted(self) -> bool {
        self.phase == Phase::Json && self.json.mode.is_quoted()
    }
}

impl Machine for Arguments {
    type Store = Store;
    type Cursor = Cursor;
    type Mark = (store::Mark, u32);

    fn start(&self, store: &mut Store) -> Cursor {
        match self.tagged() {
            None => Cursor::plain(self.json.start(&mut store.json)),
            Some(tagged) => tagged.start(store),
        }
    }

    #[inline]
    fn mark(store: &Store) -> Self::Mark {
        (store.json.mark(), store.readings.len() as u32)
    }

    #[inline]
    fn release(store: &mut Store, mark: Self::Mark) {
        store.json.release(mark.0);
        store.readings.truncate(mark.1 as usize);
    }

    #[inline]
    fn step(&self, store: &mut Store, at: Cursor, byte: u8) -> Option<Cursor> {
        match self.tagged() {
            None => self.json.step(&mut store.json, at.json, byte).map(Cursor::plain),
            Some(tagged) => tagged.step(store, at, byte, false),
        }
    }

    #[inline]
    fn step_run<'b>(
        &self,
        store: &mut Store,
        at: Cursor,
        bytes: &'b [u8],
    ) -> Option<(Cursor, &'b [u8])> {
        if at.phase != Phase::Plain {
            return Some((self.step(store, at, bytes[0])?, &bytes[1..]));
        }
        let (json, rest) = self.json.step_run(&mut store.json, at.json, bytes)?;
        Some((Cursor::plain(json), rest))
    }

    fn step_token(
        &self,
        store: &mut Store,
        at: Cursor,
        token: u32,
        text: Option<&[u8]>,
    ) -> Option<Cursor> {
        if let Some(text) = text {
            return self.step_text(store, at, text);
        }
        let tagged = self.tagged()?;
        let (name, _) = tagged.tags.markers.iter().find(|marker| marker.1 == token)?;
        tagged.step_marker(store, at, name)
    }

    #[inline]
    fn named_tokens(&self, store: &mut Store, at: Cursor, row: &mut [u32]) {
        let Some(tagged) = self.tagged() else { return };
        for (name, token) in tagged.tags.markers.iter() {
            if tagged.step_marker(store, at, name).is_some() {
                set_bit(row, *token, true);
            }
        }
    }

    fn names_tokens(&self, store: &mut Store, at: Cursor) -> bool {
        self.tagged().is_some_and(|tagged| {
            tagged
                .tags
                .markers
                .iter()
                .any(|(name, _)| tagged.step_marker(store, at, name).is_some())
        })
    }

    #[inline]
    fn can_end(&self, store: &mut Store, at: Cursor) -> bool {
        match self.tagged() {
            None => self.json.can_end(&mut store.json, at.json),
            Some(tagged) => tagged.can_end(store, at),
        }
    }

    fn next_bytes(&self, store: &mut Store, at: Cursor) -> ByteSet {
        match self.tagged() {
            None => self.json.next_bytes(&mut store.json, at.json),
            Some(tagged) => tagged.next_bytes(store, at),
        }
    }

    #[inline]
    fn parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a, Cursor>) {
        match self.tagged() {
            None => out.extend(parts::of_json(&self.json, store, at)),
            Some(tagged) => tagged.parts(store, at, out),
        }
    }

    #[inline]
    fn shortcut(&self, store: &Store, at: Cursor) -> Option<Shortcut<'_, Cursor>> {
        let Shortcut { nested, after, follow } = self.json.shortcut(&store.json, at.json)?;
        (at.phase == Phase::Plain).then(|| Shortcut { nested, after: Cursor::plain(after), follow })
    }

    #[inline]
    fn word_choices(&self, store: &Store, from: Cursor, visit: impl FnMut(WordChoice<'_>)) -> bool {
        from.phase == Phase::Plain && self.json.word_choices(&store.json, from.json, visit)
    }

    #[inline]
    fn leave(&self, store: &mut Store, exit: Cursor) -> Option<Cursor> {
        Some(Cursor { json: self.json.leave(&mut store.json, exit.json)?, ..exit })
    }

    #[inline]
    fn exit_name(&self, store: &Store, exit: Cursor) -> Option<u128> {
        self.json.exit_name(&store.json, exit.json).filter(|_| exit.phase == Phase::Plain)
    }

    #[inline]
    fn is_unsure(&self, store: &Store, at: Cursor) -> bool {
        at.phase == Phase::Unsure || self.json.is_unsure(&store.json, at.json)
    }

    fn exception_bytes(&self, store: &mut Store, at: Cursor) -> Option<ByteSet> {
        let may_repeat = |at: &Cursor| match at.phase {
            Phase::Raw(_) => self.tags.as_ref().is_some_and(|tags| tags.style.is_nested),
            phase => matches!(phase, Phase::Plain | Phase::Key | Phase::Json),
        };
        let at = at.readings(store).find(may_repeat)?;
        let bytes = self.json.exception_bytes(&mut store.json, at.json)?;
        Some(match self.tagged() {
            Some(tagged) if at.phase == Phase::Key => tagged.key_bytes(bytes),
            Some(_) if at.phase != Phase::Json => parts::unescaped(bytes),
            _ => bytes,
        })
    }

    fn write_completion(&self, store: &mut Store, at: Cursor, out: &mut Completion) -> bool {
        match self.tagged() {
            None => self.json.write_completion(&mut store.json, at.json, out),
            Some(tagged) => tagged.complete(store, at, out),
        }
    }

    fn completion_bound(&self, store: &mut Store, at: Cursor, cache: &BudgetCache) -> Bound {
        match self.tagged() {
            None => self.json.completion_bound(&mut store.json, at.json, cache),
            Some(tagged) => tagged.bound(store, at, cache),
        }
    }

    fn take_error(&self, store: &mut Store) -> Result<(), MatchError> {
        self.json.take_error(&mut store.json)
    }

    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        let mut lexemes = self.json.lexemes();
        if let Some(tagged) = self.tagged() {
            let raw: Vec<_> = lexemes.iter().filter_map(|lexeme| parts::raw(lexeme.0)).collect();
            lexemes.extend(raw.into_iter().map(|lexeme| (lexeme, tagged.style.value_ends())));
        }
        lexemes
    }

    fn rehearse(&self, rehearsal: &mut Rehearsal<'_>) {
        self.json.rehearse(rehearsal);
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Option<Tags>>() + self.json.memory_bytes()
    }
}
