//! The targets for single operations: `allows`, `apply_mask`, batches, loading and memory.

use std::hint::black_box;
use std::time::Instant;

use maskwright::{CompilerOptions, Matcher, Vocabulary};

use crate::cases::{self, Case};
use crate::engines::{Llguidance, Maskwright};
use crate::heap::held_by;
use crate::replay::{Replay, micros_since, replay, runner, take_turns};
use crate::report::{self, Samples, figure, header, row};
use crate::tokenizer::Llama3;
use crate::{Options, Result, growth};

const BATCH: usize = 256;

/// Collects figures for one table and targets for another.
#[derive(Default)]
pub struct Findings {
    figures: Vec<(String, String)>,
    targets: Vec<Box<dyn Fn()>>,
}

impl Findings {
    pub fn figure(&mut self, name: &str, value: f64, unit: &str) {
        self.figures.push((name.to_owned(), format!("{} {unit}", figure(value))));
    }

    pub fn under(&mut self, name: &str, bound: f64, measured: f64, unit: &'static str) {
        let name = name.to_owned();
        self.targets.push(Box::new(move || report::under(&name, bound, measured, unit)));
    }

    fn at_least(&mut self, name: &'static str, needed: f64, measured: f64) {
        self.targets.push(Box::new(move || report::at_least(name, needed, measured, "×")));
    }
}

pub fn run(options: &Options) -> Result<()> {
    let llama3 = Llama3::load(&options.vocabularies)?;
    let vocabulary = &llama3.vocabulary;
    let cases = cases::read(&options.cases, options, |text| llama3.split(text))?;
    let (ours, peer) = (Maskwright::cold(vocabulary), Llguidance::new(&llama3.for_llguidance())?);
    let runs = take_turns(&[runner(&ours), runner(&peer)], &cases, vocabulary.mask_words());
    let is_shared =
        |at: &usize| runs.iter().all(|run| run[*at].passes() && !run[*at].steps.is_empty());
    let shared: Vec<_> = (0..cases.len()).filter(is_shared).collect();
    let passing: Vec<_> = shared.iter().map(|&at| &cases[at]).collect();

    let mut findings = Findings::default();
    allows(&passing, shared.iter().map(|&at| &runs[1][at]), vocabulary, &mut findings)?;
    apply_mask(&ours, &passing, &mut findings)?;
    batches(&passing, vocabulary, &mut findings)?;
    loading(options, &llama3, &mut findings)?;
    memory(&cases, vocabulary, &mut findings);
    growth::measure(&llama3, &mut findings)?;

    header("Operation | Measured");
    findings.figures.into_iter().for_each(|(name, value)| row(&name, [value]));
    header(report::TARGET_COLUMNS);
    findings.targets.iter().for_each(|print| print());
    Ok(())
}

pub fn median_micros<T>(rounds: usize, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        let _kept = black_box(work());
        micros_since(start)
    };
    (0..rounds).map(time).collect::<Samples>().quantile(0.5)
}

/// At every position of every valid text, cold: the next token, and the token after it, which is
/// as often refused as not.
fn allows<'a>(
    cases: &[&Case],
    peer: impl Iterator<Item = &'a Replay>,
    vocabulary: &Vocabulary,
    findings: &mut Findings,
) -> Result<()> {
    let engine = Maskwright::cold(vocabulary);
    let mut times = Vec::new();
    for case in cases {
        let grammar = engine.compile(case)?;
        for text in &case.accept {
            let mut matcher = grammar.matcher();
            for pair in text.windows(2) {
                let start = Instant::now();
                black_box([matcher.allows(pair[0])?, matcher.allows(pair[1])?]);
                times.push(micros_since(start) / 2.0);
                matcher.accept(pair[0])?;
            }
        }
    }
    let mean = Samples::from_iter(times).mean();
    findings.figure("`allows` on one token", mean, "µs");
    let ratio = Samples::steps(peer).mean() / mean;
    findings.at_least("`allows`, against a mean mask of llguidance", 10.0, ratio);
    Ok(())
}

/// Over the real masks of some texts, so that sparse and dense rows both count.
fn apply_mask(engine: &Maskwright, cases: &[&Case], findings: &mut Findings) -> Result<()> {
    let vocabulary = engine.compiler.vocabulary();
    let fresh = vec![0.5f32; vocabulary.size()];
    let (mut logits, mut row) = (fresh.clone(), vec![0; vocabulary.mask_words()]);
    let (mut copies, mut applies) = (Vec::new(), Vec::new());
    for case in cases.iter().take(40) {
        let mut matcher = engine.compile(case)?.matcher();
        for &token in case.accept[0].iter().take(50) {
            matcher.fill_mask(&mut row)?;
            matcher.accept(token)?;
            copies.push(median_micros(3, || black_box(&mut logits).copy_from_slice(&fresh)));
            applies.push(median_micros(3, || maskwright::apply_mask(&mut logits, &row)));
        }
    }
    let [copy, apply] = [copies, applies].map(|times| Samples::from_iter(times).mean());
    findings.figure("`apply_mask` on one row of f32", apply, "µs");
    findings.figure("A plain copy of that row", copy, "µs");
    findings.under("`apply_mask`, in plain copies", 2.0, apply / copy, "×");
    Ok(())
}

/// The mean time to fill a mask for each of `size` sequences, as they go through their texts.
fn batch_micros(
    cases: &[&Case],
    vocabulary: &Vocabulary,
    size: usize,
    threads: usize,
) -> Result<f64> {
    let options = CompilerOptions { threads: Some(threads), ..Default::default() };
    let engine = Maskwright::with(vocabulary, options);
    let cases: Vec<_> = cases.iter().cycle().take(BATCH).collect();
    let start = |case: &&&Case| Ok(engine.compile(case)?.matcher());
    let mut matchers = cases.iter().map(start).collect::<Result<Vec<Matcher>>>()?;
    let mut mask = vec![1; size * vocabulary.mask_words()];
    let mut times = Vec::new();
    for (matchers, cases) in matchers.chunks_mut(size).zip(cases.chunks(size)) {
        for _ in 0..100 {
            let start = Instant::now();
            engine.compiler.fill_masks(matchers, &mut mask)?;
            times.push(micros_since(start));
            for (matcher, case) in matchers.iter_mut().zip(cases) {
                match case.accept[0].get(matcher.tokens().len()) {
                    Some(&token) => drop(matcher.accept(token)?),
                    None => matcher.reset(),
                }
            }
        }
    }
    Ok(Samples::from_iter(times).mean())
}

fn batches(cases: &[&Case], vocabulary: &Vocabulary, findings: &mut Findings) -> Result<()> {
    let settings = [(BATCH, 1), (BATCH, 2), (1, 1), (1, 2)];
    let mut rounds = settings.map(|_| Vec::new());
    for _ in 0..7 {
        for (times, (size, threads)) in rounds.iter_mut().zip(settings) {
            times.push(batch_micros(cases, vocabulary, size, threads)?);
        }
    }
    let [one, two, alone, pooled] = rounds.map(|times| Samples::from_iter(times).quantile(0.5));
    findings.figure("Batch of 256 schemas, cold, one thread", one, "µs");
    findings.figure("The same on two threads", two, "µs");
    findings.at_least("Batch of 256: two threads against one", 1.7, one / two);
    findings.under("Batch of one: with a pool, over without", 1.1, pooled / alone, "×");
    Ok(())
}

/// Ours reads the file too, and goes on to a first mask in case some index is built at first use.
/// llguidance is given the tokens.
fn loading(options: &Options, llama3: &Llama3, findings: &mut Findings) -> Result<()> {
    let case = Case::schema(r#"{"type":"string"}"#, vec![llama3.split(r#""a""#)]);
    let load = || -> Result<_> {
        let engine = Maskwright::cold(&Llama3::load_vocabulary(&options.vocabularies)?);
        replay(&engine, &case, &mut vec![0; llama3.vocabulary.mask_words()]);
        Ok(engine)
    };
    let (engine, kibibytes) = held_by(load);
    drop(engine?);
    let ours = median_micros(5, load);
    let peer = median_micros(5, || Llguidance::new(&llama3.for_llguidance()));
    findings.figure("Load and index Llama 3", ours / 1e3, "ms");
    findings.figure("The same in llguidance", peer / 1e3, "ms");
    findings.at_least("Load and index, against llguidance", 1.0, peer / ours);
    findings.under("Memory of the vocabulary and its index", 64.0, kibibytes / 1024.0, " MiB");
    Ok(())
}

fn memory(cases: &[Case], vocabulary: &Vocabulary, findings: &mut Findings) {
    let (mut grammars, mut matchers) = (Vec::new(), Vec::new());
    for case in cases {
        // With a compiler of its own, a grammar is charged for the automata that it could share.
        let engine = Maskwright::cold(vocabulary);
        if let (Ok(grammar), kibibytes) = held_by(|| engine.compile(case)) {
            grammars.push(kibibytes);
            matchers.push(held_by(|| grammar.matcher()).1);
        }
    }
    let largest = Samples::from_iter(matchers).quantile(1.0);
    findings.under("Memory of the largest matcher at its start", 4.0, largest, " KiB");
    let median = Samples::from_iter(grammars).quantile(0.5);
    findings.under("Memory of the median grammar", 64.0, median, " KiB");

    let options = CompilerOptions { cache_bytes: 4 << 20, ..Default::default() };
    let engine = Maskwright::with(vocabulary, options);
    let mut row = vec![0; vocabulary.mask_words()];
    let held = cases.iter().scan(0.0, |held, case| {
        *held += held_by(|| drop(replay(&engine, case, &mut row))).1 / 1024.0;
        Some(*held)
    });
    let most = held.collect::<Samples>().quantile(1.0);
    findings.under("Most memory held with `cache_bytes` of 4 MiB", 4.0, most, " MiB");
}
