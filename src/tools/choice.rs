//! Which tools a request lets the model call, in any provider's spelling.

use std::str::FromStr;

use super::fields::{invalid, member, type_of};
use crate::document::{Document, Value};
use crate::error::CompileError;
use crate::limits::Limits;

/// Whether the model must call a tool, and which.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolChoice {
    /// Free text, in which any call that begins is valid.
    #[default]
    Auto,
    /// One call or more, and no text.
    Required,
    /// Text, and no call.
    None,
    /// Exactly one call, to this tool.
    Named(String),
    /// Like `Auto` or `Required`, with only some of the tools.
    Allowed {
        /// The tools that may be called.
        names: Vec<String>,
        /// Whether one must be.
        required: bool,
    },
}

/// Reads `auto`, `required` or `any`, `none`, a tool's name, or the JSON text of a provider's choice.
impl FromStr for ToolChoice {
    type Err = CompileError;

    fn from_str(text: &str) -> Result<Self, CompileError> {
        Ok(parse(text)?.0)
    }
}

/// The choice, and whether it rules out parallel calls.
pub(crate) fn parse(text: &str) -> Result<(ToolChoice, bool), CompileError> {
    if !text.trim_start().starts_with(['{', '[', '"']) {
        return Ok((mode(text).unwrap_or_else(|| ToolChoice::Named(text.to_owned())), false));
    }
    read(Document::parse(text, &Limits::default())?.root())
}

pub(super) fn read(value: Value<'_>) -> Result<(ToolChoice, bool), CompileError> {
    let is_single = member(value, &["disable_parallel_tool_use"]).and_then(Value::as_bool);
    let choice = choice(value).ok_or_else(|| {
        invalid(value, "this is no tool choice").with_remedy(
            r#"give "auto", "required", "none" or {"type": "function", "function": {"name": ...}}"#,
        )
    })?;
    Ok((choice, is_single == Some(true)))
}

fn mode(word: &str) -> Option<ToolChoice> {
    match word {
        "auto" | "AUTO" | "VALIDATED" | "MODE_UNSPECIFIED" => Some(ToolChoice::Auto),
        "required" | "any" | "ANY" => Some(ToolChoice::Required),
        "none" | "NONE" => Some(ToolChoice::None),
        _ => None,
    }
}

fn name_of(tool: Value<'_>) -> Option<String> {
    let holder = member(tool, &["function", "custom"]).unwrap_or(tool);
    holder.get("name").unwrap_or(holder).as_str().map(str::to_owned)
}

fn choice(value: Value<'_>) -> Option<ToolChoice> {
    if !value.is_object() {
        return mode(value.as_str()?);
    }
    let inner = ["allowed_tools", "function_calling_config", "functionCallingConfig"];
    let holder = member(value, &inner).unwrap_or(value);
    match type_of(value) {
        Some("function" | "custom" | "tool") => return name_of(value).map(ToolChoice::Named),
        None if value.get("name").is_some() => return name_of(value).map(ToolChoice::Named),
        Some("allowed_tools") => {}
        None if holder != value || value.get("mode").is_some() => {}
        word => return mode(word?),
    }
    let mode =
        member(holder, &["mode"]).map_or(Some(ToolChoice::Auto), |word| mode(word.as_str()?))?;
    let list = match member(holder, &["allowed_function_names", "allowedFunctionNames"]) {
        // Gemini reads an empty list as no restriction.
        Some(list) if list.is_array() && list.len() == 0 => None,
        list => list.or_else(|| member(holder, &["tools"])),
    };
    let Some(list) = list.filter(|_| mode != ToolChoice::None) else { return Some(mode) };
    let names = list.is_array().then(|| list.children().map(name_of).collect::<Option<_>>())??;
    Some(ToolChoice::Allowed { names, required: mode == ToolChoice::Required })
}
