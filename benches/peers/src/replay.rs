//! Runs one case through one engine, with a clock on the first mask and on every step.

use std::time::Instant;

use crate::cases::Case;
use crate::engines::{Engine, Sequence};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Passes,
    Refused(String),
    RejectsValid,
    AcceptsInvalid,
}

/// Times are in microseconds.
pub struct Replay {
    pub outcome: Outcome,
    /// From the source's text to the end of the first mask. A refused case has none.
    pub first_mask: Option<f64>,
    /// For each valid text, one mask and one accept at each token, up to the first refusal.
    pub steps: Vec<Vec<f64>>,
}

impl Replay {
    pub fn passes(&self) -> bool {
        self.outcome == Outcome::Passes
    }

    fn keep_least(&mut self, again: &Self) {
        let times = self.first_mask.iter_mut().chain(self.steps.iter_mut().flatten());
        let others = again.first_mask.iter().chain(again.steps.iter().flatten());
        times.zip(others).for_each(|(time, other)| *time = time.min(*other));
    }
}

pub fn micros_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

pub fn replay<E: Engine>(engine: &E, case: &Case, row: &mut [u32]) -> Replay {
    let start = Instant::now();
    let mut first = match engine.start(case) {
        Ok(sequence) => sequence,
        Err(refusal) => {
            let is_right = refusal.is_unsatisfiable && case.accept.is_empty();
            let outcome =
                if is_right { Outcome::Passes } else { Outcome::Refused(refusal.message) };
            return Replay { outcome, first_mask: None, steps: Vec::new() };
        }
    };
    first.fill(row);
    let first_mask = Some(micros_since(start));

    let mut outcome = Outcome::Passes;
    let mut steps = Vec::new();
    for text in &case.accept {
        let mut times = Vec::with_capacity(text.len());
        if !goes_through(engine.another(&first), text, row, &mut times) {
            outcome = Outcome::RejectsValid;
        }
        steps.push(times);
    }
    for text in &case.reject {
        if goes_through(engine.another(&first), text, row, &mut Vec::new()) {
            outcome = Outcome::AcceptsInvalid;
        }
    }
    Replay { outcome, first_mask, steps }
}

/// Whether every token is in its mask and is accepted, and the text ends complete.
pub fn goes_through(
    mut sequence: impl Sequence,
    text: &[u32],
    row: &mut [u32],
    times: &mut Vec<f64>,
) -> bool {
    text.iter().all(|&token| {
        let start = Instant::now();
        let is_taken = step(&mut sequence, token, row);
        times.push(micros_since(start));
        is_taken
    }) && sequence.can_end()
}

#[inline]
pub fn step(sequence: &mut impl Sequence, token: u32, row: &mut [u32]) -> bool {
    sequence.fill(row);
    row[token as usize >> 5] >> (token & 31) & 1 == 1 && sequence.take(token)
}

/// Runs the same cold work several times, and keeps the least time of every step.
pub fn least_of(rounds: usize, mut work: impl FnMut() -> Vec<Vec<Replay>>) -> Vec<Vec<Replay>> {
    let mut runs = work();
    for _ in 1..rounds {
        let pairs = runs.iter_mut().flatten().zip(work().into_iter().flatten());
        pairs.for_each(|(replay, again)| replay.keep_least(&again));
    }
    runs
}

pub type Runner<'a> = Box<dyn Fn(&Case, &mut [u32]) -> Replay + 'a>;

pub fn runner(engine: &impl Engine) -> Runner<'_> {
    Box::new(|case, row| replay(engine, case, row))
}

/// Each engine's replay of each case. They take turns case by case, and turns at going first.
pub fn take_turns(runners: &[Runner], cases: &[Case], words: usize) -> Vec<Vec<Replay>> {
    let mut row = vec![0; words];
    let mut replays: Vec<_> = runners.iter().map(|_| Vec::with_capacity(cases.len())).collect();
    for (index, case) in cases.iter().enumerate() {
        for turn in (0..runners.len()).map(|turn| (turn + index) % runners.len()) {
            replays[turn].push(runners[turn](case, &mut row));
        }
    }
    replays
}
