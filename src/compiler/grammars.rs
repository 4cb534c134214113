//! Compiling regexes, choices, GBNF and Lark.

use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::Arc;

use super::grammar::Compiled;
use super::{Compiler, Grammar, JsonOptions};
use crate::automaton::dfa::Dfa;
use crate::document::Document;
use crate::error::{CompileError, Diagnostic, ErrorKind};
use crate::grammar::parser::Parser;
use crate::grammar::rules::{ExprId, Rules};
use crate::grammar::tokens::TokenRanges;
use crate::grammar::{Host, gbnf, lark, regex, stops};
use crate::json::JsonMachine;
use crate::limits::Fuel;
use crate::tools::{envelope, lint};

impl Compiler {
    /// Compiles a regex that the whole output must match, in the syntax of the `regex` crate.
    pub fn regex(&self, pattern: &str) -> Result<Grammar, CompileError> {
        self.general("regex", pattern, |rules, host, fuel| regex::read(pattern, rules, host, fuel))
    }

    /// Compiles a list of strings, one of which is the output.
    pub fn choice<S: AsRef<str>>(&self, options: &[S]) -> Result<Grammar, CompileError> {
        if options.is_empty() {
            return Err(CompileError::new(
                ErrorKind::Unsatisfiable,
                "there is nothing to choose from",
            ));
        }
        let options = options.iter().map(AsRef::as_ref);
        let mut key = String::new();
        options.clone().for_each(|option| _ = write!(key, "{}:{option}", option.len()));
        self.general("choice", &key, |rules, host, fuel| {
            Ok(rules.automaton(host.language(Dfa::from_words(options, fuel)?)))
        })
    }

    /// Compiles llama.cpp's GBNF, or the EBNF that XGrammar takes. The rule `root` is the output.
    pub fn gbnf(&self, text: &str) -> Result<Grammar, CompileError> {
        self.general("gbnf", text, |rules, host, fuel| gbnf::read(text, rules, host, fuel))
    }

    /// Compiles Lark, with llguidance's tokens and inline `%json`. The rule `start` is the output.
    pub fn lark(&self, text: &str) -> Result<Grammar, CompileError> {
        self.general("lark", text, |rules, host, fuel| lark::read(text, rules, host, fuel))
    }

    fn general(
        &self,
        kind: &'static str,
        text: &str,
        read: impl FnOnce(&mut Rules, &mut dyn Host, &mut Fuel) -> Result<ExprId, CompileError>,
    ) -> Result<Grammar, CompileError> {
        self.cached(kind, text, Vec::new(), |_| {
            let (mut rules, mut host) = (Rules::default(), CompilerHost::new(self));
            let fuel = &mut self.fuel();
            let root = read(&mut rules, &mut host, fuel)?;
            self.check_stop_tokens(&rules, root)?;
            let machines = std::mem::take(&mut host.machines);
            let parser = Parser::new(&rules, root, machines, &host, fuel)?;
            Ok(Compiled::new(Arc::new(parser)).with_missing_schema(host.missing_schema))
        })
    }

    pub(super) fn check_stop_tokens(
        &self,
        rules: &Rules,
        root: ExprId,
    ) -> Result<(), CompileError> {
        let vocabulary = self.vocabulary();
        let Some(tokens) = stops::misplaced(rules, root, vocabulary.stop_tokens()) else {
            return Ok(());
        };
        let name = |&token| format!("{:?}", String::from_utf8_lossy(vocabulary.token_bytes(token)));
        let names = Vec::from_iter(tokens.iter().map(name)).join(" or ");
        let message = format!("the stop token {names} ends the output, but more has to follow it");
        Err(CompileError::new(ErrorKind::Invalid, message)
            .with_remedy("name it last, or give the vocabulary other `stop_tokens`"))
    }
}

/// A warning about a schema in `%json`, whose places are not those of the grammar's text.
pub(super) fn in_grammar(warning: Diagnostic) -> Diagnostic {
    let message = format!("in `%json`: {}", warning.message);
    Diagnostic { message, pointer: None, position: None, ..warning }
}

/// The compiler as one grammar sees it.
pub(super) struct CompilerHost<'a> {
    compiler: &'a Compiler,
    machines: Vec<Arc<JsonMachine>>,
    missing_schema: Option<Diagnostic>,
    text_tokens: OnceCell<TokenRanges>,
    all_tokens: OnceCell<TokenRanges>,
}

impl<'a> CompilerHost<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self {
            compiler,
            machines: Vec::new(),
            missing_schema: None,
            text_tokens: OnceCell::new(),
            all_tokens: OnceCell::new(),
        }
    }

    fn tokens_where(&self, test: impl Fn(u32) -> bool) -> TokenRanges {
        (0..self.compiler.vocabulary().size() as u32).filter(|&token| test(token)).collect()
    }
}

impl Host for CompilerHost<'_> {
    fn token(&self, text: &str) -> Option<u32> {
        let vocabulary = self.compiler.vocabulary();
        let ordinary = || <[u32; 1]>::try_from(vocabulary.tokenize(text.as_bytes())?).ok();
        vocabulary.special_token(text).or_else(|| ordinary().map(|[token]| token))
    }

    fn text_tokens(&self) -> &TokenRanges {
        let vocabulary = self.compiler.vocabulary();
        self.text_tokens.get_or_init(|| self.tokens_where(|token| vocabulary.text(token).is_some()))
    }

    fn all_tokens(&self) -> &TokenRanges {
        let vocabulary = self.compiler.vocabulary();
        self.all_tokens
            .get_or_init(|| self.tokens_where(|token| !vocabulary.token_bytes(token).is_empty()))
    }

    fn share(&self, dfa: Arc<Dfa>) -> Arc<Dfa> {
        self.compiler.0.interner.intern(dfa)
    }

    fn json(&mut self, schema: &str, fuel: &mut Fuel) -> Result<u32, CompileError> {
        let document = Document::parse(schema, &fuel.limits)?;
        let wrapped = envelope::single_schema(document.root())?;
        self.missing_schema = self
            .missing_schema
            .take()
            .or_else(|| lint::missing_schema(wrapped.schema?).map(in_grammar));
        let (machine, _) = self.compiler.json_machine(wrapped, &JsonOptions::default(), fuel)?;
        self.machines.push(Arc::new(machine));
        Ok(self.machines.len() as u32 - 1)
    }
}
