//! The options of a compile, from their Python spellings.

use maskwright::{JsonOptions, KeyOrder, Limits, Profile, ToolOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{items, refusal, value};

pub fn tool(
    format: &str,
    reasoning: &str,
    keywords: Option<&Bound<'_, PyDict>>,
    limits: &Limits,
) -> PyResult<ToolOptions> {
    Ok(ToolOptions {
        format: format.parse().map_err(refusal)?,
        reasoning: reasoning.parse().map_err(refusal)?,
        json: json(keywords, limits)?,
        ..ToolOptions::default()
    })
}

/// The options of `json_schema`, where another method takes them as keywords.
pub fn json(keywords: Option<&Bound<'_, PyDict>>, limits: &Limits) -> PyResult<JsonOptions> {
    let mut options = JsonOptions::default();
    for (name, given) in keywords.into_iter().flatten() {
        match value(&name)? {
            "key_order" => options.key_order = key_order(value(&given)?)?,
            "max_whitespace" => options.max_whitespace = value(&given)?,
            "extra_keys" => options.extra_keys = value(&given)?,
            "profile" => options.profile = profile(value(&given)?)?,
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

pub fn key_order(name: &str) -> PyResult<KeyOrder> {
    match name {
        "ordered" => Ok(KeyOrder::Ordered),
        "any" => Ok(KeyOrder::Any),
        _ => Err(refusal(format!(r#"key_order must be "ordered" or "any", not {name:?}"#))),
    }
}

pub fn profile(name: Option<&str>) -> PyResult<Option<Profile>> {
    name.map(str::parse).transpose().map_err(refusal)
}

pub fn documents(
    by_uri: Option<&Bound<'_, PyAny>>,
    limits: &Limits,
) -> PyResult<Vec<(String, String)>> {
    let to_text = |(uri, document)| Ok((uri, crate::json::text(&document, limits)?.0.into()));
    items(by_uri)?.into_iter().map(to_text).collect()
}
