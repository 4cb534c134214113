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

impl Text<'_> {
    /// The state after a character that leads the automaton to `next`, if a way to finish remains.
    #[inline]
    fn advance(&self, from: TextState, next: StateId) -> Option<TextState> {
        let max = if from.max == UNBOUNDED { UNBOUNDED } else { from.max.checked_sub(1)? };
        let min = from.min.saturating_sub(1);
        self.dfa.can_finish(next, min, max).then_some(TextState::new(next, min, max))
    }

    /// Reads whole characters that need no escape, from a state between characters.
    #[inline]
    pub fn read(&self, at: TextState, text: &str) -> Option<TextState> {
        let (mut state, mut count) = (at.state, 0);
        for c in text.chars() {
            (state, count) = (self.dfa.step(state, c), count + 1);
        }
        let max = if at.max == UNBOUNDED { UNBOUNDED } else { at.max.checked_sub(count)? };
        let min = at.min.saturating_sub(count);
        self.dfa.can_finish(state, min, max).then_some(TextState::new(state, min, max))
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
            Decoded::Char(c) => self.advance(at, self.dfa.step(at.state, c)),
            Decoded::Partial(pending) => {
                let leads_on = |class| self.advance(at, self.dfa.next(at.state, class)).is_some();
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
        let mut bytes = ByteSet::of_ascii(self.dfa.live_ascii(at.state));
        let is_live = |class| self.dfa.next(at.state, class) != Dfa::DEAD;
        if self.dfa.classes_in(0x80, char::MAX.into()).any(is_live) {
            bytes |= !ByteSet::of_ascii(u128::MAX);
        }
        let can_be_escaped = !ByteSet::of_ascii((1 << 0x7f) - (1 << 0x20)) | ByteSet::of(b"\"/");
        if self.spelling == Spelling::FreeJson
            || self.spelling == Spelling::Json && !(bytes & can_be_escaped).is_empty()
        {
            bytes.insert(b'\\');
        }
        bytes
    }
}
