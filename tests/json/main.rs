//! JSON Schema through the public API.

mod case_files;
mod generated;
mod limits;
mod load;
mod masks;
mod matcher;
mod random;
mod schemas;
mod support;
mod unique;
mod wide;
