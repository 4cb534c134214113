//! Divides a cursor into parts for the mask builder.
//!
//! The builder follows each part apart, so it would follow every way to cut a token into terminals.
//! There can be exponentially many. After a few splits that may overlap, the rest of a token is
//! therefore stepped byte by byte, which joins equal readings.

use super::cursor::{Cursor, Place, Store, Thread};
use super::threads::text;
use super::{FREE_THREADS, Parser};
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{TextState, UNBOUNDED};
use crate::byte_set::ByteSet;
use crate::grammar::network::Terminal;
use crate::mask::machine::{self, Exceptions, Lexeme, Machine, Part};

pub(super) const MOST_WAYS: u8 = 16;

/// How a terminal meets what comes after it.
pub(super) struct Border {
    pub follow: ByteSet,
    /// Some byte may both continue the terminal and follow it.
    is_blurred: bool,
    /// Two of its texts in a row are one.
    absorbs: bool,
}

impl Border {
    pub fn new(terminal: &Terminal, follow: ByteSet) -> Self {
        let (Terminal::Text(language), false) = (terminal, follow.is_empty()) else {
            return Self { follow, is_blurred: false, absorbs: false };
        };
        let dfa = &language.dfa;
        let ends = (0..dfa.state_count() as u32).filter(|&state| dfa.is_accepting(state));
        let mut goes_on = vec![false; dfa.class_count()];
        ends.clone()
            .flat_map(|state| dfa.edges(state))
            .for_each(|edge| goes_on[edge.class as usize] = true);
        let beyond_ascii =
            dfa.classes_in(0x80, char::MAX.into()).any(|class| goes_on[class as usize]);
        let continues = |byte: u8| {
            if byte.is_ascii() { goes_on[dfa.class_of(byte.into()) as usize] } else { beyond_ascii }
        };
        let absorbs = language.max == UNBOUNDED && ends.eq([dfa.start()]);
        Self { follow, is_blurred: follow.iter().any(continues), absorbs }
    }
}

type Parts<'a, M> = machine::Parts<'a, Cursor<<M as Machine>::Cursor>>;

impl<M: Machine> Parser<M> {
    pub(super) fn push_parts<'a>(
        &'a self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        out: &mut Parts<'a, M>,
    ) {
        if store.chart.work > self.tables.step_work {
            return;
        }
        if self.is_ambiguous(at) {
            store.chart.work += 1;
            return out.push(Part::Bytes { bytes: self.next_bytes(store, at), from: at });
        }
        let expansion = at.ended.and_then(|frame| store.chart.expansion(&self.tables, frame));
        let (starts, mut word_bytes) = expansion.map_or((0..0, ByteSet::EMPTY), |expansion| {
            (expansion.others.clone(), expansion.word_bytes)
        });
        store.chart.work += (at.thread_count() + starts.len()).saturating_sub(FREE_THREADS) as u64;

        let (first, mut taken, mut ways) = (out.len(), ByteSet::EMPTY, 1u8);
        let mut claim = |bytes: ByteSet, is_blurred: bool| {
            let overlaps = !(taken & bytes).is_empty();
            ways = ways.saturating_add(u8::from(is_blurred) + u8::from(overlaps));
            taken |= bytes;
        };
        for index in 0..at.thread_count() {
            let thread = at.thread(&store.threads, index);
            if let (Terminal::Words(words), Place::Words(at)) =
                (self.terminal(thread.terminal), thread.place)
            {
                word_bytes |= words.next_bytes(at);
            } else {
                claim(ByteSet::ALL, self.borders[thread.terminal as usize].is_blurred);
                self.push_thread(store, thread, out);
            }
        }
        for index in starts {
            let start = store.chart.start(index);
            if (Some(start.terminal), Some(start.then)) != (at.absorbed, at.ended)
                && let Some(thread) = self.begin(store, start)
            {
                let terminal = start.terminal as usize;
                claim(self.tables.firsts[terminal], self.borders[terminal].is_blurred);
                self.push_thread(store, thread, out);
            }
        }
        if !word_bytes.is_empty() {
            claim(word_bytes, false);
            out.push(Part::Bytes { bytes: word_bytes, from: Cursor { words_only: true, ..at } });
        }
        for Part::Bytes { from: next, .. } | Part::Lexeme { exit: next, .. } in &mut out[first..] {
            next.ways = at.ways.saturating_mul(ways);
        }
    }

    /// Appends the parts of a thread that is not in `Words`.
    #[inline]
    fn push_thread<'a>(
        &'a self,
        store: &mut Store<M>,
        thread: Thread<M::Cursor>,
        out: &mut Parts<'a, M>,
    ) {
        let border = &self.borders[thread.terminal as usize];
        if let (Terminal::Text(language), Place::Text(at)) =
            (self.terminal(thread.terminal), thread.place)
        {
            // If the terminal may end here, the cursor's own `ended` has that covered.
            let lexeme = Lexeme::Text(text(language), TextState { min: at.min.max(1), ..at });
            let exit = Cursor {
                absorbed: border.absorbs.then_some(thread.terminal),
                ..Cursor::after(thread.then)
            };
            return out.push(Part::Lexeme {
                lexeme,
                follow: border.follow,
                exit,
                exceptions: Exceptions::None,
            });
        }
        let Some((machine, at)) = self.machine(thread) else { return };
        let store = &mut store.machines;
        let mut parts = machine::Parts::new();
        machine.parts(store, at, &mut parts);
        let inside = |at| Cursor::inside(Thread { place: Place::Machine(at), ..thread });
        out.extend(parts.into_iter().map(|part| match part {
            Part::Bytes { bytes, from } => Part::Bytes { bytes, from: inside(from) },
            Part::Lexeme { lexeme, mut follow, exit, exceptions } => {
                let is_quoted =
                    matches!(lexeme, Lexeme::Text(text, _) if text.spelling != Spelling::Raw);
                if !is_quoted
                    && machine.leave(store, exit).is_some_and(|at| machine.can_end(store, at))
                {
                    follow |= border.follow;
                }
                Part::Lexeme { lexeme, follow, exit: inside(exit), exceptions }
            }
        }));
    }
}
