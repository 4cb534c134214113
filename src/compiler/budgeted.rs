//! A run of a machine that must end within a number of tokens.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::sequence::{Filled, Run, Sequence};
use crate::bits::set_bit;
use crate::error::MatchError;
use crate::mask::budget::{BudgetCache, Place, Reckoner};
use crate::mask::cache::MaskCache;
use crate::mask::machine::Machine;
use crate::simd::clear_from;

/// Tokens that end the output in time, and the index of the next.
type Plan = (Arc<[u32]>, usize);

/// What the budget knows at one step.
#[derive(Clone, Default)]
struct Outlook {
    /// For this many steps, every token that the machine takes fits.
    ample_steps: usize,
    /// Its next token is always allowed, which makes progress certain. It spells the machine's own
    /// completion and is found when first needed, unless that has come out longer than the rest of
    /// the last step's plan.
    plan: Option<Plan>,
}

pub(super) struct Budgeted<M: Machine> {
    run: Run<M>,
    cache: Arc<BudgetCache>,
    reckoner: Reckoner,
    max_tokens: usize,
    now: Outlook,
    past: Vec<Outlook>,
}

impl<M: Machine> Budgeted<M> {
    pub fn new(
        mut run: Run<M>,
        cache: Arc<BudgetCache>,
        max_tokens: usize,
        stop_tokens: &[u32],
    ) -> Result<Self, MatchError> {
        let reckoner = run.look_ahead(|machine, store, at| {
            Reckoner::new(
                Place { cache: &cache, machine, store, at, left: max_tokens },
                stop_tokens,
            )
        })?;
        let mut this =
            Self { run, cache, reckoner, max_tokens, now: Outlook::default(), past: Vec::new() };
        this.now.ample_steps = this.reckon(|reckoner, place| reckoner.ample_steps(place))?;
        if this.now.ample_steps > 0 || this.reckon(|reckoner, place| reckoner.fits(place))? {
            return Ok(this);
        }
        let plan =
            this.reckon(|reckoner, place| reckoner.plan(Place { left: usize::MAX, ..place }))?;
        Err(MatchError::BudgetTooSmall { given: max_tokens, least: plan.map(|plan| plan.len()) })
    }

    fn left(&self) -> usize {
        self.max_tokens.saturating_sub(self.run.steps())
    }

    fn reckon<T>(
        &mut self,
        work: impl FnOnce(&mut Reckoner, Place<'_, M>) -> T,
    ) -> Result<T, MatchError> {
        let left = self.left();
        self.reckoner.renew_work(&self.cache);
        let answer = self.run.look_ahead(|machine, store, at| {
            work(&mut self.reckoner, Place { cache: &self.cache, machine, store, at, left })
        })?;
        self.reckoner.check_work(&self.cache).map(|()| answer)
    }

    fn plan(&mut self) -> Result<Option<Plan>, MatchError> {
        if self.now.plan.is_none() {
            let plan = self.reckon(|reckoner, place| reckoner.plan(place))?;
            self.now.plan = plan.map(|plan| (plan.into(), 0));
        }
        Ok(self.now.plan.clone())
    }

    /// Gives whether any token was cleared.
    #[inline(never)]
    fn narrow(&mut self, row: &mut [u32]) -> Result<bool, MatchError> {
        let Some(mut unfit) = self.reckon(|reckoner, place| reckoner.unfit(place, row))?? else {
            self.now.ample_steps = 1;
            return Ok(false);
        };
        if let Some((plan, next)) = self.plan()?
            && let Some(&token) = plan.get(next)
        {
            set_bit(&mut unfit, token, false);
        }
        clear_from(row, &unfit);
        Ok(unfit.iter().any(|&word| word != 0))
    }

    /// The outlook after a token that the run has just taken, if the token fits.
    #[inline(never)]
    fn outlook_after(&mut self, token: u32) -> Result<Option<Outlook>, MatchError> {
        let steps = self.run.steps();
        if steps > self.max_tokens {
            return Ok(None);
        }
        // The matcher takes a stop token only as the last.
        if self.reckoner.stop_tokens().contains(&token) {
            return Ok(Some(Outlook::default()));
        }
        let ample_steps = self.reckon(|reckoner, place| reckoner.ample_steps(place))?;
        if self.now.ample_steps > 0
            || ample_steps > 0
            || self.reckon(|reckoner, place| reckoner.fits(place))?
        {
            return Ok(Some(Outlook { ample_steps, plan: None }));
        }
        self.run.truncate(steps - 1);
        let Some((plan, next)) =
            self.plan()?.filter(|(plan, next)| plan.get(*next) == Some(&token))
        else {
            return Ok(None);
        };
        let is_taken = self.run.advance(token, self.cache.vocabulary.text(token))?;
        Ok(is_taken.then_some(Outlook { ample_steps: 0, plan: Some((plan, next + 1)) }))
    }
}

impl<M: Machine> Sequence for Budgeted<M> {
    fn fill(&mut self, cache: &MaskCache, row: &mut [u32]) -> Result<Filled, MatchError> {
        let filled = self.run.fill(cache, row)?;
        let is_narrowed = self.now.ample_steps == 0 && self.narrow(row)?;
        Ok(Filled { is_narrowed, ..filled })
    }

    fn advance(&mut self, token: u32, text: Option<&[u8]>) -> Result<bool, MatchError> {
        let steps = self.run.steps();
        if !self.run.advance(token, text)? {
            return Ok(false);
        }
        let next = match self.now.ample_steps {
            0 | 1 => self.outlook_after(token),
            ample => Ok(Some(Outlook { ample_steps: ample - 1, plan: None })),
        };
        let Ok(Some(next)) = next else {
            self.run.truncate(steps);
            return next.map(|_| false);
        };
        self.past.push(std::mem::replace(&mut self.now, next));
        Ok(true)
    }

    fn stay(&mut self) {
        self.run.stay();
        self.past.push(std::mem::take(&mut self.now));
    }

    fn steps(&self) -> usize {
        self.run.steps()
    }

    fn truncate(&mut self, steps: usize) {
        self.run.truncate(steps);
        if steps < self.past.len() {
            self.now = self.past.swap_remove(steps);
            self.past.truncate(steps);
            self.reckoner.go_back(self.left());
        }
    }

    fn is_complete(&self) -> bool {
        self.run.is_complete()
    }

    fn is_exhausted(&mut self, cache: &MaskCache) -> bool {
        if self.now.ample_steps > 0 {
            return self.run.is_exhausted(cache);
        }
        let mut row = vec![0; cache.vocabulary.mask_words()];
        self.fill(cache, &mut row).is_ok() && row.iter().all(|&word| word == 0)
    }

    fn expected_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        self.run.expected_bytes()
    }

    fn forced_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        self.run.forced_bytes()
    }

    fn fork(&self) -> Box<dyn Sequence> {
        Box::new(Self {
            run: self.run.clone(),
            cache: self.cache.clone(),
            reckoner: self.reckoner.clone(),
            max_tokens: self.max_tokens,
            now: self.now.clone(),
            past: self.past.clone(),
        })
    }
}
