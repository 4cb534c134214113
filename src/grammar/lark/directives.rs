//! The parts of Lark that start with `%`.

use serde::de::IgnoredAny;

use super::{Reader, common};
use crate::automaton::regex::parse;
use crate::document::Document;
use crate::error::{CompileError, ErrorKind};
use crate::grammar::regex;
use crate::grammar::rules::ExprId;

impl<'s> Reader<'s, '_> {
    fn keyword(&mut self) -> &'s str {
        self.source.take();
        self.source.take_while(|c| c.is_ascii_alphabetic() || c == '_')
    }

    pub(super) fn directive(&mut self) -> Result<(), CompileError> {
        let at = self.source.at;
        match self.keyword() {
            "ignore" => {
                self.in_terminal = true;
                let ignored = self.choice()?;
                self.ignored.push(ignored);
                Ok(())
            }
            "import" => self.import(),
            "llguidance" => self.options(),
            other => Err(self.source.unsupported(at, &format!("`%{other}`"))),
        }
    }

    pub(super) fn inline_directive(&mut self) -> Result<ExprId, CompileError> {
        let at = self.source.at;
        let keyword = self.keyword();
        if keyword != "json" {
            return Err(self.source.unsupported(at, &format!("`%{keyword}`")));
        }
        self.only_in_rule(at, "`%json`")?;
        let (schema, at) = self.json()?;
        let index =
            self.host.json(schema, self.fuel).map_err(|error| self.source.locate(at, error))?;
        Ok(self.rules.machine(index))
    }

    /// The JSON value that comes next, and its place. If it is malformed, all the rest is given,
    /// so that whoever parses it finds the fault.
    fn json(&mut self) -> Result<(&'s str, usize), CompileError> {
        if !self.skip_lines() {
            return Err(self.source.expected("a JSON value"));
        }
        let (at, rest) = (self.source.at, self.source.rest());
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length =
            if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { rest.len() };
        self.source.at += length;
        Ok((&rest[..length], at))
    }

    fn options(&mut self) -> Result<(), CompileError> {
        let (text, at) = self.json()?;
        let document = Document::parse(text, &self.fuel.limits)
            .map_err(|error| self.source.locate(at, error))?;
        if !document.root().is_object() {
            return Err(self.source.error(at, ErrorKind::Invalid, "`%llguidance` takes an object"));
        }
        for option in document.root().children() {
            match (option.key(), option.as_bool()) {
                ("ignore_once", Some(once)) => self.ignore_once = once,
                ("no_forcing" | "allow_initial_skip", Some(_))
                | ("allow_invalid_utf8", Some(false)) => {}
                (key, _) => {
                    return Err(self
                        .source
                        .unsupported(at, &format!("this value of the option {key:?}")));
                }
            }
        }
        Ok(())
    }

    /// Reads the rest of `%import common.A`, `%import common.A -> B` or `%import common (A, B)`.
    fn import(&mut self) -> Result<(), CompileError> {
        self.skip_blanks();
        let at = self.source.at;
        if self.source.take_while(|c| c.is_ascii_alphanumeric() || c == '_') != "common" {
            return Err(self.source.unsupported(at, "an import from anywhere but `common`"));
        }
        if self.eat(".") {
            let name = self.name()?;
            let alias = if self.eat("->") { self.name()? } else { name };
            return self.import_one(name, alias);
        }
        self.source.expect("(")?;
        self.depth += 1;
        loop {
            let name = self.name()?;
            self.import_one(name, name)?;
            if !self.eat(",") {
                self.depth -= 1;
                return self.source.expect(")");
            }
        }
    }

    fn import_one(
        &mut self,
        (name, at): (&str, usize),
        alias: (&'s str, usize),
    ) -> Result<(), CompileError> {
        let missing =
            || self.source.error(at, ErrorKind::Reference, format!("`common` has no `{name}`"));
        let hir = parse(&common::pattern(name).ok_or_else(missing)?, "", self.fuel)?;
        let body = regex::add(&hir, self.rules).unwrap_or(ExprId::NOTHING);
        self.names.define(self.rules, &self.source, alias, body)
    }
}
