//! `maskwright check`.

use std::io::Write;

use maskwright::Compiler;
use serde_json::json;

use crate::args::Input;
use crate::diagnostics;
use crate::failure::Failure;
use crate::source::{Source, warnings};
use crate::terminal::{counted, printable, write_json};
use crate::tokenizer::{Tokenizer, byte_vocabulary};

pub fn run(input: &Input, out: &mut impl Write) -> Result<(), Failure> {
    let source = Source::read(input)?;
    // Loading a real vocabulary would be nearly all of the time, and seldom changes the answer.
    let vocabulary = match input.vocab.is_some() || source.can_name_tokens() {
        true => Tokenizer::load(input.vocab.as_deref())?.vocabulary,
        false => byte_vocabulary(),
    };
    let compiled = source.compile(&Compiler::new(vocabulary), &input.schema.to_library());
    let grammar = source.admit(compiled, input)?;
    if input.json {
        let warnings = diagnostics::to_json(warnings(&grammar));
        return Ok(write_json(out, &json!({"ok": true, "faults": [], "warnings": warnings}))?);
    }
    write!(out, "{}: ok", printable(&source.name))?;
    match warnings(&grammar).count() {
        0 => Ok(writeln!(out)?),
        count => Ok(writeln!(out, ", {}", counted(count, "warning"))?),
    }
}
