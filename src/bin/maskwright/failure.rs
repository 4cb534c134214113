//! The ways a command fails, and their exit statuses.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use maskwright::{Diagnostic, MatchError, VocabularyError, VocabularyErrorKind};
use serde_json::json;

use crate::diagnostics;
use crate::source::{Refusal, Source};
use crate::terminal::{note, printable, write_json};

pub enum Failure {
    /// The call is wrong, whatever its files hold.
    Usage(String),
    Invalid(String),
    Refused(Box<Source>, Refusal),
    /// The command's own result says why.
    Reported,
    Output(io::Error),
}

impl Failure {
    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::Usage(format!("cannot read {}: {error}", path.display()))
    }

    pub fn report(self, as_json: bool, out: &mut impl Write) -> ExitCode {
        let is_usage = matches!(self, Self::Usage(_) | Self::Output(_));
        // The exit status still tells of the failure if these writes fail too.
        let _ = out.flush();
        let _ = match self {
            Self::Reported => Ok(()),
            Self::Refused(_, Refusal { kind, faults }) if as_json => {
                let faults = diagnostics::to_json(&faults);
                write_json(out, &json!({"ok": false, "kind": kind.name(), "faults": faults}))
            }
            Self::Refused(source, refusal) => {
                diagnostics::show_errors(&source, &refusal);
                Ok(())
            }
            Self::Invalid(message) if as_json => {
                let mut fault = Diagnostic::default();
                fault.message = message;
                let faults = diagnostics::to_json([&fault]);
                write_json(out, &json!({"ok": false, "kind": "invalid", "faults": faults}))
            }
            Self::Usage(message) | Self::Invalid(message) => {
                note(format_args!("error: {}", printable(&message)));
                Ok(())
            }
            Self::Output(error) => {
                note(format_args!("error: cannot write the result: {error}"));
                Ok(())
            }
        };
        let _ = out.flush();
        ExitCode::from(if is_usage { 2 } else { 1 })
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<MatchError> for Failure {
    fn from(error: MatchError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<VocabularyError> for Failure {
    fn from(error: VocabularyError) -> Self {
        match error.kind() {
            VocabularyErrorKind::Io(_) => Self::Usage(error.to_string()),
            _ => Self::Invalid(error.to_string()),
        }
    }
}
