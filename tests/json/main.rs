//! JSON Schema through the public API.

mod case_files;
mod generated;
mod limits;
mod load;
mod masks;
mod matcher;
mod schemas;
mod support;
mod unique;
mod wide;
