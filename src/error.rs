//! Errors and warnings, each with its place in the input.

use std::fmt;

/// Why a compile failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not well-formed JSON, regex or grammar.
    Syntax,
    /// The text parses, but breaks the rules of its language.
    Invalid,
    /// A reference leads nowhere.
    Reference,
    /// A legal constraint that cannot be enforced.
    Unsupported,
    /// No output satisfies the constraint.
    Unsatisfiable,
    /// The schema breaks a rule of the chosen profile.
    Profile,
    /// One of the [`Limits`](crate::Limits) was reached.
    Limit,
    /// The caller cancelled the compile.
    Cancelled,
}

impl ErrorKind {
    /// The kind's name in lower case, as the bindings and the command line give it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::Invalid => "invalid",
            Self::Reference => "reference",
            Self::Unsupported => "unsupported",
            Self::Unsatisfiable => "unsatisfiable",
            Self::Profile => "profile",
            Self::Limit => "limit",
            Self::Cancelled => "cancelled",
        }
    }
}

/// A place in the source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Bytes from the start of the text.
    pub offset: usize,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

impl Position {
    pub(crate) fn find(source: &str, offset: usize) -> Self {
        let offset = (0..=offset.min(source.len())).rfind(|&at| source.is_char_boundary(at));
        let before = &source[..offset.unwrap_or(0)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            offset: before.len(),
            line: before.bytes().filter(|&byte| byte == b'\n').count() + 1,
            column: before[line_start..].trim_start_matches('\u{feff}').chars().count() + 1,
        }
    }
}

/// What an error or a warning says, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// What to change, where that is known.
    pub remedy: Option<String>,
    /// The JSON pointer to the value at fault, from the root of the text.
    pub pointer: Option<String>,
    /// The schema keyword at fault.
    pub keyword: Option<String>,
    /// The place in the text.
    pub position: Option<Position>,
    /// The tool whose definition is at fault.
    pub tool: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tool) = &self.tool {
            write!(f, "tool {tool:?}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(pointer) = &self.pointer {
            write!(f, " at #{}", pointer.escape_debug())?;
        }
        if let Some(Position { line, column, .. }) = self.position {
            write!(f, " (line {line}, column {column})")?;
        }
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

/// A refusal to compile: one fault or several, of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    kind: ErrorKind,
    /// Never empty.
    faults: Vec<Diagnostic>,
}

impl CompileError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::from_fault(kind, Diagnostic::new(message))
    }

    pub(crate) fn from_fault(kind: ErrorKind, fault: Diagnostic) -> Self {
        Self { kind, faults: vec![fault] }
    }

    /// Names the field of `Limits` that was reached, and its value.
    pub(crate) fn limit(what: &str, field: &str, value: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Limit, format!("{what} (the limit `{field}` is {value})"))
    }

    /// Adds the faults of a later error to this one.
    pub(crate) fn merge(&mut self, other: Self) {
        self.faults.extend(other.faults);
    }

    pub(crate) fn map(mut self, change: impl FnMut(&mut Diagnostic)) -> Self {
        self.faults.iter_mut().for_each(change);
        self
    }

    pub(crate) fn with_remedy(self, remedy: &str) -> Self {
        self.map(|fault| fault.remedy = Some(remedy.to_owned()))
    }

    pub(crate) fn in_tool(self, name: &str) -> Self {
        self.map(|fault| fault.tool = Some(name.to_owned()))
    }

    pub(crate) fn at_offset(self, source: &str, offset: usize) -> Self {
        self.map(|fault| fault.position = Some(Position::find(source, offset)))
    }

    /// The kind of the first fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The first fault.
    pub fn fault(&self) -> &Diagnostic {
        &self.faults[0]
    }

    /// Every fault that was found.
    pub fn faults(&self) -> &[Diagnostic] {
        &self.faults
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fault().fmt(f)?;
        self.faults[1..].iter().try_for_each(|fault| write!(f, "\n{fault}"))
    }
}

impl std::error::Error for CompileError {}

/// A refused call on a matcher or a mask. The matcher is as it was before the call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchError {
    /// The token id is not below the vocabulary's size.
    TokenOutOfRange {
        /// The id that was given.
        token: u32,
        /// The vocabulary's size.
        size: usize,
    },
    /// A buffer has fewer elements than the call must write or read.
    ShortBuffer {
        /// The elements that it must have.
        needed: usize,
        /// The elements that it has.
        given: usize,
    },
    /// A rollback went past the first token.
    RollbackTooFar {
        /// The tokens to undo.
        asked: usize,
        /// The tokens that there are.
        accepted: usize,
    },
    /// The output is incomplete, and no token of the vocabulary continues it.
    NoToken,
    /// One step took more work than `Limits::step_work` allows.
    StepWork {
        /// The value of that limit.
        limit: u64,
    },
    /// No output was found that fits in `MatcherOptions::max_tokens`.
    BudgetTooSmall {
        /// The budget that was asked for.
        given: usize,
        /// The least budget that is taken. `None` if there is none: the shortest output is over
        /// 256 KiB, or the vocabulary cannot spell it.
        least: Option<usize>,
    },
}

impl fmt::Display for MatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TokenOutOfRange { token, size } => {
                write!(f, "token {token} is outside the vocabulary of {size} tokens")
            }
            Self::ShortBuffer { needed, given } => {
                write!(f, "the buffer has {given} elements, and {needed} are needed")
            }
            Self::RollbackTooFar { asked, accepted } => {
                write!(f, "cannot roll back {asked} tokens: only {accepted} were accepted")
            }
            Self::NoToken => f.write_str("no token of the vocabulary can continue the output"),
            Self::BudgetTooSmall { given, least: Some(least) } => {
                write!(f, "a budget of {given} tokens is too small: the output needs {least}")
            }
            Self::BudgetTooSmall { given, least: None } => write!(
                f,
                "no output fits a budget of {given} tokens: \
                 the shortest is over 256 KiB, or the vocabulary cannot spell it"
            ),
            Self::StepWork { limit } => {
                write!(f, "this step takes too much work (the limit `step_work` is {limit})")
            }
        }
    }
}

impl std::error::Error for MatchError {}
