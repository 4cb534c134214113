//! Reads a constraint from a file, and hands it to the compiler for its language.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use clap::ValueEnum;
use maskwright::{
    CompileError, Compiler, Diagnostic, ErrorKind, Grammar, JsonOptions, ToolOptions,
};
use serde_json::json;

use crate::args::{Input, Syntax};
use crate::failure::Failure;
use crate::{diagnostics, encoding};

/// The library has its own, lower limit on one constraint. This one stops an endless input.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
    pub syntax: Syntax,
    /// Set if the text is compiled as a request, or as the answer to one.
    pub calls: Option<ToolOptions>,
}

pub struct Refusal {
    pub kind: ErrorKind,
    pub faults: Vec<Diagnostic>,
}

impl Source {
    pub fn read(input: &Input) -> Result<Self, Failure> {
        Ok(Self::decode(&input.file, &read(&input.file)?, input.syntax)?.with_calls(input))
    }

    /// A text is a request if it is more than a schema, or if an option speaks of calls.
    pub fn with_calls(self, input: &Input) -> Self {
        let is_request = || self.syntax == Syntax::Json && Compiler::is_request(&self.text);
        let calls = input.calls.to_library().or_else(|| is_request().then(ToolOptions::default));
        Self { calls, ..self }
    }

    pub fn decode(path: &Path, bytes: &[u8], syntax: Option<Syntax>) -> Result<Self, Failure> {
        let name =
            if is_standard_input(path) { "<stdin>".into() } else { path.display().to_string() };
        let text = encoding::decode(bytes)
            .map_err(|cause| Failure::Invalid(format!("{name}: {cause}")))?;
        let syntax = syntax.or(syntax_of(path)).unwrap_or(Syntax::Json);
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        if syntax == Syntax::Regex {
            let end = text.trim_end().len();
            if end == 0 || !(end == text.len() || text[end..].starts_with('\n')) {
                let line = text[..end].split('\n').count();
                return Err(Failure::Invalid(format!(
                    "{name}: the regex is empty, or line {line} ends in white space; \
                     write [ ] for a space that is meant"
                )));
            }
            text.truncate(end);
        }
        Ok(Self { name, text, syntax, calls: None })
    }

    pub fn compile(
        &self,
        compiler: &Compiler,
        options: &JsonOptions,
    ) -> Result<Grammar, CompileError> {
        let request = |text: &str, calls: &ToolOptions| {
            compiler.request(text, &ToolOptions { json: options.clone(), ..calls.clone() })
        };
        let (alone, syntax) = match (self.syntax, &self.calls) {
            (Syntax::Json, None) => return compiler.json_schema(&self.text, options),
            (Syntax::Json, Some(calls)) => return request(&self.text, calls),
            (Syntax::Regex, _) => (compiler.regex(&self.text)?, "regex"),
            (Syntax::Gbnf, _) => (compiler.gbnf(&self.text)?, "gbnf"),
            (Syntax::Lark, _) => (compiler.lark(&self.text)?, "lark"),
        };
        // A grammar is compiled alone first, so that its faults are placed in its own lines.
        self.calls.as_ref().map_or(Ok(alone), |calls| {
            let format = json!({"type": "grammar", "syntax": syntax, "definition": self.text});
            request(&json!({"response_format": format}).to_string(), calls)
        })
    }

    /// Whether every output is one JSON document.
    pub fn gives_json(&self) -> bool {
        self.syntax == Syntax::Json && self.calls.is_none()
    }

    /// Whether the constraint can name special tokens, so that its compile needs the vocabulary.
    pub fn can_name_tokens(&self) -> bool {
        matches!(self.syntax, Syntax::Gbnf | Syntax::Lark) || self.calls.is_some()
    }

    /// Turns what a compile gave into a command's outcome, and shows the warnings.
    pub fn admit(
        &self,
        compiled: Result<Grammar, CompileError>,
        input: &Input,
    ) -> Result<Grammar, Failure> {
        let grammar = require_schema(compiled)
            .map_err(|refusal| Failure::Refused(Box::new(self.clone()), refusal))?;
        if !input.json {
            warnings(&grammar).for_each(|warning| diagnostics::show_warning(self, warning));
        }
        Ok(grammar)
    }
}

/// A file with no schema keyword is a legal schema, but surely the wrong file.
pub fn require_schema(compiled: Result<Grammar, CompileError>) -> Result<Grammar, Refusal> {
    let grammar = compiled?;
    match grammar.missing_schema().is_some() {
        true => Err(Refusal { kind: ErrorKind::Invalid, faults: grammar.warnings().to_vec() }),
        false => Ok(grammar),
    }
}

impl From<CompileError> for Refusal {
    fn from(error: CompileError) -> Self {
        Self { kind: error.kind(), faults: error.faults().to_vec() }
    }
}

pub fn warnings(grammar: &Grammar) -> impl Iterator<Item = &Diagnostic> {
    grammar.warnings().iter().chain(grammar.relaxed())
}

pub fn syntax_of(path: &Path) -> Option<Syntax> {
    Syntax::from_str(path.extension()?.to_str()?, true).ok()
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = match is_standard_input(path) {
        true => read_bounded(io::stdin()),
        false => File::open(path).and_then(read_bounded),
    };
    bytes.map_err(|error| Failure::unreadable(path, &error))
}

pub fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other("it is longer than 1 GiB"));
    }
    Ok(bytes)
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}
