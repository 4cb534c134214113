//! Compiles a JSON Schema, tools, a regex or a grammar into the mask of tokens that a language
//! model may emit next.
//!
//! A [`Compiler`] serves one [`Vocabulary`] and is shared by threads. It turns a constraint into a
//! [`Grammar`], which gives one [`Matcher`] for each sequence.
//!
//! ```
//! use maskwright::{Compiler, JsonOptions, Vocabulary, VocabularyOptions};
//!
//! let options = VocabularyOptions { stop_tokens: Some(vec![4]), ..Default::default() };
//! let vocabulary = Vocabulary::new(["[", "]", "true", "null", "</s>"], &options)?;
//! let schema = r#"{"type": "array", "items": {"type": "boolean"}}"#;
//! let grammar = Compiler::new(vocabulary).json_schema(schema, &JsonOptions::default())?;
//!
//! let (mut matcher, mut mask) = (grammar.matcher(), [0]);
//! assert!(matcher.accept(0)?);
//! matcher.fill_mask(&mut mask)?;
//! assert_eq!(mask, [0b00110]); // `]` or `true`
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;

#[cfg(doctest)]
#[doc = include_str!("../docs/tool-calls.md")]
struct ToolCallsPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/token-budgets.md")]
struct TokenBudgetsPage;

mod automaton;
mod bits;
mod byte_set;
mod compiler;
mod document;
mod error;
mod grammar;
mod interner;
mod json;
mod limits;
mod mask;
mod memo;
mod names;
mod number;
mod rows;
mod schema;
mod simd;
mod tools;
mod vocab;

pub use compiler::{
    CacheStats, Compiler, CompilerOptions, Grammar, JsonOptions, KeyOrder, Matcher, MatcherOptions,
    ToolOptions,
};
pub use error::{CompileError, Diagnostic, ErrorKind, MatchError, Position};
pub use limits::{Cancel, Limits};
pub use simd::{apply_mask, apply_mask_bf16, apply_mask_f16};
pub use tools::{Output, Profile, Reasoning, ToolCall, ToolChoice, ToolFormat};
pub use vocab::{Vocabulary, VocabularyError, VocabularyErrorKind, VocabularyOptions};
