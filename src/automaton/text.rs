//! Runs a character automaton on spelled bytes, with the length counted outside the automaton.

use std::sync::Arc;

use super::dfa::{Dfa, StateId};
use super::scanner::Scanner;
use super::spelling::{Decoded, Pending, Spelling};
use crate::byte_set::ByteSet;

/// A length with no upper bound.
pub(crate) const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub dfa: &'a Arc<Dfa>,
    pub spelling: Spelling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextState {
    pub state: StateId,
    /// The fewest characters still to come, a pending one included.
    pub min: u32,
    /// The most characters still to come, or [`UNBOUNDED`].
    pub max: u32,
    pub pending: Pending,
}

impl TextState {
    pub fn new(state: StateId, min: u32, max: u32) -> Self {
        Self { state, min, max, pending: Pending::None }
    }
}

/// The bounds on the length that remain after `count` more characters, unless those are too many.
#[inline]
pub(crate) fn window_after(min: u32, max: u32, count: u32) -> Option<(u32, u32)> {
    Some((min.saturating_sub(count), if max == UNBOUNDED { max } else { max.checked_sub(count)? }))
}

impl Text<'_> {
    /// The state after `count` characters that lead the automaton to `next`, if a way to finish remains.
    #[inline(always)]
    pub fn advance(&self, from: TextState, count: u32, next: StateId) -> Option<TextState> {
        let (min, max) = window_after(from.min, from.max, count)?;
        self.dfa.can_finish(next, min, max).then_some(TextState::new(next, min, max))
    }

    /// Reads whole characters that need no escape, from a state between characters.
    #[inline]
    pub fn read(&self, at: TextState, text: &str) -> Option<TextState> {
        let (mut state, mut count) = (at.state, 0);
        for c in text.chars() {
            (state, count) = (self.dfa.step(state, c), count + 1);
        }
        self.advance(at, count, state)
    }

    /// Whether every text may come.
    #[inline]
    pub fn is_free(&self, at: TextState) -> bool {
        at == TextState::new(at.state, 0, UNBOUNDED) && self.dfa.is_any()
    }

    /// Whether texts of any length may still come, so that no finite set of them covers all.
    pub fn is_endless(&self, at: TextState) -> bool {
        at.max == UNBOUNDED
            && at.pending == Pending::None
            && self.dfa.longest(at.state) == UNBOUNDED
    }

    /// Whether that also holds after any further text.
    pub fn stays_endless(&self, at: TextState) -> bool {
        self.is_endless(at) && self.dfa.is_endless()
    }
}

impl Scanner for Text<'_> {
    type State = TextState;

    #[inline]
    fn step(&self, at: TextState, byte: u8) -> Option<TextState> {
        match self.spelling.decode(at.pending, byte)? {
            Decoded::Char(c) => self.advance(at, 1, self.dfa.step(at.state, c)),
            Decoded::Partial(pending) => {
                let leads_on =
                    |class| self.advance(at, 1, self.dfa.next(at.state, class)).is_some();
                let possible = self
                    .spelling
                    .any_range(pending, |low, high| self.dfa.classes_in(low, high).any(leads_on));
                possible.then_some(TextState { pending, ..at })
            }
        }
    }

    #[inline]
    fn is_final(&self, at: TextState) -> bool {
        at.min == 0 && at.pending == Pending::None && self.dfa.is_accepting(at.state)
    }

    fn next_bytes(&self, at: TextState) -> ByteSet {
        if at.pending != Pending::None {
            return at.pending.next_bytes();
        }
        let mut bytes = self.dfa.live_bytes(at.state);

        let can_be_escaped = !ByteSet::PRINTABLE | ByteSet::of(b"\"/");
        if self.spelling == Spelling::FreeJson
            || self.spelling == Spelling::Json && !(bytes & can_be_escaped).is_empty()
        {
            bytes.insert(b'\\');
        }
        bytes
    }
}
