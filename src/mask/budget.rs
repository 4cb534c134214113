//! Keeps an output within a number of tokens.
//!
//! The *cost* of a cursor is the fewest tokens that spell the machine's completion from there, the
//! stop token included. A token fits if the cost after it is less than the tokens left. Far from
//! the limit, the machine's [`Bound`](super::completion::Bound) proves that all do. Near it, the
//! allowed tokens are split into classes that cost the same, and one of each is tried.

mod classes;
mod partition;
mod speller;

use smallvec::SmallVec;

pub(crate) use self::classes::BudgetCache;
use self::partition::Partition;
use self::speller::Speller;
use super::completion::{Completion, MAX_COMPLETION, NAMED};
use super::machine::Machine;
use super::token_set::{get_bit, set_bit, tokens_of};
use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::simd::clear_from;
use crate::vocab::Vocabulary;
use crate::vocab::trie::Trie;

/// With one of these a token may end a string or a key, or spell a filler in another way.
const QUOTING: ByteSet = ByteSet::of(b"\"\\<>");
/// What numbers are spelled with, and what may stand around a value.
const UNQUOTED: ByteSet = ByteSet::of(b"0123456789.eE+-,:[]{} \t\r\n");

/// A machine at one place, with `left` tokens to go.
pub(crate) struct Place<'a, M: Machine> {
    pub cache: &'a BudgetCache,
    pub machine: &'a M,
    pub store: &'a mut M::Store,
    pub at: M::Cursor,
    pub left: usize,
}

/// What is known of the tokens of one class.
#[derive(Clone, Copy)]
enum Verdict {
    Untried,
    All(bool),
    /// The completion has fillers that a token may take the place of. Such a token is tried by
    /// itself, and all others fit alike.
    Mixed {
        fillers: ByteSet,
        others_fit: Option<bool>,
    },
}

/// Reckons costs for one sequence. It holds only scratch space and the stop tokens.
#[derive(Clone)]
pub(crate) struct Reckoner {
    completion: Completion,
    speller: Speller,
    /// Each byte of a completion is a token, so its length bounds its cost.
    has_every_byte: bool,
}

impl Reckoner {
    pub fn new(vocabulary: &Vocabulary, stop_tokens: &[u32]) -> Self {
        let trie = vocabulary.trie();
        let has_every_byte = (0..0xc0).chain(0xc2..0xf5).all(|byte| {
            let node = trie.child(Trie::ROOT, byte);
            node.is_some_and(|node| trie.tokens_at(node).iter().any(|t| !stop_tokens.contains(t)))
        });
        let completion = Completion { stop_tokens: stop_tokens.into(), ..Completion::default() };
        Self { completion, speller: Speller::default(), has_every_byte }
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
        let room = place.left.saturating_sub(1).min(MAX_COMPLETION) as u64;
        (room.saturating_sub(bound.base) / bound.per_token.saturating_add(1)) as usize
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
        self.write(cache, machine, store, at, left).is_some_and(|()| self.is_within(cache, left))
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

    /// Whether the completion would fit even with `more` bytes, and a token for each byte.
    fn has_room(&self, left: usize, more: u64) -> bool {
        let most = (self.completion.bytes.len() as u64).saturating_add(more);
        self.has_every_byte && most < left.min(MAX_COMPLETION) as u64
    }

    fn is_within(&mut self, cache: &BudgetCache, left: usize) -> bool {
        let stop = usize::from(self.needs_stop());
        self.has_room(left, 0)
            || self
                .speller
                .count(&cache.vocabulary, &self.completion)
                .is_some_and(|n| n + stop <= left)
    }

    /// Clears in `row`, which holds the machine's mask, the tokens that do not fit. Stop tokens
    /// stay as they are.
    pub fn narrow<M: Machine>(
        &mut self,
        mut place: Place<'_, M>,
        row: &mut [u32],
    ) -> Result<(), MatchError> {
        let stops = self.stop_tokens().iter().copied().filter(|&token| get_bit(row, token));
        let stops: SmallVec<[u32; 4]> = stops.collect();
        stops.iter().for_each(|&token| set_bit(row, token, false));
        if place.left == 0 {
            row.fill(0);
            return Ok(());
        }
        let mark = M::mark(place.store);
        let partition = Partition::new(&mut place, row);
        M::release(place.store, mark);
        place.machine.take_error(place.store)?;

        let mut rest = row.to_vec();
        let mut verdicts = vec![Verdict::Untried; partition.class_count()];
        for (token, class) in partition.listed() {
            set_bit(&mut rest, token, false);
            if !self.judge(&mut place, token, &mut verdicts[class])? {
                set_bit(row, token, false);
            }
        }
        let mut class = Vec::new();
        while let Some(first) = { tokens_of(&rest).next() } {
            let is_class = partition.wide_class_of(first, &rest, &mut class);
            clear_from(&mut rest, &class);
            let mut verdict = Verdict::Untried;
            for token in tokens_of(&class) {
                let fits = self.judge(&mut place, token, &mut verdict)?;
                set_bit(row, token, fits);
                if !is_class {
                    verdict = Verdict::Untried;
                } else if let Verdict::All(fit) = verdict {
                    if !fit {
                        clear_from(row, &class);
                    }
                    break;
                }
            }
        }
        stops.iter().for_each(|&token| set_bit(row, token, true));
        Ok(())
    }

    /// Whether `token` fits. It is tried only if the `verdict` on its class does not tell.
    fn judge<M: Machine>(
        &mut self,
        place: &mut Place<'_, M>,
        token: u32,
        verdict: &mut Verdict,
    ) -> Result<bool, MatchError> {
        let text = || place.cache.vocabulary.text(token).unwrap_or_default().iter().copied();
        match verdict {
            Verdict::All(fit) => Ok(*fit),
            Verdict::Untried => {
                let fits = self.try_token(place, token)?;
                let Completion { bytes, leeway, .. } = &self.completion;
                *verdict = if *leeway == 0 || fits && self.has_room(place.left - 1, *leeway) {
                    Verdict::All(fits)
                } else {
                    let fillers = bytes.iter().copied().chain(text()).collect::<ByteSet>();
                    Verdict::Mixed { fillers: fillers | UNQUOTED, others_fit: None }
                };
                Ok(fits)
            }
            Verdict::Mixed { fillers, others_fit } => {
                if text().any(|byte| QUOTING.contains(byte)) || text().all(|b| fillers.contains(b))
                {
                    return self.try_token(place, token);
                }
                match *others_fit {
                    Some(fit) => Ok(fit),
                    None => Ok(*others_fit.insert(self.try_token(place, token)?)),
                }
            }
        }
    }

    fn try_token<M: Machine>(
        &mut self,
        place: &mut Place<'_, M>,
        token: u32,
    ) -> Result<bool, MatchError> {
        let (cache, machine, store) = (place.cache, place.machine, &mut *place.store);
        let mark = M::mark(store);
        let after = machine.step_token(store, place.at, token, cache.vocabulary.text(token));
        let left = place.left - 1;
        let fits = after.is_some_and(|at| self.fits(Place { cache, machine, store, at, left }));
        M::release(store, mark);
        machine.take_error(store).map(|()| fits)
    }
}
