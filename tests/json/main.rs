//! JSON Schema through the public API.

mod case_files;
mod support;
