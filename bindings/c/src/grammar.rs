//! Compiled grammars.

use std::mem::MaybeUninit;

use maskwright::Grammar;

use crate::arguments::{give, required};
use crate::error::{guarded, mw_diagnostics, mw_error, release};
use crate::view;

/// A compiled constraint. Threads may share it.
pub struct mw_grammar(pub Grammar);

/// Builds the slow masks now, on the compiler's threads. It changes no result.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_prepare(grammar: Option<&mw_grammar>) -> *mut mw_error {
    guarded(|| required(grammar, "grammar").map(|grammar| grammar.0.prepare()))
}

/// What is legal in the source but surely unintended. Free it with mw_diagnostics_free.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_warnings(
    grammar: Option<&mw_grammar>,
    warnings: Option<&mut MaybeUninit<*mut mw_diagnostics>>,
) -> *mut mw_error {
    give(warnings, "warnings", || {
        let warnings = required(grammar, "grammar")?.0.warnings();
        Ok(view::new(|storage| mw_diagnostics::new(warnings, storage)))
    })
}

/// The constraints that the option `relax` left unenforced. Free it with mw_diagnostics_free.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_relaxed(
    grammar: Option<&mw_grammar>,
    relaxed: Option<&mut MaybeUninit<*mut mw_diagnostics>>,
) -> *mut mw_error {
    give(relaxed, "relaxed", || {
        let relaxed = required(grammar, "grammar")?.0.relaxed();
        Ok(view::new(|storage| mw_diagnostics::new(relaxed, storage)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_diagnostics_free(diagnostics: *mut mw_diagnostics) {
    // SAFETY: by the header's contract it is null, or comes from one of the two functions above.
    unsafe { view::free(diagnostics) }
}

/// The memory that the grammar holds.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_memory_bytes(
    grammar: Option<&mw_grammar>,
    bytes: Option<&mut MaybeUninit<usize>>,
) -> *mut mw_error {
    give(bytes, "bytes", || Ok(required(grammar, "grammar")?.0.memory_bytes()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_free(grammar: Option<Box<mw_grammar>>) {
    release(grammar);
}
