//! The C interface of maskwright. The header is generated from these files and their comments.
//!
//! Single objects cross as optional references and boxes, so that null needs no `unsafe`. Arrays
//! and strings cross as raw pointers, and only `arguments` reads them.

#![warn(clippy::undocumented_unsafe_blocks)]
#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all pointers")]

mod arguments;
mod compiler;
#[path = "../../../src/bin/maskwright/encoding.rs"]
mod encoding;
mod error;
mod grammar;
mod matcher;
mod options;
mod tools;
mod view;
mod vocabulary;
