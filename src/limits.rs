//! Bounds on input size and work. They count bytes and steps, so every machine gives the same answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{CompileError, ErrorKind};

/// The bounds that keep a compile or a step finite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The longest schema, request or grammar, in bytes.
    pub source_bytes: usize,
    /// The deepest nesting in a schema, pattern or grammar.
    pub depth: usize,
    /// The most states of one character automaton.
    pub automaton_states: usize,
    /// The most cases that multiplying combinators out may give one JSON value, beyond the length
    /// of the schema's longest union. Each live case adds to the time of a step.
    pub alternatives: usize,
    /// The work of one compile. A unit is about 10 ns.
    pub compile_work: u64,
    /// The work of one mask or one accepted token: the parser items of a general grammar, or the
    /// tries at a way out within a token budget.
    pub step_work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            source_bytes: 16 << 20,
            depth: 256,
            automaton_states: 100_000,
            alternatives: 2_000,
            compile_work: 50_000_000,
            step_work: 5_000_000,
        }
    }
}

impl Limits {
    pub(crate) fn check_source(&self, source: &str) -> Result<(), CompileError> {
        if source.len() > self.source_bytes {
            let what = format!("the input has {} bytes", source.len());
            return Err(CompileError::limit(&what, "source_bytes", self.source_bytes));
        }
        Ok(())
    }

    pub(crate) fn check_depth(&self, depth: usize) -> Result<(), CompileError> {
        if depth > self.depth { Err(self.too_deep()) } else { Ok(()) }
    }

    pub(crate) fn too_deep(&self) -> CompileError {
        CompileError::limit("the nesting is too deep", "depth", self.depth)
    }
}

/// A flag by which another thread stops a compile; see
/// [`Compiler::with_cancel`](crate::Compiler::with_cancel). Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes every compile that holds this flag fail soon with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The work that one compile has left.
#[derive(Clone, Debug)]
pub(crate) struct Fuel {
    pub limits: Limits,
    spent: u64,
    cancel: Option<Cancel>,
}

impl Fuel {
    pub fn new(limits: &Limits, cancel: Option<Cancel>) -> Self {
        Self { limits: limits.clone(), spent: 0, cancel }
    }

    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<(), CompileError> {
        if self.charge(units) { Ok(()) } else { Err(self.refusal()) }
    }

    /// Spends where no error can be returned, and says whether the compile goes on. If not, the
    /// caller may give any answer: every later [`spend`](Self::spend) fails.
    #[inline]
    pub fn charge(&mut self, units: usize) -> bool {
        self.spent = self.spent.saturating_add(units as u64);
        self.spent <= self.limits.compile_work && !self.is_cancelled()
    }

    /// Gives back three quarters of what a failed attempt has spent since `start`. However many
    /// follow, they then do at most four times the work of one.
    pub fn refund_attempt(&mut self, start: u64) {
        self.spent = start + self.spent.min(self.limits.compile_work).saturating_sub(start) / 4;
    }

    /// A cache stores what a result cost and charges it again on a hit, so that the cache's
    /// content never decides whether a compile passes.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    #[cold]
    fn refusal(&self) -> CompileError {
        if self.is_cancelled() {
            return CompileError::new(ErrorKind::Cancelled, "the compile was cancelled");
        }
        CompileError::limit("this takes too much work", "compile_work", self.limits.compile_work)
    }
}

impl Default for Fuel {
    fn default() -> Self {
        Self::new(&Limits::default(), None)
    }
}
