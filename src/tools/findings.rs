//! A list of diagnostics whose cost is bounded.

use crate::document::Value;
use crate::error::Diagnostic;

/// Placing one diagnostic reads the text up to it, so a longer text gets fewer.
const BYTES_TO_READ: usize = 1 << 27;
const MOST: usize = 1000;

pub(super) struct Findings {
    listed: Vec<Diagnostic>,
    room: usize,
    unlisted: usize,
}

impl Findings {
    pub fn new(schema: Value<'_>) -> Self {
        let root = std::iter::successors(Some(schema), |value| value.parent()).last();
        let bytes = root.unwrap_or(schema).source().len();
        Self { listed: Vec::new(), room: (BYTES_TO_READ / bytes).clamp(1, MOST), unlisted: 0 }
    }

    pub fn add(&mut self, place: Value<'_>, keyword: &str, message: String, remedy: &str) {
        if self.listed.len() == self.room {
            self.unlisted += 1;
            return;
        }
        let mut finding = place.diagnostic(message).with_remedy(remedy);
        finding.keyword = (!keyword.is_empty()).then(|| keyword.to_owned());
        self.listed.push(finding);
    }

    /// In the order of the text.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.listed.sort_by_key(|finding| finding.position.map(|position| position.offset));
        if self.unlisted > 0 {
            self.listed.push(Diagnostic::new(format!("{} more are not listed", self.unlisted)));
        }
        self.listed
    }
}
