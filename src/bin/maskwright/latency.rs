//! Times compiles and decoding steps, and sums the times up.

use std::time::{Duration, Instant};

use maskwright::{CompileError, Grammar, MatchError, Matcher};
use serde::Serialize;

use crate::terminal::Table;
use crate::tokenizer::is_allowed;

/// Times a compile together with the first mask. A failure of that mask shows again at the next.
pub fn first_mask(
    mask: &mut [u32],
    compile: impl FnOnce() -> Result<Grammar, CompileError>,
) -> (Result<Grammar, CompileError>, Duration) {
    let start = Instant::now();
    let compiled = compile().inspect(|grammar| drop(grammar.matcher().fill_mask(mask)));
    (compiled, start.elapsed())
}

/// One decoding step: a whole mask, then the token. Gives its time, and whether the token passed.
pub fn step(
    matcher: &mut Matcher,
    mask: &mut [u32],
    token: u32,
) -> Result<(Duration, bool), MatchError> {
    let start = Instant::now();
    matcher.fill_mask(mask)?;
    let is_taken = is_allowed(mask, token) && matcher.accept(token)?;
    Ok((start.elapsed(), is_taken))
}

/// Microseconds, in ascending order.
pub struct Latencies(Vec<f64>);

#[derive(Clone, Copy, Serialize)]
pub struct Summary {
    pub count: usize,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Latencies {
    pub fn new(times: impl IntoIterator<Item = Duration>) -> Self {
        let mut times: Vec<f64> = times.into_iter().map(microseconds).collect();
        times.sort_unstable_by(f64::total_cmp);
        Self(times)
    }

    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The least time that this share of all stays within.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = (share * self.0.len() as f64).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied().unwrap_or(0.0)
    }

    pub fn summary(&self) -> Summary {
        let [p50, p90, p99, p999, max] = [0.5, 0.9, 0.99, 0.999, 1.0].map(|q| self.quantile(q));
        let count = self.0.len();
        let mean = self.0.iter().fold(0.0, |sum, time| sum + time) / count.max(1) as f64;
        Summary { count, mean, p50, p90, p99, p999, max }
    }
}

pub fn table<'a>(rows: impl IntoIterator<Item = (&'a str, Summary)>) -> Table {
    let row = |(name, summary): (&str, Summary)| {
        let Summary { count, mean, p50, p90, p99, p999, max } = summary;
        let times = [mean, p50, p90, p99, p999, max]
            .map(|time| if count == 0 { "-".into() } else { figure(time) });
        [name.to_owned(), count.to_string()].into_iter().chain(times).collect()
    };
    Table {
        header: &["latency, µs", "count", "mean", "p50", "p90", "p99", "p99.9", "max"],
        first_figure: 1,
        rows: rows.into_iter().map(row).collect(),
    }
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// About three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_nearest_ranks() {
        let summary = Latencies::new((1..=1000).rev().map(Duration::from_micros)).summary();
        let Summary { count, mean, p50, p90, p99, p999, max } = summary;
        assert_eq!(count, 1000);
        assert_eq!([mean, p50, p90, p99, p999, max], [500.5, 500.0, 900.0, 990.0, 999.0, 1000.0]);
    }
}
