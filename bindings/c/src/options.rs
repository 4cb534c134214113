//! The options of compilers and compiles.

use std::ffi::c_char;
use std::ptr;

use maskwright::{Cancel, CompilerOptions, JsonOptions, Limits};

use crate::arguments::{array, mw_bytes, named, required, source, string};
use crate::error::{Failure, guarded, mw_error};

/// The bounds that keep a compile or a step finite.
#[repr(C)]
pub struct mw_limits {
    /// The longest schema, request or grammar, in bytes.
    pub source_bytes: usize,
    /// The deepest nesting in a schema, pattern or grammar.
    pub depth: usize,
    /// The most states of one character automaton.
    pub automaton_states: usize,
    /// The most cases that one JSON value may be in.
    pub alternatives: usize,
    /// The work of one compile. A unit is about 10 ns.
    pub compile_work: u64,
    /// The work of one step in a general grammar, in parser items.
    pub step_work: u64,
}

/// Start from mw_compiler_options_default(), or pass NULL.
#[repr(C)]
pub struct mw_compiler_options {
    /// The threads for batches and mw_grammar_prepare, the caller's included. 0 is one a core.
    pub threads: usize,
    /// The bound on all caches together.
    pub cache_bytes: usize,
    pub limits: mw_limits,
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_options_default() -> mw_compiler_options {
    let CompilerOptions { threads, cache_bytes, limits } = CompilerOptions::default();
    let Limits { source_bytes, depth, automaton_states, alternatives, compile_work, step_work } =
        limits;
    mw_compiler_options {
        threads: threads.unwrap_or(0),
        cache_bytes,
        limits: mw_limits {
            source_bytes,
            depth,
            automaton_states,
            alternatives,
            compile_work,
            step_work,
        },
    }
}

impl mw_compiler_options {
    pub fn read(&self) -> CompilerOptions {
        let mw_limits {
            source_bytes,
            depth,
            automaton_states,
            alternatives,
            compile_work,
            step_work,
        } = self.limits;
        CompilerOptions {
            threads: (self.threads > 0).then_some(self.threads),
            cache_bytes: self.cache_bytes,
            limits: Limits {
                source_bytes,
                depth,
                automaton_states,
                alternatives,
                compile_work,
                step_work,
            },
        }
    }
}

/// A flag by which another thread stops a compile.
pub struct mw_cancel(pub Cancel);

#[unsafe(no_mangle)]
pub extern "C" fn mw_cancel_new() -> Box<mw_cancel> {
    Box::new(mw_cancel(Cancel::default()))
}

/// Makes every compile that holds the flag fail soon with MW_ERROR_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancel_set(cancel: Option<&mw_cancel>) -> *mut mw_error {
    guarded(|| required(cancel, "cancel").map(|cancel| cancel.0.cancel()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_cancel_free(cancel: Option<Box<mw_cancel>>) {
    drop(cancel);
}

/// A further JSON document that references may lead to.
#[repr(C)]
pub struct mw_document {
    pub uri: *const c_char,
    pub text: mw_bytes,
}

/// How a schema is read and its documents are spelled. Start from mw_json_options_default(), or
/// pass NULL.
#[repr(C)]
pub struct mw_json_options {
    /// "ordered" (or NULL): required keys come in their declared order. "any": in any order.
    pub key_order: *const c_char,
    /// The most bytes of white space in one gap.
    pub max_whitespace: u32,
    /// When false, an object that declares keys and is silent on others takes no others.
    pub extra_keys: bool,
    /// Leaves out what cannot be enforced instead of failing, and lists it in mw_grammar_relaxed.
    pub relax: bool,
    /// NULL, or the rules that the schema must keep to: "subset", "openai", "anthropic" or "mcp".
    pub profile: *const c_char,
    pub documents: *const mw_document,
    pub document_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_json_options_default() -> mw_json_options {
    let JsonOptions { max_whitespace, extra_keys, relax, .. } = JsonOptions::default();
    mw_json_options {
        key_order: ptr::null(),
        max_whitespace,
        extra_keys,
        relax,
        profile: ptr::null(),
        documents: ptr::null(),
        document_count: 0,
    }
}

impl mw_json_options {
    pub unsafe fn read_or_default(options: Option<&Self>) -> Result<JsonOptions, Failure> {
        // SAFETY: by the header's contract, the pointers in the options are valid.
        options.map_or_else(|| Ok(JsonOptions::default()), |options| unsafe { options.read() })
    }

    pub unsafe fn read(&self) -> Result<JsonOptions, Failure> {
        // SAFETY: by the header's contract, the strings end in NUL, and the arrays have their lengths.
        unsafe {
            let read_document = |document: &mw_document| {
                let json = source(document.text.data, document.text.length, "text")?;
                Ok((string(document.uri, "uri")?.into(), json.into()))
            };
            let documents = array(self.documents, self.document_count, "documents")?;
            Ok(JsonOptions {
                key_order: named(self.key_order, "key_order")?.unwrap_or_default(),
                max_whitespace: self.max_whitespace,
                extra_keys: self.extra_keys,
                relax: self.relax,
                profile: named(self.profile, "profile")?,
                documents: documents.iter().map(read_document).collect::<Result<_, Failure>>()?,
            })
        }
    }
}
