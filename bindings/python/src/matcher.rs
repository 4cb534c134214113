//! The `Matcher` class.

use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::arguments::value;
use crate::buffer::MaskOpener;
use crate::errors::match_error;

/// Getting the GIL back from a busy thread takes milliseconds, so a quicker mask keeps it.
const SLOW_MASK: Duration = Duration::from_micros(50);
/// Reading the clock would add a tenth to a quick mask, so only some of those are timed.
const TIMED_EVERY: usize = 8;

/// Follows one sequence through a grammar. A call that fails or refuses changes nothing.
///
/// A matcher may move between threads, and serves one at a time.
#[pyclass(module = "maskwright")]
pub struct Matcher {
    pub inner: maskwright::Matcher,
    masks: MaskOpener,
    /// Slow masks come in runs, so the last mask tells whether to release the GIL for the next.
    was_slow: bool,
}

impl From<maskwright::Matcher> for Matcher {
    fn from(inner: maskwright::Matcher) -> Self {
        Self { inner, masks: MaskOpener::default(), was_slow: false }
    }
}

#[pymethods]
impl Matcher {
    /// Writes the allowed tokens over one row of an int32 numpy array or CPU torch tensor.
    #[pyo3(signature = (mask, row=0))]
    fn fill_mask(
        &mut self,
        mask: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = value)] row: usize,
    ) -> PyResult<()> {
        let (py, Self { inner, masks, was_slow }) = (mask.py(), self);
        masks.open(mask, |mut mask| {
            mask.check_mask(inner.grammar().compiler().vocabulary().mask_words())?;
            let row = mask.row_mut(row)?;
            let is_timed = *was_slow || inner.tokens().len().is_multiple_of(TIMED_EVERY);
            let mut fill = || {
                let start = is_timed.then(Instant::now);
                (inner.fill_mask(row), start.is_some_and(|start| start.elapsed() > SLOW_MASK))
            };
            let result;
            (result, *was_slow) = if *was_slow { py.detach(fill) } else { fill() };
            result.map_err(match_error)
        })
    }

    /// Takes the next token. Gives False, and changes nothing, if it is not allowed.
    fn accept(&mut self, #[pyo3(from_py_with = value)] token: u32) -> PyResult<bool> {
        self.inner.accept(token).map_err(match_error)
    }

    /// Whether `accept` would take the token. Much cheaper than a mask.
    fn allows(&mut self, #[pyo3(from_py_with = value)] token: u32) -> PyResult<bool> {
        self.inner.allows(token).map_err(match_error)
    }

    /// How many of `tokens`, from the first, would be accepted in turn.
    fn validate(&mut self, #[pyo3(from_py_with = value)] tokens: Vec<u32>) -> PyResult<usize> {
        self.inner.validate(&tokens).map_err(match_error)
    }

    /// Undoes the last `n` accepted tokens, stop tokens included.
    fn rollback(&mut self, #[pyo3(from_py_with = value)] n: usize) -> PyResult<()> {
        self.inner.rollback(n).map_err(match_error)
    }

    /// An independent copy, history included.
    fn fork(&self) -> Self {
        self.inner.fork().into()
    }

    /// Goes back to the start.
    fn reset(&mut self) {
        self.inner.reset();
    }

    /// The bytes that every valid output has next. They may end inside a character or a token.
    fn forced_bytes(&mut self) -> PyResult<Vec<u8>> {
        self.inner.forced_bytes().map_err(match_error)
    }

    /// The bytes that may come next, in ascending order.
    fn expected_bytes(&mut self) -> PyResult<Vec<u8>> {
        self.inner.expected_bytes().map_err(match_error)
    }

    /// Whether the text so far is a whole valid output, so that stop tokens are allowed.
    fn is_complete(&self) -> bool {
        self.inner.is_complete()
    }

    /// Whether a stop token was accepted or, where there is none, nothing more can come.
    fn is_stopped(&self) -> bool {
        self.inner.is_stopped()
    }

    /// The tokens accepted so far.
    fn tokens(&self) -> &[u32] {
        self.inner.tokens()
    }

    /// Whether `max_tokens` has taken a token out of any mask of this sequence.
    fn was_narrowed(&self) -> bool {
        self.inner.was_narrowed()
    }

    /// The text, the reasoning and the finished calls in the tokens so far.
    fn output<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let output = py.detach(|| self.inner.output()).map_err(match_error)?;
        let types = py.import("maskwright._output")?;
        let calls = output.calls.iter();
        let calls = calls.map(|call| types.call_method1("ToolCall", (&call.name, &call.arguments)));
        let calls = calls.collect::<PyResult<Vec<_>>>()?;
        types.call_method1("Output", (output.text, output.reasoning, calls))
    }
}
