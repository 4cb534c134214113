//! Keeps an output within a number of tokens.
//!
//! The *cost* of a cursor is the fewest tokens that spell the machine's completion from there, the
//! stop token included. A token fits if the cost after it is less than the tokens left. Far from
//! the limit, the machine's [`Bound`](super::completion::Bound) proves that all do. Near it, the
//! allowed tokens are split into classes that cost the same, and one of each is tried.

mod classes;
mod narrowing;
mod partition;
mod sorting;
mod speller;
mod ways;

pub(crate) use self::classes::BudgetCache;
use self::narrowing::Calm;
use self::speller::Speller;
use super::completion::{Completion, MAX_COMPLETION, NAMED};
use super::machine::Machine;
use crate::error::MatchError;

/// A machine at one place, with `left` tokens to go.
pub(crate) struct Place<'a, M: Machine> {
    pub cache: &'a BudgetCache,
    pub machine: &'a M,
    pub store: &'a mut M::Store,
    pub at: M::Cursor,
    pub left: usize,
}

/// Reckons costs for one sequence. It holds only scratch space and the stop tokens.
#[derive(Clone)]
pub(crate) struct Reckoner {
    completion: Completion,
    speller: Speller,
    /// Each byte of a completion is a token, so its length bounds its cost.
    has_every_byte: bool,
    calm: Option<Calm>,
}

impl Reckoner {
    pub fn new<M: Machine>(place: Place<'_, M>, stop_tokens: &[u32]) -> Self {
        let Place { cache, machine, store, at, .. } = place;
        let lacking = cache.lacking_bytes(stop_tokens);
        Self {
            completion: Completion {
                stop_tokens: stop_tokens.into(),
                lacking,
                ..Completion::default()
            },
            speller: Speller::default(),
            has_every_byte: (machine.completion_bound(store, at, cache).bytes & lacking).is_empty(),
            calm: None,
        }
    }

    /// Must be called before each question.
    pub fn renew_work(&mut self, cache: &BudgetCache) {
        self.completion.work_left = cache.step_work.saturating_add(1);
    }

    /// Fails if an answer since then may be wrong, because the work ran out.
    pub fn check_work(&self, cache: &BudgetCache) -> Result<(), MatchError> {
        if self.completion.work_left == 0 {
            Err(MatchError::StepWork { limit: cache.step_work })
        } else {
            Ok(())
        }
    }

    pub fn stop_tokens(&self) -> &[u32] {
        &self.completion.stop_tokens
    }

    /// For how many steps from `place` every token certainly fits.
    pub fn ample_steps<M: Machine>(&self, place: Place<'_, M>) -> usize {
        if !self.has_every_byte {
            return 0;
        }
        let bound = place.machine.completion_bound(place.store, place.at, place.cache);
        // One token is the next, and one is the stop token.
        let room = place.left.min(MAX_COMPLETION) as u64;
        let spare = room.checked_sub(bound.base.saturating_add(2));
        spare.map_or(0, |spare| 1 + spare / bound.per_token.saturating_add(1)) as usize
    }

    /// The tokens of the completion, with a stop token last, unless there are more than are left.
    pub fn plan<M: Machine>(&mut self, place: Place<'_, M>) -> Option<Vec<u32>> {
        let Place { cache, machine, store, at, left } = place;
        self.write(cache, machine, store, at, left)?;
        let mut plan = self.speller.tokens(&cache.vocabulary, &self.completion)?;
        plan.extend(self.stop_tokens().first().filter(|_| self.needs_stop()));
        (plan.len() <= left).then_some(plan)
    }

    /// Whether the cost of `place` is within what is left.
    pub fn fits<M: Machine>(&mut self, place: Place<'_, M>) -> bool {
        let Place { cache, machine, store, at, left } = place;
        self.write(cache, machine, store, at, left).is_some_and(|()| self.is_within(cache, left, 0))
    }

    /// `None` if the completion cannot be spelled in `left` tokens.
    fn write<M: Machine>(
        &mut self,
        cache: &BudgetCache,
        machine: &M,
        store: &mut M::Store,
        at: M::Cursor,
        left: usize,
    ) -> Option<()> {
        let out = &mut self.completion;
        out.truncate(0);
        out.leeway = 0;
        // Leeway is only known of a completion that was written to its end.
        let longest = cache.vocabulary.longest_token() as usize;
        out.limit = left.saturating_add(8).saturating_mul(longest).min(MAX_COMPLETION);
        let is_written = machine.write_completion(store, at, out) && out.is_within_limit();
        // A stop token would cut the output short anywhere but at its end.
        let ends_named = out.bytes.last() == Some(&NAMED);
        let inner = &out.named[..out.named.len() - usize::from(ends_named)];
        (is_written && !inner.iter().any(|token| out.stop_tokens.contains(token))).then_some(())
    }

    fn needs_stop(&self) -> bool {
        let Completion { named, stop_tokens, .. } = &self.completion;
        !stop_tokens.is_empty() && named.last().is_none_or(|last| !stop_tokens.contains(last))
    }

    /// The most that any suffix of the completion costs, as far as that is known without spelling.
    fn ceiling(&self) -> u64 {
        if self.has_every_byte { self.speller.ceiling(&self.completion) + 1 } else { u64::MAX }
    }

    /// The completion is spelled only if its ceiling does not leave `margin` tokens to spare.
    fn is_within(&mut self, cache: &BudgetCache, left: usize, margin: u64) -> bool {
        let stop = usize::from(self.needs_stop());
        self.ceiling().saturating_add(margin) <= left as u64
            || self
                .speller
                .count(&cache.vocabulary, &self.completion)
                .is_some_and(|count| count + stop <= left)
    }
}
