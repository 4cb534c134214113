//! JSON Schema through the public API.

mod case_files;
mod generated;
mod limits;
mod load;
mod masks;
mod matcher;
mod random;
#[path = "../reference/mod.rs"]
mod reference;
mod schemas;
mod support;
mod unique;
mod wide;
