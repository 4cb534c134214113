//! Lays a request out in a model's format: reasoning, then calls, text or an answer.

use std::sync::Arc;

use super::builder::{Builder, Writing};
use super::constraint::{Constraint, Syntax, Wrapped};
use super::fields::{items, string};
use super::formats::{AFTER_FINAL, FINAL, Layout, NEXT_MESSAGE, PREAMBLE, Piece, Prose};
use super::output::{Callee, Mark, Span};
use super::request::{Input, Request, Tool};
use super::{Reasoning, ToolChoice, ToolFormat};
use crate::automaton::dfa::Dfa;
use crate::automaton::text::UNBOUNDED;
use crate::document::{Document, Value};
use crate::error::{CompileError, ErrorKind};
use crate::grammar::regex;
use crate::grammar::rules::ExprId;
use crate::json::tagged::style::Style;
use crate::limits::Limits;

/// Templates put up to this much white space between parts, whatever the options say.
const TEMPLATE_GAP: u32 = 2;

/// Chat templates know only functions, so a custom tool is one with this schema.
const CUSTOM_SCHEMA: &str = r#"{"properties":{"input":{"type":"string"}},"required":["input"]}"#;

type Built = Result<ExprId, CompileError>;

/// A tool or an answer that can never be given is a mistake, even if the output has other ways.
fn matchable(body: ExprId, source: Value<'_>) -> Built {
    let error = || source.error(ErrorKind::Unsatisfiable, "no text matches");
    Some(body).filter(|&body| body != ExprId::NOTHING).ok_or_else(error)
}

pub(crate) struct Calls<'a, 'b> {
    builder: &'a mut Builder<'b>,
    layout: &'static Layout,
    reasoning: Reasoning,
    max_whitespace: u32,
    gap: ExprId,
}

impl<'a, 'b> Calls<'a, 'b> {
    pub fn new(
        builder: &'a mut Builder<'b>,
        format: ToolFormat,
        reasoning: Reasoning,
        max_whitespace: u32,
    ) -> Result<Self, CompileError> {
        let gap = builder.gap(max_whitespace.max(TEMPLATE_GAP))?;
        Ok(Self { builder, layout: format.layout(), reasoning, max_whitespace, gap })
    }

    pub fn request(&mut self, request: &Request<'_>) -> Built {
        let tools = request.offered()?;
        let is_parallel = request.parallel && !matches!(request.choice, ToolChoice::Named(_));
        let answer = request.answer.filter(|_| !request.must_call());
        let has_text = answer.is_none() && !request.must_call();
        let again = has_text && is_parallel && self.layout.prose == Prose::Around;
        // Where text parts bare calls, a separator would be a second reading of white space.
        let calls = self.calls(&tools, is_parallel && !(again && self.layout.open.is_empty()))?;
        let answer = answer.map(|answer| self.answer(answer)).transpose()?;
        if self.layout.prose == Prose::Channels {
            return self.messages(calls, answer, request.must_call());
        }
        let after = match self.layout.prose {
            Prose::Around => self.builder.gap(TEMPLATE_GAP)?,
            _ => ExprId::EMPTY,
        };
        let only_calls = self.builder.rules.sequence([self.gap, calls, after]);
        let body = match answer {
            _ if request.must_call() => only_calls,
            Some(answer) => self.builder.rules.choice([only_calls, answer]),
            // With no tools, nothing that the model writes is taken for a call.
            None if request.tools.is_empty() => {
                let dfa = self.prose(&[])?;
                self.builder.text(dfa, UNBOUNDED, Mark::Text)
            }
            None if self.layout.prose == Prose::Instead => {
                let text = self.text_without_brace()?;
                self.builder.rules.choice([only_calls, text])
            }
            None => {
                let dfa = self.prose(self.layout.markers)?;
                let text = self.builder.text(dfa, UNBOUNDED, Mark::Text);
                let rules = &mut self.builder.rules;
                let calls = rules.sequence([calls, if again { text } else { after }]);
                let calls = rules.repeat(calls, 0, if again { UNBOUNDED } else { 1 });
                rules.sequence([text, calls])
            }
        };
        let thought = self.thought()?;
        Ok(self.builder.rules.sequence([thought, body]))
    }

    fn pattern(&mut self, pattern: &str) -> ExprId {
        let mut parts = Vec::new();
        for text in pattern.split('~') {
            parts.extend([self.gap, self.builder.literal(text)]);
        }
        self.builder.rules.sequence(parts.drain(1..))
    }

    fn pieces(&mut self, pieces: &[Piece]) -> Built {
        let mut parts = Vec::new();
        for piece in pieces {
            let options = match *piece {
                Piece::Is(pattern) => vec![self.pattern(pattern)],
                Piece::Maybe(pattern) => vec![ExprId::EMPTY, self.pattern(pattern)],
                Piece::Either(patterns) => patterns.iter().map(|it| self.pattern(it)).collect(),
                Piece::Matches(source) => {
                    let Builder { rules, host, fuel, .. } = self.builder;
                    vec![regex::read(source, rules, *host, fuel)?]
                }
            };
            parts.push(self.builder.rules.choice(options));
        }
        Ok(self.builder.rules.sequence(parts))
    }

    /// One call or more, with all that the format puts around them.
    fn calls(&mut self, tools: &[&Tool<'_>], is_parallel: bool) -> Built {
        let layout = self.layout;
        let arguments = self.all_arguments(tools)?;
        let mut forms = Vec::new();
        for (before, after) in layout.headers {
            let (before, after) = (self.pattern(before), self.pieces(after)?);
            let rules = &mut self.builder.rules;
            let named = tools.iter().zip(&arguments);
            let named = named.map(|(tool, &value)| (&*tool.name, rules.sequence([after, value])));
            let named = named.collect();
            let named = self.builder.dispatch(named);
            forms.push(self.builder.rules.sequence([before, named]));
        }
        let parts = [
            self.builder.rules.choice(forms),
            self.pieces(layout.after_arguments)?,
            self.builder.mark(Mark::Done),
        ];
        let mut calls = self.builder.rules.sequence(parts);
        if is_parallel {
            let separator = self.pattern(layout.separator);
            calls = self.builder.separated(calls, separator);
        }
        let parts = [self.pieces(layout.open)?, calls, self.pattern(layout.close)];
        Ok(self.builder.rules.sequence(parts))
    }

    /// An error lists the faults of every tool.
    fn all_arguments(&mut self, tools: &[&Tool<'_>]) -> Result<Vec<ExprId>, CompileError> {
        let (mut all, mut failure) = (Vec::with_capacity(tools.len()), None::<CompileError>);
        for tool in tools {
            let Err(error) = self.arguments(tool).map(|value| all.push(value)) else { continue };
            let is_final = matches!(error.kind(), ErrorKind::Limit | ErrorKind::Cancelled);
            match &mut failure {
                Some(first) => first.merge(tool.blame(error)),
                None => failure = Some(tool.blame(error)),
            }
            // Placing a fault reads the text up to it.
            if is_final || self.builder.fuel.spend(100_000).is_err() {
                break;
            }
        }
        failure.map_or(Ok(all), Err)
    }

    fn arguments(&mut self, tool: &Tool<'_>) -> Built {
        let (name, style) = (tool.name.clone(), self.layout.style);
        let max_whitespace = style.map(|_| self.max_whitespace.max(TEMPLATE_GAP));
        let writing = Writing { style, max_whitespace, ..Writing::default() };
        let (machine, value) = match tool.input {
            Input::Arguments(wrapped) => self.builder.value(wrapped, writing)?,
            Input::Text(Some((syntax, source))) => return self.custom(name, syntax, source),
            Input::Text(None) => {
                let document = Document::parse(CUSTOM_SCHEMA, &Limits::default())?;
                let schema = Some(document.root());
                let wrapped = Wrapped { schema, closed: true, is_tool: true, ..Wrapped::default() };
                self.builder.value(wrapped, writing)?
            }
        };
        let value = self.builder.arguments(Callee { name, span: Span::Machine(machine) }, value);
        // Templates put a space before a JSON value, which then has no gap of its own for it.
        let gap =
            if style.is_none() && self.max_whitespace == 0 { self.gap } else { ExprId::EMPTY };
        Ok(self.builder.rules.sequence([gap, value]))
    }

    /// The one argument of a custom tool, which is a text of its grammar.
    fn custom(&mut self, name: String, syntax: Syntax, source: Value<'_>) -> Built {
        let text = match self.layout.style {
            Some(style) => self.builder.grammar_without(syntax, source, style.fence()),
            None => self.builder.grammar(syntax, source),
        };
        let text = matchable(text?, source)?;
        let parts = match self.layout.style {
            Some(Style { open, close, is_nested: true, .. }) => vec![
                self.builder.literal(&format!("{{input:{open}")),
                self.builder.arguments(Callee { name, span: Span::RawInput }, text),
                self.builder.literal(&format!("{close}}}")),
            ],
            Some(style @ Style { open, close, .. }) => {
                let heads = style.heads.iter().filter(|head| head.is_raw);
                let heads: Vec<_> = heads.map(|head| self.builder.literal(head.text)).collect();
                let pad = if style.is_padded { "\n" } else { "" };
                vec![
                    self.pattern(&format!("~{open}input")),
                    self.builder.rules.choice(heads),
                    self.builder.literal(pad),
                    self.builder.arguments(Callee { name, span: Span::RawInput }, text),
                    self.pattern(&format!("{pad}{close}~")),
                ]
            }
            None => {
                let text = self.builder.escaped(text).map_err(|error| source.blame(error))?;
                let text = self.builder.arguments(Callee { name, span: Span::EscapedInput }, text);
                vec![self.pattern(r#"~{~"input"~:~""#), text, self.pattern(r#""~}"#)]
            }
        };
        Ok(self.builder.rules.sequence(parts))
    }

    fn answer(&mut self, constraint: Constraint<'_>) -> Built {
        let body = match constraint {
            Constraint::Schema(wrapped) => self.builder.value(wrapped, Writing::default())?.1,
            Constraint::Grammar(syntax, source) => {
                matchable(self.builder.grammar(syntax, source)?, source)?
            }
            Constraint::Tag(tag) => return self.builder.structural_tag(tag),
            Constraint::Choice(list) => {
                let words = items(list)?.map(|word| Ok((string(word)?, ExprId::EMPTY)));
                let words = words.collect::<Result<_, CompileError>>()?;
                matchable(self.builder.dispatch(words), list)?
            }
        };
        Ok(self.builder.marked(Mark::Text, body))
    }

    /// The texts that hold none of `markers`, and no marker of reasoning.
    fn prose(&mut self, markers: &[&str]) -> Result<Arc<Dfa>, CompileError> {
        let Layout { think, prose, .. } = self.layout;
        let thinks = self.reasoning != Reasoning::None && *prose != Prose::Channels;
        self.builder.avoiding(&[markers, if thinks { think } else { &[] }].concat(), "")
    }

    fn text_without_brace(&mut self) -> Built {
        let prose = self.prose(self.layout.markers)?;
        let Builder { host, fuel, .. } = self.builder;
        let interner = host.interner();
        let braced = interner.pattern("^[ \t-\r]*\\{", fuel)?.dfa;
        let dfa = interner.intersect(&prose, &interner.complement(&braced, fuel)?, fuel)?;
        Ok(self.builder.text(dfa, UNBOUNDED, Mark::Text))
    }

    /// The thinking section, with the line breaks that templates put after it.
    fn thought(&mut self) -> Built {
        if self.reasoning == Reasoning::None {
            return Ok(ExprId::EMPTY);
        }
        let [open, close] = self.layout.think;
        let dfa = self.builder.avoiding(&[close], close)?;
        let breaks = ["", "\n", "\n\n"].map(|text| self.builder.rules.literal(text));
        let parts = [
            self.builder.text(dfa, UNBOUNDED, Mark::Reasoning),
            self.builder.literal(close),
            self.builder.rules.choice(breaks),
        ];
        let rest = self.builder.rules.sequence(parts);
        if self.reasoning == Reasoning::Open {
            return Ok(rest);
        }
        let parts = [self.builder.gap(TEMPLATE_GAP)?, self.builder.literal(open), rest];
        let thought = self.builder.rules.sequence(parts);
        Ok(self.builder.rules.repeat(thought, 0, 1))
    }

    /// Harmony's messages. Its models always reason, so that channel is never shut.
    fn messages(&mut self, calls: ExprId, answer: Option<ExprId>, must_call: bool) -> Built {
        let dfa = self.prose(self.layout.markers)?;
        let text = self.builder.text(dfa.clone(), UNBOUNDED, Mark::Text);
        let reasoning = self.builder.text(dfa, UNBOUNDED, Mark::Reasoning);
        let [analysis, commentary, next] =
            [self.layout.think[0], PREAMBLE, NEXT_MESSAGE].map(|text| self.builder.literal(text));
        let last = [self.pieces(FINAL)?, answer.unwrap_or(text), self.pieces(AFTER_FINAL)?];
        let rules = &mut self.builder.rules;
        let thought = rules.sequence([reasoning, next]);
        let thought = if self.reasoning == Reasoning::Open {
            thought
        } else {
            let opened = rules.sequence([analysis, thought]);
            rules.repeat(opened, 0, 1)
        };
        let body = if must_call {
            calls
        } else {
            let options =
                [calls, rules.sequence([commentary, text, next, calls]), rules.sequence(last)];
            rules.choice(options)
        };
        Ok(rules.sequence([thought, body]))
    }
}
