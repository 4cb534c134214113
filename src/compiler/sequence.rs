//! One run of a machine, with its history, behind a type that does not name the machine.

use std::any::Any;
use std::sync::Arc;

use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::mask::builder;
use crate::mask::cache::MaskCache;
use crate::mask::machine::{Lexeme, Machine};

/// Longer forced runs are given in pieces.
const MAX_FORCED_BYTES: usize = 4096;

pub(super) trait Program: Any + Send + Sync {
    fn start(self: Arc<Self>) -> Box<dyn Sequence>;
    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)>;
    fn memory_bytes(&self) -> usize;
}

impl<M: Machine> Program for M {
    fn start(self: Arc<Self>) -> Box<dyn Sequence> {
        let mut store = M::Store::default();
        let at = Machine::start(&*self, &mut store);
        let now = Step::new(&*self, &mut store, at);
        Box::new(Run { machine: self, store, now, past: Vec::new() })
    }

    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        Machine::lexemes(self)
    }

    fn memory_bytes(&self) -> usize {
        Machine::memory_bytes(self)
    }
}

pub(super) trait Sequence: Send + Sync {
    /// Writes the tokens that the machine takes next. Returns the number of cache lookups.
    fn fill(&mut self, cache: &MaskCache, row: &mut [u32]) -> Result<u64, MatchError>;
    /// Takes a token as one step, if the machine allows it.
    fn advance(&mut self, token: u32, text: Option<&[u8]>) -> Result<bool, MatchError>;
    /// Adds a step that leaves the machine where it is.
    fn stay(&mut self);
    fn steps(&self) -> usize;
    /// Undoes all but the first `steps` steps.
    fn truncate(&mut self, steps: usize);
    fn is_complete(&self) -> bool;
    fn names_tokens(&mut self) -> bool;
    fn expected_bytes(&mut self) -> Result<Vec<u8>, MatchError>;
    fn forced_bytes(&mut self) -> Result<Vec<u8>, MatchError>;
    fn fork(&self) -> Box<dyn Sequence>;
}

struct Step<M: Machine> {
    at: M::Cursor,
    mark: M::Mark,
    is_complete: bool,
}

impl<M: Machine> Step<M> {
    #[inline]
    fn new(machine: &M, store: &mut M::Store, at: M::Cursor) -> Self {
        Self { at, is_complete: machine.can_end(store, at), mark: M::mark(store) }
    }
}

impl<M: Machine> Copy for Step<M> {}

impl<M: Machine> Clone for Step<M> {
    fn clone(&self) -> Self {
        *self
    }
}

struct Run<M: Machine> {
    machine: Arc<M>,
    store: M::Store,
    now: Step<M>,
    past: Vec<Step<M>>,
}

impl<M: Machine> Run<M> {
    /// Frees what a look ahead has stored, and reports a limit that it ran into.
    fn settle<T>(&mut self, result: T) -> Result<T, MatchError> {
        let outcome = self.machine.take_error(&mut self.store);
        M::release(&mut self.store, self.now.mark);
        outcome.map(|()| result)
    }

    fn successors(&mut self, at: M::Cursor) -> impl Iterator<Item = (u8, M::Cursor)> {
        let bytes = self.machine.next_bytes(&mut self.store, at).iter();
        bytes.filter_map(move |byte| Some((byte, self.machine.step(&mut self.store, at, byte)?)))
    }
}

impl<M: Machine> Sequence for Run<M> {
    fn fill(&mut self, cache: &MaskCache, row: &mut [u32]) -> Result<u64, MatchError> {
        let lookups = builder::fill(cache, &*self.machine, &mut self.store, self.now.at, row);
        self.machine.take_error(&mut self.store).map(|()| lookups)
    }

    fn advance(&mut self, token: u32, text: Option<&[u8]>) -> Result<bool, MatchError> {
        let Some(at) = self.machine.step_token(&mut self.store, self.now.at, token, text) else {
            return self.settle(false);
        };
        let next = Step::new(&*self.machine, &mut self.store, at);
        if let Err(error) = self.machine.take_error(&mut self.store) {
            return self.settle(false).and(Err(error));
        }
        self.past.push(std::mem::replace(&mut self.now, next));
        Ok(true)
    }

    fn stay(&mut self) {
        self.past.push(self.now);
    }

    fn steps(&self) -> usize {
        self.past.len()
    }

    fn truncate(&mut self, steps: usize) {
        if let Some(&step) = self.past.get(steps) {
            self.now = step;
            self.past.truncate(steps);
            M::release(&mut self.store, step.mark);
        }
    }

    fn is_complete(&self) -> bool {
        self.now.is_complete
    }

    fn names_tokens(&mut self) -> bool {
        self.machine.names_tokens(&mut self.store, self.now.at)
    }

    fn expected_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        let bytes = self.successors(self.now.at).map(|(byte, _)| byte).collect();
        self.settle(bytes)
    }

    fn forced_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        let (mut at, mut forced) = (self.now.at, Vec::new());
        while forced.len() < MAX_FORCED_BYTES
            && !self.machine.can_end(&mut self.store, at)
            && !self.machine.names_tokens(&mut self.store, at)
        {
            let mut successors = self.successors(at);
            let (Some((byte, next)), None) = (successors.next(), successors.next()) else { break };
            forced.push(byte);
            at = next;
        }
        self.settle(forced)
    }

    fn fork(&self) -> Box<dyn Sequence> {
        let Self { machine, store, now, past } = self;
        Box::new(Self {
            machine: machine.clone(),
            store: store.clone(),
            now: *now,
            past: past.clone(),
        })
    }
}
