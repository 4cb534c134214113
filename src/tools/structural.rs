//! Reads XGrammar's structural tags, current and legacy.

mod free;

use super::builder::{Builder, Writing, in_string};
use super::constraint::{self, Syntax, Wrapped};
use super::fields::{boolean, field, invalid, items, member, number, string, type_of};
use super::output::{Callee, Mark, Span};
use crate::automaton::text::UNBOUNDED;
use crate::document::{Document, Value};
use crate::error::{CompileError, ErrorKind};
use crate::grammar::rules::ExprId;
use crate::json::tagged::style::{self, Style};

/// Elements that lie this many levels of JSON down wait on a list, so that the stack stays small.
const DEEPEST_RECURSION: usize = 24;

type Built = Result<ExprId, CompileError>;

/// The innermost tag around an element.
#[derive(Clone, Default)]
struct Scope<'d> {
    /// What the tag begins with. Arguments are read back under this name.
    begin: Option<String>,
    /// Free text stops at these.
    ends: Vec<Marker<'d>>,
}

/// The elements that wait, each with the rule that stands for it.
#[derive(Default)]
struct Later<'d> {
    elements: Vec<(Value<'d>, Scope<'d>, ExprId)>,
    /// The depth at which the recursion started.
    base: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Marker<'d> {
    Text(&'d str),
    Token(u32),
}

/// A marker, and all that follows it.
type Branch<'d> = (Marker<'d>, ExprId);

fn depth_of(value: Value<'_>) -> usize {
    std::iter::successors(value.parent(), |outer| outer.parent()).count()
}

fn optional_items<'d>(element: Value<'d>, key: &str) -> Result<Vec<Value<'d>>, CompileError> {
    Ok(member(element, &[key]).map(items).transpose()?.into_iter().flatten().collect())
}

fn word(value: Value<'_>) -> Result<&str, CompileError> {
    let word = Some(string(value)?).filter(|word| !word.is_empty());
    word.ok_or_else(|| invalid(value, "this must not be empty"))
}

fn excludes(element: Value<'_>) -> Result<Vec<&str>, CompileError> {
    optional_items(element, "excludes")?.into_iter().map(word).collect()
}

fn flag(element: Value<'_>, key: &str) -> Result<Option<bool>, CompileError> {
    member(element, &[key]).map(boolean).transpose()
}

fn bound(element: Value<'_>, key: &str) -> Result<Option<u32>, CompileError> {
    member(element, &[key]).map(number).transpose()
}

fn style_named(name: Value<'_>) -> Result<Option<&'static Style>, CompileError> {
    let text = string(name)?;
    let style = style::ALL.iter().copied().find(|style| style.name == text);
    if style.is_none() && text != "json" {
        let names: Vec<_> = style::ALL.iter().map(|style| style.name).collect();
        let error =
            name.error(ErrorKind::Unsupported, format!("the style {text:?} is not supported"));
        return Err(error.with_remedy(&format!("choose one of json, {}", names.join(", "))));
    }
    Ok(style)
}

impl Builder<'_> {
    /// Reads a whole structural tag, a bare format, or a string that holds either.
    pub fn structural_tag(&mut self, root: Value<'_>) -> Built {
        let Some(text) = root.as_str() else { return self.tag_object(root) };
        let document = Document::parse(text, &self.fuel.limits);
        let built = document.and_then(|document| self.tag_object(document.root()));
        built.map_err(|error| in_string(root, error))
    }

    fn tag_object(&mut self, root: Value<'_>) -> Built {
        let (scope, later) =
            (&Scope::default(), &mut Later { base: depth_of(root), ..Later::default() });
        let whole = match type_of(root) {
            _ if root.get("structures").is_some() => self.triggered_tags(root, false, scope, later),
            None | Some("structural_tag") => self.element(field(root, "format")?, scope, later),
            _ => self.element(root, scope, later),
        }?;
        while let Some((element, scope, rule)) = later.elements.pop() {
            later.base = depth_of(element);
            let body = self.element(element, &scope, later)?;
            self.rules.define(rule, body);
        }
        Ok(whole)
    }

    fn element<'d>(
        &mut self,
        element: Value<'d>,
        scope: &Scope<'d>,
        later: &mut Later<'d>,
    ) -> Built {
        self.fuel.spend(20)?;
        if depth_of(element) > later.base + DEEPEST_RECURSION {
            let rule = self.rules.declare();
            later.elements.push((element, scope.clone(), rule));
            return Ok(rule);
        }
        let kind = match type_of(element) {
            None if element.get("begin").is_some() => "tag",
            _ => string(field(element, "type")?)?,
        };
        match kind {
            "sequence" | "or" => {
                let mut parts = Vec::new();
                for part in items(field(element, "elements")?)? {
                    parts.push(self.element(part, scope, later)?);
                }
                Ok(if kind == "or" { self.rules.choice(parts) } else { self.rules.sequence(parts) })
            }
            "optional" | "plus" | "star" | "repeat" => {
                let (min, max) = repeat_bounds(element, kind)?;
                let body = self.element(field(element, "content")?, scope, later)?;
                Ok(self.rules.repeat(body, min, max))
            }
            "tag" => self.tag(element, later).map(|branch| self.branches(vec![branch])),
            "tags_with_separator" => self.separated_tags(element, later),
            "triggered_tags" => self.triggered_tags(element, false, scope, later),
            "token_triggered_tags" => self.triggered_tags(element, true, scope, later),
            "dispatch" => self.dispatch_rules(element, false, scope, later),
            "token_dispatch" => self.dispatch_rules(element, true, scope, later),
            _ => self.leaf(element, kind, scope),
        }
    }

    #[inline(never)]
    fn leaf<'d>(&mut self, element: Value<'d>, kind: &str, scope: &Scope<'d>) -> Built {
        let body = match kind {
            "const_string" => return Ok(self.literal(string(field(element, "value")?)?)),
            "token" => return self.token_id(field(element, "token")?).map(|id| self.token(id)),
            "json_schema" => {
                let style = member(element, &["style"]).map_or(Ok(None), style_named)?;
                return self.schema(element, style, scope);
            }
            "qwen_xml_parameter" => return self.schema(element, Some(&style::QWEN), scope),
            "any_text" => {
                if let Some(limit) = member(element, &["max_tokens"]) {
                    let message = "the tokens of a text that stops at a string cannot be counted";
                    let error = limit.error(ErrorKind::Unsupported, message);
                    return Err(error.with_remedy("use \"max_chars\", or \"any_tokens\""));
                }
                return self.free_text(element, &[], &scope.ends, scope);
            }
            "any_tokens" => return self.free_tokens(element, &[], scope),
            "exclude_token" => {
                let tokens = self.other_tokens(element, &scope.ends)?;
                self.rules.tokens(tokens)
            }
            "regex" => self.grammar(Syntax::Regex, field(element, "pattern")?)?,
            "grammar" => {
                let syntax = member(element, &["syntax"]).map(constraint::syntax).transpose()?;
                self.grammar(syntax.unwrap_or(Syntax::Gbnf), field(element, "grammar")?)?
            }
            _ => {
                return Err(invalid(
                    field(element, "type")?,
                    &format!("there is no element {kind:?}"),
                ));
            }
        };
        Ok(self.marked(Mark::Text, body))
    }

    fn schema(
        &mut self,
        element: Value<'_>,
        style: Option<&'static Style>,
        scope: &Scope,
    ) -> Built {
        let writing = Writing {
            style,
            any_order: flag(element, "any_order")? == Some(true),
            max_whitespace: bound(element, "max_whitespace_cnt")?,
            excludes: &excludes(element)?,
        };
        self.tagged_value(Wrapped::bare(field(element, "json_schema")?)?, writing, scope)
    }

    /// A value inside a tag is a tool's arguments, so it takes declared keys only.
    fn tagged_value(&mut self, wrapped: Wrapped<'_>, writing: Writing, scope: &Scope) -> Built {
        let (closed, is_tool) = (scope.begin.is_some(), writing.style.is_some());
        let (machine, value) = self.value(Wrapped { closed, is_tool, ..wrapped }, writing)?;
        Ok(match &scope.begin {
            Some(name) => {
                self.arguments(Callee { name: name.clone(), span: Span::Machine(machine) }, value)
            }
            None => self.marked(Mark::Text, value),
        })
    }

    fn token_id(&self, token: Value<'_>) -> Result<u32, CompileError> {
        let id = match token.as_str() {
            Some(text) => self.host.token(text),
            None => {
                Some(number(token)?).filter(|&id| (id as usize) < self.host.vocabulary().size())
            }
        };
        id.ok_or_else(|| token.error(ErrorKind::Reference, "the vocabulary has no such token"))
    }

    fn marker<'d>(&self, value: Value<'d>) -> Result<Marker<'d>, CompileError> {
        match value.is_object() {
            true => self.token_id(field(value, "token")?).map(Marker::Token),
            false => string(value).map(Marker::Text),
        }
    }

    fn spelling(&self, marker: Marker<'_>) -> String {
        match marker {
            Marker::Text(text) => text.to_owned(),
            Marker::Token(id) => {
                String::from_utf8_lossy(self.host.vocabulary().token_bytes(id)).into()
            }
        }
    }

    fn branches(&mut self, branches: Vec<Branch<'_>>) -> ExprId {
        let (mut texts, mut options) = (Vec::with_capacity(branches.len()), Vec::new());
        for (marker, then) in branches {
            match marker {
                Marker::Text(text) => texts.push((text, then)),
                Marker::Token(id) => {
                    let token = self.token(id);
                    options.push(self.rules.sequence([token, then]));
                }
            }
        }
        options.push(self.dispatch(texts));
        self.rules.choice(options)
    }

    fn tag<'d>(
        &mut self,
        tag: Value<'d>,
        later: &mut Later<'d>,
    ) -> Result<Branch<'d>, CompileError> {
        let (begin, end) = (self.marker(field(tag, "begin")?)?, field(tag, "end")?);
        let ends = if end.is_array() { end.children().collect() } else { vec![end] };
        let ends = ends.into_iter().map(|end| self.marker(end)).collect::<Result<Vec<_>, _>>()?;
        if ends.is_empty() {
            return Err(invalid(end, "a tag needs at least one end"));
        }
        let end = self.branches(ends.iter().map(|&end| (end, ExprId::EMPTY)).collect());
        let scope = &Scope { begin: Some(self.spelling(begin)), ends };
        let content = match tag.get("schema") {
            Some(_) => self.legacy_schema(tag, scope)?,
            None => self.element(field(tag, "content")?, scope, later)?,
        };
        let done = self.mark(Mark::Done);
        Ok((begin, self.rules.sequence([content, end, done])))
    }

    #[inline(never)]
    fn legacy_schema(&mut self, tag: Value<'_>, scope: &Scope) -> Built {
        let wrapped = member(tag, &["schema"]).map_or(Ok(Wrapped::any_object()), Wrapped::bare)?;
        self.tagged_value(wrapped, Writing::default(), scope)
    }

    fn separated_tags<'d>(&mut self, element: Value<'d>, later: &mut Later<'d>) -> Built {
        let mut tags = Vec::new();
        for tag in items(field(element, "tags")?)? {
            tags.push(self.tag(tag, later)?);
        }
        let mut list = self.branches(tags);
        let separator = self.literal(string(field(element, "separator")?)?);
        if flag(element, "stop_after_first")? != Some(true) {
            list = self.separated(list, separator);
        }
        Ok(self.rules.repeat(list, u32::from(flag(element, "at_least_one")? == Some(true)), 1))
    }
}

fn repeat_bounds(element: Value<'_>, kind: &str) -> Result<(u32, u32), CompileError> {
    let (min, max) = match kind {
        "optional" => (0, 1),
        "plus" => (1, UNBOUNDED),
        "star" => (0, UNBOUNDED),
        _ => {
            let (min, max) = (number(field(element, "min")?)?, field(element, "max")?);
            (min, if max.as_number() == Some("-1") { UNBOUNDED } else { number(max)? })
        }
    };
    if min > max { Err(invalid(element, "\"min\" is above \"max\"")) } else { Ok((min, max)) }
}
