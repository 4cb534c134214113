//! What the readers of GBNF and Lark have in common: a place in the text, escapes, counts,
//! tokens and the names of rules.

use hashbrown::HashMap;

use super::Host;
use super::rules::{ExprId, Rules};
use super::tokens::TokenRanges;
use crate::automaton::spelling::astral;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind, Position};

/// How many characters of its line an error shows on each side of its place.
const EXCERPT: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Source<'s> {
    text: &'s str,
    pub at: usize,
}

impl<'s> Source<'s> {
    pub fn new(text: &'s str) -> Self {
        Self { text, at: text.len() - text.trim_start_matches('\u{feff}').len() }
    }

    pub fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn take(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'s str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, word: &str) -> Result<(), CompileError> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn skip_spaces(&mut self) {
        self.take_while(|c| c == ' ' || c == '\t');
    }

    pub fn expected(&self, what: &str) -> CompileError {
        let found = match self.peek() {
            None => "the end".to_owned(),
            Some('\r' | '\n') => "the end of the line".to_owned(),
            Some(c) => format!("{c:?}"),
        };
        self.error(self.at, ErrorKind::Syntax, format!("expected {what}, found {found}"))
    }

    pub fn unsupported(&self, at: usize, what: &str) -> CompileError {
        self.error(at, ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    pub fn error(&self, at: usize, kind: ErrorKind, message: impl Into<String>) -> CompileError {
        self.locate(at, CompileError::new(kind, message))
    }

    /// Places `error` at `at`, or, if it has a place, that far into the text from `at`.
    pub fn locate(&self, at: usize, error: CompileError) -> CompileError {
        error.map(|fault| {
            let offset = at + fault.position.map_or(0, |position| position.offset);
            let position = Position::find(self.text, offset);
            let (before, after) = self.text.split_at(position.offset);
            let in_line = |c: &char| !matches!(c, '\r' | '\n');
            let before: Vec<_> = before.chars().rev().take_while(in_line).take(EXCERPT).collect();
            let line =
                before.into_iter().rev().chain(after.chars().take_while(in_line).take(EXCERPT));
            let line: String = line.map(|c| if c.is_control() { ' ' } else { c }).collect();
            if !line.trim().is_empty() {
                fault.message = format!("{} in `{}`", fault.message, line.trim());
            }
            fault.position = Some(position);
        })
    }

    pub fn number(&mut self) -> Result<Option<u32>, CompileError> {
        self.skip_spaces();
        let at = self.at;
        let digits = self.take_while(|c| c.is_ascii_digit());
        self.skip_spaces();
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(number) if number != UNBOUNDED => Ok(Some(number)),
            _ => {
                Err(self.error(at, ErrorKind::Limit, format!("a number must be below {UNBOUNDED}")))
            }
        }
    }

    /// Reads `?`, `*`, `+` or a count in braces, if one comes next.
    pub fn repeat(&mut self) -> Result<Option<(u32, u32)>, CompileError> {
        let at = self.at;
        for (sign, bounds) in [("?", (0, 1)), ("*", (0, UNBOUNDED)), ("+", (1, UNBOUNDED))] {
            if self.eat(sign) {
                return Ok(Some(bounds));
            }
        }
        if !self.eat("{") {
            return Ok(None);
        }
        let min = self.number()?;
        let max = if self.eat(",") { self.number()?.or(Some(UNBOUNDED)) } else { min };
        let max = max.ok_or_else(|| self.expected("a count"))?;
        self.expect("}")?;
        self.bounds(at, min.unwrap_or(0), max).map(Some)
    }

    pub fn bounds(&self, at: usize, min: u32, max: u32) -> Result<(u32, u32), CompileError> {
        if min > max {
            return Err(self.error(at, ErrorKind::Invalid, "the range ends before it starts"));
        }
        Ok((min, max))
    }

    /// Reads one character or escape of a string or a class. An escape may give a surrogate.
    /// A line break is one character, however the file spells it.
    pub fn code_point(&mut self) -> Result<u32, CompileError> {
        let at = self.at;
        if self.eat("\r\n") {
            return Ok(10);
        }
        if !self.eat("\\") {
            return self.take().map(u32::from).ok_or_else(|| self.expected("a character"));
        }
        Ok(match self.take() {
            Some('x') => self.hex(2)?,
            Some('U') => self.hex(8)?,
            Some('u') => {
                let (high, mut after) = (self.hex(4)?, *self);
                match (high, after.eat("\\u").then(|| after.hex(4))) {
                    (0xd800..0xdc00, Some(Ok(low @ 0xdc00..0xe000))) => {
                        *self = after;
                        astral(high, low)
                    }
                    _ => high,
                }
            }
            Some('0') => 0,
            Some('a') => 7,
            Some('b') => 8,
            Some('t') => 9,
            Some('n') => 10,
            Some('v') => 11,
            Some('f') => 12,
            Some('r') => 13,
            Some('e') => 27,
            Some(c) if c.is_ascii_punctuation() || c == ' ' => c.into(),
            _ => return Err(self.error(at, ErrorKind::Syntax, "unknown escape")),
        })
    }

    fn hex(&mut self, digits: usize) -> Result<u32, CompileError> {
        (0..digits).try_fold(0, |value, _| {
            let digit = self.peek().and_then(|c| c.to_digit(16));
            let digit = digit.ok_or_else(|| self.expected("a hexadecimal digit"))?;
            self.at += 1;
            Ok(value << 4 | digit)
        })
    }

    /// Reads a string, from its opening quote.
    pub fn string(&mut self) -> Result<String, CompileError> {
        let start = self.at;
        let quote = self.take();
        let mut text = String::new();
        loop {
            text.push_str(
                &self.take_while(|c| Some(c) != quote && c != '\\').replace("\r\n", "\n"),
            );
            let at = self.at;
            match self.peek() {
                None => {
                    return Err(self.error(start, ErrorKind::Syntax, "the string is not closed"));
                }
                Some('\\') => text.push(char::from_u32(self.code_point()?).ok_or_else(|| {
                    self.error(at, ErrorKind::Invalid, "the escape is not a Unicode character")
                })?),
                Some(_) => break,
            }
        }
        self.take();
        Ok(text)
    }

    /// Reads `<text>`, `<[1,5-9]>`, `<[^1]>` or `<[*]>`.
    pub fn tokens(
        &mut self,
        host: &dyn Host,
        mut negated: bool,
    ) -> Result<TokenRanges, CompileError> {
        let at = self.at;
        let listed = self.rest().strip_prefix("<[");
        let listed = listed
            .is_some_and(|list| list.starts_with(|c| matches!(c, '0'..='9' | '^' | '*' | ' ')));
        let set = if listed {
            self.at += 2;
            negated ^= self.eat("^");
            let set =
                if self.eat("*") { host.text_tokens().clone() } else { self.token_ids(host)? };
            self.expect("]>")?;
            set
        } else {
            self.expect("<")?;
            self.take_while(|c| c != '>' && c != '\n');
            self.expect(">")?;
            let name = &self.text[at..self.at];
            let message = || format!("the vocabulary has no token {name:?}");
            let token =
                host.token(name).ok_or_else(|| self.error(at, ErrorKind::Reference, message()))?;
            [token].into_iter().collect()
        };
        Ok(if negated { host.text_tokens().without(&set) } else { set })
    }

    fn token_ids(&mut self, host: &dyn Host) -> Result<TokenRanges, CompileError> {
        let mut ranges = Vec::new();
        while ranges.is_empty() || self.eat(",") {
            let at = self.at;
            let id =
                |source: &mut Self| source.number()?.ok_or_else(|| source.expected("a token id"));
            let first = id(self)?;
            let last = if self.eat("-") { id(self)? } else { first };
            self.bounds(at, first, last)?;
            if first == last && !host.all_tokens().contains(first) {
                let message = format!("the vocabulary has no token {first}");
                return Err(self.error(at, ErrorKind::Reference, message));
            }
            ranges.push(first..last + 1);
        }
        Ok(ranges.into_iter().collect::<TokenRanges>().within(host.all_tokens()))
    }
}

/// The rule of each name, and the place where the name first stands.
#[derive(Default)]
pub(super) struct Names<'s>(HashMap<&'s str, (ExprId, usize)>);

impl<'s> Names<'s> {
    pub fn rule(&mut self, rules: &mut Rules, name: &'s str, at: usize) -> ExprId {
        self.0.entry(name).or_insert_with(|| (rules.declare(), at)).0
    }

    pub fn define(
        &mut self,
        rules: &mut Rules,
        source: &Source,
        (name, at): (&'s str, usize),
        body: ExprId,
    ) -> Result<(), CompileError> {
        let rule = self.rule(rules, name, at);
        if rules.is_defined(rule) {
            return Err(source.error(at, ErrorKind::Invalid, format!("`{name}` is defined twice")));
        }
        rules.define(rule, body);
        Ok(())
    }

    /// Checks that every name is defined, and gives the rule named `root`.
    pub fn finish(
        &self,
        rules: &Rules,
        source: &Source,
        root: &str,
    ) -> Result<ExprId, CompileError> {
        let undefined = self.0.iter().filter(|(_, (rule, _))| !rules.is_defined(*rule));
        if let Some((name, &(_, at))) = undefined.min_by_key(|(_, (_, at))| at) {
            return Err(source.error(at, ErrorKind::Reference, format!("`{name}` is not defined")));
        }
        let missing = || {
            let error =
                CompileError::new(ErrorKind::Reference, format!("there is no rule `{root}`"));
            error
                .at_offset(source.text, 0)
                .with_remedy("give that name to the rule for the whole output")
        };
        self.0.get(root).map(|&(rule, _)| rule).ok_or_else(missing)
    }
}
