//! A place in a general grammar, and the store that it points into.

use crate::automaton::spelling::Pending;
use crate::automaton::text::TextState;
use crate::grammar::chart::{Chart, ChartMark, FrameId};
use crate::grammar::network::TerminalId;
use crate::grammar::words::WordState;
use crate::mask::machine::Machine;

/// A place inside a terminal, from which more of it can be read.
#[derive(Clone, Copy)]
pub(super) enum Place<C> {
    Text(TextState),
    Words(WordState),
    Machine(C),
}

#[derive(Clone, Copy)]
pub(super) struct Thread<C> {
    pub terminal: TerminalId,
    pub then: FrameId,
    pub place: Place<C>,
}

impl<C> Thread<C> {
    /// Threads with the same key have the same future inside their terminal.
    pub fn key(&self) -> Option<(TerminalId, [u32; 3], Pending)> {
        match self.place {
            Place::Text(at) => Some((self.terminal, [at.state, at.min, at.max], at.pending)),
            Place::Words(at) => Some((self.terminal, [at.live, at.read, 0], Pending::None)),
            Place::Machine(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Threads<C> {
    One(Thread<C>),
    /// A span of `Store::threads`, often empty.
    Stored(u32, u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<C> {
    pub(super) threads: Threads<C>,
    pub(super) ended: Option<FrameId>,
    /// It stands for its `Words` alone, since the other terminals have parts of their own.
    pub(super) words_only: bool,
    /// A machine was unsure on the way here.
    pub(super) unsure: bool,
    /// The last byte took one of several machines out of a lexeme that has exceptions.
    pub(super) left_exceptions: bool,
    /// In how many ways a mask may have cut the bytes that led here into terminals.
    pub(super) ways: u8,
    /// The terminal that was just left, if another round of it would add nothing to the last.
    pub(super) absorbed: Option<TerminalId>,
}

impl<C: Copy> Cursor<C> {
    pub(super) const NOWHERE: Self = Self {
        threads: Threads::Stored(0, 0),
        ended: None,
        words_only: false,
        unsure: false,
        left_exceptions: false,
        ways: 1,
        absorbed: None,
    };

    pub(super) fn after(frame: FrameId) -> Self {
        Self { ended: Some(frame), ..Self::NOWHERE }
    }

    pub(super) fn inside(thread: Thread<C>) -> Self {
        Self { threads: Threads::One(thread), ..Self::NOWHERE }
    }

    #[inline]
    pub(super) fn thread_count(&self) -> usize {
        match self.threads {
            Threads::One(_) => 1,
            Threads::Stored(start, end) => (end - start) as usize,
        }
    }

    #[inline]
    pub(super) fn thread(&self, stored: &[Thread<C>], index: usize) -> Thread<C> {
        match self.threads {
            Threads::One(thread) => thread,
            Threads::Stored(start, _) => stored[start as usize + index],
        }
    }

    /// Adds a thread to the cursor that is being made, whose stored threads are the newest.
    #[inline(always)]
    pub(super) fn push(&mut self, stored: &mut Vec<Thread<C>>, thread: Thread<C>) {
        let end = stored.len() as u32;
        self.threads = match self.threads {
            Threads::Stored(0, 0) => Threads::One(thread),
            Threads::One(first) => {
                stored.extend([first, thread]);
                Threads::Stored(end, end + 2)
            }
            Threads::Stored(start, _) => {
                stored.push(thread);
                Threads::Stored(start, end + 1)
            }
        };
    }
}

pub(crate) struct Store<M: Machine> {
    pub(super) chart: Chart,
    pub(super) threads: Vec<Thread<M::Cursor>>,
    pub(super) machines: M::Store,
}

impl<M: Machine> Default for Store<M> {
    fn default() -> Self {
        Self { chart: Chart::default(), threads: Vec::new(), machines: M::Store::default() }
    }
}

impl<M: Machine> Clone for Store<M> {
    fn clone(&self) -> Self {
        Self {
            chart: self.chart.clone(),
            threads: self.threads.clone(),
            machines: self.machines.clone(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Mark<T> {
    pub(super) chart: ChartMark,
    pub(super) threads: u32,
    pub(super) machines: T,
}
