//! The keywords of every JSON Schema draft, and a walk over the subschemas they hold.

use super::resolve::Draft::{self, Four, Of2019, Of2020, Seven, Six};
use crate::document::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Holds a schema or a list of schemas.
    Applies,
    /// Holds schemas by name.
    AppliesByName,
    /// Holds schemas by name, which count only where a reference leads to them.
    Defines,
    Asserts,
    /// Constrains nothing, and is found only in schemas.
    Identifies,
    /// Constrains nothing, and is found in any kind of document.
    Describes,
}

macro_rules! keywords {
    ($($role:ident, $since:expr => $($name:literal)+;)+) => {
        pub(crate) const KEYWORDS: &[&str] = &[$($($name,)+)+];

        pub(crate) fn role(key: &str) -> Option<Role> {
            match key {
                $($($name)|+ => Some(Role::$role),)+
                _ => None,
            }
        }

        /// The first draft in which a keyword constrains. One that only modifies another has none.
        pub(super) fn introduced(key: &str) -> Option<Draft> {
            match key {
                $($($name)|+ => $since,)+
                _ => None,
            }
        }
    };
}

keywords! {
    Applies, Some(Four) => "items" "additionalItems" "additionalProperties"
        "allOf" "anyOf" "oneOf" "not";
    Applies, Some(Six) => "contains" "propertyNames";
    Applies, Some(Seven) => "if";
    Applies, Some(Of2019) => "unevaluatedItems" "unevaluatedProperties";
    Applies, Some(Of2020) => "prefixItems";
    Applies, None => "then" "else";
    AppliesByName, Some(Four) => "properties" "patternProperties" "dependencies";
    AppliesByName, Some(Of2019) => "dependentSchemas";
    Defines, None => "$defs" "definitions";
    Asserts, Some(Four) => "type" "enum" "$ref" "required" "minProperties" "maxProperties"
        "minItems" "maxItems" "uniqueItems" "minLength" "maxLength" "pattern" "format"
        "minimum" "maximum" "exclusiveMinimum" "exclusiveMaximum" "multipleOf";
    Asserts, Some(Six) => "const";
    Asserts, Some(Of2019) => "dependentRequired" "$recursiveRef";
    Asserts, Some(Of2020) => "$dynamicRef";
    Asserts, None => "minContains" "maxContains";
    Identifies, None => "$schema" "$id" "$anchor" "$dynamicAnchor" "$recursiveAnchor" "$vocabulary"
        "$comment" "contentEncoding" "contentMediaType" "contentSchema";
    Describes, None => "id" "title" "description" "default" "examples" "deprecated"
        "readOnly" "writeOnly";
}

/// Whether the children of a member of a schema stand in the place of subschemas.
pub(super) fn lists_schemas(keyword: Value<'_>) -> bool {
    match role(keyword.key()) {
        Some(Role::Applies) => keyword.is_array(),
        Some(Role::AppliesByName | Role::Defines) => keyword.is_object(),
        _ => false,
    }
}

/// The values that a member of a schema holds in the place of subschemas.
pub(crate) fn held_by<'d>(keyword: Value<'d>) -> impl Iterator<Item = Value<'d>> {
    let is_list = lists_schemas(keyword);
    let itself = (!is_list && role(keyword.key()) == Some(Role::Applies)).then_some(keyword);
    let is_name_list = move |child: &Value| keyword.key() == "dependencies" && child.is_array();
    let children = keyword.children().take_while(move |_| is_list);
    itself.into_iter().chain(children.filter(move |child| !is_name_list(child)))
}

/// The members of a schema: none if it is a boolean or malformed.
pub(crate) fn members<'d>(schema: Value<'d>) -> impl Iterator<Item = Value<'d>> {
    schema.children().take_while(move |_| schema.is_object())
}

/// The schema and all its subschemas, in document order.
pub(crate) fn subschemas(root: Value<'_>) -> Vec<Value<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(schema) = pending.pop() {
        found.push(schema);
        let start = pending.len();
        pending.extend(members(schema).flat_map(held_by));
        pending[start..].reverse();
    }
    found
}

/// Whether the schema's `type` is `name`, or a list with it.
pub(crate) fn has_type(schema: Value<'_>, name: &str) -> bool {
    let is_name = |value: Value| value.as_str() == Some(name);
    schema
        .get("type")
        .is_some_and(|types| is_name(types) || types.is_array() && types.children().any(is_name))
}
