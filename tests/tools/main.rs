//! Tool calls, requests and structural tags, through the public API.

mod custom;
mod formats;
#[path = "../reference/mod.rs"]
mod reference;
mod requests;
mod structural;
mod support;
mod tagged;
mod templates;
mod walks;
