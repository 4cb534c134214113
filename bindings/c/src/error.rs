//! Errors as values, and the guard that keeps a panic from reaching C.

use std::any::Any;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

use maskwright::{
    CompileError, Diagnostic, ErrorKind, MatchError, VocabularyError, VocabularyErrorKind,
};

use self::mw_error_kind::*;
use crate::view::{self, Storage};

/// Why a call failed.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum mw_error_kind {
    /// A pointer that is needed is null.
    MW_ERROR_NULL = 1,
    /// A text is not UTF-8, a name is unknown, or an argument is wrong in another way.
    MW_ERROR_ARGUMENT,
    /// A buffer has fewer elements than the call must write or read.
    MW_ERROR_SHORT_BUFFER,
    /// A file cannot be opened or read.
    MW_ERROR_IO,
    /// The schema, grammar or vocabulary file is not well-formed.
    MW_ERROR_SYNTAX,
    /// The input parses, but breaks the rules of its language.
    MW_ERROR_INVALID,
    /// A reference leads nowhere.
    MW_ERROR_REFERENCE,
    /// A legal constraint that cannot be enforced, or a tokenizer that cannot be masked.
    MW_ERROR_UNSUPPORTED,
    /// No output satisfies the constraint.
    MW_ERROR_UNSATISFIABLE,
    /// The schema breaks a rule of the chosen profile.
    MW_ERROR_PROFILE,
    /// A limit on size or work was reached.
    MW_ERROR_LIMIT,
    /// The caller cancelled the compile.
    MW_ERROR_CANCELLED,
    /// A token id is not below the vocabulary's size.
    MW_ERROR_TOKEN_OUT_OF_RANGE,
    /// A rollback went past the first token.
    MW_ERROR_ROLLBACK_TOO_FAR,
    /// The output is incomplete, and no token of the vocabulary continues it.
    MW_ERROR_NO_TOKEN,
    /// No output fits in `max_tokens`.
    MW_ERROR_BUDGET_TOO_SMALL,
    /// A bug in maskwright. Free the matcher that the call was given, and use it no more.
    MW_ERROR_INTERNAL,
}

/// What an error or a warning says, and where. What is not known is NULL, or 0.
#[repr(C)]
pub struct mw_diagnostic {
    pub message: *const c_char,
    /// What to change.
    pub remedy: *const c_char,
    /// The JSON pointer to the value at fault.
    pub pointer: *const c_char,
    /// The schema keyword at fault.
    pub keyword: *const c_char,
    /// The tool whose definition is at fault.
    pub tool: *const c_char,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

/// A list of diagnostics.
#[repr(C)]
pub struct mw_diagnostics {
    pub items: *const mw_diagnostic,
    pub count: usize,
}

impl mw_diagnostics {
    pub fn new(diagnostics: &[Diagnostic], storage: &mut Storage) -> Self {
        let items = diagnostics.iter().map(|diagnostic| mw_diagnostic {
            message: storage.string(&diagnostic.message),
            remedy: storage.optional_string(diagnostic.remedy.as_deref()),
            pointer: storage.optional_string(diagnostic.pointer.as_deref()),
            keyword: storage.optional_string(diagnostic.keyword.as_deref()),
            tool: storage.optional_string(diagnostic.tool.as_deref()),
            line: diagnostic.position.map_or(0, |position| position.line),
            column: diagnostic.position.map_or(0, |position| position.column),
        });
        let items = items.collect();
        Self { items: storage.array(items), count: diagnostics.len() }
    }
}

/// A failed call. Its strings live until it is freed.
#[repr(C)]
pub struct mw_error {
    pub kind: mw_error_kind,
    /// The whole story, for people.
    pub message: *const c_char,
    /// Each fault of a failed compile. Other errors have none.
    pub faults: mw_diagnostics,
}

/// Frees an error. NULL is allowed, as it is for every function that frees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_error_free(error: *mut mw_error) {
    // SAFETY: every error comes from `guarded`.
    unsafe { view::free(error) }
}

pub struct Failure {
    kind: mw_error_kind,
    message: String,
    faults: Vec<Diagnostic>,
}

impl Failure {
    pub fn new(kind: mw_error_kind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), faults: Vec::new() }
    }

    pub fn argument(message: impl ToString) -> Self {
        Self::new(MW_ERROR_ARGUMENT, message)
    }

    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Self::new(MW_ERROR_INTERNAL, format!("a bug in maskwright: {text}"))
    }
}

/// Runs the body of an exported function.
pub fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> *mut mw_error {
    let result = catch_unwind(AssertUnwindSafe(body));
    match result.unwrap_or_else(|payload| Err(Failure::from_panic(payload))) {
        Ok(()) => std::ptr::null_mut(),
        Err(Failure { kind, message, faults }) => view::new(|storage| mw_error {
            kind,
            message: storage.string(&message),
            faults: mw_diagnostics::new(&faults, storage),
        }),
    }
}

/// Drops an object. There is nobody to tell of a panic, so it only leaks the rest.
pub fn release<T>(object: T) {
    _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}

impl From<CompileError> for Failure {
    fn from(error: CompileError) -> Self {
        let kind = match error.kind() {
            ErrorKind::Syntax => MW_ERROR_SYNTAX,
            ErrorKind::Reference => MW_ERROR_REFERENCE,
            ErrorKind::Unsupported => MW_ERROR_UNSUPPORTED,
            ErrorKind::Unsatisfiable => MW_ERROR_UNSATISFIABLE,
            ErrorKind::Profile => MW_ERROR_PROFILE,
            ErrorKind::Limit => MW_ERROR_LIMIT,
            ErrorKind::Cancelled => MW_ERROR_CANCELLED,
            _ => MW_ERROR_INVALID,
        };
        Self { faults: error.faults().to_vec(), ..Self::new(kind, error) }
    }
}

impl From<VocabularyError> for Failure {
    fn from(error: VocabularyError) -> Self {
        let kind = match error.kind() {
            VocabularyErrorKind::Io(_) => MW_ERROR_IO,
            VocabularyErrorKind::Corrupt => MW_ERROR_SYNTAX,
            VocabularyErrorKind::Unsupported => MW_ERROR_UNSUPPORTED,
            VocabularyErrorKind::Limit => MW_ERROR_LIMIT,
            _ => MW_ERROR_INVALID,
        };
        Self::new(kind, error)
    }
}

impl From<MatchError> for Failure {
    fn from(error: MatchError) -> Self {
        let kind = match error {
            MatchError::TokenOutOfRange { .. } => MW_ERROR_TOKEN_OUT_OF_RANGE,
            MatchError::ShortBuffer { .. } => MW_ERROR_SHORT_BUFFER,
            MatchError::RollbackTooFar { .. } => MW_ERROR_ROLLBACK_TOO_FAR,
            MatchError::NoToken => MW_ERROR_NO_TOKEN,
            MatchError::BudgetTooSmall { .. } => MW_ERROR_BUDGET_TOO_SMALL,
            MatchError::StepWork { .. } => MW_ERROR_LIMIT,
            _ => MW_ERROR_ARGUMENT,
        };
        Self::new(kind, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded(|| panic!("index {} is\0wrong", 7));
        // SAFETY: the error is fresh from `guarded`, and is freed last.
        unsafe {
            assert!(matches!((*error).kind, MW_ERROR_INTERNAL));
            let message = std::ffi::CStr::from_ptr((*error).message);
            assert_eq!(message, c"a bug in maskwright: index 7 is\\0wrong");
            mw_error_free(error);
        }
    }
}
