//! Times every case once, in order, on one thread, with caches that start empty.

use std::time::Duration;

use indicatif::ProgressIterator;
use maskwright::{CacheStats, CompileError, Compiler, Grammar, JsonOptions};
use serde::Serialize;

use super::judge::{Judged, Outcome};
use crate::args::Bench;
use crate::json_cursor::JsonCursor;
use crate::latency;
use crate::source::Source;
use crate::tokenizer::count_allowed;

/// The kind of place that a mask is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Structure,
    Key,
    Number,
    FreeString,
    ConstrainedString,
    FreeText,
    ConstrainedText,
}

impl Position {
    pub const ALL: [Self; 7] = [
        Self::Structure,
        Self::Key,
        Self::Number,
        Self::FreeString,
        Self::ConstrainedString,
        Self::FreeText,
        Self::ConstrainedText,
    ];

    pub fn name(self) -> &'static str {
        [
            "structure",
            "key",
            "number",
            "free string",
            "constrained string",
            "free text",
            "constrained text",
        ][self as usize]
    }

    /// A place is free if it takes nine tokens in ten.
    fn find(cursor: Option<&JsonCursor>, mask: &[u32]) -> Self {
        let is_free = || count_allowed(mask) * 10 > mask.len() * 32 * 9;
        match cursor {
            None if is_free() => Self::FreeText,
            None => Self::ConstrainedText,
            Some(cursor) if cursor.in_key() => Self::Key,
            Some(cursor) if cursor.in_number() => Self::Number,
            Some(cursor) if cursor.string_length().is_none() => Self::Structure,
            Some(_) if is_free() => Self::FreeString,
            Some(_) => Self::ConstrainedString,
        }
    }
}

#[derive(Clone, Serialize)]
pub struct CaseTiming {
    pub name: String,
    pub first_mask_us: f64,
    pub slowest_token_us: f64,
    /// The kind of place of the slowest token, and the end of the text before it.
    pub position: &'static str,
    pub after: String,
    pub grammar_bytes: usize,
}

pub struct Timing {
    pub first_masks: Vec<Duration>,
    pub steps: Vec<(Duration, Position)>,
    pub cases: Vec<CaseTiming>,
    /// Valid texts that were timed only up to a key out of its declared order.
    pub cut_short: usize,
    pub cache: CacheStats,
}

pub fn compile(
    source: &Source,
    compiler: &Compiler,
    options: &JsonOptions,
    args: &Bench,
) -> Result<Grammar, CompileError> {
    source.compile(compiler, options).inspect(|grammar| {
        if args.prepare {
            grammar.prepare();
        }
    })
}

pub fn run(cases: &[Judged], args: &Bench, compiler: &Compiler) -> Timing {
    let (vocabulary, options) = (compiler.vocabulary(), args.input.schema.to_library());
    let mut mask = vec![0; vocabulary.mask_words()];
    let mut steps =
        Vec::with_capacity(cases.iter().flat_map(|case| &case.outputs).map(Vec::len).sum());
    let (mut first_masks, mut timed, mut cut_short) = (Vec::new(), Vec::new(), 0);
    let progress = super::progress("timing", cases.len());
    for case in cases.iter().progress_with(progress).filter(|case| case.outcome != Outcome::Refused)
    {
        let compile = || compile(&case.source, compiler, &options, args);
        let (Ok(grammar), first_mask) = latency::first_mask(&mut mask, compile) else { continue };
        let mut slowest = (Duration::ZERO, "", &[][..]);
        for tokens in &case.outputs {
            let mut matcher = grammar.matcher();
            let mut cursor = case.source.gives_json().then(JsonCursor::default);
            for (index, &token) in tokens.iter().enumerate() {
                let Ok((time, true)) = latency::step(&mut matcher, &mut mask, token) else {
                    cut_short += 1;
                    break;
                };
                let position = Position::find(cursor.as_ref(), &mask);
                steps.push((time, position));
                if time > slowest.0 {
                    slowest = (time, position.name(), &tokens[index.saturating_sub(6)..index]);
                }
                if let Some(cursor) = &mut cursor {
                    vocabulary.token_bytes(token).iter().for_each(|&byte| cursor.push(byte));
                }
            }
        }
        let after: Vec<u8> =
            slowest.2.iter().flat_map(|&token| vocabulary.token_bytes(token)).copied().collect();
        first_masks.push(first_mask);
        timed.push(CaseTiming {
            name: case.source.name.clone(),
            first_mask_us: latency::microseconds(first_mask),
            slowest_token_us: latency::microseconds(slowest.0),
            position: slowest.1,
            after: String::from_utf8_lossy(&after).into_owned(),
            grammar_bytes: grammar.memory_bytes(),
        });
    }
    Timing { first_masks, steps, cases: timed, cut_short, cache: compiler.cache_stats() }
}
