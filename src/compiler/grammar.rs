//! A compiled constraint.

use std::sync::{Arc, LazyLock};

use super::matcher::{Matcher, MatcherOptions};
use super::sequence::Program;
use super::tool_calls::Reader;
use super::{Compiler, Shared};
use crate::error::{Diagnostic, MatchError};
use crate::mask::prepare::Preparation;

type Warnings = LazyLock<Vec<Diagnostic>, Box<dyn FnOnce() -> Vec<Diagnostic> + Send>>;

pub(super) struct Compiled {
    pub program: Arc<dyn Program>,
    /// Few callers read warnings, so looking for them is kept out of the compile.
    pub warnings: Warnings,
    pub relaxed: Vec<Diagnostic>,
    pub missing_schema: Option<Box<Diagnostic>>,
    /// Present if the output may hold calls or reasoning.
    pub reader: Option<Box<Reader>>,
}

impl Compiled {
    pub fn new(program: Arc<dyn Program>) -> Self {
        let warnings: Warnings = LazyLock::new(Box::new(Vec::new));
        Self { program, warnings, relaxed: Vec::new(), missing_schema: None, reader: None }
    }

    /// With the warning about a schema inside it, which is its only one.
    pub fn with_missing_schema(self, warning: Option<Diagnostic>) -> Self {
        let Some(warning) = warning else { return self };
        let missing_schema = Some(Box::new(warning.clone()));
        Self { warnings: LazyLock::new(Box::new(|| vec![warning])), missing_schema, ..self }
    }

    pub fn memory_bytes(&self) -> usize {
        let reader = self.reader.as_ref().map_or(0, |reader| reader.memory_bytes());
        size_of::<Self>() + self.program.memory_bytes() + reader
    }
}

/// A compiled constraint. It is immutable, cheap to clone and shared by threads.
#[derive(Clone)]
pub struct Grammar {
    pub(super) compiled: Arc<Compiled>,
    pub(super) compiler: Compiler,
}

impl Grammar {
    /// A matcher for one sequence, with the vocabulary's stop tokens and no token budget.
    pub fn matcher(&self) -> Matcher {
        let sequence = self.compiled.program.clone().start();
        Matcher::new(self.clone(), sequence, self.compiler.vocabulary().stop_tokens().into())
    }

    /// A matcher for one sequence, with the given options. A budget that no output fits in is
    /// [`MatchError::BudgetTooSmall`].
    pub fn matcher_with(&self, options: &MatcherOptions) -> Result<Matcher, MatchError> {
        let vocabulary = self.compiler.vocabulary();
        let stop_tokens = options.stop_tokens.as_deref().unwrap_or(vocabulary.stop_tokens());
        if let Some(&token) = stop_tokens.iter().find(|&&id| id as usize >= vocabulary.size()) {
            return Err(MatchError::TokenOutOfRange { token, size: vocabulary.size() });
        }
        let program = self.compiled.program.clone();
        let sequence = match options.max_tokens {
            Some(max) => program.start_within(self.compiler.0.budgets.clone(), max, stop_tokens)?,
            None => program.start(),
        };
        Ok(Matcher::new(self.clone(), sequence, stop_tokens.into()))
    }

    /// Builds the slow masks now, on the compiler's threads, within a fixed budget. It changes
    /// when work is done, never a result.
    pub fn prepare(&self) {
        let (Shared { masks, pool, .. }, program) = (&*self.compiler.0, &self.compiled.program);
        let preparation = Preparation::new(masks, program.lexemes());
        pool.for_each(preparation.states().chunks(16), |states| preparation.build(states));
        program.rehearse(masks);
    }

    /// What is legal in the source but surely unintended.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.compiled.warnings
    }

    /// The warning that a schema has keys but none that constrains, so that it allows any JSON. Unlike
    /// the others, it costs nothing to ask for.
    pub fn missing_schema(&self) -> Option<&Diagnostic> {
        self.compiled.missing_schema.as_deref()
    }

    /// The constraints that [`JsonOptions::relax`](crate::JsonOptions::relax) left unenforced.
    pub fn relaxed(&self) -> &[Diagnostic] {
        &self.compiled.relaxed
    }

    /// The memory that the grammar holds, shared automata included.
    pub fn memory_bytes(&self) -> usize {
        self.compiled.memory_bytes()
    }

    /// The compiler that made the grammar.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }
}

impl std::fmt::Debug for Grammar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grammar")
            .field("memory_bytes", &self.memory_bytes())
            .finish_non_exhaustive()
    }
}
