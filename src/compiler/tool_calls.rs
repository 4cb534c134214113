//! Compiling tools, requests and structural tags, and reading calls back.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::arguments::ToolHost;
use super::grammar::Compiled;
use super::grammars::CompilerHost;
use super::{Compiler, Grammar, JsonOptions, Matcher};
use crate::document::{Document, Value};
use crate::error::{CompileError, Diagnostic, MatchError};
use crate::grammar::parser::Parser;
use crate::grammar::rules::{ExprId, Rules};
use crate::json::tagged::Arguments;
use crate::limits::{Fuel, Limits};
use crate::memo::lock;
use crate::tools::builder::Builder;
use crate::tools::calls::Calls;
use crate::tools::constraint::Constraint;
use crate::tools::output::Marks;
use crate::tools::request::Request;
use crate::tools::{Output, Reasoning, ToolChoice, ToolFormat, choice, envelope, lint};

/// How calls are written, and which may be made.
#[derive(Clone, Debug)]
pub struct ToolOptions {
    /// The model's way to write calls and reasoning.
    pub format: ToolFormat,
    /// Whether a tool must be called, and which. A request's own choice comes first.
    pub tool_choice: ToolChoice,
    /// Whether one output may hold several calls. The default is true; a request's own setting
    /// comes first.
    pub parallel: bool,
    /// Whether a free thinking section comes first.
    pub reasoning: Reasoning,
    /// How the schemas are read and their values spelled.
    pub json: JsonOptions,
}

impl Default for ToolOptions {
    fn default() -> Self {
        Self {
            format: ToolFormat::default(),
            tool_choice: ToolChoice::default(),
            parallel: true,
            reasoning: Reasoning::default(),
            json: JsonOptions::default(),
        }
    }
}

impl ToolOptions {
    /// Sets [`tool_choice`](Self::tool_choice) from any text that [`ToolChoice`] parses. If that
    /// holds Anthropic's `disable_parallel_tool_use`, [`parallel`](Self::parallel) is cleared.
    pub fn set_tool_choice(&mut self, text: &str) -> Result<(), CompileError> {
        let (choice, is_single) = choice::parse(text)?;
        self.tool_choice = choice;
        self.parallel &= !is_single;
        Ok(())
    }

    fn to_bytes(&self) -> Vec<u8> {
        let Self { format, tool_choice, parallel, reasoning, json } = self;
        let mut bytes = vec![*format as u8, (*parallel).into(), *reasoning as u8];
        bytes.extend(format!("{tool_choice:?}\0").bytes().chain(json.to_bytes()));
        bytes
    }
}

type ReadRequest = for<'d> fn(Value<'d>, &ToolChoice, bool) -> Result<Request<'d>, CompileError>;

impl Compiler {
    /// Compiles a list of tools in the envelopes of OpenAI, Anthropic, Gemini or MCP.
    ///
    /// ```
    /// # use maskwright::{Compiler, ToolOptions, Vocabulary};
    /// # let compiler = Compiler::new(Vocabulary::new((0..=255u8).map(|b| [b]), &Default::default())?);
    /// let mut matcher = compiler.tools(r#"[{"name": "ping"}]"#, &ToolOptions::default())?.matcher();
    /// for byte in r#"{"name": "ping", "arguments": {}}"#.bytes() {
    ///     assert!(matcher.accept(byte.into())?);
    /// }
    /// assert_eq!(matcher.output()?.calls[0].name, "ping");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tools(&self, text: &str, options: &ToolOptions) -> Result<Grammar, CompileError> {
        self.calls("tools", text, options, |root, choice, all| Request::of_tools(root, choice, all))
    }

    /// Compiles a whole API request: its tools, its tool choice and its response format.
    pub fn request(&self, text: &str, options: &ToolOptions) -> Result<Grammar, CompileError> {
        self.calls("request", text, options, |root, choice, all| Request::read(root, choice, all))
    }

    /// Compiles a structural tag in XGrammar's JSON, current or legacy.
    pub fn structural_tag(
        &self,
        text: &str,
        options: &JsonOptions,
    ) -> Result<Grammar, CompileError> {
        self.cached("structural_tag", text, options.to_bytes(), |text| {
            let document = Document::parse(text, &self.0.limits)?;
            self.tagged(options, |builder| builder.structural_tag(document.root()))
        })
    }

    /// Whether `text` holds tools, a structural tag or a grammar, and so is for
    /// [`request`](Self::request) and not for [`json_schema`](Self::json_schema).
    pub fn is_request(text: &str) -> bool {
        let document = Document::parse(text, &Limits::default());
        document.is_ok_and(|document| envelope::is_more_than_a_schema(document.root()))
    }

    fn calls(
        &self,
        kind: &'static str,
        text: &str,
        options: &ToolOptions,
        read: ReadRequest,
    ) -> Result<Grammar, CompileError> {
        self.cached(kind, text, options.to_bytes(), |text| {
            let ToolOptions { format, ref tool_choice, parallel, reasoning, ref json } = *options;
            let document = Document::parse(text, &self.0.limits)?;
            let request = read(document.root(), tool_choice, parallel)?;
            let is_bare = reasoning == Reasoning::None && format != ToolFormat::Harmony;
            let compiled = match request.answer {
                Some(Constraint::Schema(wrapped)) if is_bare && request.offered()?.is_empty() => {
                    let fuel = &mut self.fuel();
                    let (machine, relaxed) = self.json_machine(wrapped, json, fuel)?;
                    Compiled { relaxed, ..Compiled::new(Arc::new(machine)) }
                }
                _ => self.tagged(json, |builder| {
                    Calls::new(builder, format, reasoning, json.max_whitespace)?.request(&request)
                })?,
            };
            let (text, limits, options) = (text.clone(), self.0.limits.clone(), options.clone());
            let own = request.diagnose(lint::missing_schema).next().map(Box::new);
            // One inside a tag or a grammar is not among the request's own warnings.
            let inner = compiled.missing_schema.clone().filter(|_| own.is_none());
            let missing_schema = own.or(inner.clone());
            let warnings = move || {
                let own = warnings(&text, &limits, &options, read).unwrap_or_default();
                inner.map(|inner| *inner).into_iter().chain(own).collect()
            };
            Ok(Compiled { warnings: LazyLock::new(Box::new(warnings)), missing_schema, ..compiled })
        })
    }

    fn tagged(
        &self,
        options: &JsonOptions,
        build: impl FnOnce(&mut Builder<'_>) -> Result<ExprId, CompileError>,
    ) -> Result<Compiled, CompileError> {
        let mut host = ToolHost::new(self, options);
        let fuel = &mut self.fuel();
        let mut builder = Builder::new(&mut host, fuel);
        let root = build(&mut builder)?;
        let Builder { rules, marks, .. } = builder;
        self.check_stop_tokens(&rules, root)?;
        let parser = Parser::new(&rules, root, host.machines.clone(), &host, fuel)?;
        let ToolHost { machines, relaxed, missing_schema, .. } = host;
        let reader =
            Reader { rules: Mutex::new(rules), root, marks, machines, parser: OnceLock::new() };
        let compiled = Compiled::new(Arc::new(parser)).with_missing_schema(missing_schema);
        Ok(Compiled { relaxed, reader: Some(Box::new(reader)), ..compiled })
    }
}

fn warnings(
    text: &str,
    limits: &Limits,
    options: &ToolOptions,
    read: ReadRequest,
) -> Option<Vec<Diagnostic>> {
    let document = Document::parse(text, limits).ok()?;
    let request = read(document.root(), &options.tool_choice, options.parallel).ok()?;
    let warnings = |schema| super::json_schema::schema_warnings(schema, options.json.profile);
    Some(request.diagnose(warnings).collect())
}

/// What it takes to read calls back. Its parser is laid out when the first output is asked for.
pub(super) struct Reader {
    rules: Mutex<Rules>,
    root: ExprId,
    marks: Marks,
    machines: Vec<Arc<Arguments>>,
    parser: OnceLock<Option<Parser<Arguments>>>,
}

impl Reader {
    fn read(
        &self,
        compiler: &Compiler,
        tokens: &[u32],
        stop: Option<u32>,
    ) -> Result<Output, MatchError> {
        let (vocabulary, limits) = (compiler.vocabulary(), &compiler.0.limits);
        let parser = self.parser.get_or_init(|| {
            let mut rules = std::mem::take(&mut *lock(&self.rules));
            self.marks.reveal(&mut rules, vocabulary);
            // The same rules have been laid out within the limit once.
            let fuel = &mut Fuel::new(&Limits { compile_work: u64::MAX, ..limits.clone() }, None);
            let host = CompilerHost::new(compiler);
            Parser::new(&rules, self.root, self.machines.clone(), &host, fuel).ok()
        });
        let too_ambiguous = || MatchError::StepWork { limit: limits.step_work };
        let parser = parser.as_ref().ok_or_else(too_ambiguous)?;
        self.marks.read(parser, &self.machines, vocabulary, tokens, stop)?.ok_or_else(too_ambiguous)
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.marks.memory_bytes() + lock(&self.rules).memory_bytes()
    }
}

impl Matcher {
    /// The text, the reasoning and the finished calls in the tokens so far. It reads them all
    /// again, so that accepting a token costs nothing more.
    pub fn output(&self) -> Result<Output, MatchError> {
        let Grammar { compiled, compiler } = self.grammar();
        let (tokens, stop) = self.tokens_to_stop();
        match &compiled.reader {
            Some(reader) => reader.read(compiler, tokens, stop),
            None => Ok(Output::of_text(compiler.vocabulary(), tokens)),
        }
    }
}
