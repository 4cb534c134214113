//! Compiles each tool's schema apart, so that a request pays only for the tools that are new.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::grammars::{CompilerHost, in_grammar};
use super::{Compiler, JsonOptions, KeyOrder, Source};
use crate::automaton::dfa::Dfa;
use crate::document::{Document, Value};
use crate::error::{CompileError, Diagnostic};
use crate::grammar::Host;
use crate::grammar::tokens::TokenRanges;
use crate::interner::{Interner, charged};
use crate::json::tagged::style::Style;
use crate::json::tagged::{Arguments, Tags};
use crate::limits::Fuel;
use crate::mask::machine::Machine;
use crate::memo::Memo;
use crate::schema::Writable;
use crate::tools::builder::{TagHost, Writing};
use crate::tools::constraint::Wrapped;
use crate::tools::{envelope, lint};
use crate::vocab::Vocabulary;

#[derive(Clone)]
struct Cached {
    machine: Arc<Arguments>,
    may_be_empty: bool,
    is_relaxed: bool,
}

pub(super) struct ArgumentCache {
    machines: Memo<Source, (Cached, u64)>,
    compiles: AtomicU64,
}

impl ArgumentCache {
    pub fn new(budget: usize) -> Self {
        Self { machines: Memo::new(budget), compiles: AtomicU64::new(0) }
    }

    pub fn compiles(&self) -> u64 {
        self.compiles.load(Relaxed)
    }

    pub fn memory_bytes(&self) -> usize {
        self.machines.memory_bytes()
    }
}

type Markers = Arc<[(String, u32)]>;

/// The compiler as one request or structural tag sees it.
pub(super) struct ToolHost<'a> {
    compiler: &'a Compiler,
    general: CompilerHost<'a>,
    options: &'a JsonOptions,
    option_bytes: Vec<u8>,
    /// The special tokens of each style that has been used.
    markers: Vec<(&'static str, Markers)>,
    pub machines: Vec<Arc<Arguments>>,
    pub relaxed: Vec<Diagnostic>,
    pub missing_schema: Option<Diagnostic>,
}

impl<'a> ToolHost<'a> {
    pub fn new(compiler: &'a Compiler, options: &'a JsonOptions) -> Self {
        Self {
            compiler,
            general: CompilerHost::new(compiler),
            options,
            option_bytes: options.to_bytes(),
            markers: Vec::new(),
            machines: Vec::new(),
            relaxed: Vec::new(),
            missing_schema: None,
        }
    }

    fn key(&self, wrapped: Wrapped<'_>, writing: Writing) -> Source {
        let Wrapped { schema, any_object, closed, is_tool, openapi, tool: _ } = wrapped;
        let Writing { style, any_order, max_whitespace, excludes } = writing;
        let mut options = self.option_bytes.clone();
        options.extend([any_object, closed, is_tool, openapi, any_order].map(u8::from));
        options.extend(max_whitespace.unwrap_or(self.options.max_whitespace).to_le_bytes());
        options.extend(format!("{excludes:?}").bytes());
        let kind = style.map_or("json", |style| style.name);
        Source { kind, text: schema.map_or("", Value::source).into(), options }
    }

    fn markers(&mut self, style: &'static Style) -> Markers {
        if let Some((_, known)) = self.markers.iter().find(|entry| entry.0 == style.name) {
            return known.clone();
        }
        let special = self.compiler.vocabulary().special_tokens().iter();
        let found: Markers = special.filter(|token| style.holds(&token.0)).cloned().collect();
        self.markers.push((style.name, found.clone()));
        found
    }

    fn compile(
        &mut self,
        wrapped: Wrapped<'_>,
        writing: Writing,
        fuel: &mut Fuel,
    ) -> Result<Cached, CompileError> {
        let shared = &self.compiler.0;
        shared.arguments.compiles.fetch_add(1, Relaxed);
        let mut options = self.options.clone();
        options.max_whitespace = writing.max_whitespace.unwrap_or(options.max_whitespace);
        if writing.any_order {
            options.key_order = KeyOrder::Any;
        }
        let (mut writable, mut tags) = (Writable::default(), None);
        if !writing.excludes.is_empty() {
            writable.strings = Some(shared.interner.avoiding(writing.excludes, "", fuel)?);
        }
        if let Some(style) = writing.style {
            let keys = shared.interner.pattern(style.keys, fuel)?.dfa;
            let strings = shared.interner.avoiding(
                &[&[style.fence()], writing.excludes].concat(),
                "",
                fuel,
            )?;
            if style.is_nested {
                // Its template sorts the keys.
                (options.key_order, options.max_whitespace) = (KeyOrder::Any, 0);
                (writable.keys, writable.strings) = (Some(keys), Some(strings.clone()));
            } else {
                writable.members = Some([keys, strings.clone()]);
            }
            tags = Some(Tags { style, strings, markers: self.markers(style) });
        }
        let (json, mut relaxed) =
            self.compiler.narrowed_machine(wrapped, writable, &options, fuel)?;
        let (machine, is_relaxed) = (Arguments::new(json, tags), !relaxed.is_empty());
        relaxed.iter_mut().for_each(|fault| fault.tool = wrapped.tool.map(str::to_owned));
        self.relaxed.append(&mut relaxed);
        Ok(Cached { may_be_empty: machine.may_be_empty(), machine: Arc::new(machine), is_relaxed })
    }
}

impl TagHost for ToolHost<'_> {
    fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }

    fn interner(&self) -> &Interner {
        &self.compiler.0.interner
    }

    fn value(
        &mut self,
        wrapped: Wrapped<'_>,
        writing: Writing,
        fuel: &mut Fuel,
    ) -> Result<(u32, bool), CompileError> {
        self.missing_schema =
            self.missing_schema.take().or_else(|| lint::missing_schema(wrapped.schema?));
        let (cache, key) = (&self.compiler.0.arguments, self.key(wrapped, writing));
        let (relaxed_before, mut spare) = (self.relaxed.len(), fuel.clone());
        let cached = charged(&cache.machines, key, fuel, |key, fuel| {
            let cached = self.compile(wrapped, writing, fuel)?;
            let bytes = key.text.len() + key.options.len() + cached.machine.memory_bytes();
            Ok((cached, bytes))
        })?;
        // What was left out has to be placed in this request's text.
        if cached.is_relaxed && self.relaxed.len() == relaxed_before {
            self.compile(wrapped, writing, &mut spare)?;
        }
        self.machines.push(cached.machine);
        Ok((self.machines.len() as u32 - 1, cached.may_be_empty))
    }
}

impl Host for ToolHost<'_> {
    fn token(&self, text: &str) -> Option<u32> {
        self.general.token(text)
    }

    fn text_tokens(&self) -> &TokenRanges {
        self.general.text_tokens()
    }

    fn all_tokens(&self) -> &TokenRanges {
        self.general.all_tokens()
    }

    fn share(&self, dfa: Arc<Dfa>) -> Arc<Dfa> {
        self.general.share(dfa)
    }

    fn json(&mut self, schema: &str, fuel: &mut Fuel) -> Result<u32, CompileError> {
        let document = Document::parse(schema, &fuel.limits)?;
        let (wrapped, earlier) =
            (envelope::single_schema(document.root())?, self.missing_schema.take());
        let (index, _) = self.value(wrapped, Writing::default(), fuel)?;
        self.missing_schema = earlier.or(self.missing_schema.take().map(in_grammar));
        Ok(index)
    }
}
