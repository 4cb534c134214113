//! The options of a compile, from their Python spellings.

use maskwright::{JsonOptions, Limits, ToolOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{items, named, refusal, value};

pub fn tool(
    format: &str,
    reasoning: &str,
    keywords: Option<&Bound<'_, PyDict>>,
    limits: &Limits,
) -> PyResult<ToolOptions> {
    Ok(ToolOptions {
        format: named(format)?,
        reasoning: named(reasoning)?,
        json: json(keywords, limits)?,
        ..ToolOptions::default()
    })
}

/// The options of `json_schema`, where another method takes them as keywords.
pub fn json(keywords: Option<&Bound<'_, PyDict>>, limits: &Limits) -> PyResult<JsonOptions> {
    let mut options = JsonOptions::default();
    for (name, given) in keywords.into_iter().flatten() {
        match value(&name)? {
            "key_order" => options.key_order = named(value(&given)?)?,
            "max_whitespace" => options.max_whitespace = value(&given)?,
            "extra_keys" => options.extra_keys = value(&given)?,
            "profile" => options.profile = value::<Option<&str>>(&given)?.map(named).transpose()?,
            "relax" => options.relax = value(&given)?,
            "documents" => {
                options.documents =
                    documents(value::<Option<Bound<PyAny>>>(&given)?.as_ref(), limits)?
            }
            other => return Err(refusal(format!("there is no option {other:?}"))),
        }
    }
    Ok(options)
}

pub fn documents(
    by_uri: Option<&Bound<'_, PyAny>>,
    limits: &Limits,
) -> PyResult<Vec<(String, String)>> {
    let to_text = |(uri, document)| Ok((uri, crate::json::text(&document, limits)?.0.into()));
    items(by_uri)?.into_iter().map(to_text).collect()
}
