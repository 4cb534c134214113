//! The keywords of every JSON Schema draft, and a walk over the subschemas they hold.

use crate::document::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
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
    ($($role:ident: $($name:literal)+;)+) => {
        pub(super) const KEYWORDS: &[&str] = &[$($($name,)+)+];

        pub(super) fn role(key: &str) -> Option<Role> {
            match key {
                $($($name)|+ => Some(Role::$role),)+
                _ => None,
            }
        }
    };
}

keywords! {
    Applies: "items" "prefixItems" "additionalItems" "unevaluatedItems" "contains"
        "additionalProperties" "unevaluatedProperties" "propertyNames"
        "allOf" "anyOf" "oneOf" "not" "if" "then" "else";
    AppliesByName: "properties" "patternProperties" "dependentSchemas" "dependencies";
    Defines: "$defs" "definitions";
    Asserts: "type" "enum" "const" "$ref" "$dynamicRef" "$recursiveRef"
        "required" "dependentRequired" "minProperties" "maxProperties"
        "minItems" "maxItems" "uniqueItems" "minContains" "maxContains"
        "minLength" "maxLength" "pattern" "format"
        "minimum" "maximum" "exclusiveMinimum" "exclusiveMaximum" "multipleOf";
    Identifies: "$schema" "$id" "$anchor" "$dynamicAnchor" "$recursiveAnchor" "$vocabulary"
        "$comment" "contentEncoding" "contentMediaType" "contentSchema";
    Describes: "id" "title" "description" "default" "examples" "deprecated" "readOnly" "writeOnly";
}

/// The values that a member of a schema holds in the place of subschemas.
pub(super) fn held_by<'d>(keyword: Value<'d>) -> impl Iterator<Item = Value<'d>> {
    let (itself, children) = match role(keyword.key()) {
        Some(Role::Applies) => (!keyword.is_array(), keyword.is_array()),
        Some(Role::AppliesByName | Role::Defines) => (false, keyword.is_object()),
        _ => (false, false),
    };
    let is_name_list = move |child: &Value| keyword.key() == "dependencies" && child.is_array();
    let children = keyword.children().take_while(move |_| children);
    itself.then_some(keyword).into_iter().chain(children.filter(move |child| !is_name_list(child)))
}

/// The members of a schema: none if it is a boolean or malformed.
pub(super) fn members<'d>(schema: Value<'d>) -> impl Iterator<Item = Value<'d>> {
    schema.children().take_while(move |_| schema.is_object())
}

/// The schema and all its subschemas, in document order.
pub(super) fn subschemas(root: Value<'_>) -> Vec<Value<'_>> {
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
pub(super) fn has_type(schema: Value<'_>, name: &str) -> bool {
    let is_name = |value: Value| value.as_str() == Some(name);
    schema
        .get("type")
        .is_some_and(|types| is_name(types) || types.is_array() && types.children().any(is_name))
}
