//! What becomes of one thread, for each kind of terminal.

use super::cursor::{Cursor, Place, Store, Thread, Threads};
use super::{FREE_THREADS, Parser};
use crate::automaton::language::Language;
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::{Pending, Spelling};
use crate::automaton::text::{Text, TextState};
use crate::grammar::chart::{FrameId, Start};
use crate::grammar::network::{Terminal, TerminalId};
use crate::grammar::tokens::TokenRanges;
use crate::mask::machine::Machine;

pub(super) fn text(language: &Language) -> Text<'_> {
    Text { dfa: &language.dfa, spelling: Spelling::Raw }
}

/// The place before a terminal's first character, which is due even if its language can do without.
pub(super) fn text_start(language: &Language) -> TextState {
    TextState::new(language.dfa.start(), language.min.max(1), language.max)
}

/// A machine, a cursor in it, and the thread that holds the cursor.
type InMachine<'a, M> = (&'a M, <M as Machine>::Cursor, Thread<<M as Machine>::Cursor>);

impl<M: Machine> Parser<M> {
    #[inline]
    pub(super) fn terminal(&self, id: TerminalId) -> &Terminal {
        &self.tables.network.terminals[id as usize]
    }

    /// The machine that a thread is in, and its cursor there.
    #[inline]
    pub(super) fn machine(&self, thread: Thread<M::Cursor>) -> Option<(&M, M::Cursor)> {
        match (self.terminal(thread.terminal), thread.place) {
            (&Terminal::Machine(index), Place::Machine(at)) => {
                Some((&self.machines[index as usize], at))
            }
            _ => None,
        }
    }

    /// The same, if the cursor is nowhere else.
    #[inline]
    pub(super) fn only_machine(&self, at: Cursor<M::Cursor>) -> Option<InMachine<'_, M>> {
        let (Threads::One(thread), None, false) = (at.threads, at.ended, at.words_only) else {
            return None;
        };
        self.machine(thread).map(|(machine, inner)| (machine, inner, thread))
    }

    /// What `from` becomes when its one thread has moved on to `inner`.
    #[inline]
    pub(super) fn moved(
        machine: &M,
        store: &mut Store<M>,
        from: Cursor<M::Cursor>,
        thread: Thread<M::Cursor>,
        inner: M::Cursor,
    ) -> Cursor<M::Cursor> {
        Cursor {
            ways: from.ways,
            unsure: from.unsure || machine.is_unsure(&store.machines, inner),
            ended: machine.can_end(&mut store.machines, inner).then_some(thread.then),
            ..Cursor::inside(Thread { place: Place::Machine(inner), ..thread })
        }
    }

    #[inline]
    pub(super) fn begin(
        &self,
        store: &mut Store<M>,
        Start { terminal, then }: Start,
    ) -> Option<Thread<M::Cursor>> {
        let place = match self.terminal(terminal) {
            Terminal::Text(language) => Place::Text(text_start(language)),
            Terminal::Words(words) => Place::Words(words.start()),
            &Terminal::Machine(index) => {
                Place::Machine(self.machines[index as usize].start(&mut store.machines))
            }
            Terminal::Tokens(_) => return None,
        };
        Some(Thread { terminal, then, place })
    }

    /// Steps every thread, and starts every terminal that may begin with `byte`.
    pub(super) fn step_all(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        byte: u8,
    ) -> Option<Cursor<M::Cursor>> {
        let mut next = Cursor { unsure: at.unsure, ways: at.ways, ..Cursor::NOWHERE };
        let mut starts = 0..0;
        if let Some(frame) = at.ended {
            let expansion = store.chart.expansion(&self.tables, frame)?;
            if expansion.bytes.contains(byte) {
                starts = if at.words_only { expansion.words.start } else { expansion.others.start }
                    ..expansion.words.end;
            }
        }
        let threads = at.thread_count();
        if threads + starts.len() > 1 {
            store.chart.work += threads.saturating_sub(FREE_THREADS) as u64;
            if store.chart.work > self.tables.step_work {
                return None;
            }
            next.left_exceptions =
                !self.machines.is_empty() && self.leaves_exceptions(store, at, byte);
        }
        for index in 0..threads {
            let thread = at.thread(&store.threads, index);
            if !at.words_only || matches!(thread.place, Place::Words(_)) {
                self.feed(store, thread, byte, &mut next);
            }
        }
        for index in starts {
            let start = store.chart.start(index);
            if self.tables.firsts[start.terminal as usize].contains(byte)
                && let Some(thread) = self.begin(store, start)
            {
                self.feed(store, thread, byte, &mut next);
            }
        }
        match next.thread_count() {
            0 => _ = next.ended?,
            1 => {}
            _ => self.join_threads(store, &mut next),
        }
        Some(next)
    }

    /// Passes over the bytes, short of the last, in which a lone automaton is all that can go on.
    #[inline]
    pub(super) fn skim_text<'b>(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        bytes: &'b [u8],
    ) -> Option<(Cursor<M::Cursor>, &'b [u8])> {
        if let (Threads::One(thread), false) = (at.threads, at.words_only)
            && let (Terminal::Text(language), Place::Text(state)) =
                (self.terminal(thread.terminal), thread.place)
            && state.pending == Pending::None
            && let follow = &self.borders[thread.terminal as usize].follow
            && let count @ 2.. =
                bytes.iter().take_while(|&&byte| byte.is_ascii() && !follow.contains(byte)).count()
            && let (run, rest) = bytes.split_at(count - 1)
            && let Ok(run) = str::from_utf8(run)
            && let other = at.ended.and_then(|frame| store.chart.expansion(&self.tables, frame))
            && other.is_none_or(|other| !other.bytes.contains(bytes[0]))
        {
            let place = Place::Text(text(language).read(state, run)?);
            let threads = Threads::One(Thread { place, ..thread });
            return Some((Cursor { threads, ended: None, ..at }, rest));
        }
        Some((at, bytes))
    }

    /// Adds to `next` what becomes of `thread` on `byte`.
    #[inline(always)]
    pub(super) fn feed(
        &self,
        store: &mut Store<M>,
        thread: Thread<M::Cursor>,
        byte: u8,
        next: &mut Cursor<M::Cursor>,
    ) {
        let (place, ends) = match (self.terminal(thread.terminal), thread.place) {
            (Terminal::Text(language), Place::Text(at)) => {
                let Some(at) = text(language).step(at, byte) else { return };
                let ends = text(language).is_final(at);
                let goes_on = !ends || at.max > 0 && language.dfa.can_finish(at.state, 1, at.max);
                (goes_on.then_some(Place::Text(at)), ends)
            }
            (Terminal::Words(words), Place::Words(at)) => {
                let (at, ends) = words.step(at, byte);
                (at.map(Place::Words), ends)
            }
            _ => {
                let Some((machine, at)) = self.machine(thread) else { return };
                let Some(at) = machine.step(&mut store.machines, at, byte) else { return };
                next.unsure |= machine.is_unsure(&store.machines, at);
                (Some(Place::Machine(at)), machine.can_end(&mut store.machines, at))
            }
        };
        if let Some(place) = place {
            next.push(&mut store.threads, Thread { place, ..thread });
        }
        if ends {
            self.add_ended(store, next, thread.then);
        }
    }

    #[inline]
    pub(super) fn add_ended(
        &self,
        store: &mut Store<M>,
        next: &mut Cursor<M::Cursor>,
        frame: FrameId,
    ) {
        next.ended =
            Some(next.ended.map_or(frame, |other| store.chart.union(&self.tables, other, frame)));
    }

    /// Joins the newest threads, which are those of `at`, wherever they differ only in their frames.
    #[inline(never)]
    pub(super) fn join_threads(&self, store: &mut Store<M>, at: &mut Cursor<M::Cursor>) {
        let Threads::Stored(start, _) = at.threads else { return };
        let Store { chart, threads, .. } = store;
        threads[start as usize..].sort_by_key(|thread| thread.key().map(|key| (key.0, key.1)));
        let mut last = start as usize;
        for index in last + 1..threads.len() {
            let thread = threads[index];
            if thread.key().is_some() && thread.key() == threads[last].key() {
                threads[last].then = chart.union(&self.tables, threads[last].then, thread.then);
            } else {
                last += 1;
                threads[last] = thread;
            }
        }
        threads.truncate(last + 1);
        at.threads = Threads::Stored(start, threads.len() as u32);
        if let Some(only) = threads.pop_if(|_| last == start as usize) {
            at.threads = Threads::One(only);
        }
    }

    /// Whether `byte` takes one of the machines at `at` from a lexeme with exceptions to outside it.
    pub(super) fn leaves_exceptions(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        byte: u8,
    ) -> bool {
        (0..at.thread_count()).any(|index| {
            let Some((machine, at)) = self.machine(at.thread(&store.threads, index)) else {
                return false;
            };
            let store = &mut store.machines;
            machine.exception_bytes(store, at).is_some_and(|bytes| bytes.contains(byte))
                && machine
                    .step(store, at, byte)
                    .and_then(|at| machine.exception_bytes(store, at))
                    .is_none()
        })
    }

    /// Calls `each` with the machines that are being read or may begin, since they may name tokens.
    #[inline]
    pub(super) fn each_machine(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        mut each: impl FnMut(&mut M::Store, &M, M::Cursor, Thread<M::Cursor>),
    ) {
        if self.machines.is_empty() {
            return;
        }
        let mut visit = |store: &mut Store<M>, thread| {
            if let Some((machine, at)) = self.machine(thread) {
                each(&mut store.machines, machine, at, thread);
            }
        };
        for index in 0..at.thread_count() {
            visit(store, at.thread(&store.threads, index));
        }
        let expansion = at.ended.and_then(|frame| store.chart.expansion(&self.tables, frame));
        for index in expansion.map_or(0..0, |expansion| expansion.others.clone()) {
            if let Some(thread) = self.begin(store, store.chart.start(index)) {
                visit(store, thread);
            }
        }
    }

    /// Calls `each` with the token terminals that may come next.
    pub(super) fn named(
        &self,
        store: &mut Store<M>,
        at: Cursor<M::Cursor>,
        mut each: impl FnMut(&mut Store<M>, &TokenRanges, FrameId),
    ) {
        let ended = at.ended.filter(|_| self.has_tokens);
        let Some(expansion) = ended.and_then(|frame| store.chart.expansion(&self.tables, frame))
        else {
            return;
        };
        for index in expansion.others.clone() {
            let Start { terminal, then } = store.chart.start(index);
            if let Terminal::Tokens(set) = self.terminal(terminal) {
                each(store, set, then);
            }
        }
    }
}
