//! The `Grammar` class.

use maskwright::MatcherOptions;
use pyo3::prelude::*;

use crate::arguments::value;
use crate::compiler::Compiler;
use crate::errors::{Origin, diagnostics, match_error};
use crate::matcher::Matcher;

/// A compiled constraint. It is immutable and shared by threads.
#[pyclass(module = "maskwright", frozen)]
pub struct Grammar {
    pub inner: maskwright::Grammar,
    pub origin: Origin,
    pub compiler: Py<Compiler>,
}

#[pymethods]
impl Grammar {
    /// A matcher for one sequence.
    ///
    /// With `max_tokens`, the output is complete within that many tokens, the stop token included.
    /// `stop_tokens` replace the vocabulary's.
    #[pyo3(signature = (max_tokens=None, stop_tokens=None))]
    fn matcher(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = value)] max_tokens: Option<usize>,
        #[pyo3(from_py_with = value)] stop_tokens: Option<Vec<u32>>,
    ) -> PyResult<Matcher> {
        let options = MatcherOptions { stop_tokens, max_tokens };
        let start = || self.inner.matcher_with(&options);
        // Only a budget has anything to work out.
        let matcher = if max_tokens.is_some() { py.detach(start) } else { start() };
        matcher.map(Matcher::from).map_err(match_error)
    }

    /// Builds the slow masks now, on the compiler's threads. It changes no result.
    fn prepare(&self, py: Python<'_>) {
        py.detach(|| self.inner.prepare());
    }

    /// What is legal in the source but surely unintended.
    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, py.detach(|| self.inner.warnings()), self.origin)
    }

    /// The constraints that `relax=True` left unenforced.
    #[getter]
    fn relaxed(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, self.inner.relaxed(), self.origin)
    }

    /// The memory that the grammar holds, shared automata included.
    #[getter]
    fn memory_bytes(&self) -> usize {
        self.inner.memory_bytes()
    }

    /// The compiler that made the grammar.
    #[getter]
    fn compiler(&self) -> &Py<Compiler> {
        &self.compiler
    }
}
