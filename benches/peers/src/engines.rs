//! The engines behind one interface.

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use maskwright::{
    CompileError, Compiler, CompilerOptions, ErrorKind, Grammar, JsonOptions, MatchError, Matcher,
    MatcherOptions, ToolOptions, Vocabulary,
};

use crate::Result;
use crate::cases::{Case, Kind};

pub struct Refusal {
    pub is_unsatisfiable: bool,
    pub message: String,
}

pub trait Engine {
    type Sequence: Sequence;

    /// Compiles the case, and starts a sequence.
    fn start(&self, case: &Case) -> std::result::Result<Self::Sequence, Refusal>;

    /// One more sequence beside one that has taken no token. It shares all that can be shared.
    fn another(&self, first: &Self::Sequence) -> Self::Sequence;
}

/// An error counts as an empty mask, or as a refused token.
pub trait Sequence {
    fn fill(&mut self, row: &mut [u32]);
    fn take(&mut self, token: u32) -> bool;
    fn can_end(&mut self) -> bool;
}

pub struct Maskwright {
    pub compiler: Compiler,
    pub options: JsonOptions,
    pub prepare: bool,
    pub max_tokens: fn(&Case) -> Option<usize>,
}

impl Maskwright {
    /// The defaults, with empty caches, on one thread.
    pub fn cold(vocabulary: &Vocabulary) -> Self {
        Self::with(vocabulary, CompilerOptions { threads: Some(1), ..Default::default() })
    }

    pub fn with(vocabulary: &Vocabulary, options: CompilerOptions) -> Self {
        let compiler = Compiler::with_options(vocabulary.clone(), options);
        Self { compiler, options: JsonOptions::default(), prepare: false, max_tokens: |_| None }
    }

    pub fn compile(&self, case: &Case) -> std::result::Result<Grammar, CompileError> {
        match case.kind {
            Kind::JsonSchema => self.compiler.json_schema(&case.source, &self.options),
            Kind::Regex => self.compiler.regex(&case.source),
            Kind::Gbnf => self.compiler.gbnf(&case.source),
            Kind::Lark => self.compiler.lark(&case.source),
            Kind::Tools => {
                let options = ToolOptions { format: case.format, ..Default::default() };
                self.compiler.tools(&case.source, &options)
            }
        }
    }
}

impl Engine for Maskwright {
    type Sequence = Matcher;

    fn start(&self, case: &Case) -> std::result::Result<Matcher, Refusal> {
        let grammar = self.compile(case).map_err(|error| Refusal {
            is_unsatisfiable: error.kind() == ErrorKind::Unsatisfiable,
            message: error.to_string(),
        })?;
        if self.prepare {
            grammar.prepare();
        }
        let options = MatcherOptions { max_tokens: (self.max_tokens)(case), ..Default::default() };
        let refuse =
            |error: MatchError| Refusal { is_unsatisfiable: false, message: error.to_string() };
        grammar.matcher_with(&options).map_err(refuse)
    }

    fn another(&self, first: &Matcher) -> Matcher {
        first.fork()
    }
}

impl Sequence for Matcher {
    fn fill(&mut self, row: &mut [u32]) {
        // A fill that fails leaves the row empty.
        let _ = self.fill_mask(row);
    }

    fn take(&mut self, token: u32) -> bool {
        self.accept(token) == Ok(true)
    }

    fn can_end(&mut self) -> bool {
        self.is_complete()
    }
}

pub struct Llguidance(llguidance::ParserFactory);

impl Llguidance {
    pub const NAME: &str = "llguidance 1.9.1";

    pub fn new(environment: &TokEnv) -> Result<Self> {
        let mut factory = llguidance::ParserFactory::new_simple(environment)?;
        factory.quiet();
        Ok(Self(factory))
    }
}

impl Engine for Llguidance {
    type Sequence = llguidance::Matcher;

    fn start(&self, case: &Case) -> std::result::Result<Self::Sequence, Refusal> {
        let grammar = match (&case.for_llguidance, case.kind) {
            (Some(source), _) => TopLevelGrammar::from_lark_or_grammar_list(source),
            (None, Kind::JsonSchema) => TopLevelGrammar::from_tagged_str("json", &case.source),
            (None, Kind::Regex) => Ok(TopLevelGrammar::from_regex(&case.source)),
            (None, _) => TopLevelGrammar::from_lark_or_grammar_list(&case.source),
        };
        let matcher = llguidance::Matcher::new(grammar.and_then(|it| self.0.create_parser(it)));
        match matcher.get_error() {
            Some(message) => {
                Err(Refusal { is_unsatisfiable: message.contains("Unsatisfiable"), message })
            }
            None => Ok(matcher),
        }
    }

    /// Unlike `deep_clone`, this lets later texts gain from the lexer states of earlier ones.
    fn another(&self, first: &Self::Sequence) -> Self::Sequence {
        first.clone()
    }
}

impl Sequence for llguidance::Matcher {
    fn fill(&mut self, row: &mut [u32]) {
        match self.compute_mask_or_eos() {
            Ok(mask) => row.copy_from_slice(&mask.as_slice()[..row.len()]),
            Err(_) => row.fill(0),
        }
    }

    fn take(&mut self, token: u32) -> bool {
        self.consume_token(token).is_ok()
    }

    fn can_end(&mut self) -> bool {
        self.is_accepting().unwrap_or(false)
    }
}
