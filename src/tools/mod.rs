//! Envelopes, provider profiles, structural tags and model formats.

pub(crate) mod builder;
pub(crate) mod calls;
pub(crate) mod choice;
pub(crate) mod constraint;
pub(crate) mod envelope;
mod escape;
mod fields;
mod findings;
mod formats;
pub(crate) mod lint;
pub(crate) mod output;
pub(crate) mod profile;
pub(crate) mod request;
mod structural;

pub use choice::ToolChoice;
pub use formats::{Reasoning, ToolFormat};
pub use output::{Output, ToolCall};
pub use profile::Profile;
