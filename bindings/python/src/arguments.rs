//! Reading arguments so that every refusal is a `ValueError`.

use std::borrow::Cow;
use std::str::FromStr;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping};

use crate::encoding;

/// Extracts as pyo3 does, which then notes the argument's name on the error.
#[inline]
pub fn value<'a, 'py, T: FromPyObject<'a, 'py>>(object: &'a Bound<'py, PyAny>) -> PyResult<T> {
    object.extract::<T>().map_err(|error| as_value_error(object.py(), error.into()))
}

/// A `str`, or the bytes of a file: UTF-8, or UTF-16 with a byte order mark.
pub fn text<'a>(source: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, str>> {
    let Ok(bytes) = source.cast::<PyBytes>() else { return value::<&str>(source).map(Cow::from) };
    encoding::decode(bytes.as_bytes()).map_err(refusal)
}

/// The value of a setting that has this name.
pub fn named<T: FromStr<Err: ToString>>(name: &str) -> PyResult<T> {
    name.parse().map_err(refusal)
}

/// The items of a mapping with string keys. `None` has none.
pub fn items<'py, T: FromPyObjectOwned<'py>>(
    mapping: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<(String, T)>> {
    let Some(mapping) = mapping else { return Ok(Vec::new()) };
    value(value::<Bound<PyMapping>>(mapping)?.items()?.as_any())
}

pub fn refusal(message: impl ToString) -> PyErr {
    PyValueError::new_err(message.to_string())
}

#[cold]
fn as_value_error(py: Python<'_>, error: PyErr) -> PyErr {
    if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyOverflowError>(py) {
        return refusal(error.value(py));
    }
    error
}
