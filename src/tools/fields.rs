//! Reads the members of a request or a tag, with an error that points at the one at fault.

use crate::document::{Kind, Value};
use crate::error::{CompileError, ErrorKind};

/// The first of `keys` that is set. SDKs write null for what is not.
pub(super) fn member<'d>(object: Value<'d>, keys: &[&str]) -> Option<Value<'d>> {
    keys.iter().find_map(|key| object.get(key).filter(|value| value.kind() != Kind::Null))
}

/// The same in a request, or where SDKs keep parts of one.
pub(super) fn find<'d>(request: Value<'d>, keys: &[&str]) -> Option<Value<'d>> {
    let inner = || ["config", "extra_body"].iter().find_map(|key| member(request.get(key)?, keys));
    member(request, keys).or_else(inner)
}

pub(super) fn field<'d>(object: Value<'d>, key: &str) -> Result<Value<'d>, CompileError> {
    member(object, &[key]).ok_or_else(|| invalid(object, &format!("{key:?} is missing")))
}

pub(super) fn type_of(object: Value<'_>) -> Option<&str> {
    object.get("type")?.as_str()
}

pub(super) fn name_of(object: Value<'_>) -> Option<&str> {
    object.get("name")?.as_str()
}

pub(super) fn string(value: Value<'_>) -> Result<&str, CompileError> {
    value.as_str().ok_or_else(|| invalid(value, "this must be a string"))
}

pub(super) fn boolean(value: Value<'_>) -> Result<bool, CompileError> {
    value.as_bool().ok_or_else(|| invalid(value, "this must be true or false"))
}

pub(super) fn number(value: Value<'_>) -> Result<u32, CompileError> {
    let number = value.as_number().and_then(|digits| digits.parse().ok());
    let message = "this must be a whole number from 0 to 2147483647";
    number.filter(|&number| number <= i32::MAX as u32).ok_or_else(|| invalid(value, message))
}

pub(super) fn items(list: Value<'_>) -> Result<impl Iterator<Item = Value<'_>>, CompileError> {
    list.is_array().then(|| list.children()).ok_or_else(|| invalid(list, "this must be a list"))
}

pub(super) fn invalid(place: Value<'_>, message: &str) -> CompileError {
    place.error(ErrorKind::Invalid, message)
}

/// The error for a value that should be `what`, which is `shape`.
pub(super) fn wrong_kind(value: Value<'_>, what: &str, shape: &str) -> CompileError {
    let found = match value.kind() {
        _ if value.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '['])) => {
            return invalid(value, &format!("the {what} is wrapped in a JSON string"))
                .with_remedy("give the value itself: it was encoded twice");
        }
        Kind::String => "a string",
        Kind::Array => "a list",
        _ => value.source(),
    };
    invalid(value, &format!("a {what} is {shape}, and this is {found:.40}"))
}
