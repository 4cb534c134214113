//! The replay of a corpus of JSON Schemas.

use maskwright::{KeyOrder, Vocabulary};

use crate::cases::{self, Case};
use crate::engines::{Llguidance, Maskwright};
use crate::positions::{PatternKeys, Position};
use crate::replay::{Outcome, Replay, least_of, runner, take_turns};
use crate::report::{self, Samples, count, figure, header, row};
use crate::tokenizer::Llama3;
use crate::{Options, Result};

const COLD: &str = "maskwright";
const PREPARED: &str = "maskwright after `prepare()`";
const ANY_ORDER: &str = "maskwright, keys in any order";

pub fn run(options: &Options) -> Result<()> {
    let llama3 = Llama3::load(&options.vocabularies)?;
    let vocabulary = &llama3.vocabulary;
    let cases = cases::read(&options.cases, options, |text| llama3.split(text))?;

    let peer = (!options.alone).then(|| Llguidance::new(&llama3.for_llguidance())).transpose()?;
    let (mut names, mut cache_stats): (Vec<_>, _) = Default::default();
    let mut runs = least_of(options.rounds, || {
        let cold = Maskwright::cold(vocabulary);
        let prepared = Maskwright { prepare: true, ..Maskwright::cold(vocabulary) };
        let runners: Vec<_>;
        (names, runners) = [(COLD, runner(&cold))]
            .into_iter()
            .chain((!options.cold).then(|| (PREPARED, runner(&prepared))))
            .chain(peer.as_ref().map(|peer| (Llguidance::NAME, runner(peer))))
            .unzip();
        let runs = take_turns(&runners, &cases, vocabulary.mask_words());
        cache_stats = cold.compiler.cache_stats();
        runs
    });

    let all_pass = |index: usize| runs.iter().all(|run| run[index].passes());
    let shared: Vec<_> = (0..cases.len()).filter(|&index| all_pass(index)).collect();
    let times: Vec<_> = runs.iter().map(|run| Times::of(run, &shared)).collect();
    println!(
        "{} schemas. Times in µs, on the {} that every engine gets right ({} masks).",
        count(cases.len()),
        count(shared.len()),
        count(times[0].steps.count())
    );
    header("Engine | Mask mean | p50 | p99 | p99.9 | Worst | First mask, mean | p50 | p99");
    names.iter().zip(&times).for_each(|(name, times)| row(name, times.cells()));

    if !options.cold {
        let mut any_order = Maskwright::cold(vocabulary);
        any_order.options.key_order = KeyOrder::Any;
        runs.extend(take_turns(&[runner(&any_order)], &cases, vocabulary.mask_words()));
        names.push(ANY_ORDER);
    }
    header("Engine | Passes | Refused | Rejects valid | Accepts invalid");
    for (name, run) in names.iter().zip(&runs).filter(|(name, _)| **name != PREPARED) {
        row(name, outcomes(run).map(count));
    }

    header(report::TARGET_COLUMNS);
    if peer.is_some() {
        speed_targets(&times[0], &times[times.len() - 1]);
    }
    let worst = Samples::steps(&runs[0]).quantile(1.0);
    report::under("Worst step, on all schemas", 5.0, worst / 1e3, " ms");
    let coverage = &runs[if options.cold { 0 } else { runs.len() - 1 }];
    if !options.cold {
        let passes = outcomes(coverage)[0] as f64;
        report::at_least("Schemas that pass", 98.0, 100.0 * passes / cases.len() as f64, "%");
        let unsound = outcomes(coverage)[3].max(outcomes(&runs[0])[3]);
        report::target("Schemas that accept invalid", count(0), count(unsound), unsound == 0);
    }

    let steps = locate_steps(&cases, &runs[0], vocabulary);
    split_by_position(&steps);
    if options.slowest > 0 {
        println!("\n{cache_stats:?}");
        list_slowest(steps, &cases, &runs[0], vocabulary, options.slowest);
        list_failures(&cases, coverage, options.slowest);
    }
    Ok(())
}

struct Times {
    steps: Samples,
    first_masks: Samples,
}

impl Times {
    fn of(run: &[Replay], chosen: &[usize]) -> Self {
        let replays = || chosen.iter().map(|&index| &run[index]);
        Self { steps: Samples::steps(replays()), first_masks: Samples::first_masks(replays()) }
    }

    fn cells(&self) -> impl Iterator<Item = String> {
        let Self { steps, first_masks } = self;
        let figures = [steps.mean()]
            .into_iter()
            .chain([0.5, 0.99, 0.999, 1.0].map(|share| steps.quantile(share)))
            .chain([first_masks.mean(), first_masks.quantile(0.5), first_masks.quantile(0.99)]);
        figures.map(figure)
    }
}

fn speed_targets(ours: &Times, peer: &Times) {
    let mask = |share| peer.steps.quantile(share) / ours.steps.quantile(share);
    let (our_first, peer_first) = (&ours.first_masks, &peer.first_masks);
    for (name, needed, ratio) in [
        ("mask mean", 15.0, peer.steps.mean() / ours.steps.mean()),
        ("mask p99", 10.0, mask(0.99)),
        ("mask p99.9", 10.0, mask(0.999)),
        ("first mask mean", 10.0, peer_first.mean() / our_first.mean()),
        ("first mask p99", 5.0, peer_first.quantile(0.99) / our_first.quantile(0.99)),
    ] {
        report::at_least(&format!("Cold, against llguidance: {name}"), needed, ratio, "×");
    }
}

fn outcomes(run: &[Replay]) -> [usize; 4] {
    let mut counts = [0; 4];
    for replay in run {
        counts[match replay.outcome {
            Outcome::Passes => 0,
            Outcome::Refused(_) => 1,
            Outcome::RejectsValid => 2,
            Outcome::AcceptsInvalid => 3,
        }] += 1;
    }
    counts
}

struct Step<'a> {
    time: f64,
    position: Position,
    case: &'a Case,
    before: &'a [u32],
}

fn locate_steps<'a>(cases: &'a [Case], run: &[Replay], vocabulary: &Vocabulary) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for (case, replay) in cases.iter().zip(run) {
        let keys = PatternKeys::of(&case.source);
        for (text, times) in case.accept.iter().zip(&replay.steps) {
            let located = times.iter().zip(keys.positions(text, vocabulary)).enumerate();
            steps.extend(located.map(|(index, (&time, position))| Step {
                time,
                position,
                case,
                before: &text[..index],
            }));
        }
    }
    steps
}

fn split_by_position(steps: &[Step]) {
    let total: f64 = steps.iter().map(|step| step.time).sum();
    header("maskwright, cold, at a | Share of masks | Share of time | Mean | p50 | p99 | p99.9");
    for position in Position::ALL {
        let here = steps.iter().filter(|step| step.position == position);
        let times: Samples = here.map(|step| step.time).collect();
        let shares = [times.count() as f64 / steps.len() as f64, times.sum() / total];
        let figures =
            [times.mean(), times.quantile(0.5), times.quantile(0.99), times.quantile(0.999)];
        let shares = shares.map(|share| format!("{:.0}%", 100.0 * share));
        row(position.name(), shares.into_iter().chain(figures.map(figure)));
    }
}

fn list_slowest(
    mut steps: Vec<Step>,
    cases: &[Case],
    run: &[Replay],
    vocabulary: &Vocabulary,
    limit: usize,
) {
    println!("\nSlowest steps (µs, case, position, the text before):");
    steps.sort_unstable_by(|a, b| b.time.total_cmp(&a.time));
    for Step { time, position, case, before } in steps.iter().take(limit) {
        let last = before[before.len().saturating_sub(12)..].iter();
        let text: Vec<u8> =
            last.flat_map(|&token| vocabulary.token_bytes(token)).copied().collect();
        let text = String::from_utf8_lossy(&text);
        println!("{:>9}  {}  {}  {text:?}", figure(*time), case.name, position.name());
    }
    let list = |title: &str, time: fn(&Replay) -> f64| {
        println!("\n{title} (µs, case, bytes of schema, masks):");
        let mut timed: Vec<_> = cases.iter().zip(run).collect();
        timed.sort_by(|a, b| time(b.1).total_cmp(&time(a.1)));
        for (case, replay) in timed.into_iter().take(limit) {
            let masks: usize = replay.steps.iter().map(Vec::len).sum();
            println!("{:>9}  {}  {}  {masks}", figure(time(replay)), case.name, case.source.len());
        }
    };
    list("Most time in all steps", |replay| replay.steps.iter().flatten().sum());
    list("Slowest first masks", |replay| replay.first_mask.unwrap_or(0.0));
}

pub fn list_failures(cases: &[Case], run: &[Replay], limit: usize) {
    println!("\nFailures:");
    let mut failures: Vec<_> = cases.iter().zip(run).filter(|(_, it)| !it.passes()).collect();
    failures.sort_by_key(|(_, replay)| replay.outcome != Outcome::AcceptsInvalid);
    for (case, replay) in failures.into_iter().take(limit) {
        println!("  {}  {:.200}", case.name, format!("{:?}", replay.outcome));
    }
}
