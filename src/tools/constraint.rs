//! What a text must be, and where each provider's requests say so of the model's answer.

use super::fields::{invalid, member, type_of, wrong_kind};
use crate::document::{Kind, Value};
use crate::error::CompileError;
use crate::schema::catalog::{Role, role};

/// A schema, with what its envelope adds to it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wrapped<'d> {
    /// None for `any_object`, and for a tool with no parameters, which takes the empty object.
    pub schema: Option<Value<'d>>,
    /// The format is `json_object`.
    pub any_object: bool,
    /// A tool's arguments or `strict: true`: only declared keys are offered.
    pub closed: bool,
    /// The value must be an object, whatever the schema says.
    pub is_tool: bool,
    /// Gemini's older dialect, with `nullable` and type names in either case.
    pub openapi: bool,
    pub tool: Option<&'d str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Regex,
    Lark,
    Gbnf,
}

/// What a text must be.
#[derive(Clone, Copy)]
pub(crate) enum Constraint<'d> {
    Schema(Wrapped<'d>),
    /// The value is a string.
    Grammar(Syntax, Value<'d>),
    Choice(Value<'d>),
    Tag(Value<'d>),
}

/// The values of `type` that no schema has.
const ENVELOPE_TYPES: [&str; 8] = [
    "function",
    "custom",
    "namespace",
    "grammar",
    "json_schema",
    "json_object",
    "text",
    "structural_tag",
];
pub(super) const DECLARATIONS: [&str; 2] = ["function_declarations", "functionDeclarations"];

impl<'d> Wrapped<'d> {
    pub(super) fn any_object() -> Self {
        Self { any_object: true, ..Self::default() }
    }

    /// A schema with no envelope.
    pub(super) fn bare(schema: Value<'d>) -> Result<Self, CompileError> {
        if !matches!(schema.kind(), Kind::Object | Kind::True | Kind::False) {
            return Err(wrong_kind(schema, "schema", "an object or a boolean"));
        }
        Ok(Self { schema: Some(schema), ..Self::default() })
    }
}

/// Reads what a request, or a part of one, asks of an answer that is no call.
pub(super) fn answer(root: Value<'_>) -> Result<Option<Constraint<'_>>, CompileError> {
    if is_structural_tag(root) {
        return Ok(Some(Constraint::Tag(root)));
    }
    let (mut found, mut pending) = (None, vec![root]);
    let mut offer =
        |place: Value, constraint| match found.replace(constraint) {
            None => Ok(()),
            Some(_) => Err(invalid(place, "the request gives more than one output format")
                .with_remedy("keep one")),
        };
    while let Some(holder) = pending.pop() {
        if let Some(wrapped) = typed_format(holder)? {
            offer(holder, Constraint::Schema(wrapped))?;
            continue;
        }
        for part in holder.children().filter(|part| part.kind() != Kind::Null) {
            match constraint_in(holder, part)? {
                Some(constraint) => offer(part, constraint)?,
                None if part.is_object() && HOLDERS.contains(&part.key()) => pending.push(part),
                None => {}
            }
        }
    }
    Ok(found)
}

/// The members that may have an output format inside.
const HOLDERS: [&str; 10] = [
    "response_format",
    "text",
    "format",
    "output_config",
    "output_format",
    "structured_outputs",
    "extra_body",
    "config",
    "generation_config",
    "generationConfig",
];

/// The constraint that a member of `holder` is.
fn constraint_in<'d>(
    holder: Value<'d>,
    part: Value<'d>,
) -> Result<Option<Constraint<'d>>, CompileError> {
    use Constraint::{Choice, Grammar, Schema, Tag};
    let any_object = Schema(Wrapped::any_object());
    Ok(Some(match (holder.key(), part.key()) {
        ("structured_outputs", "json")
        | (_, "guided_json" | "response_json_schema" | "responseJsonSchema") => {
            Schema(Wrapped::bare(part)?)
        }
        ("structured_outputs", "json_object") if part.as_bool() == Some(true) => any_object,
        ("structured_outputs", "choice") | (_, "guided_choice") => Choice(part),
        (_, "regex" | "guided_regex") => Grammar(Syntax::Regex, part),
        (_, "grammar" | "guided_grammar" | "ebnf") => Grammar(syntax_of(part), part),
        (_, "structural_tag") => Tag(part),
        (_, "response_format" | "format") if is_structural_tag(part) => Tag(part),
        (_, "response_format" | "format") if type_of(part) == Some("grammar") => {
            let (syntax, text) = grammar(part)?;
            Grammar(syntax, text)
        }
        (_, "response_format" | "format" | "output_format") if is_schema(part) => {
            Schema(Wrapped::bare(part)?)
        }
        (_, "format") if part.as_str() == Some("json") => any_object,
        (_, "response_mime_type" | "responseMimeType") if asks_for_any_json(part) => any_object,
        (_, "response_format" | "structured_outputs") if !part.is_object() => {
            return Err(invalid(part, "this must be an object"));
        }
        _ if is_openapi(part) => Schema(Wrapped { openapi: true, ..Wrapped::bare(part)? }),
        _ => return Ok(None),
    }))
}

/// Reads `{"type": "json_schema", ...}` and its kin, nested or flat.
fn typed_format(format: Value<'_>) -> Result<Option<Wrapped<'_>>, CompileError> {
    let holder = member(format, &["json_schema"]).unwrap_or(format);
    let schema = match holder != format && (!holder.is_object() || is_schema(holder)) {
        true => Some(holder),
        false => member(holder, &["schema"]),
    };
    let is_strict = |value| member(value, &["strict"]).and_then(Value::as_bool) == Some(true);
    match (type_of(format), schema) {
        (Some("text"), _) | (None, None) => Ok(None),
        (None, Some(schema)) if holder == format && !schema.is_object() => Ok(None),
        (Some("json_schema" | "json_object") | None, Some(schema)) => Ok(Some(Wrapped {
            closed: is_strict(holder) || is_strict(format),
            ..Wrapped::bare(schema)?
        })),
        (Some("json_object"), None) => Ok(Some(Wrapped::any_object())),
        (Some("json_schema"), None) => Err(invalid(holder, "the response format has no schema")
            .with_remedy("put the schema under the key \"schema\"")),
        (Some(kind), _) => Err(invalid(format, &format!("no output format has the type {kind:?}"))),
    }
}

/// Whether a schema stands where Gemini takes its older dialect, or is written in it.
pub(super) fn is_openapi(schema: Value<'_>) -> bool {
    let list = schema.parent().and_then(Value::parent);
    match schema.key() {
        "parameters" => {
            type_of(schema) == Some("OBJECT")
                || list.is_some_and(|list| DECLARATIONS.contains(&list.key()))
        }
        key => matches!(key, "response_schema" | "responseSchema"),
    }
}

/// Whether an object has a keyword that no envelope has. Most schemas show one at once.
pub(super) fn is_schema(object: Value<'_>) -> bool {
    let is_schema_keyword = |member: Value| match member.key() {
        "format" => member.as_str().is_some(),
        key => role(key).is_some_and(|role| role != Role::Describes),
    };
    object.is_object()
        && match object.get("type") {
            Some(kind) => !kind.as_str().is_some_and(|kind| ENVELOPE_TYPES.contains(&kind)),
            None => object.children().any(is_schema_keyword),
        }
}

/// Reads `{"type": "grammar", ...}`, nested or flat.
pub(super) fn grammar(format: Value<'_>) -> Result<(Syntax, Value<'_>), CompileError> {
    let holder = format.get("grammar").filter(|inner| inner.is_object()).unwrap_or(format);
    let text = member(holder, &["definition", "grammar"])
        .ok_or_else(|| invalid(holder, "the grammar has no \"definition\""))?;
    let syntax = match member(holder, &["syntax"]) {
        Some(name) => syntax(name)?,
        None => syntax_of(text),
    };
    Ok((syntax, text))
}

pub(super) fn syntax(name: Value<'_>) -> Result<Syntax, CompileError> {
    match name.as_str() {
        Some("regex") => Ok(Syntax::Regex),
        Some("lark") => Ok(Syntax::Lark),
        Some("ebnf" | "gbnf") => Ok(Syntax::Gbnf),
        _ => Err(invalid(name, "the syntax must be \"lark\", \"regex\" or \"ebnf\"")),
    }
}

/// A grammar is GBNF if its first definition is written so.
fn syntax_of(grammar: Value<'_>) -> Syntax {
    let lines = grammar.as_str().unwrap_or_default().lines().map(str::trim_start);
    let mut code = lines.filter(|line| !line.starts_with(['#', '/', '%']));
    match code.find_map(|line| line.split_once(':')) {
        Some((_, rest)) if rest.starts_with(":=") => Syntax::Gbnf,
        _ => Syntax::Lark,
    }
}

fn is_structural_tag(value: Value<'_>) -> bool {
    type_of(value) == Some("structural_tag") || value.get("structures").is_some_and(Value::is_array)
}

/// Whether Gemini's media type says JSON, with no schema beside it.
fn asks_for_any_json(media_type: Value<'_>) -> bool {
    let schemas =
        ["response_schema", "responseSchema", "response_json_schema", "responseJsonSchema"];
    media_type.as_str() == Some("application/json")
        && media_type.parent().and_then(|config| member(config, &schemas)).is_none()
}
