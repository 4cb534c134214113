//! Compiles a JSON Schema, tools, a regex or a grammar into token masks.

mod automaton;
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
mod number;
mod schema;
mod simd;
mod tools;
mod vocab;

pub use compiler::*;
pub use error::{CompileError, Diagnostic, ErrorKind, MatchError, Position};
pub use limits::{Cancel, Limits};
pub use simd::*;
pub use tools::*;
pub use vocab::*;

#[cfg(doctest)]
#[doc = include_str!("../docs/tool-calls.md")]
struct ToolCallsPage;
