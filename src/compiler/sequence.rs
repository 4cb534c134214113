//! One run of a machine, with its history, behind a type that does not name the machine.

use std::any::Any;
use std::sync::Arc;

use super::budgeted::Budgeted;
use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::mask::budget::BudgetCache;
use crate::mask::builder::{self, LastExit};
use crate::mask::cache::MaskCache;
use crate::mask::machine::{Lexeme, Machine};
use crate::mask::prepare::Rehearsal;

/// Longer forced runs are given in pieces.
const MAX_FORCED_BYTES: usize = 4096;

pub(super) trait Program: Any + Send + Sync {
    fn start(self: Arc<Self>) -> Box<dyn Sequence>;
    fn start_within(
        self: Arc<Self>,
        cache: Arc<BudgetCache>,
        max_tokens: usize,
        stop_tokens: &[u32],
    ) -> Result<Box<dyn Sequence>, MatchError>;
    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)>;
    fn rehearse(&self, cache: &MaskCache);
    fn memory_bytes(&self) -> usize;
}

impl<M: Machine> Program for M {
    fn start(self: Arc<Self>) -> Box<dyn Sequence> {
        Box::new(Run::new(self))
    }

    fn start_within(
        self: Arc<Self>,
        cache: Arc<BudgetCache>,
        max_tokens: usize,
        stop_tokens: &[u32],
    ) -> Result<Box<dyn Sequence>, MatchError> {
        Ok(Box::new(Budgeted::new(Run::new(self), cache, max_tokens, stop_tokens)?))
    }

    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        Machine::lexemes(self)
    }

    fn rehearse(&self, cache: &MaskCache) {
        Machine::rehearse(self, &mut Rehearsal::new(cache));
    }

    fn memory_bytes(&self) -> usize {
        Machine::memory_bytes(self)
    }
}

pub(super) struct Filled {
    pub cache_lookups: u64,
    /// A token budget took tokens out of the mask.
    pub is_narrowed: bool,
}

pub(super) trait Sequence: Send + Sync {
    /// Writes the tokens that the machine takes next.
    fn fill(&mut self, cache: &MaskCache, row: &mut [u32]) -> Result<Filled, MatchError>;
    /// Takes a token as one step, if the machine allows it.
    fn advance(&mut self, token: u32, text: Option<&[u8]>) -> Result<bool, MatchError>;
    /// Adds a step that leaves the machine where it is.
    fn stay(&mut self);
    fn steps(&self) -> usize;
    /// Undoes all but the first `steps` steps.
    fn truncate(&mut self, steps: usize);
    fn is_complete(&self) -> bool;
    /// Whether nothing more can come.
    fn is_exhausted(&mut self, cache: &MaskCache) -> bool;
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

pub(super) struct Run<M: Machine> {
    machine: Arc<M>,
    store: M::Store,
    now: Step<M>,
    past: Vec<Step<M>>,
    last_exit: LastExit,
}

impl<M: Machine> Clone for Run<M> {
    fn clone(&self) -> Self {
        let Self { machine, store, now, past, .. } = self;
        Self {
            machine: machine.clone(),
            store: store.clone(),
            now: *now,
            past: past.clone(),
            last_exit: LastExit::default(),
        }
    }
}

impl<M: Machine> Run<M> {
    fn new(machine: Arc<M>) -> Self {
        let mut store = M::Store::default();
        let at = Machine::start(&*machine, &mut store);
        let now = Step::new(&*machine, &mut store, at);
        Self { machine, store, now, past: Vec::new(), last_exit: LastExit::default() }
    }

    /// Runs `work` from the current place, and keeps nothing that it stores.
    pub fn look_ahead<T>(
        &mut self,
        work: impl FnOnce(&M, &mut M::Store, M::Cursor) -> T,
    ) -> Result<T, MatchError> {
        let result = work(&self.machine, &mut self.store, self.now.at);
        self.settle(result)
    }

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
    fn fill(&mut self, cache: &MaskCache, row: &mut [u32]) -> Result<Filled, MatchError> {
        let cache_lookups = builder::fill(
            cache,
            &*self.machine,
            &mut self.store,
            self.now.at,
            &mut self.last_exit,
            row,
        );
        // A mask that ran into a limit has not found all that leaves its lexeme.
        self.machine.take_error(&mut self.store).inspect_err(|_| self.last_exit.forget())?;
        Ok(Filled { cache_lookups, is_narrowed: false })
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
            self.last_exit.forget();
            M::release(&mut self.store, step.mark);
        }
    }

    fn is_complete(&self) -> bool {
        self.now.is_complete
    }

    fn is_exhausted(&mut self, _: &MaskCache) -> bool {
        !self.machine.names_tokens(&mut self.store, self.now.at)
            && self.expected_bytes().is_ok_and(|bytes| bytes.is_empty())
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
        Box::new(self.clone())
    }
}
