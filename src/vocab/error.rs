//! Why a vocabulary was refused.

use std::fmt;
use std::path::{Path, PathBuf};

/// The cause of a [`VocabularyError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VocabularyErrorKind {
    /// The operating system could not open or read the file.
    Io(std::io::ErrorKind),
    /// The file is cut short, or breaks the rules of its format.
    Corrupt,
    /// The file is of no known kind, or its tokens do not stand for fixed bytes.
    Unsupported,
    /// The tokens and the options contradict each other.
    Invalid,
    /// A token, the file or the number of ids is too large.
    Limit,
}

/// A refusal to build or load a [`Vocabulary`](crate::Vocabulary).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VocabularyError {
    kind: VocabularyErrorKind,
    message: String,
    path: Option<PathBuf>,
}

impl VocabularyError {
    fn new(kind: VocabularyErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), path: None }
    }

    pub(super) fn corrupt(message: impl Into<String>) -> Self {
        Self::new(VocabularyErrorKind::Corrupt, message)
    }

    pub(super) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(VocabularyErrorKind::Unsupported, message)
    }

    pub(super) fn unmaskable(what: &str) -> Self {
        Self::unsupported(format!(
            "{what} cannot be masked: its tokens do not stand for fixed bytes; \
             use a byte-level or SentencePiece tokenizer"
        ))
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(VocabularyErrorKind::Invalid, message)
    }

    pub(super) fn limit(what: &str, most: usize) -> Self {
        Self::new(VocabularyErrorKind::Limit, format!("{what} (the limit is {most})"))
    }

    /// Names the file, unless the error has one already.
    pub(super) fn in_file(mut self, path: &Path) -> Self {
        self.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// The cause.
    pub fn kind(&self) -> VocabularyErrorKind {
        self.kind
    }

    /// The file at fault, if the vocabulary came from one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

impl From<std::io::Error> for VocabularyError {
    fn from(error: std::io::Error) -> Self {
        Self::new(VocabularyErrorKind::Io(error.kind()), error.to_string())
    }
}

impl fmt::Display for VocabularyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for VocabularyError {}
