//! The state of one sequence: which tokens may come next, and the way back.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::grammar::Grammar;
use super::sequence::Sequence;
use crate::bits::{get_bit, set_bit};
use crate::error::MatchError;

/// The settings of one [`Matcher`].
#[derive(Clone, Debug, Default)]
pub struct MatcherOptions {
    /// The tokens that end this sequence, in place of the vocabulary's. They are never text.
    pub stop_tokens: Option<Vec<u32>>,
    /// A token budget: every path through the masks is complete within this many tokens, the stop
    /// token included. Masks narrow only as it runs out.
    pub max_tokens: Option<usize>,
}

/// Follows one sequence through a [`Grammar`]. A call that fails or refuses changes nothing.
pub struct Matcher {
    grammar: Grammar,
    sequence: Box<dyn Sequence>,
    stop_tokens: SmallVec<[u32; 4]>,
    tokens: Vec<u32>,
    /// The number of steps up to and including the one that ended the output.
    stopped_at: Option<usize>,
    /// The number of steps before the first mask that the budget narrowed.
    narrowed_at: Option<usize>,
    /// Counted here and handed over on drop, so that threads share no counter on the token path.
    mask_lookups: u64,
}

impl Matcher {
    pub(super) fn new(
        grammar: Grammar,
        sequence: Box<dyn Sequence>,
        stop_tokens: SmallVec<[u32; 4]>,
    ) -> Self {
        let mut matcher = Self {
            grammar,
            sequence,
            stop_tokens,
            tokens: Vec::new(),
            stopped_at: None,
            narrowed_at: None,
            mask_lookups: 0,
        };
        matcher.stop_if_exhausted();
        matcher
    }

    /// Writes the allowed tokens over all of `row`: token `t` is bit `t & 31` of word `t >> 5`.
    /// After an error other than a short row, no token is set.
    pub fn fill_mask(&mut self, row: &mut [u32]) -> Result<(), MatchError> {
        let words = self.grammar.compiler.vocabulary().mask_words();
        let given = row.len();
        let (row, padding) = row
            .split_at_mut_checked(words)
            .ok_or(MatchError::ShortBuffer { needed: words, given })?;
        padding.fill(0);
        self.fill_row(row).inspect_err(|_| row.fill(0))
    }

    fn fill_row(&mut self, row: &mut [u32]) -> Result<(), MatchError> {
        if self.is_stopped() {
            row.fill(0);
        } else {
            let filled = self.sequence.fill(&self.grammar.compiler.0.masks, row)?;
            self.mask_lookups += filled.cache_lookups;
            if filled.is_narrowed {
                self.narrowed_at.get_or_insert(self.tokens.len());
            }
        }
        let is_complete = self.is_complete();
        for index in 0..self.stop_tokens.len() {
            let token = self.stop_tokens[index];
            set_bit(row, token, is_complete || get_bit(row, token) && self.allows(token)?);
        }
        if !is_complete && row.iter().all(|&word| word == 0) {
            return Err(MatchError::NoToken);
        }
        Ok(())
    }

    /// Takes the next token. Gives `false`, and changes nothing, if it is not allowed.
    pub fn accept(&mut self, token: u32) -> Result<bool, MatchError> {
        let vocabulary = self.grammar.compiler.vocabulary();
        if token as usize >= vocabulary.size() {
            return Err(MatchError::TokenOutOfRange { token, size: vocabulary.size() });
        }
        if self.stop_tokens.contains(&token) {
            return self.accept_stop(token);
        }
        let is_taken =
            !self.is_stopped() && self.sequence.advance(token, vocabulary.text(token))?;
        if is_taken {
            self.tokens.push(token);
            self.stop_if_exhausted();
        }
        Ok(is_taken)
    }

    /// A grammar may name a stop token as its last symbol. Anywhere else it would cut the output short.
    fn accept_stop(&mut self, token: u32) -> Result<bool, MatchError> {
        let steps = self.sequence.steps();
        let is_named = !self.is_stopped() && self.sequence.advance(token, None)?;
        if !(is_named && self.is_complete()) {
            self.sequence.truncate(steps);
            if !self.is_complete() {
                return Ok(false);
            }
            self.sequence.stay();
        }
        self.tokens.push(token);
        self.stopped_at.get_or_insert(steps + 1);
        Ok(true)
    }

    /// With no stop token, an output ends where it is complete and nothing can follow.
    #[inline]
    fn stop_if_exhausted(&mut self) {
        if self.stop_tokens.is_empty()
            && self.is_complete()
            && self.sequence.is_exhausted(&self.grammar.compiler.0.masks)
        {
            self.stopped_at = Some(self.sequence.steps());
        }
    }

    /// Whether [`accept`](Self::accept) would take the token. Much cheaper than a mask.
    pub fn allows(&mut self, token: u32) -> Result<bool, MatchError> {
        Ok(self.validate(&[token])? == 1)
    }

    /// How many of `tokens`, from the first, would be accepted in turn.
    pub fn validate(&mut self, tokens: &[u32]) -> Result<usize, MatchError> {
        let steps = self.sequence.steps();
        let refusal =
            tokens.iter().map(|&token| self.accept(token)).find(|taken| taken != &Ok(true));
        let count = self.sequence.steps() - steps;
        self.truncate(steps);
        refusal.transpose().map(|_| count)
    }

    /// Undoes the last `count` accepted tokens, stop tokens included.
    pub fn rollback(&mut self, count: usize) -> Result<(), MatchError> {
        let accepted = self.sequence.steps();
        let too_far = MatchError::RollbackTooFar { asked: count, accepted };
        self.truncate(accepted.checked_sub(count).ok_or(too_far)?);
        Ok(())
    }

    /// Goes back to the start.
    pub fn reset(&mut self) {
        self.truncate(0);
        self.narrowed_at = None;
    }

    fn truncate(&mut self, steps: usize) {
        self.sequence.truncate(steps);
        self.tokens.truncate(steps);
        self.stopped_at = self.stopped_at.filter(|&stop| stop <= steps);
        self.narrowed_at = self.narrowed_at.filter(|&step| step <= steps);
    }

    /// An independent copy, history included.
    pub fn fork(&self) -> Self {
        Self {
            grammar: self.grammar.clone(),
            sequence: self.sequence.fork(),
            stop_tokens: self.stop_tokens.clone(),
            tokens: self.tokens.clone(),
            stopped_at: self.stopped_at,
            narrowed_at: self.narrowed_at,
            mask_lookups: 0,
        }
    }

    /// The bytes that every valid output has next, up to 4,096 of them. They may end inside a
    /// character, or inside what the model would have written as one token.
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        self.sequence.forced_bytes()
    }

    /// The bytes that may come next, in ascending order.
    pub fn expected_bytes(&mut self) -> Result<Vec<u8>, MatchError> {
        if self.is_stopped() { Ok(Vec::new()) } else { self.sequence.expected_bytes() }
    }

    /// Whether the text so far is a whole valid output, so that stop tokens are allowed.
    pub fn is_complete(&self) -> bool {
        self.sequence.is_complete()
    }

    /// Whether a stop token was accepted or, where there is none, nothing more can come.
    pub fn is_stopped(&self) -> bool {
        self.stopped_at.is_some()
    }

    /// Whether the token budget has taken a token out of any mask of this sequence. Masks at steps
    /// that were rolled back do not count.
    pub fn was_narrowed(&self) -> bool {
        self.narrowed_at.is_some()
    }

    /// The tokens accepted so far.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// The tokens before the first stop token, and that one.
    pub(super) fn tokens_to_stop(&self) -> (&[u32], Option<u32>) {
        let stop = self.tokens.iter().position(|token| self.stop_tokens.contains(token));
        stop.map_or((&self.tokens, None), |index| (&self.tokens[..index], Some(self.tokens[index])))
    }

    /// The grammar that the matcher follows.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }
}

impl Clone for Matcher {
    fn clone(&self) -> Self {
        self.fork()
    }
}

impl Drop for Matcher {
    fn drop(&mut self) {
        self.grammar.compiler.0.mask_lookups.fetch_add(self.mask_lookups, Relaxed);
    }
}

impl std::fmt::Debug for Matcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Matcher")
            .field("tokens", &self.tokens.len())
            .field("is_complete", &self.is_complete())
            .field("is_stopped", &self.is_stopped())
            .finish_non_exhaustive()
    }
}
