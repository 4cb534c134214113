//! Reads GBNF: llama.cpp's grammar files, and the EBNF that XGrammar takes.

use regex_syntax::hir::ClassUnicode;

use super::Host;
use super::rules::{ExprId, Rules};
use super::source::{Names, Source};
use crate::automaton::ranges::{gaps, normalize, of_code_points, to_class};
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// XGrammar's functions, which would otherwise read as a rule and a group.
const MACROS: [&str; 6] =
    ["TagDispatch", "TokenTagDispatch", "Token", "ExcludeToken", "Regex", "Substring"];

/// Adds the grammar to `rules`, and gives its root.
pub(crate) fn read(
    text: &str,
    rules: &mut Rules,
    host: &dyn Host,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    fuel.spend(text.len())?;
    let mut reader =
        Reader { source: Source::new(text), names: Names::default(), rules, host, fuel };
    skip_blanks(&mut reader.source);
    while reader.source.peek().is_some() {
        reader.definition()?;
    }
    reader.names.finish(reader.rules, &reader.source, "root")
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn skip_blanks(source: &mut Source) {
    source.take_while(char::is_whitespace);
    while source.eat("#") {
        source.take_while(|c| c != '\n' && c != '\r');
        source.take_while(char::is_whitespace);
    }
}

struct Reader<'s, 'a> {
    source: Source<'s>,
    names: Names<'s>,
    rules: &'a mut Rules,
    host: &'a dyn Host,
    fuel: &'a mut Fuel,
}

impl Reader<'_, '_> {
    fn definition(&mut self) -> Result<(), CompileError> {
        let at = self.source.at;
        let name = self.source.take_while(is_name);
        if name.is_empty() {
            return Err(self.source.expected("the name of a rule"));
        }
        if self.source.peek() == Some('[') {
            return Err(self.source.unsupported(self.source.at, "an option on a rule"));
        }
        skip_blanks(&mut self.source);
        self.source.expect("::=")?;
        let body = self.choice(0)?;
        // XGrammar prints what follows a rule as a hint. The other rules say the same.
        if self.source.eat("(=") {
            self.choice(1)?;
            self.source.expect(")")?;
            skip_blanks(&mut self.source);
        }
        self.names.define(self.rules, &self.source, (name, at), body)
    }

    fn choice(&mut self, depth: usize) -> Result<ExprId, CompileError> {
        let checked = self.fuel.limits.check_depth(depth);
        checked.map_err(|error| self.source.locate(self.source.at, error))?;
        let mut options = Vec::new();
        while options.is_empty() || self.source.eat("|") {
            self.fuel.spend(40)?;
            let mut parts = Vec::new();
            skip_blanks(&mut self.source);
            while !self.is_at_end_of_sequence() {
                let part = if self.source.eat("(") {
                    let group = self.choice(depth + 1)?;
                    self.source.expect(")")?;
                    group
                } else {
                    self.atom()?
                };
                parts.push(self.repeated(part)?);
            }
            options.push(self.rules.sequence(parts));
        }
        Ok(self.rules.choice(options))
    }

    /// A rule runs over any number of lines, up to the next `name ::=`.
    fn is_at_end_of_sequence(&self) -> bool {
        let mut ahead = self.source;
        if ahead.take_while(is_name).is_empty() {
            return matches!(ahead.peek(), None | Some('|' | ')')) || ahead.eat("(=");
        }
        skip_blanks(&mut ahead);
        ahead.eat("::=")
    }

    fn repeated(&mut self, mut part: ExprId) -> Result<ExprId, CompileError> {
        loop {
            self.fuel.spend(20)?;
            skip_blanks(&mut self.source);
            let Some((min, max)) = self.source.repeat()? else { return Ok(part) };
            part = self.rules.repeat(part, min, max);
        }
    }

    fn atom(&mut self) -> Result<ExprId, CompileError> {
        let at = self.source.at;
        Ok(match self.source.peek() {
            Some('"') => self.rules.literal(&self.source.string()?),
            Some('[') => {
                let class = self.class()?;
                self.rules.class(&class)
            }
            Some('.') => {
                self.source.take();
                self.rules.any_character()
            }
            Some('<' | '!') => {
                let negated = self.source.eat("!");
                self.rules.tokens(self.source.tokens(self.host, negated)?)
            }
            Some(c) if is_name(c) => {
                let name = self.source.take_while(is_name);
                if MACROS.contains(&name) && self.source.peek() == Some('(') {
                    return Err(self.source.unsupported(at, &format!("the macro `{name}`")));
                }
                self.names.rule(self.rules, name, at)
            }
            _ => return Err(self.source.expected("a string, a class, a token, a name or a group")),
        })
    }

    fn class(&mut self) -> Result<ClassUnicode, CompileError> {
        let start = self.source.at;
        self.source.take();
        let negated = self.source.eat("^");
        let mut ranges = Vec::new();
        while !self.source.eat("]") {
            let at = self.source.at;
            if self.source.peek().is_none() {
                return Err(self.source.error(start, ErrorKind::Syntax, "the class is not closed"));
            }
            let low = self.source.code_point()?;
            let is_range = !self.source.rest().starts_with("-]") && self.source.eat("-");
            let high = if is_range { self.source.code_point()? } else { low };
            self.source.bounds(at, low, high)?;
            ranges.extend(of_code_points(low, high));
        }
        self.fuel.spend(4 * ranges.len())?;
        if negated {
            // `ClassUnicode::negate` errs where two ranges meet across the surrogates.
            normalize(&mut ranges);
            ranges = gaps(&ranges).collect();
        }
        Ok(to_class(ranges))
    }
}
