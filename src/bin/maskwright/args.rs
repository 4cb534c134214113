//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use maskwright::{
    CompileError, Grammar, JsonOptions, KeyOrder, MatchError, Matcher, MatcherOptions, Profile,
    Reasoning, ToolFormat, ToolOptions,
};

const EXAMPLES: &str = "\
Examples:
  maskwright check grammars/weather-tool.json --profile openai
  maskwright sample grammars/invoice.json -n 5
  maskwright sample grammars/request.json --format hermes
  maskwright trace grammars/weather-tool.json --text '{\"city\": 42}'
  maskwright mask grammars/weather-tool.json --prefix '{\"c'
  maskwright bench grammars --html report.html

The exit status is 0, 1 for \"invalid\" or \"refused\", and 2 for a wrong call.";

const CASES: &str = "A case file, plain or gzipped, with one JSON object a line (name, schema, \
                     accept, reject); a folder; or one schema or grammar";

/// Compiles JSON Schema, tools, regexes and grammars into token masks for constrained decoding.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile FILE, and list every fault with its place and its remedy
    Check(Input),
    /// Decode documents under the masks with a stand-in for a model, and report the latency
    Sample(Sample),
    /// Follow a text token by token, and say what was expected where it is refused
    Trace(Trace),
    /// List the tokens that may come after a prefix
    Mask(Mask),
    /// Measure latency and correctness over a case file, a folder, or one schema or grammar
    #[command(mut_arg("file", |file| file.value_name("CASES").help(CASES)))]
    Bench(Bench),
}

#[derive(Args)]
pub struct Sample {
    /// How many documents to decode
    #[arg(short = 'n', long, value_name = "N", default_value_t = 3)]
    pub count: usize,
    /// The same seed gives the same documents
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Trace {
    /// The whole output to follow
    #[arg(long, allow_hyphen_values = true)]
    pub text: String,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Mask {
    /// The output so far
    #[arg(long, value_name = "TEXT", default_value = "", allow_hyphen_values = true)]
    pub prefix: String,
    /// List every token, not only the first 50
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Bench {
    /// Also write the report to PATH, as one self-contained page with plots
    #[arg(long, value_name = "PATH")]
    pub html: Option<PathBuf>,
    /// How many texts to draw for a case that has none
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub draw: usize,
    /// The seed for drawn texts
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Build each grammar's slow masks before its first mask
    #[arg(long)]
    pub prepare: bool,
    /// Also decode N sequences at once, and give masking's share of a decode step
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16384))]
    pub batch: Option<u32>,
    /// How long the model takes for one decode step [default: 20]
    #[arg(long, value_name = "MS", value_parser = positive)]
    pub step_ms: Option<f64>,
    /// The threads for --batch and --prepare [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<u16>>,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Budget {
    /// Make the output complete within N tokens, the stop token included
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
}

impl Budget {
    pub fn matcher(&self, grammar: &Grammar) -> Result<Matcher, MatchError> {
        grammar.matcher_with(&MatcherOptions { max_tokens: self.max_tokens, stop_tokens: None })
    }
}

/// What every command takes.
#[derive(Args)]
pub struct Input {
    /// A JSON schema, a tool, a list of tools, a request, a structural tag, or a .gbnf, .lark or
    /// .regex file; - is standard input
    pub file: PathBuf,
    /// The language of FILE [default: by its extension, else json]
    #[arg(long, value_enum)]
    pub syntax: Option<Syntax>,
    /// A tokenizer.json, GGUF, tiktoken, Tekken or SentencePiece file, or a model folder
    /// [default: o200k, built in]
    #[arg(long, value_name = "PATH")]
    pub vocab: Option<PathBuf>,
    /// Write the result as JSON, for programs
    #[arg(long)]
    pub json: bool,
    #[command(flatten, next_help_heading = "JSON Schema")]
    pub schema: SchemaOptions,
    #[command(flatten, next_help_heading = "Tool calls")]
    pub calls: CallOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Syntax {
    Json,
    Regex,
    Gbnf,
    Lark,
}

#[derive(Args)]
pub struct SchemaOptions {
    /// Refuse a schema that breaks the rules of this provider or protocol
    #[arg(long, value_parser = named(Profile::ALL, Profile::name))]
    pub profile: Option<Profile>,
    /// Whether required keys must come in their declared order [default: ordered]
    #[arg(long, value_name = "ORDER", value_parser = named(KeyOrder::ALL, KeyOrder::name))]
    pub key_order: Option<KeyOrder>,
    /// The most bytes of white space in one gap
    #[arg(long, value_name = "N", default_value_t = JsonOptions::default().max_whitespace)]
    pub max_whitespace: u32,
    /// Offer only the keys that an object declares
    #[arg(long)]
    pub no_extra_keys: bool,
    /// Leave out, with a warning, each constraint that cannot be enforced
    #[arg(long)]
    pub relax: bool,
}

impl SchemaOptions {
    pub fn to_library(&self) -> JsonOptions {
        JsonOptions {
            key_order: self.key_order.unwrap_or_default(),
            max_whitespace: self.max_whitespace,
            extra_keys: !self.no_extra_keys,
            profile: self.profile,
            relax: self.relax,
            ..JsonOptions::default()
        }
    }
}

#[derive(Args)]
pub struct CallOptions {
    /// How the model writes calls and reasoning [default: json]
    #[arg(long, value_parser = named(ToolFormat::ALL, ToolFormat::name))]
    pub format: Option<ToolFormat>,
    /// auto, required, none, a tool's name or a provider's JSON, unless FILE says [default: auto]
    #[arg(long, value_name = "CHOICE", value_parser = with_choice)]
    pub tool_choice: Option<ToolOptions>,
    /// Allow one call at most, unless FILE says
    #[arg(long)]
    pub no_parallel: bool,
    /// A free thinking section first: the prompt has opened it, or the model may [default: none]
    #[arg(long, value_parser = named(Reasoning::ALL, Reasoning::name))]
    pub reasoning: Option<Reasoning>,
}

impl CallOptions {
    /// None if no option is given.
    pub fn to_library(&self) -> Option<ToolOptions> {
        let Self { format, ref tool_choice, no_parallel, reasoning } = *self;
        let chosen = tool_choice.clone().unwrap_or_default();
        (format.is_some() || tool_choice.is_some() || no_parallel || reasoning.is_some()).then(
            || ToolOptions {
                format: format.unwrap_or_default(),
                parallel: chosen.parallel && !no_parallel,
                reasoning: reasoning.unwrap_or_default(),
                ..chosen
            },
        )
    }
}

fn named<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + FromStr<Err = CompileError> + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|name| name.parse())
}

fn with_choice(text: &str) -> Result<ToolOptions, CompileError> {
    let mut options = ToolOptions::default();
    options.set_tool_choice(text).map(|()| options)
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
    number.ok_or("expected a number above 0")
}
