//! Decodes many sequences in step, as a server does, and compares that with the model's time.

use std::time::Instant;

use indicatif::ProgressIterator;
use maskwright::Compiler;
use serde::Serialize;

use super::judge::Judged;
use super::timing;
use crate::args::Bench;
use crate::failure::Failure;
use crate::latency::{Latencies, Summary};

const STEPS: usize = 1000;
const DEFAULT_STEP_MS: f64 = 20.0;

#[derive(Serialize)]
pub struct Batch {
    pub size: usize,
    pub step_ms: f64,
    /// All masks of one step, and all its accepts.
    pub masking_us: Summary,
    /// The time for masking over the model's time for a step.
    pub mean_share: f64,
    pub p99_share: f64,
}

/// A sequence that ends gives its row to the next text; the texts are gone round as needed.
pub fn run(cases: &[Judged], args: &Bench, compiler: &Compiler) -> Result<Batch, Failure> {
    let (size, step_ms) =
        (args.batch.unwrap_or(1) as usize, args.step_ms.unwrap_or(DEFAULT_STEP_MS));
    let options = args.input.schema.to_library();
    let texts = cases.iter().flat_map(|case| case.outputs.iter().map(move |tokens| (case, tokens)));
    let mut waiting = texts
        .filter(|(_, tokens)| !tokens.is_empty())
        .filter_map(|(case, tokens)| {
            Some((
                timing::compile(&case.source, compiler, &options, args).ok()?.matcher(),
                &tokens[..],
            ))
        })
        .cycle();
    let (mut matchers, mut rests): (Vec<_>, Vec<_>) = waiting.by_ref().take(size).unzip();
    let mut mask = vec![0; size * compiler.vocabulary().mask_words()];
    let mut times = Vec::new();
    let steps = if matchers.is_empty() { 0 } else { STEPS };
    for _ in (0..steps).progress_with(super::progress("batch", steps)) {
        let start = Instant::now();
        compiler.fill_masks(&mut matchers, &mut mask)?;
        for (matcher, rest) in matchers.iter_mut().zip(&mut rests) {
            *rest = if matcher.accept(rest[0])? { &rest[1..] } else { &[] };
        }
        times.push(start.elapsed());
        let ended = matchers.iter_mut().zip(&mut rests).filter(|(_, rest)| rest.is_empty());
        for ((matcher, rest), next) in ended.zip(&mut waiting) {
            (*matcher, *rest) = next;
        }
    }
    let masking_us = Latencies::new(times).summary();
    let [mean_share, p99_share] =
        [masking_us.mean, masking_us.p99].map(|time| time / 1e3 / step_ms);
    Ok(Batch { size, step_ms, masking_us, mean_share, p99_share })
}
