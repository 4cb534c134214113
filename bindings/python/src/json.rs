//! JSON text from a Python value, keys in their order, without the detour through `json.dumps`.

use std::borrow::Cow;
use std::fmt::Debug;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::arguments::{self, refusal};
use crate::errors::Origin;

/// The writer recurses, so its depth is bounded whatever the compiler's limits say.
const MAX_DEPTH: usize = 1000;

/// `source` itself if it is text, and otherwise the JSON that stands for it.
pub fn text<'a>(
    source: &'a Bound<'_, PyAny>,
    limits: &maskwright::Limits,
) -> PyResult<(Cow<'a, str>, Origin)> {
    if source.is_instance_of::<PyString>() || source.is_instance_of::<PyBytes>() {
        return Ok((arguments::text(source)?, Origin::Text));
    }
    let mut writer = Writer { json: Vec::with_capacity(2048), limits };
    match writer.write(source, 0) {
        Ok(()) | Err(Halt::PastLimit) => {}
        Err(Halt::Failed(error, path)) => {
            let is_placed = !path.is_empty() && error.is_instance_of::<PyValueError>(source.py());
            let message = || format!("{} at {path}", error.value(source.py()));
            return Err(if is_placed { refusal(message()) } else { error });
        }
    }
    Ok((String::from_utf8(writer.json).map_err(refusal)?.into(), Origin::Object))
}

enum Halt {
    /// What is written so far is enough for the compiler to refuse it, in its own words.
    PastLimit,
    /// With the subscripts that lead to the value at fault.
    Failed(PyErr, String),
}

impl Halt {
    fn under(self, subscript: impl Debug) -> Self {
        match self {
            Self::Failed(error, path) => Self::Failed(error, format!("[{subscript:?}]{path}")),
            past_limit => past_limit,
        }
    }
}

impl<E: Into<PyErr>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into(), String::new())
    }
}

struct Writer<'a> {
    json: Vec<u8>,
    limits: &'a maskwright::Limits,
}

impl Writer<'_> {
    fn write(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Result<(), Halt> {
        if self.json.len() > self.limits.source_bytes || depth > self.limits.depth.saturating_add(1)
        {
            return Err(Halt::PastLimit);
        }
        if depth > MAX_DEPTH {
            return Err(refusal(format!("the value nests deeper than {MAX_DEPTH} levels")).into());
        }
        if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)?;
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.json.push(b'{');
            // A copy, since converting a member runs the caller's code, which may change the dict.
            for (key, member) in dict.copy()? {
                let not_text = |_| refusal(format!("the key {key:?} is not a string"));
                self.string(key.cast::<PyString>().map_err(not_text)?)?;
                self.json.push(b':');
                self.write(&member, depth + 1).map_err(|halt| halt.under(&key))?;
                self.json.push(b',');
            }
            self.close(b'}');
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.json.push(b'[');
            for (index, item) in list.iter().enumerate() {
                self.write(&item, depth + 1).map_err(|halt| halt.under(index))?;
                self.json.push(b',');
            }
            self.close(b']');
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.json.extend(if flag.is_true() { "true" } else { "false" }.as_bytes());
        } else if value.is_none() {
            self.json.extend(b"null");
        } else if value.is_exact_instance_of::<PyInt>()
            || value.cast_exact::<PyFloat>().is_ok_and(|number| number.value().is_finite())
        {
            self.json.extend(value.repr()?.to_str()?.as_bytes());
        } else {
            let plain = value.py().import("maskwright._plain")?.call_method1("plain", (value,))?;
            match plain.cast::<PyBytes>() {
                Ok(digits) => self.json.extend(digits.as_bytes()),
                Err(_) => self.write(&plain, depth)?,
            }
        }
        Ok(())
    }

    fn string(&mut self, text: &Bound<'_, PyString>) -> PyResult<()> {
        serde_json::to_writer(&mut self.json, text.to_str()?).map_err(refusal)
    }

    fn close(&mut self, bracket: u8) {
        self.json.pop_if(|last| *last == b',');
        self.json.push(bracket);
    }
}
