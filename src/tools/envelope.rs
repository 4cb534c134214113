//! Finds the schema inside a tool, a response format or a request.

use super::constraint::{self, Constraint, DECLARATIONS, Wrapped, is_openapi, is_schema};
use super::fields::{find, invalid, member, name_of, type_of};
use crate::document::Value;
use crate::error::CompileError;

pub(super) const TOOLS: [&str; 2] = ["tools", "functions"];
const PARAMETERS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema"];

enum Content<'d> {
    Schema(Wrapped<'d>),
    /// Something else: where it stands, and what it is.
    More(Value<'d>, &'static str),
}

/// Reads a bare schema, or any envelope around exactly one.
pub(crate) fn single_schema(root: Value<'_>) -> Result<Wrapped<'_>, CompileError> {
    match content(root)? {
        Content::Schema(wrapped) => Ok(wrapped),
        Content::More(place, what) => {
            Err(invalid(place, &format!("this is {what}, where one JSON schema is expected"))
                .with_remedy("compile it with `request`"))
        }
    }
}

/// Whether [`single_schema`] refuses this only because it is more than a schema.
pub(crate) fn is_more_than_a_schema(root: Value<'_>) -> bool {
    matches!(content(root), Ok(Content::More(..)))
}

fn content(root: Value<'_>) -> Result<Content<'_>, CompileError> {
    use Content::{More, Schema};
    if root.is_array() && root.children().any(|item| holds_tools(item) || name_of(item).is_some()) {
        return Ok(More(root, "a list of tools"));
    }
    if !root.is_object() || is_schema(root) {
        return Wrapped::bare(root).map(Schema);
    }
    if let Some(declarations) = member(root, &DECLARATIONS) {
        return match declarations.children().next() {
            Some(only) if declarations.len() == 1 => function(only).map(Schema),
            _ => Ok(More(declarations, "a list of tools")),
        };
    }
    if let Some(tools) = find(root, &TOOLS)
        .filter(|tools| tools.is_array() && tools.children().any(Value::is_object))
    {
        return Ok(More(tools, "a request with tools"));
    }
    if takes_text(root) {
        return Ok(More(root, "a tool that takes text"));
    }
    if holds_tools(root) {
        return function(root).map(Schema);
    }
    Ok(match constraint::answer(root)? {
        Some(Constraint::Schema(wrapped)) => Schema(wrapped),
        Some(Constraint::Tag(place)) => More(place, "a structural tag"),
        Some(Constraint::Grammar(_, place) | Constraint::Choice(place)) => {
            More(place, "another constraint")
        }
        None if type_of(root).is_some() || is_request(root) => {
            return Err(invalid(root, "this asks for free text, and holds no schema")
                .with_remedy("add a response format of the type \"json_schema\""));
        }
        None => Schema(Wrapped::bare(root)?),
    })
}

/// Reads one function tool in any provider's spelling.
pub(super) fn function(definition: Value<'_>) -> Result<Wrapped<'_>, CompileError> {
    let function = member(definition, &["function"]).unwrap_or(definition);
    let name = tool_name(function)?;
    let schema = match member(function, &PARAMETERS) {
        // Clients write `{}` for a tool with no parameters.
        Some(schema) if schema.is_object() && schema.len() == 0 => Ok(None),
        Some(schema) => Wrapped::bare(schema).map(|wrapped| wrapped.schema),
        None => match function.children().chain(definition.children()).find(is_stray_schema) {
            Some(stray) => Err(invalid(stray, "the tool would ignore this, and take no arguments")
                .with_remedy("put its schema under \"parameters\", beside its name")),
            None => Ok(None),
        },
    };
    let schema = schema.map_err(|error| error.in_tool(name))?;
    let (openapi, tool) = (schema.is_some_and(is_openapi), Some(name));
    Ok(Wrapped { schema, any_object: false, closed: true, is_tool: true, openapi, tool })
}

/// Whether a member of a tool describes an object, and not the tool's result.
fn is_stray_schema(member: &Value<'_>) -> bool {
    let is_result = ["output", "response", "return"].iter().any(|it| member.key().starts_with(it));
    let is_schema = member.get("properties").is_some() || type_of(*member) == Some("object");
    !is_result && (is_schema || member.key() == "properties")
}

pub(super) fn tool_name(holder: Value<'_>) -> Result<&str, CompileError> {
    let missing =
        || invalid(holder, "the tool has no name").with_remedy("add \"name\" with a string");
    name_of(holder).ok_or_else(missing)
}

/// Whether this is OpenAI's custom tool. Anthropic's function has the same type.
pub(super) fn takes_text(tool: Value<'_>) -> bool {
    type_of(tool) == Some("custom") && member(tool, &PARAMETERS).is_none()
}

/// Whether this is a tool, or a provider's group of them.
pub(super) fn holds_tools(value: Value<'_>) -> bool {
    matches!(type_of(value), Some("function" | "custom" | "namespace"))
        || value.get("function").and_then(name_of).is_some()
        || name_of(value).is_some() && PARAMETERS.iter().any(|key| value.get(key).is_some())
        || member(value, &DECLARATIONS).is_some()
}

fn is_request(value: Value<'_>) -> bool {
    member(value, &["response_format", "output_config", "structured_outputs"]).is_some()
        || member(value, &["messages", "contents"]).is_some_and(Value::is_array)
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
            {"response_format":{"type":"structural_tag"}} => a structural tag
            {"response_format":{"type":"function"}} => no output format has the type "function"
            {"structured_outputs":{"regex":"a"}} => another constraint
            {"config":{"tools":[{"name":"f"}],"response_schema":S}} => a request with tools
            {"messages":[],"guided_regex":"a"} => another constraint
            [{"name":"f"},{"name":"g"}] => a list of tools
            [{"functionDeclarations":[{"name":"f"}]}] => a list of tools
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
