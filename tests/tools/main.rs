//! Tool calls, requests and structural tags, through the public API.

mod custom;
mod formats;
mod requests;
mod structural;
mod support;
mod tagged;
mod templates;
mod walks;
