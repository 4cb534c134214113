//! Finds the schema inside a tool, a response format or a request.

use super::keywords::{Role, role};
use crate::document::{Kind, Value};
use crate::error::{CompileError, ErrorKind};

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
pub(super) const PARAMETERS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema"];
pub(super) const DECLARATIONS: [&str; 2] = ["function_declarations", "functionDeclarations"];

const OTHER_METHOD: &str = "compile it with";

/// Reads a bare schema, or any envelope around exactly one.
pub(crate) fn single_schema(root: Value<'_>) -> Result<Wrapped<'_>, CompileError> {
    if root.is_array() && root.len() > 0 && root.children().all(is_tool) {
        return Err(not_one_schema(root, "this is a list of tools", "`tools`"));
    }
    if !root.is_object() || is_schema(root) {
        return bare(root);
    }
    if let Some(declarations) = member(root, &DECLARATIONS) {
        return match declarations.children().next() {
            Some(only) if declarations.len() == 1 => tool(only),
            _ => Err(not_one_schema(declarations, "this is a list of tools", "`tools`")),
        };
    }
    if let Some(tools) = member(root, &["tools", "functions"])
        .filter(|tools| tools.is_array() && tools.children().any(Value::is_object))
    {
        return Err(not_one_schema(tools, "this is a request with tools", "`request`"));
    }
    if root.get("structures").is_some_and(Value::is_array) {
        return Err(not_one_schema(root, "this is a structural tag", "`structural_tag`"));
    }
    if is_tool(root) {
        return tool(root);
    }
    match output_constraint(root, |_| Ok(None))? {
        Some(Constraint::Schema(wrapped)) => Ok(wrapped),
        _ if type_of(root).is_some() || is_request(root) => {
            Err(invalid(root, "this asks for free text, and holds no schema")
                .with_remedy("add a response format of the type \"json_schema\""))
        }
        _ => bare(root),
    }
}

/// Reads one function tool in any provider's spelling.
pub(crate) fn tool(definition: Value<'_>) -> Result<Wrapped<'_>, CompileError> {
    let function = member(definition, &["function"]).unwrap_or(definition);
    let parameters = member(function, &PARAMETERS);
    if type_of(definition) == Some("custom") && parameters.is_none() {
        return Err(not_one_schema(definition, "this tool takes text", "`tools`"));
    }
    let name = function.get("name").and_then(Value::as_str).ok_or_else(|| {
        invalid(function, "the tool has no name").with_remedy("add \"name\" with a string")
    })?;
    // Clients write `{}` for a tool with no parameters.
    let schema = parameters.filter(|schema| !schema.is_object() || schema.len() > 0);
    let in_tool = |error: CompileError| error.map(|fault| fault.tool = Some(name.to_owned()));
    schema.map(bare).transpose().map_err(in_tool)?;
    let openapi = schema.is_some_and(is_openapi);
    let tool = Some(name);
    Ok(Wrapped { schema, any_object: false, closed: true, is_tool: true, openapi, tool })
}

/// Reads what a request, or a part of one, asks of the model's answer. `other` is shown each
/// member first, and may find a constraint that is no schema in it.
pub(super) fn output_constraint<'d>(
    holder: Value<'d>,
    other: impl Fn(Value<'d>) -> Result<Option<Constraint<'d>>, CompileError>,
) -> Result<Option<Constraint<'d>>, CompileError> {
    let mut found = None;
    let mut pending = vec![holder];
    while let Some(holder) = pending.pop() {
        let mut offer = |place: Value, constraint| match found.replace(constraint) {
            None => Ok(()),
            Some(_) => Err(invalid(place, "the request gives more than one output format")
                .with_remedy("keep one")),
        };
        if let Some(wrapped) = typed_format(holder)? {
            offer(holder, Constraint::Schema(wrapped))?;
            continue;
        }
        for part in holder.children().filter(|part| part.kind() != Kind::Null) {
            if let Some(constraint) = other(part)? {
                offer(part, constraint)?;
                continue;
            }
            let mut offer = |place, wrapped| offer(place, Constraint::Schema(wrapped));
            match (holder.key(), part.key()) {
                ("structured_outputs", "json") | (_, "guided_json") => offer(part, bare(part)?)?,
                ("structured_outputs", "json_object") if part.as_bool() == Some(true) => {
                    offer(part, Wrapped { any_object: true, ..Wrapped::default() })?;
                }
                ("structured_outputs", "regex" | "choice" | "grammar" | "structural_tag") => {
                    return Err(not_one_schema(part, "this is another constraint", "`request`"));
                }
                (_, "response_json_schema" | "responseJsonSchema") => offer(part, bare(part)?)?,
                _ if is_openapi(part) => offer(part, Wrapped { openapi: true, ..bare(part)? })?,
                (_, "response_format" | "format" | "output_format") if is_schema(part) => {
                    offer(part, bare(part)?)?;
                }
                (
                    _,
                    "response_format" | "text" | "format" | "output_config" | "output_format"
                    | "structured_outputs" | "extra_body" | "config" | "generation_config"
                    | "generationConfig",
                ) if part.is_object() => pending.push(part),
                _ => {}
            }
        }
    }
    Ok(found)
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
        (Some("json_schema" | "json_object") | None, Some(schema)) => {
            Ok(Some(Wrapped { closed: is_strict(holder) || is_strict(format), ..bare(schema)? }))
        }
        (Some("json_object"), None) => Ok(Some(Wrapped { any_object: true, ..Wrapped::default() })),
        (Some("json_schema"), None) => Err(invalid(holder, "the response format has no schema")
            .with_remedy("put the schema under the key \"schema\"")),
        (Some(kind), _) => {
            Err(not_one_schema(format, &format!("this has the type {kind:?}"), "`request`"))
        }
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

pub(super) fn is_tool(value: Value<'_>) -> bool {
    let has_name = |value: Value| value.get("name").is_some_and(|name| name.as_str().is_some());
    matches!(type_of(value), Some("function" | "custom"))
        || value.get("function").is_some_and(has_name)
        || has_name(value) && PARAMETERS.iter().any(|key| value.get(key).is_some())
}

fn is_request(value: Value<'_>) -> bool {
    member(value, &["response_format", "output_config", "structured_outputs"]).is_some()
        || member(value, &["messages", "contents"]).is_some_and(Value::is_array)
}

pub(super) fn bare(schema: Value<'_>) -> Result<Wrapped<'_>, CompileError> {
    let what = match schema.kind() {
        Kind::Object | Kind::True | Kind::False => {
            return Ok(Wrapped { schema: Some(schema), ..Wrapped::default() });
        }
        Kind::String if schema.as_str().is_some_and(|text| text.trim_start().starts_with('{')) => {
            return Err(invalid(schema, "the schema is wrapped in a JSON string")
                .with_remedy("give the object itself: it was encoded twice"));
        }
        Kind::String => "a string",
        Kind::Array => "a list",
        Kind::Number => "a number",
        Kind::Null => "null",
    };
    Err(invalid(schema, &format!("a schema is an object or a boolean, and this is {what}")))
}

/// The first of `keys` that is set. SDKs write null for what is not.
pub(super) fn member<'d>(object: Value<'d>, keys: &[&str]) -> Option<Value<'d>> {
    keys.iter().find_map(|key| object.get(key).filter(|value| value.kind() != Kind::Null))
}

pub(super) fn type_of(object: Value<'_>) -> Option<&str> {
    object.get("type")?.as_str()
}

pub(super) fn invalid(place: Value<'_>, message: &str) -> CompileError {
    place.error(ErrorKind::Invalid, message)
}

fn not_one_schema(place: Value<'_>, what: &str, method: &str) -> CompileError {
    invalid(place, &format!("{what}, where one JSON schema is expected"))
        .with_remedy(&format!("{OTHER_METHOD} {method}"))
}

/// Whether [`single_schema`] refuses this only because it is more than a schema.
pub(crate) fn is_more_than_a_schema(root: Value<'_>) -> bool {
    let remedy = single_schema(root).err().and_then(|error| error.fault().remedy.clone());
    remedy.is_some_and(|remedy| remedy.starts_with(OTHER_METHOD))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::limits::Limits;

    const SCHEMA: &str = r#"{"type":"object"}"#;

    /// The schema's pointer and the flags that are set, or the error. `S` stands for a schema.
    fn read(envelope: &str) -> String {
        let source = envelope.replace(":S", &format!(":{SCHEMA}"));
        let document = Document::parse(&source, &Limits::default()).unwrap();
        let wrapped = match single_schema(document.root()) {
            Ok(wrapped) => wrapped,
            Err(error) => return error.to_string(),
        };
        let flags = [
            (wrapped.any_object, " any"),
            (wrapped.closed, " closed"),
            (wrapped.is_tool && wrapped.tool == Some("f"), " tool"),
            (wrapped.openapi, " openapi"),
        ];
        let place = wrapped.schema.map_or("none".to_owned(), |at| format!("#{}", at.pointer()));
        flags.iter().filter(|flag| flag.0).fold(place, |text, flag| text + flag.1)
    }

    fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
        table.trim().lines().map(|row| row.trim().split_once(" => ").unwrap())
    }

    #[test]
    fn finds_the_schema_in_every_envelope() {
        let table = r#"
            {"type":"function","function":{"name":"f","parameters":S}} => #/function/parameters closed tool
            {"type":"function","name":"f","parameters":S,"strict":false} => #/parameters closed tool
            {"type":"function","name":"f","parameters":S,"required":[]} => #/parameters closed tool
            {"name":"f","description":"d","parameters":S} => #/parameters closed tool
            {"type":"function","function":{"name":"f"}} => none closed tool
            {"name":"f","parameters":{}} => none closed tool
            {"name":"f","parameters":null} => none closed tool
            {"type":"custom","name":"f","input_schema":S} => #/input_schema closed tool
            {"name":"f","title":"t","inputSchema":S,"outputSchema":S} => #/inputSchema closed tool
            {"name":"f","parameters":{"type":"OBJECT"}} => #/parameters closed tool openapi
            {"function_declarations":[{"name":"f","parameters":S}]} => #/function_declarations/0/parameters closed tool openapi
            {"functionDeclarations":[{"name":"f","parametersJsonSchema":S}]} => #/functionDeclarations/0/parametersJsonSchema closed tool
            {"type":"json_schema","json_schema":{"name":"n","schema":S}} => #/json_schema/schema
            {"type":"json_schema","json_schema":S} => #/json_schema
            {"name":"n","strict":true,"schema":S} => #/schema closed
            {"type":"json_object"} => none any
            {"type":"json_object","schema":S} => #/schema
            {"tools":[],"response_format":{"type":"json_schema","json_schema":{"strict":true,"schema":S}}} => #/response_format/json_schema/schema closed
            {"text":{"format":{"type":"json_schema","name":"n","schema":S,"strict":true}}} => #/text/format/schema closed
            {"format":{"type":"json_schema","schema":true}} => #/format/schema
            {"messages":[],"output_config":{"format":{"type":"json_schema","schema":S}}} => #/output_config/format/schema
            {"output_format":{"type":"json_schema","schema":S}} => #/output_format/schema
            {"extra_body":{"structured_outputs":{"json":S,"regex":null}}} => #/extra_body/structured_outputs/json
            {"structured_outputs":{"json_object":true},"response_format":{"type":"text"}} => none any
            {"generationConfig":{"responseSchema":S}} => #/generationConfig/responseSchema openapi
            {"config":{"response_json_schema":S}} => #/config/response_json_schema"#;
        for (envelope, expected) in rows(table) {
            assert_eq!(read(envelope), expected, "{envelope}");
        }
    }

    #[test]
    fn takes_no_schema_for_an_envelope() {
        for schema in [
            "true",
            "{}",
            r#"{"name":"f","parameters":S,"type":"object"}"#,
            r#"{"name":"f","parameters":S,"$ref":"a"}"#,
            r#"{"schema":S,"tools":[{}],"properties":{}}"#,
            r#"{"name":"f","description":"anything"}"#,
            r#"{"schema":"draft-07","text":"x"}"#,
            r#"{"format":"date"}"#,
        ] {
            assert_eq!(read(schema), "#", "{schema}");
        }
    }

    #[test]
    fn says_what_stands_in_place_of_a_schema() {
        let table = r#"
            "{\"type\":\"object\"}" => wrapped in a JSON string
            {"name":"f","parameters":"{}"} => tool "f": the schema is wrapped in a JSON string at #/parameters
            [{"name":"f","input_schema":S}] => a list of tools
            {"function_declarations":[{"name":"f"},{"name":"g"}]} => a list of tools
            {"tools":[{"name":"f"}],"response_format":{"type":"json_object"}} => a request with tools
            {"type":"function","function":{"parameters":S}} => no name at #/function
            {"type":"custom","custom":{"name":"f"}} => takes text
            {"type":"json_schema","json_schema":{"name":"n"}} => no schema at #/json_schema
            {"response_format":{"type":"structural_tag"}} => the type "structural_tag"
            {"structured_outputs":{"regex":"a"}} => another constraint
            {"guided_json":S,"response_format":{"type":"json_object"}} => more than one
            {"model":"m","messages":[]} => free text
            [1] => this is a list"#;
        for (envelope, expected) in rows(table) {
            assert!(read(envelope).contains(expected), "{envelope}: {}", read(envelope));
        }
    }

    #[test]
    #[ignore = "needs MASKWRIGHT_DATA"]
    fn passes_every_corpus_schema_through() {
        use std::io::BufRead;
        let folder = std::path::PathBuf::from(std::env::var_os("MASKWRIGHT_DATA").unwrap());
        for name in ["maskbench.jsonl.gz", "schema-suite.jsonl.gz"] {
            let file =
                flate2::read::GzDecoder::new(std::fs::File::open(folder.join(name)).unwrap());
            for line in std::io::BufReader::new(file).lines().map(Result::unwrap) {
                let case = Document::parse(&line, &Limits::default()).unwrap();
                let schema = case.root().get("schema").unwrap();
                let wrapped = single_schema(schema).unwrap();
                assert!(wrapped.schema == Some(schema) && !wrapped.closed, "{}", schema.source());
            }
        }
    }
}
