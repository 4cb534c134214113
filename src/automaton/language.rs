//! An automaton together with bounds on the length.

use std::sync::Arc;

use super::dfa::Dfa;
use super::text::UNBOUNDED;

/// The texts that `dfa` accepts and that have `min..=max` characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Language {
    pub dfa: Arc<Dfa>,
    pub min: u32,
    /// [`UNBOUNDED`] if there is no bound.
    pub max: u32,
}

impl Language {
    pub fn matches(&self, text: &str) -> bool {
        let length = u32::try_from(text.chars().count()).unwrap_or(UNBOUNDED);
        (self.min..=self.max).contains(&length) && self.dfa.matches(text)
    }
}
