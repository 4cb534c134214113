//! The native module of the Python package. Doc comments on exported items are their docstrings.

#![warn(clippy::undocumented_unsafe_blocks)]

mod arguments;
mod buffer;
mod compiler;
#[path = "../../../src/bin/maskwright/encoding.rs"]
mod encoding;
mod errors;
mod grammar;
mod json;
mod limits;
mod logits;
mod matcher;
mod options;
mod vocabulary;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        compiler::Compiler,
        grammar::Grammar,
        limits::{Cancel, Limits},
        logits::apply_mask,
        matcher::Matcher,
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
