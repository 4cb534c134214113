//! Reads Lark, with the extensions of llguidance.

mod common;
mod directives;
mod groups;
mod operators;

use self::operators::{Operator, Operators};
use super::rules::{ExprId, Rules};
use super::source::{Names, Source};
use super::{Host, regex};
use crate::automaton::ranges::to_class;
use crate::automaton::regex::parse;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// Adds the grammar to `rules`, and gives its root.
pub(crate) fn read(
    text: &str,
    rules: &mut Rules,
    host: &mut dyn Host,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    fuel.spend(text.len())?;
    let mut reader = Reader {
        source: Source::new(text),
        names: Names::default(),
        operators: Operators::default(),
        gap: rules.declare(),
        ignored: Vec::new(),
        ignore_once: false,
        in_terminal: false,
        depth: 0,
        rules,
        host,
        fuel,
    };
    while reader.skip_lines() {
        if reader.source.peek() == Some('%') {
            reader.directive()?
        } else {
            reader.definition()?
        }
        reader.skip_blanks();
        if !matches!(reader.source.peek(), None | Some('\r' | '\n')) {
            return Err(reader.source.expected("the end of the line"));
        }
    }
    let Reader { source, names, operators, gap, ignored, ignore_once, .. } = reader;
    let start = names.finish(rules, &source, "start")?;
    let ignored = rules.choice(ignored);
    let ignored = rules.repeat(ignored, 0, if ignore_once { 1 } else { UNBOUNDED });
    rules.define(gap, ignored);
    operators.apply(rules, &source, host, fuel)?;
    Ok(rules.sequence([gap, start]))
}

fn is_terminal(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_uppercase())
}

struct Reader<'s, 'a> {
    source: Source<'s>,
    names: Names<'s>,
    operators: Operators,
    /// The rule for what `%ignore` lets stand at the start, and after each terminal of a rule.
    gap: ExprId,
    ignored: Vec<ExprId>,
    ignore_once: bool,
    in_terminal: bool,
    /// The open brackets.
    depth: usize,
    rules: &'a mut Rules,
    host: &'a mut dyn Host,
    fuel: &'a mut Fuel,
}

impl<'s> Reader<'s, '_> {
    /// Skips spaces and comments. Line ends go too inside brackets, and before a `|`.
    fn skip_blanks(&mut self) {
        self.skip_rest_of_line();
        let line_end = self.source;
        self.skip_lines();
        if self.depth == 0 && self.source.peek() != Some('|') {
            self.source = line_end;
        }
    }

    fn skip_rest_of_line(&mut self) {
        self.source.skip_spaces();
        while self.source.eat("\\\n") || self.source.eat("\\\r\n") {
            self.source.skip_spaces();
        }
        if self.source.eat("#") || self.source.eat("//") {
            self.source.take_while(|c| c != '\n' && c != '\r');
        }
    }

    /// Skips to the next thing on any line, and gives whether there is one.
    fn skip_lines(&mut self) -> bool {
        self.skip_rest_of_line();
        while !self.source.take_while(char::is_whitespace).is_empty() {
            self.skip_rest_of_line();
        }
        self.source.peek().is_some()
    }

    fn eat(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.source.eat(word)
    }

    /// A name and its place.
    fn name(&mut self) -> Result<(&'s str, usize), CompileError> {
        self.skip_blanks();
        let at = self.source.at;
        if !self.source.peek().is_some_and(|c| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.source.expected("a name"));
        }
        let mut name =
            self.source.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        if let Some(before_arrow) =
            name.strip_suffix('-').filter(|_| self.source.peek() == Some('>'))
        {
            name = before_arrow;
            self.source.at -= 1;
        }
        if self.source.rest().starts_with("::") {
            return Err(self.source.unsupported(at, "a parametric rule (`::`)"));
        }
        let template = self.source.rest().strip_prefix('{').map(str::trim_start);
        if template
            .is_some_and(|inside| !inside.starts_with(|c: char| c.is_ascii_digit() || c == ','))
        {
            return Err(self.source.unsupported(at, "a template"));
        }
        Ok((name, at))
    }

    fn definition(&mut self) -> Result<(), CompileError> {
        // These marks and a priority shape the parse tree, and leave the language alone.
        self.source.take_while(|c| c == '?' || c == '!');
        let (name, at) = self.name()?;
        if self.eat(".") {
            self.source.take_while(|c| c.is_ascii_digit() || c == '-' || c == '+');
        }
        let lazy_suffix = if self.eat("[") { self.attributes()? } else { None };
        self.skip_blanks();
        self.source.expect(":")?;
        self.in_terminal = is_terminal(name) || lazy_suffix.is_some();
        let mut body = self.choice()?;
        if let Some(suffix) = lazy_suffix {
            let whole = self.rules.sequence([body, suffix]);
            body = self.operators.add(self.rules, Operator::Shortest(whole), at);
            self.in_terminal = is_terminal(name);
            body = self.with_gap(body);
        }
        self.names.define(self.rules, &self.source, (name, at), body)
    }

    /// Reads the rest of `[capture, suffix="x"]`. Gives the suffix if the rule is lazy.
    fn attributes(&mut self) -> Result<Option<ExprId>, CompileError> {
        let mut suffix = None;
        self.in_terminal = true;
        loop {
            let (name, at) = self.name()?;
            match name {
                "lazy" => suffix = suffix.or(Some(ExprId::EMPTY)),
                "suffix" if self.eat("=") => suffix = Some(self.choice()?),
                "capture" | "stop_capture" if self.eat("=") => _ = self.choice()?,
                "capture" => {}
                _ => return Err(self.source.unsupported(at, &format!("the attribute `{name}`"))),
            }
            if !self.eat(",") {
                return self.source.expect("]").map(|()| suffix);
            }
        }
    }

    fn with_gap(&mut self, terminal: ExprId) -> ExprId {
        if self.in_terminal { terminal } else { self.rules.sequence([terminal, self.gap]) }
    }

    fn leaf(&mut self) -> Result<ExprId, CompileError> {
        let at = self.source.at;
        let terminal = match self.source.peek() {
            Some('"') => self.string_or_range()?,
            Some('/') => self.regex()?,
            Some('<') => {
                self.only_in_rule(at, "a token")?;
                self.rules.tokens(self.source.tokens(self.host, false)?)
            }
            Some('%') => self.inline_directive()?,
            Some('@') => {
                return Err(self.source.unsupported(at, "a reference to another grammar (`@`)"));
            }
            Some(c) if c.is_ascii_alphabetic() || c == '_' => {
                let (name, _) = self.name()?;
                let rule = self.names.rule(self.rules, name, at);
                if !is_terminal(name) {
                    return self.only_in_rule(at, &format!("the rule `{name}`")).map(|()| rule);
                }
                rule
            }
            _ => return Err(self.source.expected("a string, a regex, a token, a name or a group")),
        };
        Ok(self.with_gap(terminal))
    }

    fn string_or_range(&mut self) -> Result<ExprId, CompileError> {
        let at = self.source.at;
        let text = self.source.string()?;
        let mut ahead = self.source;
        if ahead.take_while(|c| c.is_ascii_alphanumeric() || c == '_') == "i" {
            self.source = ahead;
            self.fuel.spend(if text.is_ascii() { 0 } else { 40 * text.len() })?;
            return Ok(self.rules.caseless(&text));
        }
        if !self.eat("..") {
            return Ok(self.rules.literal(&text));
        }
        self.skip_blanks();
        if self.source.peek() != Some('"') {
            return Err(self.source.expected("a string"));
        }
        let (Ok(low), Ok(high)) = (text.parse::<char>(), self.source.string()?.parse::<char>())
        else {
            return Err(self.source.error(
                at,
                ErrorKind::Invalid,
                "each end of a range is one character",
            ));
        };
        self.source.bounds(at, low.into(), high.into())?;
        Ok(self.rules.class(&to_class([(low, high)])))
    }

    fn regex(&mut self) -> Result<ExprId, CompileError> {
        self.source.take();
        let (at, rest) = (self.source.at, self.source.rest());
        while !self.source.eat("/") {
            self.source.eat("\\");
            if self.source.take().is_none() {
                return Err(self.source.error(
                    at - 1,
                    ErrorKind::Syntax,
                    "the regex is not closed",
                ));
            }
        }
        let pattern = &rest[..self.source.at - at - 1].replace("\r\n", "\n");
        let flags = self.source.take_while(|c| "imslux".contains(c));
        let hir =
            parse(pattern, flags, self.fuel).map_err(|error| self.source.locate(at, error))?;
        let id = regex::add(&hir, self.rules);
        let id = id.ok_or_else(|| self.source.unsupported(at, "an assertion inside a terminal"))?;
        Ok(if regex::ends_lazily(&hir) {
            self.operators.add(self.rules, Operator::Shortest(id), at)
        } else {
            id
        })
    }

    fn only_in_rule(&self, at: usize, what: &str) -> Result<(), CompileError> {
        if self.in_terminal {
            return Err(self.source.error(
                at,
                ErrorKind::Invalid,
                format!("a terminal cannot hold {what}"),
            ));
        }
        Ok(())
    }

    fn only_in_terminal(&self, at: usize, what: &str) -> Result<(), CompileError> {
        if !self.in_terminal {
            let error =
                self.source.error(at, ErrorKind::Invalid, format!("a rule cannot hold {what}"));
            return Err(error.with_remedy("move it to a terminal, whose name is in upper case"));
        }
        Ok(())
    }
}
