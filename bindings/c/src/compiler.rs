//! Compilers.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{Compiler, Grammar};

use crate::arguments::{self, array, give, mw_bytes, required, text};
use crate::error::{Failure, mw_error, release};
use crate::grammar::mw_grammar;
use crate::options::{mw_cancel, mw_compiler_options, mw_json_options};
use crate::vocabulary::mw_vocabulary;

/// Compiles constraints for one vocabulary, and owns every cache. Threads may share it.
pub struct mw_compiler(pub Compiler);

#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_new(
    vocabulary: Option<&mw_vocabulary>,
    options: Option<&mw_compiler_options>,
    compiler: Option<&mut MaybeUninit<Box<mw_compiler>>>,
) -> *mut mw_error {
    give(compiler, "compiler", || {
        let vocabulary = required(vocabulary, "vocabulary")?.0.clone();
        let options = options.map(mw_compiler_options::read).unwrap_or_default();
        Ok(Box::new(mw_compiler(Compiler::with_options(vocabulary, options))))
    })
}

/// A second handle on the compiler and its caches, whose compiles fail soon after `cancel` is set.
/// Each of the three may be freed first.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_with_cancel(
    compiler: Option<&mw_compiler>,
    cancel: Option<&mw_cancel>,
    stoppable: Option<&mut MaybeUninit<Box<mw_compiler>>>,
) -> *mut mw_error {
    give(stoppable, "stoppable", || {
        let cancel = required(cancel, "cancel")?.0.clone();
        Ok(Box::new(mw_compiler(required(compiler, "compiler")?.0.with_cancel(cancel))))
    })
}

pub fn compile(
    compiler: Option<&mw_compiler>,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
    body: impl FnOnce(&Compiler) -> Result<Grammar, Failure>,
) -> *mut mw_error {
    give(grammar, "grammar", || Ok(Box::new(mw_grammar(body(&required(compiler, "compiler")?.0)?))))
}

/// Compiles a JSON Schema. The text may also be one tool, which stands for its arguments, or a
/// response format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_json_schema(
    compiler: Option<&mw_compiler>,
    schema: *const c_char,
    length: usize,
    options: Option<&mw_json_options>,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `schema` has `length` bytes, and the options are valid.
    compile(compiler, grammar, |compiler| unsafe {
        let options = mw_json_options::read_or_default(options)?;
        Ok(compiler.json_schema(&arguments::source(schema, length, "schema")?, &options)?)
    })
}

/// Compiles a regex that the whole output must match, in the syntax of Rust's regex crate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_regex(
    compiler: Option<&mw_compiler>,
    pattern: *const c_char,
    length: usize,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    compile(compiler, grammar, |compiler| {
        // SAFETY: by the header's contract, `pattern` has `length` bytes.
        Ok(compiler.regex(&unsafe { arguments::source(pattern, length, "pattern") }?)?)
    })
}

/// Compiles llama.cpp's GBNF. The rule `root` is the output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_gbnf(
    compiler: Option<&mw_compiler>,
    source: *const c_char,
    length: usize,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    compile(compiler, grammar, |compiler| {
        // SAFETY: by the header's contract, `source` has `length` bytes.
        Ok(compiler.gbnf(&unsafe { arguments::source(source, length, "source") }?)?)
    })
}

/// Compiles Lark. The rule `start` is the output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_lark(
    compiler: Option<&mw_compiler>,
    source: *const c_char,
    length: usize,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    compile(compiler, grammar, |compiler| {
        // SAFETY: by the header's contract, `source` has `length` bytes.
        Ok(compiler.lark(&unsafe { arguments::source(source, length, "source") }?)?)
    })
}

/// Compiles a list of strings, one of which is the output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_choice(
    compiler: Option<&mw_compiler>,
    choices: *const mw_bytes,
    count: usize,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `choices` and each of its texts have their lengths.
    compile(compiler, grammar, |compiler| unsafe {
        let choices = array(choices, count, "choices")?.iter();
        let choices = choices.map(|choice| text(choice.data, choice.length, "data"));
        Ok(compiler.choice(&choices.collect::<Result<Vec<_>, _>>()?)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_free(compiler: Option<Box<mw_compiler>>) {
    release(compiler);
}
