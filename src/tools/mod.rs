//! Envelopes, provider profiles, structural tags and model formats.

pub(crate) mod envelope;
mod findings;
mod keywords;
pub(crate) mod lint;
pub(crate) mod profile;

pub use profile::Profile;
