//! Finds the tools, the tool choice and the output format in a request.

use hashbrown::HashSet;

use super::choice::{self, ToolChoice};
use super::envelope::{
    self, Constraint, DECLARATIONS, PARAMETERS, Syntax, Wrapped, invalid, member, type_of,
};
use crate::document::Value;
use crate::error::{CompileError, ErrorKind};

/// An object with one of these is a request, whatever schema keywords it has.
const REQUEST_KEYS: [&str; 5] = ["model", "messages", "tools", "response_format", "text"];
/// The bytes of a tool's name, with its namespace. Providers allow 128 characters at most.
const LONGEST_NAME: usize = 1024;
/// Where SDKs keep parts of a request.
const HOLDERS: [&str; 2] = ["config", "extra_body"];

#[derive(Clone, Copy)]
pub(crate) enum Input<'d> {
    Arguments(Wrapped<'d>),
    /// A custom tool's text, and its grammar.
    Text(Option<(Syntax, Value<'d>)>),
}

pub(crate) struct Tool<'d> {
    pub name: String,
    pub definition: Value<'d>,
    pub input: Input<'d>,
}

pub(crate) struct Request<'d> {
    pub tools: Vec<Tool<'d>>,
    pub choice: ToolChoice,
    /// Where the choice stands, if the request makes one.
    pub choice_at: Option<Value<'d>>,
    pub parallel: bool,
    pub answer: Option<Constraint<'d>>,
}

impl<'d> Request<'d> {
    /// Reads a list of tools, one tool, or an object that holds a list.
    pub fn of_tools(
        root: Value<'d>,
        choice: &ToolChoice,
        parallel: bool,
    ) -> Result<Self, CompileError> {
        let list = find(root, &["tools", "functions"]).filter(|_| type_of(root).is_none());
        let tools = tools(list.unwrap_or(root))?;
        Ok(Self { tools, choice: choice.clone(), choice_at: None, parallel, answer: None })
    }

    /// `choice` and `parallel` hold where the request is silent.
    pub fn read(
        root: Value<'d>,
        choice: &ToolChoice,
        parallel: bool,
    ) -> Result<Self, CompileError> {
        let is_tools = root.is_array()
            || envelope::is_tool(root)
            || member(root, &DECLARATIONS).is_some()
            || type_of(root) == Some("namespace");
        if is_tools {
            return Self::of_tools(root, choice, parallel);
        }
        if !root.is_object() {
            return Err(invalid(root, "a request is a JSON object"));
        }
        let choice_at = find(root, &["tool_choice", "function_call", "tool_config", "toolConfig"])
            .filter(|choice| !choice.is_object() || choice.len() > 0);
        let (choice, is_single) = choice_at.map_or(Ok((choice.clone(), false)), choice::read)?;
        let parallel = find(root, &["parallel_tool_calls"]).map_or(Ok(parallel), |flag| {
            flag.as_bool().ok_or_else(|| invalid(flag, "this must be true or false"))
        })?;
        Ok(Self {
            tools: find(root, &["tools", "functions"]).map_or(Ok(Vec::new()), tools)?,
            choice,
            choice_at,
            parallel: parallel && !is_single,
            answer: answer(root)?,
        })
    }

    /// The tools that the choice leaves.
    pub fn offered(&self) -> Result<Vec<&Tool<'d>>, CompileError> {
        let refuse = |message: &str| match self.choice_at {
            Some(place) => invalid(place, message),
            None => CompileError::new(ErrorKind::Invalid, message),
        };
        let offered: Vec<_> = match &self.choice {
            ToolChoice::Auto | ToolChoice::Required => self.tools.iter().collect(),
            ToolChoice::None => Vec::new(),
            ToolChoice::Named(name) => self.named(std::slice::from_ref(name), refuse)?,
            ToolChoice::Allowed { names, .. } => self.named(names, refuse)?,
        };
        if offered.is_empty() && self.must_call() {
            return Err(refuse("a call is required, and there is no tool to call"));
        }
        Ok(offered)
    }

    fn named(
        &self,
        names: &[String],
        refuse: impl Fn(&str) -> CompileError,
    ) -> Result<Vec<&Tool<'d>>, CompileError> {
        let mut missing: HashSet<&str> = names.iter().map(String::as_str).collect();
        let found = self.tools.iter().filter(|tool| missing.remove(tool.name.as_str())).collect();
        match names.iter().find(|name| missing.contains(name.as_str())) {
            Some(name) => Err(refuse(&format!("the tool choice names {name:?}, which is no tool"))),
            None => Ok(found),
        }
    }

    pub fn must_call(&self) -> bool {
        use ToolChoice::{Allowed, Named, Required};
        matches!(self.choice, Required | Named(_) | Allowed { required: true, .. })
    }
}

fn find<'d>(root: Value<'d>, keys: &[&str]) -> Option<Value<'d>> {
    member(root, keys).or_else(|| HOLDERS.iter().find_map(|key| member(root.get(key)?, keys)))
}

fn tools(list: Value<'_>) -> Result<Vec<Tool<'_>>, CompileError> {
    let mut tools = Vec::with_capacity(list.len());
    let mut pending = vec![(list, String::new())];
    while let Some((value, prefix)) = pending.pop() {
        if value.is_array() {
            let start = pending.len();
            pending.extend(value.children().map(|item| (item, prefix.clone())));
            pending[start..].reverse();
        } else if let Some(declarations) = member(value, &DECLARATIONS) {
            pending.push((declarations, prefix));
        } else if type_of(value) == Some("namespace") {
            let name = value.get("name").and_then(Value::as_str);
            let (name, list) = name
                .zip(value.get("tools"))
                .ok_or_else(|| invalid(value, "a namespace needs a name and a list of tools"))?;
            pending.push((list, full_name(value, prefix, name)? + "."));
        } else {
            tools.push(tool(value, prefix)?);
        }
    }
    let mut names = HashSet::with_capacity(tools.len());
    if let Some(tool) = tools.iter().find(|tool| !names.insert(tool.name.as_str())) {
        let error = invalid(tool.definition, "two tools have this name").with_remedy("rename one");
        return Err(tool.blame(error));
    }
    drop(names);
    Ok(tools)
}

fn full_name(place: Value<'_>, prefix: String, name: &str) -> Result<String, CompileError> {
    if prefix.len() + name.len() > LONGEST_NAME {
        return Err(invalid(place, &format!("the name is longer than {LONGEST_NAME} bytes")));
    }
    Ok(prefix + name)
}

fn tool(definition: Value<'_>, prefix: String) -> Result<Tool<'_>, CompileError> {
    let (name, input) = match type_of(definition) {
        _ if !definition.is_object() => return Err(invalid(definition, "a tool is a JSON object")),
        Some("custom") if member(definition, &PARAMETERS).is_none() => custom(definition)?,
        None | Some("function" | "custom") => {
            let wrapped = envelope::tool(definition)?;
            (wrapped.tool.unwrap_or_default(), Input::Arguments(wrapped))
        }
        Some(kind) => {
            let message = format!("a tool of the type {kind:?} has no schema to enforce");
            let error = definition.error(ErrorKind::Unsupported, message);
            return Err(error.with_remedy("describe it as a function with a name and parameters"));
        }
    };
    let tool = Tool { name: full_name(definition, prefix, name)?, definition, input };
    if name.is_empty() || tool.name.contains(|c: char| c.is_control() || r#""\<>"#.contains(c)) {
        let message = "the name is empty, or holds a quote, a backslash, an angle bracket or a \
                       control character";
        return Err(tool.blame(invalid(definition, message)));
    }
    Ok(tool)
}

impl Tool<'_> {
    /// Names this tool in an error.
    pub fn blame(&self, error: CompileError) -> CompileError {
        self.definition.blame(error).map(|fault| fault.tool = Some(self.name.clone()))
    }
}

fn custom(definition: Value<'_>) -> Result<(&str, Input<'_>), CompileError> {
    let custom = member(definition, &["custom"]).unwrap_or(definition);
    let name = custom.get("name").and_then(Value::as_str);
    let name = name.ok_or_else(|| invalid(custom, "the tool has no name"))?;
    let format = member(custom, &["format"]).filter(|&format| type_of(format) != Some("text"));
    let grammar = format.map(grammar).transpose();
    let in_tool = |error: CompileError| error.map(|fault| fault.tool = Some(name.to_owned()));
    Ok((name, Input::Text(grammar.map_err(in_tool)?)))
}

/// Reads `{"type": "grammar", ...}`, nested or flat.
fn grammar(format: Value<'_>) -> Result<(Syntax, Value<'_>), CompileError> {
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

pub(super) fn is_structural_tag(value: Value<'_>) -> bool {
    type_of(value) == Some("structural_tag") || value.get("structures").is_some()
}

/// Whether Gemini's media type says JSON, with no schema beside it.
fn asks_for_any_json(media_type: Value<'_>) -> bool {
    let schemas =
        ["response_schema", "responseSchema", "response_json_schema", "responseJsonSchema"];
    media_type.as_str() == Some("application/json")
        && media_type.parent().and_then(|config| member(config, &schemas)).is_none()
}

/// What the request asks of an answer that is no call.
fn answer(root: Value<'_>) -> Result<Option<Constraint<'_>>, CompileError> {
    if envelope::is_schema(root) && member(root, &REQUEST_KEYS).is_none() {
        return Ok(Some(Constraint::Schema(envelope::bare(root)?)));
    }
    if is_structural_tag(root) {
        return Ok(Some(Constraint::Tag(root)));
    }
    let any_object = Constraint::Schema(Wrapped { any_object: true, ..Wrapped::default() });
    envelope::output_constraint(root, |part| {
        Ok(Some(match (part.parent().map_or("", Value::key), part.key()) {
            ("structured_outputs", "regex") | (_, "guided_regex" | "regex") => {
                Constraint::Grammar(Syntax::Regex, part)
            }
            ("structured_outputs", "choice") | (_, "guided_choice") => Constraint::Choice(part),
            (_, "grammar" | "guided_grammar" | "ebnf") => {
                Constraint::Grammar(syntax_of(part), part)
            }
            (_, "structural_tag") => Constraint::Tag(part),
            (_, "response_format" | "format") if is_structural_tag(part) => Constraint::Tag(part),
            (_, "response_format" | "format") if type_of(part) == Some("grammar") => {
                let (syntax, text) = grammar(part)?;
                Constraint::Grammar(syntax, text)
            }
            (_, "format") if part.as_str() == Some("json") => any_object,
            (_, "response_mime_type" | "responseMimeType") if asks_for_any_json(part) => any_object,
            (_, "response_format" | "structured_outputs") if !part.is_object() => {
                return Err(invalid(part, "this must be an object"));
            }
            _ => return Ok(None),
        }))
    })
}
