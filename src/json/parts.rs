//! Describes a position to the mask builder, as cached lexemes and narrow choices of bytes.

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::machine::{JsonMachine, WHITESPACE};
use super::nodes::{Case, CaseId};
use super::offer::Offer;
use super::store::{Container, Cursor, Entry, Mode, Span, Store, Thread};
use crate::automaton::dfa::Dfa;
use crate::automaton::regex;
use crate::automaton::spelling::{Pending, Spelling};
use crate::automaton::text::{Text, TextState};
use crate::byte_set::ByteSet;
use crate::limits::Fuel;
use crate::mask::machine::{Exceptions, Lexeme, Machine, Part, Shortcut};
use crate::mask::scan::{Nested, Region, Scan, scan_machine};
use crate::mask::words::WordChoice;

const OPENERS: ByteSet = ByteSet::of(b"\"[]{");
const AFTER_NUMBER: ByteSet = ByteSet::of(b" \t\r\n,]}");

static GAP: LazyLock<Arc<Dfa>> = LazyLock::new(|| {
    regex::compile("[ \t\r\n]*", &mut Fuel::default()).expect("a constant pattern").dfa
});

pub(super) fn gap_lexeme(room: u32) -> Lexeme<'static> {
    Lexeme::Text(Text { dfa: &GAP, spelling: Spelling::Raw }, TextState::new(GAP.start(), 0, room))
}

type Parts<'a> = crate::mask::machine::Parts<'a, Cursor>;

/// Any JSON value, which differs between machines only in the white space that it may hold.
impl Nested for JsonMachine {
    fn name(&self) -> u32 {
        self.max_whitespace
    }

    fn scan(&self, region: Region<'_>, follow: &ByteSet, words: usize) -> Scan {
        let mut store = Store::default();
        let any = self.nodes.any.expect("the shortcut is offered only with that node");
        let start = Cursor { gap: 0, ..self.start_at(&mut store, any) };
        scan_machine(self, store, start, region, follow, words)
    }
}

impl JsonMachine {
    #[inline]
    pub(super) fn push_parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        match at.mode {
            Mode::Done | Mode::Unsure => {}
            Mode::EndOfKey | Mode::EndOfString => {
                out.push(Part::Bytes { bytes: ByteSet::QUOTE, from: at })
            }
            Mode::InKey | Mode::InString => self.quoted_parts(store, at, out),
            Mode::InBare => self.bare_parts(store, at, out),
            _ if at.gap > 0 => out.push(Part::Lexeme {
                lexeme: gap_lexeme(at.gap),
                follow: self.token_starts(store, at),
                exit: Cursor { gap: 0, ..at },
                exceptions: Exceptions::None,
            }),
            Mode::Value | Mode::FirstItem => self.value_parts(store, at, out),
            _ => out.push(Part::Bytes { bytes: self.token_starts(store, at), from: at }),
        }
    }

    /// The shortcut through the current member's value, if nothing depends on what it is.
    #[inline]
    pub(super) fn any_value(&self, store: &Store, id: u32) -> Option<Shortcut<'_, Cursor>> {
        let (any, frame) = (self.nodes.any?, store.frame(id));
        let is_free = |entry: &Entry| entry.child == any && entry.factor_member == 0;
        let is_plain = frame.container != Container::Root && frame.watch.is_none();
        (is_plain && store.entries_of(id).iter().all(is_free)).then(|| Shortcut {
            nested: self,
            after: self.cursor(store, id, Mode::After),
            follow: AFTER_NUMBER,
        })
    }

    fn value_parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        let starts = self.token_starts(store, at);
        out.push(Part::Bytes { bytes: starts & OPENERS, from: at });
        if !(starts & !OPENERS).is_empty()
            && let Some(frame) = match at.mode {
                Mode::FirstItem => self.next_item(store, at.frame),
                _ => Some(at.frame),
            }
            && let Some(bare) = self.open_scalar(store, frame, Mode::InBare)
        {
            self.bare_parts(store, bare, out);
        }
    }

    /// `at` with only the threads over words, if it has any.
    #[inline]
    fn words_only(store: &Store, at: Cursor) -> Option<Cursor> {
        let threads = store.threads[at.threads.range()].iter();
        let count =
            threads.take_while(|thread| matches!(thread, Thread::Words { .. })).count() as u32;
        (count > 0).then_some(Cursor {
            threads: Span { end: at.threads.start + count, ..at.threads },
            ..at
        })
    }

    fn bare_parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        if at.is_risky {
            self.risky_bare_parts(store, at, out);
            return self.parts_after_scalar(store, at, out);
        }
        for index in at.threads.range() {
            if let Thread::Number { case, state } = store.threads[index] {
                let is_root = store.frame(at.frame).container == Container::Root;
                out.push(Part::Lexeme {
                    lexeme: Lexeme::Number(self.nodes.numbers(case), state),
                    // What follows a whole document is up to the grammar around it.
                    follow: if is_root { ByteSet::ALL } else { AFTER_NUMBER },
                    exit: Cursor { threads: Span::new(index, index + 1), ..at },
                    exceptions: store.frame(at.frame).exceptions(),
                });
            }
        }
        if let Some(from) = Self::words_only(store, at) {
            out.push(Part::Bytes { bytes: self.thread_bytes(store, from.threads), from });
            self.parts_after_scalar(store, from, out);
        }
    }

    /// The parts that add to a bare value which may repeat. Only the real cursor can end it.
    fn risky_bare_parts<'a>(&'a self, store: &Store, at: Cursor, out: &mut Parts<'a>) {
        let has_lexemes = Self::has_few_taken_numbers(store, at);
        for &thread in store.threads[at.threads.range()].iter().filter(|_| has_lexemes) {
            if let Thread::Number { case, state } = thread {
                let lexeme = Lexeme::Number(self.nodes.numbers(case), state);
                let (follow, exceptions) = (ByteSet::EMPTY, Exceptions::Closing(ByteSet::ALL));
                out.push(Part::Lexeme { lexeme, follow, exit: at, exceptions });
            }
        }
        if let Some(from) = if has_lexemes { Self::words_only(store, at) } else { Some(at) } {
            let bytes = self.thread_bytes(store, from.threads) & !WHITESPACE;
            out.push(Part::Bytes { bytes, from });
        }
    }

    fn parts_after_scalar<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        let Ok(Some(after)) = self.close_scalar(store, at) else { return };
        match if after.is_risky { self.search(store, after) } else { Some(after) } {
            Some(after) if after.mode == Mode::Unsure => {
                out.push(Part::Bytes { bytes: AFTER_NUMBER, from: after });
            }
            Some(after) => self.parts(store, after, out),
            None => {}
        }
    }

    #[inline]
    fn quoted_parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a>) {
        let Some(pending) = Self::pending(store, at) else {
            let from = Cursor { is_shadowed: false, ..at };
            return out.push(Part::Bytes { bytes: self.thread_bytes(store, at.threads), from });
        };
        let is_key = at.mode == Mode::InKey;
        let taken =
            if is_key || at.is_risky { self.taken_bytes(store, at) } else { ByteSet::EMPTY };
        // A text that is taken as it stands is closed by the real cursor, not by the lexeme.
        let is_taken = pending == Pending::None && taken.contains(b'"');
        let onward = if is_taken { taken & !ByteSet::QUOTE } else { taken };
        let mut is_shadowed = false;
        for index in at.threads.range() {
            let Thread::Text { case, mut state } = store.threads[index] else { continue };
            let text = self.nodes.text(case).0;
            // A token within a declared name is within this text, and one past it is an exception.
            is_shadowed |= is_key && text.is_free(state);
            state.min = state.min.max(is_taken.into());
            if is_taken && !text.dfa.can_finish(state.state, state.min, state.max) {
                continue;
            }
            let exceptions = match () {
                () if onward.is_empty() && is_key => Exceptions::Later,
                () if onward.is_empty() => store.frame(at.frame).exceptions(),
                () if text.stays_endless(state) => Exceptions::Closing(onward),
                () => Exceptions::Any,
            };
            let mode = if is_key { Mode::EndOfKey } else { Mode::EndOfString };
            let exit = Cursor { mode, threads: Span::new(index, index + 1), ..at };
            out.push(Part::Lexeme {
                lexeme: Lexeme::Text(text, state),
                follow: ByteSet::QUOTE,
                exit,
                exceptions,
            });
        }
        if is_taken {
            out.push(Part::Bytes { bytes: ByteSet::QUOTE, from: at });
        }
        if let Some(from) = Self::words_only(store, at) {
            let bytes = if is_shadowed { onward } else { self.thread_bytes(store, from.threads) };
            let from = Cursor { is_shadowed, ..from };
            out.push(Part::Bytes {
                bytes: if is_taken { bytes & !ByteSet::QUOTE } else { bytes },
                from,
            });
        }
    }

    /// See [`Machine::word_choices`].
    #[inline]
    pub(super) fn visit_words(
        &self,
        store: &Store,
        from: Cursor,
        mut visit: impl FnMut(WordChoice<'_>),
    ) -> bool {
        let threads = &store.threads[from.threads.range()];

        if !from.mode.is_in_scalar()
            || from.is_risky
            || !matches!(threads.last(), Some(Thread::Words { .. }))
        {
            return false;
        }
        for thread in threads.iter().filter(|_| !from.is_shadowed) {
            let &Thread::Words { case, first, end, depth, ref offer } = thread else { continue };
            let words = self.nodes.words(case);
            let mut many;
            let offered = match offer {
                Offer::All => None,
                Offer::Few(bits) => Some(std::slice::from_ref(bits)),
                &Offer::Many(source) => {
                    many = SmallVec::<[u64; 8]>::from_elem(0, words.len().div_ceil(64) as usize);
                    for index in first as usize / 64..end.div_ceil(64) as usize {
                        many[index] = self.offered_bits(store, source, index);
                    }
                    Some(&many[..])
                }
            };
            visit(WordChoice { words, range: first..end, depth, offered });
        }
        true
    }

    pub(super) fn first_lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        let cases = (0..).zip(&self.nodes.cases).filter_map(|(id, case): (CaseId, _)| match case {
            Case::Text(..) => {
                let (text, start) = self.nodes.text(id);
                Some((Lexeme::Text(text, start), ByteSet::QUOTE))
            }
            Case::Number(numbers) => Some((Lexeme::Number(numbers, numbers.start()), AFTER_NUMBER)),
            _ => None,
        });
        let firsts = self.nodes.nodes.iter().map(|node| node.first).chain([ByteSet::QUOTE]);
        cases.chain(firsts.map(|first| (gap_lexeme(self.max_whitespace), first))).collect()
    }
}
