//! Reads keys, strings, numbers and literals, with one thread for each case that is still possible.

use smallvec::SmallVec;

use super::machine::{Cases, JsonMachine};
use super::nodes::Case;
use super::offer::Offer;
use super::store::{Cursor, Mode, Span, Store, Thread};
use super::unique::Finished;
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::{Decoded, Pending, Spelling, needs_escape, push_plain};
use crate::byte_set::ByteSet;
use crate::mask::words::BARE_END;

/// A copy of a scalar's text, so that the store can be changed while it is read.
type Copied = SmallVec<[u8; 64]>;

impl JsonMachine {
    /// The cursor inside a string or before the first byte of a bare value.
    pub(super) fn open_scalar(&self, store: &mut Store, frame: u32, mode: Mode) -> Option<Cursor> {
        let cases = self.child_cases(store, frame, |case| match case {
            Case::Strings(_) | Case::Text(..) => mode == Mode::InString,
            Case::Literals(_) | Case::Number(_) => mode == Mode::InBare,
            _ => false,
        });
        let start = store.threads.len();
        for &case in &cases {
            if let Case::Strings(words) | Case::Literals(words) = self.nodes.case(case) {
                store.threads.push(Thread::Words {
                    case,
                    first: 0,
                    end: words.len(),
                    depth: 0,
                    offer: Offer::All,
                });
            }
        }
        for &case in &cases {
            match self.nodes.case(case) {
                Case::Text(..) => {
                    store.threads.push(Thread::Text { case, state: self.nodes.text(case).1 })
                }
                Case::Number(numbers) => {
                    store.threads.push(Thread::Number { case, state: numbers.start() })
                }
                _ => {}
            }
        }
        let threads = Span::since(start, &store.threads)?;
        let at = Cursor { threads, ..self.cursor(store, frame, mode) };
        if at.is_risky { self.offer_unused(store, at) } else { Some(at) }
    }

    #[inline]
    fn step_thread(&self, store: &Store, thread: Thread, byte: u8) -> Option<Thread> {
        Some(match thread {
            Thread::Words { case, first, end, depth, offer } => {
                let words = self.nodes.words(case);
                let range = words.narrow(first..end, depth, byte);
                let first =
                    self.first_offered(store, offer, range.clone()).filter(|_| byte != BARE_END)?;
                Thread::Words { case, first, end: range.end, depth: depth + 1, offer }
            }
            Thread::Text { case, state } => {
                Thread::Text { case, state: self.nodes.text(case).0.step(state, byte)? }
            }
            Thread::Number { case, state } => {
                Thread::Number { case, state: self.nodes.numbers(case).step(state, byte)? }
            }
        })
    }

    #[inline]
    fn step_threads(&self, store: &mut Store, threads: Span, byte: u8) -> Option<Span> {
        Self::map_threads(store, threads, |store, thread| self.step_thread(store, thread, byte))
    }

    /// The threads that `step` leaves alive, if any.
    #[inline]
    pub(super) fn map_threads(
        store: &mut Store,
        threads: Span,
        step: impl Fn(&Store, Thread) -> Option<Thread>,
    ) -> Option<Span> {
        let start = store.threads.len();
        for index in threads.range() {
            let thread = store.threads[index];
            match step(store, thread) {
                // Free text stays in one state, and so takes no memory.
                Some(next) if threads.range().len() == 1 && next == thread => return Some(threads),
                Some(next) => store.threads.push(next),
                None => {}
            }
        }
        Span::since(start, &store.threads)
    }

    /// The word that `thread` has read whole if `end` comes next, with that byte.
    #[inline]
    fn whole_word(&self, store: &Store, thread: Thread, end: u8) -> Option<&[u8]> {
        let Thread::Words { case, first, end: last, depth, offer } = thread else { return None };
        let words = self.nodes.words(case);
        let index = words.narrow(first..last, depth, end).next()?;
        let is_offered = self.is_offered(store, offer, index);
        Some(words.word(index)).filter(|word| is_offered && word.len() == depth as usize + 1)
    }

    /// The cases that the scalar satisfies if it ends here, and its text if it is a listed word.
    #[inline]
    fn ending(&self, store: &Store, at: Cursor) -> (Cases, Option<&[u8]>) {
        let end = if at.mode == Mode::InBare { BARE_END } else { b'"' };
        let (mut cases, mut word) = (Cases::new(), None);
        for &thread in &store.threads[at.threads.range()] {
            match thread {
                Thread::Words { case, .. } => {
                    if let Some(whole) = self.whole_word(store, thread, end) {
                        word = Some(whole);
                        cases.extend((at.mode != Mode::InKey).then_some(case));
                    }
                }
                Thread::Text { case, state } if self.nodes.text(case).0.is_final(state) => {
                    cases.push(case)
                }
                Thread::Number { case, state } if self.nodes.numbers(case).is_final(state) => {
                    cases.push(case)
                }
                _ => {}
            }
        }
        (cases, word)
    }

    pub(super) fn final_cases(&self, store: &Store, at: Cursor) -> Cases {
        self.ending(store, at).0
    }

    /// The cursor after the scalar, if it can end here.
    pub(super) fn close_scalar(
        &self,
        store: &mut Store,
        at: Cursor,
    ) -> Result<Option<Cursor>, NotAnEnd> {
        let (cases, word) = self.ending(store, at);
        if cases.is_empty() && word.is_none() {
            return Err(NotAnEnd);
        }
        let mut copied = Copied::new();
        let text = word.unwrap_or_else(|| {
            copied.extend_from_slice(&store.text[at.text.range()]);
            copied.push(if at.mode == Mode::InBare { BARE_END } else { b'"' });
            &copied
        });
        Ok(match at.mode {
            Mode::InKey => self.close_key(store, at.frame, Some(text), &cases),
            _ => self.finish_value(store, at.frame, &cases, Finished::Scalar(text)),
        })
    }

    /// The cursor after a scalar that satisfies its one thread, and is none of the taken ones.
    pub(super) fn close_unknown(&self, store: &mut Store, at: Cursor) -> Option<Cursor> {
        let (Thread::Words { case, .. } | Thread::Text { case, .. } | Thread::Number { case, .. }) =
            store.threads[at.threads.start as usize];
        match at.mode {
            Mode::EndOfKey => self.close_key(store, at.frame, None, &[case]),
            _ => self.finish_value(store, at.frame, &[case], Finished::Unknown),
        }
    }

    /// How far the automaton threads are into a character. `None` if there are only words.
    #[inline]
    pub(super) fn pending(store: &Store, at: Cursor) -> Option<Pending> {
        match store.threads[at.threads.end as usize - 1] {
            Thread::Text { state, .. } => Some(state.pending),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn read_quoted(&self, store: &mut Store, at: Cursor, byte: u8) -> Option<Cursor> {
        if byte == b'"' {
            if let Ok(next) = self.close_scalar(store, at) {
                return next;
            }
            // Only an escaped quote is left. A word that ends in this one is not on offer.
            if !self.is_after_backslash(store, at) {
                return None;
            }
        }
        let threads = self.step_threads(store, at.threads, byte)?;
        Some(Self::note_text(store, at, threads, |text, pending| {
            if let Some(Decoded::Char(c)) = Spelling::FreeJson.decode(pending, byte) {
                push_plain(text, c);
            }
        }))
    }

    /// The characters at the start of `bytes` that go into a key or string as they are.
    #[inline]
    pub(super) fn plain_run<'b>(store: &Store, at: Cursor, bytes: &'b [u8]) -> &'b str {
        if !at.mode.is_quoted()
            || Self::pending(store, at).is_some_and(|pending| pending != Pending::None)
        {
            return "";
        }

        let run =
            &bytes[..bytes.iter().position(|&byte| needs_escape(byte)).unwrap_or(bytes.len())];
        run.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    /// Reads a [`plain_run`](Self::plain_run), as [`read_quoted`](Self::read_quoted) would.
    #[inline]
    pub(super) fn read_plain(&self, store: &mut Store, at: Cursor, run: &str) -> Option<Cursor> {
        let threads = Self::map_threads(store, at.threads, |store, thread| match thread {
            Thread::Words { case, first, end, depth, offer } => {
                let words = self.nodes.words(case);
                let range = words.narrow_by(first..end, depth, run.as_bytes());
                let (end, depth) = (range.end, depth + run.len() as u32);
                let first = self.first_offered(store, offer, range)?;
                Some(Thread::Words { case, first, end, depth, offer })
            }
            Thread::Text { case, state } => {
                Some(Thread::Text { case, state: self.nodes.text(case).0.read(state, run)? })
            }
            Thread::Number { .. } => None,
        })?;
        Some(Self::note_text(store, at, threads, |text, _| text.extend_from_slice(run.as_bytes())))
    }

    /// The cursor with `threads`, and with the text that `write` adds if that will matter.
    #[inline]
    fn note_text(
        store: &mut Store,
        at: Cursor,
        threads: Span,
        write: impl FnOnce(&mut Vec<u8>, Pending),
    ) -> Cursor {
        let (mut next, is_key) = (Cursor { threads, ..at }, at.mode == Mode::InKey);
        if let Some(pending) = Self::pending(store, at)
            && (is_key || store.frame(at.frame).watch.is_some())
        {
            next.text = store.extend_text(at.text, |text| write(text, pending));
            next.is_risky |=
                is_key && matches!(store.threads[threads.start as usize], Thread::Text { .. });
        }
        next
    }

    fn is_after_backslash(&self, store: &Store, at: Cursor) -> bool {
        match store.threads[at.threads.start as usize] {
            Thread::Words { case, first, depth, .. } => {
                let read = &self.nodes.words(case).word(first)[..depth as usize];
                read.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
            }
            _ => Self::pending(store, at) == Some(Pending::Backslash),
        }
    }

    pub(super) fn read_bare(&self, store: &mut Store, at: Cursor, byte: u8) -> Option<Cursor> {
        let Some(threads) = self.step_threads(store, at.threads, byte) else {
            let after = self.close_scalar(store, at).ok()??;
            return self.read(store, after, byte);
        };
        let mut next = Cursor { threads, ..at };
        if store.frame(at.frame).watch.is_some() {
            next.text = store.extend_text(at.text, |text| text.push(byte));
        }
        Some(next)
    }

    /// A superset of the bytes that `threads` take, the closing quote included.
    #[inline]
    pub(super) fn thread_bytes(&self, store: &Store, threads: Span) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        for &thread in &store.threads[threads.range()] {
            match thread {
                Thread::Words { case, depth: 0, .. } => {
                    bytes |= self.nodes.words(case).bytes_after(b"")
                }
                Thread::Words { case, mut first, end, depth, offer } => {
                    let words = self.nodes.words(case);
                    while first < end {
                        let byte = words.byte(first, depth);
                        bytes.insert(byte);
                        let next = words.next_run(first..end, depth, byte);
                        first = self.first_offered(store, offer, next..end).unwrap_or(end);
                    }
                }
                Thread::Text { case, state } => {
                    bytes |= self.nodes.text(case).0.next_bytes(state) | ByteSet::QUOTE
                }
                Thread::Number { case, state } => {
                    bytes |= self.nodes.numbers(case).next_bytes(state)
                }
            }
        }
        bytes
    }
}

/// No thread is at the end of a value.
pub(super) struct NotAnEnd;
