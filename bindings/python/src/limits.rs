//! Limits and cancellation.

use pyo3::prelude::*;

use crate::arguments::value;

/// The bounds that keep a compile or a step finite. One that is left out keeps its default.
#[pyclass(module = "maskwright", frozen, from_py_object, get_all)]
#[derive(Clone, Debug)]
pub struct Limits {
    /// The longest schema, request or grammar, in bytes.
    source_bytes: usize,
    /// The deepest nesting in a schema, pattern or grammar.
    depth: usize,
    /// The most states of one character automaton.
    automaton_states: usize,
    /// The most cases that one JSON value may be in, once combinators are multiplied out.
    alternatives: usize,
    /// The work of one compile. A unit is about 10 ns.
    compile_work: u64,
    /// The work of one mask or one accepted token in a general grammar, in parser items.
    step_work: u64,
}

#[pymethods]
impl Limits {
    #[new]
    #[pyo3(signature = (*, source_bytes=None, depth=None, automaton_states=None, alternatives=None,
        compile_work=None, step_work=None))]
    fn new(
        #[pyo3(from_py_with = value)] source_bytes: Option<usize>,
        #[pyo3(from_py_with = value)] depth: Option<usize>,
        #[pyo3(from_py_with = value)] automaton_states: Option<usize>,
        #[pyo3(from_py_with = value)] alternatives: Option<usize>,
        #[pyo3(from_py_with = value)] compile_work: Option<u64>,
        #[pyo3(from_py_with = value)] step_work: Option<u64>,
    ) -> Self {
        let default = maskwright::Limits::default();
        Self {
            source_bytes: source_bytes.unwrap_or(default.source_bytes),
            depth: depth.unwrap_or(default.depth),
            automaton_states: automaton_states.unwrap_or(default.automaton_states),
            alternatives: alternatives.unwrap_or(default.alternatives),
            compile_work: compile_work.unwrap_or(default.compile_work),
            step_work: step_work.unwrap_or(default.step_work),
        }
    }

    fn __repr__(&self) -> String {
        format!("{self:?}").replace(" { ", "(").replace(": ", "=").replace(" }", ")")
    }
}

impl From<Limits> for maskwright::Limits {
    fn from(limits: Limits) -> Self {
        let Limits { source_bytes, depth, automaton_states, alternatives, compile_work, step_work } =
            limits;
        Self { source_bytes, depth, automaton_states, alternatives, compile_work, step_work }
    }
}

/// A flag by which another thread stops a compile.
#[pyclass(module = "maskwright", frozen, from_py_object)]
#[derive(Clone, Default)]
pub struct Cancel(pub maskwright::Cancel);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Makes every compile that holds this flag fail soon, with the kind "cancelled".
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether `cancel` was called.
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}
