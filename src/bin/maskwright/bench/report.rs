//! What a run found, as JSON and as the sections that the terminal and the page both show.

use std::fmt;
use std::time::Duration;

use indicatif::BinaryBytes;
use serde::Serialize;

use super::batch::Batch;
use super::judge::{Judged, Outcome};
use super::timing::{CaseTiming, Position, Timing};
use crate::args::Bench;
use crate::latency::{self, Latencies, Summary, figure};
use crate::terminal::{Table, counted, printable, shortened};
use crate::tokenizer::Tokenizer;

const SLOWEST: usize = 10;
const FAILURES_ON_TERMINAL: usize = 10;

#[derive(Serialize)]
pub struct Report {
    pub input: String,
    vocabulary: VocabularyFacts,
    pub cases: usize,
    pub outcomes: Outcomes,
    texts: TextCounts,
    first_mask_us: Summary,
    per_token_us: Summary,
    pub positions: Vec<PositionTiming>,
    batch: Option<Batch>,
    cache: Cache,
    memory: Memory,
    slowest_tokens: Vec<CaseTiming>,
    slowest_first_masks: Vec<CaseTiming>,
    failures: Vec<FailedCase>,
    #[serde(skip)]
    pub first_masks: Latencies,
    #[serde(skip)]
    pub tokens: Latencies,
}

#[derive(Serialize)]
struct VocabularyFacts {
    name: String,
    size: usize,
    load_ms: f64,
}

#[derive(Serialize)]
pub struct Outcomes {
    passes: usize,
    refused: usize,
    rejects_valid: usize,
    accepts_invalid: usize,
}

#[derive(Serialize)]
struct TextCounts {
    timed: usize,
    drawn: usize,
    cut_short: usize,
    /// The cases for which no text could be drawn.
    not_drawn: Vec<String>,
}

#[derive(Serialize)]
pub struct PositionTiming {
    pub position: &'static str,
    pub per_token_us: Summary,
}

#[derive(Serialize)]
struct Cache {
    lookups: u64,
    hits: u64,
}

#[derive(Serialize)]
struct Memory {
    cache_bytes: usize,
    median_grammar_bytes: usize,
    largest_grammar_bytes: usize,
}

#[derive(Serialize)]
struct FailedCase {
    name: String,
    outcome: Outcome,
    cause: String,
}

impl Report {
    pub fn new(
        args: &Bench,
        tokenizer: &Tokenizer,
        load_time: Duration,
        cases: &[Judged],
        timing: Timing,
        batch: Option<Batch>,
    ) -> Self {
        let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
        let by_position = |position: Position| {
            let times = timing.steps.iter().filter(|step| step.1 == position).map(|step| step.0);
            let per_token_us = Latencies::new(times).summary();
            (per_token_us.count > 0)
                .then_some(PositionTiming { position: position.name(), per_token_us })
        };
        let slowest = |time: fn(&CaseTiming) -> f64| {
            let mut cases: Vec<_> = timing.cases.iter().filter(|case| time(case) > 0.0).collect();
            cases.sort_by(|a, b| time(b).total_cmp(&time(a)));
            cases.into_iter().take(SLOWEST).cloned().collect()
        };
        let mut sizes: Vec<_> = timing.cases.iter().map(|case| case.grammar_bytes).collect();
        sizes.sort_unstable();
        let failed = |case: &Judged| FailedCase {
            name: case.source.name.clone(),
            outcome: case.outcome,
            cause: case.cause.clone(),
        };
        let mut failures: Vec<_> =
            cases.iter().filter(|case| case.outcome != Outcome::Passes).map(failed).collect();
        failures.sort_by_key(|failure| failure.outcome);
        let first_masks = Latencies::new(timing.first_masks.iter().copied());
        let tokens = Latencies::new(timing.steps.iter().map(|step| step.0));
        Self {
            input: args.input.file.display().to_string(),
            vocabulary: VocabularyFacts {
                name: tokenizer.name.clone(),
                size: tokenizer.vocabulary.size(),
                load_ms: latency::microseconds(load_time) / 1e3,
            },
            cases: cases.len(),
            outcomes: Outcomes {
                passes: count(Outcome::Passes),
                refused: count(Outcome::Refused),
                rejects_valid: count(Outcome::RejectsValid),
                accepts_invalid: count(Outcome::AcceptsInvalid),
            },
            texts: TextCounts {
                timed: cases.iter().map(|case| case.outputs.len()).sum(),
                drawn: cases
                    .iter()
                    .filter(|case| case.is_drawn)
                    .map(|case| case.outputs.len())
                    .sum(),
                cut_short: timing.cut_short,
                not_drawn: cases
                    .iter()
                    .filter(|case| case.is_drawn && case.outputs.is_empty())
                    .map(|case| case.source.name.clone())
                    .collect(),
            },
            first_mask_us: first_masks.summary(),
            per_token_us: tokens.summary(),
            positions: Position::ALL.into_iter().filter_map(by_position).collect(),
            batch,
            cache: Cache {
                lookups: timing.cache.mask_lookups,
                hits: timing.cache.mask_lookups.saturating_sub(timing.cache.mask_misses),
            },
            memory: Memory {
                cache_bytes: timing.cache.bytes,
                median_grammar_bytes: sizes.get(sizes.len() / 2).copied().unwrap_or(0),
                largest_grammar_bytes: sizes.last().copied().unwrap_or(0),
            },
            slowest_tokens: slowest(|case| case.slowest_token_us),
            slowest_first_masks: slowest(|case| case.first_mask_us),
            failures,
            first_masks,
            tokens,
        }
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Self { vocabulary, texts, cache, memory, .. } = self;
        let bytes = |count: usize| BinaryBytes(count as u64);
        let mut timed = format!("{} timed, {} of them drawn", texts.timed, texts.drawn);
        if texts.cut_short > 0 {
            timed += &format!("; {} only up to a key out of its declared order", texts.cut_short);
        }
        if !texts.not_drawn.is_empty() {
            timed +=
                &format!("; none could be drawn for {}", counted(texts.not_drawn.len(), "case"));
        }
        let hit_rate = percent(cache.hits as f64 / cache.lookups.max(1) as f64);
        let mut facts = vec![
            (
                "vocabulary",
                format!(
                    "{}, {} tokens, loaded and indexed in {:.0} ms",
                    vocabulary.name, vocabulary.size, vocabulary.load_ms
                ),
            ),
            ("texts", timed),
            ("cache hits", format!("{} of {} lookups ({hit_rate})", cache.hits, cache.lookups)),
            (
                "memory",
                format!(
                    "caches {}; median grammar {}, largest {}",
                    bytes(memory.cache_bytes),
                    bytes(memory.median_grammar_bytes),
                    bytes(memory.largest_grammar_bytes),
                ),
            ),
        ];
        facts.extend(self.batch.iter().filter(|batch| batch.masking_us.count > 0).map(|batch| {
            let (mean, p99) = (percent(batch.mean_share), percent(batch.p99_share));
            let sequences = counted(batch.size, "sequence");
            (
                "batch",
                format!(
                    "masking {sequences} takes {mean} of a {} ms decode step ({p99} at p99)",
                    batch.step_ms
                ),
            )
        }));
        facts
    }

    /// The tables that have rows, with at most `failures` failed cases.
    pub fn tables(&self, failures: usize) -> Vec<Table> {
        let Outcomes { passes, refused, rejects_valid, accepts_invalid } = self.outcomes;
        let outcome = |(outcome, count): (Outcome, usize)| {
            vec![
                label(outcome).into(),
                count.to_string(),
                percent(count as f64 / self.cases as f64),
            ]
        };
        let outcomes = [
            (Outcome::Passes, passes),
            (Outcome::Refused, refused),
            (Outcome::RejectsValid, rejects_valid),
            (Outcome::AcceptsInvalid, accepts_invalid),
        ];
        let positions: Vec<_> = self
            .positions
            .iter()
            .map(|at| (format!("  {}", at.position), at.per_token_us))
            .collect();
        let latencies = [("first mask", self.first_mask_us), ("per token", self.per_token_us)]
            .into_iter()
            .chain(positions.iter().map(|(name, summary)| (name.as_str(), *summary)))
            .chain(self.batch.iter().map(|batch| ("batch step", batch.masking_us)));
        let name = |name: &str| shortened(name, 60);
        let token = |case: &CaseTiming| {
            vec![
                name(&case.name),
                case.position.into(),
                shortened(&case.after, 40),
                figure(case.slowest_token_us),
            ]
        };
        let first_mask = |case: &CaseTiming| vec![name(&case.name), figure(case.first_mask_us)];
        let failure = |case: &FailedCase| {
            vec![name(&case.name), label(case.outcome).into(), shortened(&case.cause, 120)]
        };
        let mut failed: Vec<_> = self.failures.iter().take(failures).map(failure).collect();
        if self.failures.len() > failures {
            failed.push(vec![
                format!("and {} more", self.failures.len() - failures),
                "".into(),
                "--json lists all".into(),
            ]);
        }
        let tables = [
            Table {
                header: &["outcome", "cases", "share"],
                first_figure: 1,
                rows: outcomes.map(outcome).into(),
            },
            latency::table(latencies),
            Table {
                header: &["slowest token", "position", "after", "µs"],
                first_figure: 3,
                rows: self.slowest_tokens.iter().map(token).collect(),
            },
            Table {
                header: &["slowest first mask", "µs"],
                first_figure: 1,
                rows: self.slowest_first_masks.iter().map(first_mask).collect(),
            },
            Table { header: &["failed case", "outcome", "cause"], first_figure: 3, rows: failed },
        ];
        tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", printable(&self.input), counted(self.cases, "case"))?;
        self.facts()
            .iter()
            .try_for_each(|(name, fact)| writeln!(f, "{name:<12}{}", printable(fact)))?;
        self.tables(FAILURES_ON_TERMINAL).iter().try_for_each(|table| write!(f, "\n{table}"))
    }
}

fn label(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passes => "passes",
        Outcome::Refused => "refused",
        Outcome::RejectsValid => "rejects valid",
        Outcome::AcceptsInvalid => "accepts invalid",
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}
