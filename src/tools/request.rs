//! Finds the tools, the tool choice and the output format in a request.

use hashbrown::HashSet;

use super::choice::{self, ToolChoice};
use super::constraint::{self, Constraint, DECLARATIONS, Syntax, Wrapped};
use super::envelope;
use super::fields::{boolean, find, invalid, member, name_of, type_of, wrong_kind};
use crate::document::Value;
use crate::error::{CompileError, Diagnostic, ErrorKind};

/// An object with one of these is a request, whatever schema keywords it has.
const REQUEST_KEYS: [&str; 9] = [
    "model",
    "messages",
    "input",
    "prompt",
    "contents",
    "tools",
    "tool_choice",
    "response_format",
    "text",
];
/// The bytes of a tool's name, with its namespace. Providers allow 128 characters at most.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Input<'d> {
    Arguments(Wrapped<'d>),
    /// A custom tool's text, and its grammar.
    Text(Option<(Syntax, Value<'d>)>),
}

pub(crate) struct Tool<'d> {
    pub name: String,
    pub definition: Value<'d>,
    pub(super) input: Input<'d>,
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
        let list = find(root, &envelope::TOOLS).filter(|_| type_of(root).is_none());
        let tools = tools(list.unwrap_or(root))?;
        Ok(Self { tools, choice: choice.clone(), choice_at: None, parallel, answer: None })
    }

    /// `choice` and `parallel` hold where the request is silent.
    pub fn read(
        root: Value<'d>,
        choice: &ToolChoice,
        parallel: bool,
    ) -> Result<Self, CompileError> {
        if root.is_array() || envelope::holds_tools(root) {
            return Self::of_tools(root, choice, parallel);
        }
        if !root.is_object() {
            return Err(wrong_kind(root, "request", "a JSON object"));
        }
        let is_request = REQUEST_KEYS.iter().any(|key| root.get(key).is_some());
        let answer = match !is_request && constraint::is_schema(root) {
            true => Some(Constraint::Schema(Wrapped::bare(root)?)),
            false => constraint::answer(root)?,
        };
        let list = find(root, &envelope::TOOLS);
        if !is_request && root.len() > 0 && answer.is_none() && list.is_none() {
            return Err(invalid(
                root,
                "this is no request, tool or schema, so it would allow any text",
            )
            .with_remedy("give \"tools\" or a \"response_format\", or write {} for free text"));
        }
        let choice_at = find(root, &["tool_choice", "function_call", "tool_config", "toolConfig"])
            .filter(|choice| !choice.is_object() || choice.len() > 0);
        let (choice, is_single) = choice_at.map_or(Ok((choice.clone(), false)), choice::read)?;
        let parallel = find(root, &["parallel_tool_calls"]).map_or(Ok(parallel), boolean)?;
        let tools = list.map_or(Ok(Vec::new()), tools)?;
        Ok(Self { tools, choice, choice_at, parallel: parallel && !is_single, answer })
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

    /// What `check` says of each schema, with the name of its tool.
    pub fn diagnose<I: IntoIterator<Item = Diagnostic>>(
        &self,
        check: impl Fn(Value<'d>) -> I,
    ) -> impl Iterator<Item = Diagnostic> {
        let tools = self.tools.iter().filter_map(|tool| match tool.input {
            Input::Arguments(wrapped) => Some((wrapped.schema?, Some(&tool.name))),
            Input::Text(_) => None,
        });
        let answer = match self.answer {
            Some(Constraint::Schema(wrapped)) => wrapped.schema.map(|schema| (schema, None)),
            _ => None,
        };
        tools.chain(answer).flat_map(move |(schema, name)| {
            check(schema).into_iter().map(move |found| Diagnostic { tool: name.cloned(), ..found })
        })
    }

    pub fn must_call(&self) -> bool {
        use ToolChoice::{Allowed, Named, Required};
        matches!(self.choice, Required | Named(_) | Allowed { required: true, .. })
    }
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
            let (name, list) = name_of(value)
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
        _ if !definition.is_object() => {
            return Err(wrong_kind(definition, "tool", "a JSON object"));
        }
        _ if envelope::takes_text(definition) => custom(definition)?,
        None | Some("function" | "custom") => {
            let wrapped = envelope::function(definition)?;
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
        self.definition.blame(error).in_tool(&self.name)
    }
}

fn custom(definition: Value<'_>) -> Result<(&str, Input<'_>), CompileError> {
    let custom = member(definition, &["custom"]).unwrap_or(definition);
    let name = envelope::tool_name(custom)?;
    let format = member(custom, &["format"]).filter(|&format| type_of(format) != Some("text"));
    let grammar = format.map(constraint::grammar).transpose();
    Ok((name, Input::Text(grammar.map_err(|error| error.in_tool(name))?)))
}
