//! The seam between what a grammar means and how masks are built.
//!
//! A machine is immutable and shared. A place in its input is a small `Cursor` that points into
//! an append-only `Store`, so any number of cursors can be alive at once, a walk over a trie needs
//! no undo, and rollback is one truncation.

use std::sync::Arc;

use smallvec::SmallVec;

use super::budget::BudgetCache;
use super::completion::{Bound, Completion};
use super::prepare::Rehearsal;
use super::scan::Nested;
use super::words::WordChoice;
use crate::automaton::text::{Text, TextState};
use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::number::{NumberState, Numbers};

/// A reader in one of its states. Which tokens stay inside it depends on nothing else, so the
/// answer is cached for all grammars.
#[derive(Clone, Copy)]
pub(crate) enum Lexeme<'a> {
    Text(Text<'a>, TextState),
    Number(&'a Arc<Numbers>, NumberState),
}

/// A number that can come to this many values is taken to have one that is free.
pub(crate) const MANY_VALUES: u64 = 1_000_000;

/// Where a lexeme promises more than the machine allows, because some of its texts are taken:
/// a key that was used, an item that would repeat. The builder checks such tokens one by one.
#[derive(Clone, Copy)]
pub(crate) enum Exceptions {
    None,
    /// None now, but the text will be taken, and so can be in the way of a completion.
    Later,
    /// Only tokens that end the lexeme can be wrong, and only if they start with one of these
    /// bytes when spelled plainly. A number has no `follow` then: the tokens that leave it are
    /// checked, and so are those after which it has fewer than [`MANY_VALUES`] ahead.
    Closing(ByteSet),
    /// Any token along [`Machine::exception_bytes`] can be wrong.
    Any,
}

/// One way to go on. The texts that a cursor takes are the union of those of its parts.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a, Cursor> {
    /// One of `bytes` (a superset will do), stepped from `from`. For narrow choices.
    Bytes { bytes: ByteSet, from: Cursor },
    /// The rest of `lexeme`, then whatever `Machine::leave(exit)` takes, which starts with a byte
    /// of `follow`.
    Lexeme { lexeme: Lexeme<'a>, follow: ByteSet, exit: Cursor, exceptions: Exceptions },
}

pub(crate) type Parts<'a, Cursor> = SmallVec<[Part<'a, Cursor>; 3]>;

/// A position that takes a whole nested text, which is the same in many grammars and so is cached
/// like a lexeme. It stands for the position's parts, which would take a deep recursion.
#[derive(Clone, Copy)]
pub(crate) struct Shortcut<'a, Cursor> {
    pub nested: &'a dyn Nested,
    /// The cursor after it. The output cannot end there, and goes on with a byte of `follow`.
    pub after: Cursor,
    pub follow: ByteSet,
}

/// A recogniser with no dead ends: from every cursor it gives, the output can be completed.
pub(crate) trait Machine: Send + Sync + 'static {
    type Store: Clone + Default + Send + Sync;
    type Cursor: Copy + Send + Sync;
    /// The extent of a store at some moment.
    type Mark: Copy + Send + Sync;

    fn start(&self, store: &mut Self::Store) -> Self::Cursor;

    fn mark(store: &Self::Store) -> Self::Mark;

    /// Frees all that was stored since `mark`. Cursors made since then must not be used again.
    fn release(store: &mut Self::Store, mark: Self::Mark);

    fn step(&self, store: &mut Self::Store, at: Self::Cursor, byte: u8) -> Option<Self::Cursor>;

    /// Takes the first of `bytes`, and with it any that are quicker to take at once. A machine that
    /// serves as a terminal must not be able to end between them. Gives the bytes that are left.
    fn step_run<'b>(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        bytes: &'b [u8],
    ) -> Option<(Self::Cursor, &'b [u8])>;

    #[inline]
    fn step_text(
        &self,
        store: &mut Self::Store,
        mut at: Self::Cursor,
        mut text: &[u8],
    ) -> Option<Self::Cursor> {
        while !text.is_empty() {
            (at, text) = self.step_run(store, at, text)?;
        }
        Some(at)
    }

    /// Takes one token. `text` is its bytes, or `None` for a token that is never text.
    /// A machine that names tokens overrides this and [`named_tokens`](Self::named_tokens).
    #[inline]
    fn step_token(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        _token: u32,
        text: Option<&[u8]>,
    ) -> Option<Self::Cursor> {
        self.step_text(store, at, text?)
    }

    /// Sets in `row` the tokens that may come next by their id, whatever their bytes.
    fn named_tokens(&self, _store: &mut Self::Store, _at: Self::Cursor, _row: &mut [u32]) {}

    /// Whether [`named_tokens`](Self::named_tokens) would set any.
    fn names_tokens(&self, _store: &mut Self::Store, _at: Self::Cursor) -> bool {
        false
    }

    /// The same tokens, as sets within each of which all lead to the same cursor. A token budget
    /// tries those that are in no set one by one.
    fn named_sets(&self, _store: &mut Self::Store, _at: Self::Cursor) -> Vec<Vec<u32>> {
        Vec::new()
    }

    /// Whether the text so far is a whole output.
    fn can_end(&self, store: &mut Self::Store, at: Self::Cursor) -> bool;

    /// A superset of the bytes that `step` takes.
    fn next_bytes(&self, store: &mut Self::Store, at: Self::Cursor) -> ByteSet;

    /// Appends the ways to go on. Wide lexemes go first, so that their mask is copied, not merged.
    /// Parts that match no bytes must not lead back to `at`.
    fn parts<'a>(
        &'a self,
        store: &mut Self::Store,
        at: Self::Cursor,
        out: &mut Parts<'a, Self::Cursor>,
    );

    #[inline]
    fn shortcut(
        &self,
        _store: &Self::Store,
        _at: Self::Cursor,
    ) -> Option<Shortcut<'_, Self::Cursor>> {
        None
    }

    /// A quick way through a [`Part::Bytes`] whose cursor takes just listed words. If it is one,
    /// calls `visit` with each list and gives true. It may leave out a list whose tokens the other
    /// parts settle.
    fn word_choices(
        &self,
        _store: &Self::Store,
        _from: Self::Cursor,
        _visit: impl FnMut(WordChoice<'_>),
    ) -> bool {
        false
    }

    /// The cursor after the lexeme that `exit` came with. It is asked for only if a token gets there.
    fn leave(&self, store: &mut Self::Store, exit: Self::Cursor) -> Option<Self::Cursor>;

    /// Names an exit among the parts of accepted cursors: until one of those is released, exits
    /// with one name take the same texts. It lets a mask reuse work from the token before.
    fn exit_name(&self, _store: &Self::Store, _exit: Self::Cursor) -> Option<u128> {
        None
    }

    /// `leave` does not know the lexeme's text. A cursor is unsure once that text has come to
    /// matter, and the builder then checks the tokens that lead to it one by one.
    fn is_unsure(&self, _store: &Self::Store, _at: Self::Cursor) -> bool {
        false
    }

    /// Whether a mask reads the bytes that led to `at` in so many ways that going on is slow.
    #[inline]
    fn is_ambiguous(&self, _at: Self::Cursor) -> bool {
        false
    }

    /// The bytes that keep the current lexeme on its way to a taken text, or end it on one.
    /// `None` once the cursor has left the lexeme.
    fn exception_bytes(&self, _store: &mut Self::Store, _at: Self::Cursor) -> Option<ByteSet> {
        None
    }

    /// Appends a short way to end the output, for token budgets. Gives false if it finds none
    /// within the limit of `out`. Inside a lexeme, the choice must depend on the lexeme's state only
    /// through the text that [`Text::finish`] or [`Numbers::shortest_finish`] gives.
    fn write_completion(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        out: &mut Completion,
    ) -> bool;

    /// How long that completion can get with further tokens. The tighter the bound,
    /// the longer a budget costs nothing.
    fn completion_bound(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        cache: &BudgetCache,
    ) -> Bound;

    /// Reports and clears a limit that a step ran into since the last call. Such a step gives `None`.
    fn take_error(&self, _store: &mut Self::Store) -> Result<(), MatchError> {
        Ok(())
    }

    /// The start of every lexeme, with the bytes that follow it, for building masks ahead of time.
    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)>;

    /// Builds, and throws away, a mask at each kind of place between the lexemes.
    fn rehearse(&self, rehearsal: &mut Rehearsal<'_>);

    /// The heap memory of the compiled machine.
    fn memory_bytes(&self) -> usize;
}
