//! The library's errors as the exceptions of `maskwright._errors`.

use pyo3::prelude::*;

use crate::arguments::refusal;

pyo3::import_exception!(maskwright._errors, CompileError);
pyo3::import_exception!(maskwright._errors, MatchError);

/// Whether lines and columns mean anything to the caller: they do not in JSON written from a dict.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Text,
    Object,
}

pub fn diagnostics(
    py: Python<'_>,
    faults: &[maskwright::Diagnostic],
    origin: Origin,
) -> PyResult<Vec<Py<PyAny>>> {
    let class = py.import("maskwright._errors")?.getattr("Diagnostic")?;
    let convert = |mut fault: maskwright::Diagnostic| {
        fault.position = fault.position.filter(|_| origin == Origin::Text);
        let text = fault.to_string();
        let (line, column) = fault.position.map(|at| (at.line, at.column)).unzip();
        let maskwright::Diagnostic { message, remedy, pointer, keyword, tool, .. } = fault;
        Ok(class.call1((message, remedy, pointer, keyword, line, column, tool, text))?.unbind())
    };
    faults.iter().cloned().map(convert).collect()
}

pub fn compile_error(py: Python<'_>, error: &maskwright::CompileError, origin: Origin) -> PyErr {
    match diagnostics(py, error.faults(), origin) {
        Ok(faults) => CompileError::new_err((error.kind().name(), faults)),
        Err(failure) => failure,
    }
}

#[cold]
pub fn match_error(error: maskwright::MatchError) -> PyErr {
    match error {
        maskwright::MatchError::NoToken | maskwright::MatchError::StepWork { .. } => {
            MatchError::new_err(error.to_string())
        }
        _ => refusal(error),
    }
}
