//! Refuses a prefix whose every completion is taken: a key that was used, an item that repeats.

use super::machine::JsonMachine;
use super::store::{Cursor, Mode, Store, Thread};
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::Pending;
use crate::byte_set::ByteSet;
use crate::mask::machine::{MANY_VALUES, Machine};
use crate::mask::words::BARE_END;
use crate::number::EXACT_DIGITS;

/// A search that is not done after this many steps refuses. The way that an earlier search found
/// is found again by a shorter one, so this makes no dead end.
const MAX_STEPS: u32 = 1 << 20;

/// Short completions are tried first, since there are few of them to have been taken.
const ENDINGS: ByteSet = ByteSet::of(b"]}\"");
/// These mostly spell a value again.
const DETOURS: ByteSet = ByteSet::of(b"0.\\");
/// Outside strings these only ever spell a value again.
const RESPELLINGS: ByteSet = ByteSet::of(b" \t\r\nE+");
const DIGITS: ByteSet = ByteSet::of(b"0123456789");

struct Level {
    at: Cursor,
    untried: ByteSet,
    /// The bytes that are tried last.
    detours: ByteSet,
    /// Whether the character that the search began in is still being read.
    is_first_char: bool,
}

impl JsonMachine {
    /// `at` if it can be completed.
    pub(super) fn search(&self, store: &mut Store, at: Cursor) -> Option<Cursor> {
        let is_blind = store.frame(at.frame).is_blind;
        let unsure = Cursor { mode: Mode::Unsure, is_risky: false, ..at };

        if at.mode == Mode::Unsure
            || is_blind && at.mode.is_in_scalar() && !self.is_endless_string(store, at)
        {
            return Some(unsure);
        }
        if self.is_safe(store, at) {
            return Some(at);
        }
        let start = store.mark();
        let mut levels = vec![(self.level(store, at, true), start)];
        let mut result = None;
        for _ in 0..MAX_STEPS {
            let Some((level, mark)) = levels.last_mut() else { break };
            let ranks = [ENDINGS, !level.detours, level.detours];
            let Some(byte) = ranks.into_iter().find_map(|rank| (level.untried & rank).pop()) else {
                levels.pop();
                continue;
            };
            level.untried = level.untried & !ByteSet::of(&[byte]);
            store.release(*mark);
            let Some(next) = self.read(store, level.at, byte) else { continue };
            let is_safe = next.mode != Mode::Unsure && self.is_safe(store, next);
            if is_safe || next.mode == Mode::Unsure || is_blind && next.mode.is_in_scalar() {
                result = Some(if is_safe { at } else { unsure });
                break;
            }
            let is_first_char = level.is_first_char && Self::is_in_char(store, level.at);
            let mut deeper = self.level(store, next, is_first_char);
            // An exponent after this zero gives the values that it gives before it.
            if byte == b'0' && Self::is_after_fraction_digit(store, level.at) {
                deeper.untried = deeper.untried & !ByteSet::of(b"e");
            }
            levels.push((deeper, store.mark()));
        }
        store.release(start);
        result
    }

    /// Whether no text can be in the way of a string before it ends.
    fn is_endless_string(&self, store: &Store, at: Cursor) -> bool {
        at.mode == Mode::InString
            && matches!(store.threads[at.threads.range()], [Thread::Text { case, state }]
                if self.nodes.text(case).0.stays_endless(state))
    }

    fn is_in_char(store: &Store, at: Cursor) -> bool {
        at.mode.is_quoted()
            && Self::pending(store, at).is_some_and(|pending| pending != Pending::None)
    }

    /// Listed numbers do not count, since each has its own few spellings.
    fn is_after_fraction_digit(store: &Store, at: Cursor) -> bool {
        let text = &store.text[at.text.range()];
        at.mode == Mode::InBare
            && store.threads[at.threads.range()]
                .iter()
                .all(|thread| matches!(thread, Thread::Number { .. }))
            && text.contains(&b'.')
            && text.last().is_some_and(u8::is_ascii_digit)
    }

    /// Whether it makes no difference to a number's double which digit comes next.
    fn is_past_doubles(store: &Store, at: Cursor) -> bool {
        let is_number =
            matches!(store.threads[at.threads.range()].last(), Some(Thread::Number { .. }));
        let mut parts = store.text[at.text.range()].split(|byte| byte.eq_ignore_ascii_case(&b'e'));
        let digits = parts.next().unwrap_or_default().iter().filter(|byte| byte.is_ascii_digit());
        let significant = digits.skip_while(|&&digit| digit == b'0').count();
        is_number
            && if parts.next().is_some() {
                significant == 0
            } else {
                significant > EXACT_DIGITS as usize + 1
            }
    }

    fn level(&self, store: &mut Store, at: Cursor, is_first_char: bool) -> Level {
        let mut untried = self.next_bytes(store, at);
        let is_first_char = is_first_char && Self::is_in_char(store, at);
        if !at.mode.is_quoted() {
            untried = untried & !RESPELLINGS;
            if Self::is_past_doubles(store, at) {
                let digit = DIGITS.iter().find(|&digit| self.read(store, at, digit).is_some());
                untried = untried & (!DIGITS | digit.into_iter().collect());
            }
        } else if !is_first_char
            && let Some(Pending::Hex { bits: 0, left }) = Self::pending(store, at)
        {
            // One spelling of each character is enough, and only controls need this one.
            untried = untried
                & [ByteSet::ALL, ByteSet::of(b"01"), ByteSet::of(b"0")][(left as usize - 1).min(2)];
        }
        let has_text = at.mode.is_quoted() && Self::pending(store, at).is_some();
        let detours =
            if has_text { self.taken_bytes(store, at) | ByteSet::of(b"\\") } else { DETOURS };
        Level { at, untried, detours, is_first_char }
    }

    /// Whether some way to finish is certainly not taken.
    #[inline]
    fn is_safe(&self, store: &mut Store, at: Cursor) -> bool {
        if !at.is_risky {
            return true;
        }
        if at.mode == Mode::InBare {
            let taken = Self::most_taken(store, at);
            let has_many = store.threads[at.threads.range()].iter().any(|thread| {
                matches!(thread, Thread::Number { state, .. } if state.values_ahead() > taken)
            });
            return has_many
                || self.has_unseen_integer(store, at)
                || self.has_unseen_word(store, at)
                || self.ends_safely(store, at);
        }
        if !at.mode.is_quoted() {
            return false;
        }
        if Self::pending(store, at).is_none() {
            return self.has_unseen_word(store, at);
        }
        let has_many = store.threads[at.threads.range()].iter().any(|&thread| {
            let Thread::Text { case, state } = thread else { return false };
            let text = self.nodes.text(case).0;
            // Two free characters make more texts than memory holds.
            text.is_endless(state) || text.dfa.is_any() && state.max > 2
        });
        has_many || !store.frame(at.frame).is_blind && self.taken_bytes(store, at).is_empty()
    }

    /// A bound on the values that the current one must differ from.
    fn most_taken(store: &Store, at: Cursor) -> u64 {
        let frame = store.frame(at.frame);
        // Each leaf has a branch of its own.
        if frame.may_repeat() { store.branches.len() as u64 } else { frame.count.into() }
    }

    /// Whether a number that may repeat can be left to its lexeme. See [`MANY_VALUES`].
    pub(super) fn has_few_taken_numbers(store: &Store, at: Cursor) -> bool {
        !store.frame(at.frame).is_blind && Self::most_taken(store, at) < MANY_VALUES
    }

    /// Whether an integer can end, or go on, as none has before.
    fn has_unseen_integer(&self, store: &Store, at: Cursor) -> bool {
        let digits = &store.text[at.text.range()];
        let Some(taken) = store.frame(at.frame).bytes_after_integer(store, digits) else {
            return false;
        };
        store.threads[at.threads.range()].iter().any(|&thread| {
            let Thread::Number { case, state } = thread else { return false };
            let numbers = self.nodes.numbers(case);
            let mut unseen = (numbers.next_bytes(state) & !taken).iter();
            numbers.is_integral()
                && (!taken.contains(BARE_END) && numbers.is_final(state)
                    || unseen.any(|byte| numbers.step(state, byte).is_some()))
        })
    }

    /// The bytes that keep a bare value on its way to a taken one. Only integers show that early.
    fn bytes_toward_number(&self, store: &Store, at: Cursor) -> ByteSet {
        let is_integral = |thread: &Thread| match *thread {
            Thread::Number { case, .. } => self.nodes.numbers(case).is_integral(),
            _ => true,
        };
        let mut bytes = self.thread_bytes(store, at.threads);
        if store.threads[at.threads.range()].iter().all(is_integral) {
            let digits = &store.text[at.text.range()];
            bytes =
                bytes & store.frame(at.frame).bytes_after_integer(store, digits).unwrap_or(bytes);
        }
        bytes
    }

    /// A bare value ends only with the next byte, and a comma would make the cursor risky again.
    fn ends_safely(&self, store: &mut Store, at: Cursor) -> bool {
        let mark = store.mark();
        let after = self.close_scalar(store, at).ok().flatten();
        store.release(mark);
        after.is_some_and(|after| after.mode != Mode::Unsure && !after.is_risky)
    }

    fn has_unseen_word(&self, store: &Store, at: Cursor) -> bool {
        let frame = store.frame(at.frame);
        let is_unseen = |&thread: &Thread| {
            let Thread::Words { case, first, end, offer, .. } = thread else { return false };
            // More strings start so than the array holds.
            if at.mode == Mode::InString && !frame.may_repeat() && end - first >= frame.count {
                return true;
            }
            let words = self.nodes.words(case);
            let mut offered = self.all_offered(store, offer, first..end);
            offered.any(|index| !frame.has_seen(store, words.word(index)))
        };
        !frame.is_blind && store.threads[at.threads.range()].iter().any(is_unseen)
    }

    /// The bytes that follow the text so far in the plain spelling of a taken text. The names that
    /// a live case declares count as taken: that case never reads them as undeclared keys.
    pub(super) fn taken_bytes(&self, store: &Store, at: Cursor) -> ByteSet {
        let (frame, text) = (store.frame(at.frame), &store.text[at.text.range()]);
        let mut bytes = ByteSet::EMPTY;
        if at.mode == Mode::InKey {
            bytes = frame.taken.bytes_after(&store.branches, text);
            for entry in store.entries_of(at.frame) {
                bytes |= self.nodes.object(entry.case).names.bytes_after(text);
            }
        }
        if frame.may_repeat_member() {
            bytes |= frame.leaves().bytes_after(&store.branches, text);
        }
        bytes
    }

    /// Like `taken_bytes`, in any spelling.
    pub(super) fn bytes_toward_taken(&self, store: &Store, at: Cursor) -> ByteSet {
        if at.mode == Mode::InBare {
            return self.bytes_toward_number(store, at);
        }
        let Some(pending) = Self::pending(store, at) else {
            // Only words are left, and the cached lexeme has no part in them.
            return ByteSet::EMPTY;
        };
        match self.taken_bytes(store, at) {
            bytes if bytes.is_empty() => bytes,
            bytes if pending == Pending::None => {
                (bytes | ByteSet::of(b"\\")) & self.thread_bytes(store, at.threads)
            }
            _ => ByteSet::ALL,
        }
    }
}
