//! What each profile takes. The columns are `subset`, `openai`, `anthropic` and `mcp`.

use Verdict::{Maybe, No, Yes};

use crate::schema::catalog::{Role, role};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Yes,
    /// The provider's guide does not say: a warning.
    Maybe,
    No,
}

pub(super) struct Rule {
    pub verdicts: [Verdict; 4],
    pub remedy: &'static str,
}

const fn rule(verdicts: [Verdict; 4], remedy: &'static str) -> Rule {
    Rule { verdicts, remedy }
}

const DESCRIBE: &str = "remove it, state it in `description`, and check it after decoding";

#[rustfmt::skip]
pub(super) fn keyword(key: &str) -> Rule {
    match key {
        "type" | "title" | "description" | "enum" | "const" | "$ref" | "$defs" | "anyOf"
        | "properties" | "required" | "additionalProperties" | "items" | "minItems"
        | "pattern" | "format"      => rule([Yes, Yes,   Yes, Yes], ""),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "maxItems"                => rule([Yes, Yes,   No,  Yes], DESCRIBE),
        "minLength" | "maxLength"   => rule([Yes, Maybe, No,  Yes], DESCRIBE),
        "patternProperties"         => rule([No,  Maybe, No,  Yes], "list the keys in `properties`"),
        "oneOf"                     => rule([No,  Maybe, No,  Yes], "use `anyOf`"),
        "allOf"                     => rule([No,  No,    Yes, Yes], "merge its parts into one schema"),
        "definitions"               => rule([No,  Yes,   Yes, Yes], "rename it to `$defs`"),
        "if" | "then" | "else" | "dependentRequired" | "dependentSchemas" | "dependencies"
                                    => rule([No,  No,    No,  Yes], "list the cases in `anyOf`"),
        _ => match role(key) {
            None | Some(Role::Describes | Role::Identifies)
                                    => rule([No,  Yes,   Yes, Yes], "remove it"),
            Some(_)                 => rule([No,  No,    No,  Yes], DESCRIBE),
        },
    }
}

#[rustfmt::skip]
pub(super) fn format(name: &str) -> Rule {
    const REMEDY: &str = "use `pattern`, or one of date-time, time, date, duration, email, \
                          hostname, ipv4, ipv6 and uuid";
    match name {
        "date-time" | "time" | "date" | "duration" | "email" | "hostname" | "ipv4" | "ipv6"
        | "uuid"                    => rule([Yes, Yes,   Yes, Yes], ""),
        "uri"                       => rule([No,  No,    Yes, Yes], REMEDY),
        _                           => rule([No,  No,    No,  Yes], REMEDY),
    }
}

/// A way of writing a schema that some profile refuses.
#[derive(Clone, Copy)]
pub(super) enum Form {
    NonObjectRoot,
    UnionRoot,
    BooleanSchema,
    Malformed,
    OpenObject,
    OpenProperties,
    NoRequired,
    OptionalProperty,
    CompoundConstant,
    ItemList,
    MinItemsOverOne,
    UnionWithSiblings,
    Lookaround,
    Backreference,
    WordBoundary,
    ExternalReference,
    Recursion,
}

#[rustfmt::skip]
pub(super) fn form(form: Form) -> Rule {
    const CLOSE: &str = "set \"additionalProperties\": false";
    const WRAP: &str = "make it a property of a root with \"type\": \"object\"";
    const SIMPLIFY: &str = "write the pattern without it";
    match form {
        Form::NonObjectRoot         => rule([No,  No,    Yes, No ], WRAP),
        Form::UnionRoot             => rule([No,  No,    Yes, Yes], WRAP),
        Form::BooleanSchema         => rule([No,  Maybe, Maybe, Yes], "write a schema with a `type`"),
        Form::Malformed             => rule([No,  Yes,   Yes, Yes], "correct the value"),
        Form::OpenObject            => rule([No,  No,    No,  Yes], CLOSE),
        Form::OpenProperties        => rule([Yes, No,    No,  Yes], CLOSE),
        Form::NoRequired            => rule([No,  Yes,   Yes, Yes], "add `required`; the list may be empty"),
        Form::OptionalProperty      => rule([Yes, No,    Yes, Yes], "add it to `required`, and \"null\" to its `type`"),
        Form::CompoundConstant      => rule([No,  Yes,   No,  Yes], "use strings, numbers, booleans and null"),
        Form::ItemList              => rule([No,  No,    No,  Yes], "give one schema for all items, or use an object"),
        Form::MinItemsOverOne       => rule([Yes, Yes,   No,  Yes], DESCRIBE),
        Form::UnionWithSiblings     => rule([Yes, Yes,   No,  Yes], "move `type` and `properties` into each branch"),
        Form::Lookaround            => rule([Yes, No,    No,  Yes], SIMPLIFY),
        Form::Backreference         => rule([Yes, Yes,   No,  Yes], SIMPLIFY),
        Form::WordBoundary          => rule([Yes, Yes,   No,  Yes], SIMPLIFY),
        Form::ExternalReference     => rule([No,  No,    No,  No ], "copy the target into `$defs`"),
        Form::Recursion             => rule([Yes, Yes,   No,  Yes], "write out as many levels as you need"),
    }
}

/// Something that a profile allows only so much of.
#[derive(Clone, Copy)]
pub(super) enum Quantity {
    Levels,
    EnumValues,
    Properties,
    Characters,
    LongEnumCharacters,
    OptionalProperties,
    UnionProperties,
}

pub(super) const QUANTITIES: usize = Quantity::UnionProperties as usize + 1;
/// An enum with more values than this is long.
pub(super) const LONG_ENUM: usize = 250;

/// The most that each profile allows, what is counted, and the remedy.
#[rustfmt::skip]
pub(super) fn quota(quantity: Quantity) -> ([usize; 4], &'static str, &'static str) {
    const ANY: usize = usize::MAX;
    const FEWER: &str = "list fewer values, or take a string and check it after decoding";
    match quantity {
        Quantity::Levels             => ([5,    10,      ANY, ANY], "levels of objects", "flatten the schema"),
        Quantity::EnumValues         => ([1000, 1000,    ANY, ANY], "enum values in all", FEWER),
        Quantity::Properties         => ([ANY,  5000,    ANY, ANY], "properties in all", "split the schema"),
        Quantity::Characters         => ([ANY,  120_000, ANY, ANY], "characters in all names and constants", "shorten them"),
        Quantity::LongEnumCharacters => ([ANY,  15_000,  ANY, ANY], "characters in an enum of over 250 values", FEWER),
        Quantity::OptionalProperties => ([ANY,  ANY,     24,  ANY], "optional properties", "make more of them required"),
        Quantity::UnionProperties    => ([ANY,  ANY,     16,  ANY], "properties with a union type", "give more of them one type"),
    }
}
