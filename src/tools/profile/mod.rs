//! Checks a schema against what a provider or a protocol takes.

mod nesting;
mod rules;
#[cfg(test)]
mod tests;

use std::fmt;

use hashbrown::HashSet;

use self::nesting::Nesting;
use self::rules::{Form, Quantity, Rule, Verdict};
use super::findings::Findings;
use crate::document::{Kind, Value};
use crate::error::{CompileError, Diagnostic, ErrorKind};
use crate::names::names;
use crate::number::Decimal;
use crate::schema::catalog::{has_type, held_by, members, subschemas};

/// A set of rules that a schema must keep, beyond those of JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Profile {
    /// The subset of JSON Schema that tool parameters commonly keep to.
    Subset,
    /// OpenAI's strict mode.
    OpenAi,
    /// Anthropic's strict mode.
    Anthropic,
    /// The `inputSchema` of a Model Context Protocol tool.
    Mcp,
}

names!(Profile, "profile":
    Subset = "subset", OpenAi = "openai", Anthropic = "anthropic", Mcp = "mcp");

/// Gives the profile's warnings, or fails with every violation.
pub(crate) fn check(root: Value<'_>, profile: Profile) -> Result<Vec<Diagnostic>, CompileError> {
    let schemas = subschemas(root);
    let mut checker = Checker {
        profile,
        violations: Findings::new(root),
        warnings: Findings::new(root),
        totals: [0; rules::QUANTITIES],
        embedded: schemas
            .iter()
            .filter_map(|schema| schema.get("$id")?.as_str())
            .map(file_name)
            .collect(),
    };
    checker.root(root);
    for &schema in &schemas {
        checker.schema(schema);
    }
    checker.nesting(Nesting::of(&schemas));
    let violations = checker.violations.finish().into_iter();
    let errors = violations.map(|fault| CompileError::from_fault(ErrorKind::Profile, fault));
    let merged = errors.reduce(|mut all, next| {
        all.merge(next);
        all
    });
    merged.map_or_else(|| Ok(checker.warnings.finish()), Err)
}

struct Checker<'d> {
    profile: Profile,
    violations: Findings,
    warnings: Findings,
    totals: [usize; rules::QUANTITIES],
    /// The file names of the documents that an `$id` places inside this one.
    embedded: HashSet<&'d str>,
}

impl<'d> Checker<'d> {
    fn root(&mut self, root: Value<'d>) {
        let kind = root.get("type");
        if kind.and_then(Value::as_str) != Some("object") {
            let what = "a root whose `type` is not \"object\"";
            self.form(Form::NonObjectRoot, kind.unwrap_or(root), "type", what);
        }
        if let Some(union) = root.get("anyOf") {
            self.form(Form::UnionRoot, union, "anyOf", "`anyOf` at the root");
        }
    }

    fn schema(&mut self, schema: Value<'d>) {
        for member in members(schema) {
            let key = member.key();
            if self.apply(rules::keyword(key), member, key, format_args!("the keyword {key:?}")) {
                self.keyword(schema, member);
            }
        }
        let properties = schema.get("properties");
        if schema.get("additionalProperties").is_none() {
            let what = "an object without `additionalProperties`";
            if has_type(schema, "object") {
                self.form(Form::OpenObject, schema, "additionalProperties", what);
            } else if properties.is_some() {
                self.form(Form::OpenProperties, schema, "additionalProperties", what);
            }
        }
        if let Some(properties) = properties {
            self.properties(schema, properties);
        }
    }

    fn keyword(&mut self, schema: Value<'d>, member: Value<'d>) {
        let (key, text) = (member.key(), member.as_str().unwrap_or(""));
        if let Some(expected) = expected_shape(member) {
            self.form(Form::Malformed, member, key, format_args!("`{key}` that is not {expected}"));
            return;
        }
        for part in
            held_by(member).filter(|part| key != "additionalProperties" && !part.is_object())
        {
            match part.as_bool() {
                Some(_) => self.form(Form::BooleanSchema, part, key, "a boolean schema"),
                None => self.form(Form::Malformed, part, key, "a schema that is not an object"),
            }
        }
        match key {
            "additionalProperties" if member.kind() != Kind::False => {
                self.form(Form::OpenObject, member, key, "`additionalProperties` other than false");
            }
            "items" if member.is_array() => {
                self.form(Form::ItemList, member, key, "a list in `items`")
            }
            "minItems" if number(member).is_some_and(|count| count > Decimal::one()) => {
                self.form(Form::MinItemsOverOne, member, key, "`minItems` above 1");
            }
            "anyOf" if schema.get("type").or(schema.get("properties")).is_some() => {
                let what = "`anyOf` beside `type` or `properties`";
                self.form(Form::UnionWithSiblings, member, key, what);
            }
            "$ref" if !text.starts_with('#') && !self.embedded.contains(file_name(text)) => {
                self.form(Form::ExternalReference, member, key, "a reference to another document");
            }
            "format" => {
                self.apply(rules::format(text), member, key, format_args!("the format {text:?}"));
            }
            "pattern" => {
                for (form, what) in pattern_features(text).into_iter().flatten() {
                    self.form(form, member, key, what);
                }
            }
            "const" => self.constant(member, key),
            "enum" => {
                member.children().for_each(|value| self.constant(value, key));
                self.count(Quantity::EnumValues, member.len(), member, key);
                if member.len() > rules::LONG_ENUM {
                    let total = member.children().filter_map(Value::as_str).map(characters).sum();
                    self.totals[Quantity::LongEnumCharacters as usize] = 0;
                    self.count(Quantity::LongEnumCharacters, total, member, key);
                }
            }
            "$defs" | "definitions" | "properties" => {
                let total = member.children().map(|named| characters(named.key())).sum();
                self.count(Quantity::Characters, total, member, key);
            }
            _ => {}
        }
    }

    fn constant(&mut self, value: Value<'d>, keyword: &str) {
        if value.is_object() || value.is_array() {
            let what = format_args!("an object or a list as a value of `{keyword}`");
            self.form(Form::CompoundConstant, value, keyword, what);
        }
        let length = characters(text_of(value));
        self.count(Quantity::Characters, length, value, keyword);
    }

    fn properties(&mut self, schema: Value<'d>, properties: Value<'d>) {
        let required = schema.get("required");
        if required.is_none() {
            self.form(Form::NoRequired, schema, "required", "`properties` without `required`");
        }
        let names = required.into_iter().flat_map(Value::children).filter_map(Value::as_str);
        let required: HashSet<&str> = names.collect();
        for property in members(properties) {
            self.count(Quantity::Properties, 1, property, "properties");
            if !required.contains(property.key()) {
                let key = property.key();
                let what = format_args!("the optional property {key:?}");
                self.form(Form::OptionalProperty, property, "required", what);
                self.count(Quantity::OptionalProperties, 1, property, "required");
            }
            let has_type_list = property.get("type").is_some_and(|types| types.len() > 1);
            if has_type_list || property.get("anyOf").is_some() {
                self.count(Quantity::UnionProperties, 1, property, "properties");
            }
        }
    }

    fn nesting(&mut self, nesting: Nesting<'d>) {
        for (object, level) in nesting.objects {
            self.totals[Quantity::Levels as usize] = level - 1;
            self.count(Quantity::Levels, 1, object, "properties");
        }
        for reference in nesting.recursions {
            self.form(Form::Recursion, reference, "$ref", "recursion");
        }
    }

    fn form(&mut self, form: Form, place: Value<'d>, keyword: &str, what: impl fmt::Display) {
        self.apply(rules::form(form), place, keyword, what);
    }

    /// Reports what the rule forbids or doubts, and says whether it may stand.
    fn apply(
        &mut self,
        rule: Rule,
        place: Value<'d>,
        keyword: &str,
        what: impl fmt::Display,
    ) -> bool {
        let profile = self.profile;
        let verdict = rule.verdicts[profile as usize];
        let (findings, verb) = match verdict {
            Verdict::Yes => return true,
            Verdict::Maybe => (&mut self.warnings, "may not take"),
            Verdict::No => (&mut self.violations, "does not take"),
        };
        findings.add(place, keyword, format!("the {profile} profile {verb} {what}"), rule.remedy);
        verdict == Verdict::Maybe
    }

    /// Adds to a total, and reports the place where it first passes its quota.
    fn count(&mut self, quantity: Quantity, amount: usize, place: Value<'d>, keyword: &str) {
        let (quotas, what, remedy) = rules::quota(quantity);
        let (quota, total) = (quotas[self.profile as usize], &mut self.totals[quantity as usize]);
        if *total <= quota && *total + amount > quota {
            let message = format!("the {} profile takes at most {quota} {what}", self.profile);
            self.violations.add(place, keyword, message, remedy);
        }
        *total += amount;
    }
}

/// What a keyword's value should be, if it is something else.
fn expected_shape(member: Value<'_>) -> Option<&'static str> {
    const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
    let is_type = |value: Value| value.as_str().is_some_and(|name| TYPES.contains(&name));
    let is_string = |value: Value| value.as_str().is_some();
    let is_set = || member.is_array() && is_distinct(member);
    let (fits, expected) = match member.key() {
        "title" | "description" | "$ref" | "pattern" | "format" => (is_string(member), "a string"),
        "type" => (
            is_type(member) || is_set() && member.len() > 0 && member.children().all(is_type),
            "a type name or a list of distinct ones",
        ),
        "enum" => (is_set() && member.len() > 0, "a list of one or more distinct values"),
        "required" => (is_set() && member.children().all(is_string), "a list of distinct names"),
        "anyOf" => (member.is_array() && member.len() > 0, "a list of one or more schemas"),
        "$defs" | "properties" => (member.is_object(), "an object"),
        "minItems" | "maxItems" | "minLength" | "maxLength" => (
            number(member).is_some_and(|count| count.to_count().is_some()),
            "a whole number, 0 or more",
        ),
        "multipleOf" => (number(member).is_some_and(|step| step.is_positive()), "a number above 0"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
            (number(member).is_some(), "a number")
        }
        _ => return None,
    };
    (!fits).then_some(expected)
}

fn is_distinct(list: Value<'_>) -> bool {
    let mut seen = HashSet::new();
    let identity = |value| number(value).ok_or((value.as_str().is_some(), text_of(value)));
    list.children().all(|value| seen.insert(identity(value)))
}

/// The features of a pattern that go beyond plain regular expressions.
fn pattern_features(pattern: &str) -> [Option<(Form, &'static str)>; 3] {
    let mut features = [None; 3];
    let (mut rest, mut in_class) = (pattern.as_bytes(), false);
    while let [first, after @ ..] = rest {
        match (in_class, rest) {
            (false, [b'(', b'?', b'=' | b'!', ..] | [b'(', b'?', b'<', b'=' | b'!', ..]) => {
                features[0] = Some((Form::Lookaround, "lookaround in a pattern"));
            }
            (false, [b'\\', b'1'..=b'9' | b'k', ..]) => {
                features[1] = Some((Form::Backreference, "a backreference in a pattern"));
            }
            (false, [b'\\', b'b' | b'B', ..]) => {
                features[2] = Some((Form::WordBoundary, "a word boundary in a pattern"));
            }
            (_, [bracket @ (b'[' | b']'), ..]) => in_class = *bracket == b'[',
            _ => {}
        }
        rest = if *first == b'\\' { after.get(1..).unwrap_or(&[]) } else { after };
    }
    features
}

fn file_name(uri: &str) -> &str {
    let document = uri.split('#').next().unwrap_or(uri);
    document.rsplit('/').next().unwrap_or(document)
}

fn number(value: Value<'_>) -> Option<Decimal> {
    Decimal::parse(value.as_number()?)
}

/// A string's content, or any other value's JSON.
fn text_of(value: Value<'_>) -> &str {
    value.as_str().unwrap_or(value.source())
}

fn characters(text: &str) -> usize {
    text.chars().count()
}
