//! `maskwright sample`.

use std::io::{self, IsTerminal, Write};

use maskwright::Compiler;
use serde_json::json;

use crate::args::Sample;
use crate::diagnostics;
use crate::failure::Failure;
use crate::latency::{self, Latencies};
use crate::source::{Source, warnings};
use crate::stand_in::{StandIn, plan_compiler};
use crate::terminal::{counted, note, printable, write_json};
use crate::tokenizer::Tokenizer;

pub fn run(args: &Sample, out: &mut impl Write) -> Result<(), Failure> {
    let input = &args.input;
    let (source, options) = (Source::read(input)?, input.schema.to_library());
    let tokenizer = Tokenizer::load(input.vocab.as_deref())?;
    let vocabulary = &tokenizer.vocabulary;
    let compiler = Compiler::new(vocabulary.clone());
    let mut mask = vec![0; vocabulary.mask_words()];
    let (compiled, first_mask) =
        latency::first_mask(&mut mask, || source.compile(&compiler, &options));
    let grammar = source.admit(compiled, input)?;

    let mut stand_in = StandIn::new(&source, &options, &plan_compiler(), args.seed);
    let (mut times, mut documents) = (Vec::new(), Vec::new());
    for _ in 0..args.count {
        let (mut matcher, mut text) = (args.budget.matcher(&grammar)?, Vec::new());
        let tokens = stand_in.compose(&matcher, &tokenizer)?;
        for &token in &tokens {
            let (time, is_taken) = latency::step(&mut matcher, &mut mask, token)?;
            assert!(is_taken, "the mask and `accept` agree");
            times.push(time);
            text.extend(vocabulary.token_bytes(token));
        }
        match input.json {
            true => {
                documents.push(json!({"text": String::from_utf8_lossy(&text), "tokens": tokens}))
            }
            false => write_document(out, &text)?,
        }
    }

    let (first_mask, per_token) =
        (latency::microseconds(first_mask), Latencies::new(times).summary());
    if input.json {
        let result = json!({
            "ok": true,
            "documents": documents,
            "first_mask_us": first_mask,
            "per_token_us": per_token,
            "warnings": diagnostics::to_json(warnings(&grammar)),
        });
        return Ok(write_json(out, &result)?);
    }
    out.flush()?;
    note(format_args!(
        "\n{} on {} ({} tokens); first mask {} µs, with the compile\n{}",
        counted(args.count, "document"),
        printable(&tokenizer.name),
        vocabulary.size(),
        latency::figure(first_mask),
        latency::table([("per token", per_token)]).to_string().trim_end(),
    ));
    Ok(())
}

/// A pipe gets the exact bytes; a terminal gets nothing that it would obey.
fn write_document(out: &mut impl Write, text: &[u8]) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(text).and_then(|()| writeln!(out));
    }
    text.split(|&byte| byte == b'\n').try_for_each(|line| writeln!(out, "{}", printable(line)))
}
