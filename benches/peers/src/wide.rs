//! Every feature on one scale, so that one which lags behind its neighbours stands out.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use maskwright::{CompilerOptions, KeyOrder, Vocabulary};

use crate::cases::{self, Case};
use crate::engines::{Engine, Maskwright};
use crate::growth::{SENTENCE, wide_schema};
use crate::replay::{Outcome, Replay, least_of, micros_since, replay, step};
use crate::report::{Samples, count, figure, header, row};
use crate::tokenizer::Llama3;
use crate::{Options, Result};

const OTHER_VOCABULARIES: [(&str, &str); 3] = [
    ("Vocabulary of 32k (Llama 2, SentencePiece)", "llama-spm.gguf"),
    ("Vocabulary of 200k (Llama 4)", "llama4.tiktoken"),
    ("Vocabulary of 262k (Gemma 4)", "gemma-4.gguf"),
];

/// A job is cut short after this long, so that one slow feature does not hold up the rest.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn run(options: &Options) -> Result<()> {
    let llama3 = Llama3::load(&options.vocabularies)?;
    let vocabulary = &llama3.vocabulary;
    let cold = || Maskwright::cold(vocabulary);
    let all_names = Options { only: String::new(), ..options.clone() };
    let mut cases = cases::read(&options.cases, &all_names, |text| llama3.split(text))?;
    cases.iter_mut().for_each(|case| case.reject.clear());
    let (screen, mut mask) = (cold(), vec![0; vocabulary.mask_words()]);
    cases.retain(|case| !case.accept.is_empty() && replay(&screen, case, &mut mask).passes());

    header("Job | Taken | Masks | First mask | Mask mean | p99 | Worst");
    let show = |name: &str, job: &dyn Fn() -> Vec<Replay>| {
        if name.contains(&options.only) {
            show(name, &least_of(options.rounds, || vec![job()])[0], options.slowest)
        }
    };
    show("Schemas of the corpus, defaults", &|| alone(&cold(), &cases));
    for (name, file) in OTHER_VOCABULARIES {
        let other = Vocabulary::load(options.vocabularies.join(file), &Default::default())?;
        let cases = respell(&cases, vocabulary, |text| other.tokenize(text));
        show(name, &|| alone(&Maskwright::cold(&other), &cases));
    }
    let indented = respell(&cases, vocabulary, |text| {
        let document: serde_json::Value = serde_json::from_slice(text).ok()?;
        Some(llama3.split(&format!("{document:#}")))
    });
    show("Indented JSON", &|| alone(&cold(), &indented));
    let with = |change: fn(&mut Maskwright)| {
        let mut engine = cold();
        change(&mut engine);
        engine
    };
    show("`key_order=\"any\"`", &|| {
        alone(&with(|it| it.options.key_order = KeyOrder::Any), &cases)
    });
    show("`extra_keys=False`", &|| alone(&with(|it| it.options.extra_keys = false), &cases));
    let ample = |it: &mut Maskwright| it.max_tokens = |_| Some(100_000);
    show("Token budget of 100,000", &|| alone(&with(ample), &cases));
    let tight = |it: &mut Maskwright| it.max_tokens = |case| Some(case.accept[0].len() + 1);
    let first_texts = cases.iter().map(|it| Case { accept: it.accept[..1].to_vec(), ..it.clone() });
    let first_texts = Vec::from_iter(first_texts);
    show("Token budget that the text just fits", &|| alone(&with(tight), &first_texts));
    show("256 sequences taking turns", &|| interleaved(&cold(), &cases));
    show("Drafts of 4 tokens, 2 rolled back", &|| speculative(&cold(), &cases));
    show("Two threads on each cold grammar", &|| contended(&cold(), &cases));
    let small = CompilerOptions { cache_bytes: 2 << 20, ..Default::default() };
    show("A full cache (2 MiB)", &|| alone(&Maskwright::with(vocabulary, small.clone()), &cases));
    for (name, schema, text) in large_inputs() {
        let case = Case::schema(&schema, vec![llama3.split(&text)]);
        show(name, &|| vec![one_long_text(&cold(), &case)]);
    }
    let every_one = Options { every: 1, ..all_names };
    let workloads = cases::read(&options.workloads, &every_one, |text| llama3.split(text))?;
    for cases in workloads.chunk_by(|a, b| a.group() == b.group()) {
        show(cases[0].group(), &|| alone(&cold(), cases));
    }
    Ok(())
}

/// A text that is refused counts up to the refusal.
fn show(name: &str, run: &[Replay], failures: usize) {
    let steps = Samples::steps(run);
    let taken = run.iter().filter(|replay| replay.passes()).count();
    let sizes = [format!("{taken} of {}", run.len()), count(steps.count())];
    let times =
        [Samples::first_masks(run).mean(), steps.mean(), steps.quantile(0.99), steps.quantile(1.0)];
    row(name, sizes.into_iter().chain(times.map(figure)));
    for failure in run.iter().filter(|replay| !replay.passes()).take(failures) {
        eprintln!("{name}: {:?}", failure.outcome);
    }
}

fn new_row(engine: &Maskwright) -> Vec<u32> {
    vec![0; engine.compiler.vocabulary().mask_words()]
}

fn alone(engine: &Maskwright, cases: &[Case]) -> Vec<Replay> {
    let (mut row, start) = (new_row(engine), Instant::now());
    let in_time = cases.iter().take_while(|_| start.elapsed() < PATIENCE);
    in_time.map(|case| replay(engine, case, &mut row)).collect()
}

fn one_long_text(engine: &Maskwright, case: &Case) -> Replay {
    let (mut row, start) = (new_row(engine), Instant::now());
    let Some(mut walk) = Walk::start(engine, case, &mut row) else {
        return replay(engine, case, &mut row);
    };
    while start.elapsed() < PATIENCE && walk.advance(0, &mut row) {}
    if !walk.matcher.is_complete() {
        walk.replay.outcome = Outcome::RejectsValid;
    }
    walk.replay
}

fn respell(
    cases: &[Case],
    vocabulary: &Vocabulary,
    split: impl Fn(&[u8]) -> Option<Vec<u32>>,
) -> Vec<Case> {
    let respell = |text: &Vec<u32>| {
        split(&Vec::from_iter(text.iter().flat_map(|&id| vocabulary.token_bytes(id)).copied()))
    };
    let texts = |case: &Case| case.accept.iter().filter_map(respell).collect();
    cases.iter().map(|case| Case { accept: texts(case), ..case.clone() }).collect()
}

/// A matcher on the first text of a case, for the jobs that choose the order of the steps.
struct Walk<'a> {
    matcher: maskwright::Matcher,
    text: &'a [u32],
    replay: Replay,
}

impl<'a> Walk<'a> {
    fn start(engine: &Maskwright, case: &'a Case, row: &mut [u32]) -> Option<Self> {
        let start = Instant::now();
        let mut matcher = engine.start(case).ok()?;
        matcher.fill_mask(row).ok()?;
        let first_mask = Some(micros_since(start));
        let replay = Replay { outcome: Outcome::Passes, first_mask, steps: vec![Vec::new()] };
        Some(Self { matcher, text: &case.accept[0], replay })
    }

    /// Undoes some tokens and takes one, all timed as a step. Gives `false` at the end.
    fn advance(&mut self, undone: usize, row: &mut [u32]) -> bool {
        let next = self.text.get(self.matcher.tokens().len() - undone);
        let Some(&token) = next.filter(|_| self.replay.passes()) else { return false };
        let start = Instant::now();
        let is_undone = undone == 0 || self.matcher.rollback(undone).is_ok();
        if !(is_undone && step(&mut self.matcher, token, row)) {
            self.replay.outcome = Outcome::RejectsValid;
        }
        self.replay.steps[0].push(micros_since(start));
        true
    }
}

/// Each sequence writes a row of its own. One that ends makes room for the next, as in a server.
fn interleaved(engine: &Maskwright, cases: &[Case]) -> Vec<Replay> {
    let mut waiting = cases.iter();
    let mut slots: Vec<(Option<Walk>, _)> = (0..256).map(|_| (None, new_row(engine))).collect();
    let mut run = Vec::new();
    while waiting.len() > 0 || slots.iter().any(|(walk, _)| walk.is_some()) {
        for (walk, row) in &mut slots {
            if !walk.as_mut().is_some_and(|walk| walk.advance(0, row)) {
                let next = waiting.next().and_then(|case| Walk::start(engine, case, row));
                run.extend(std::mem::replace(walk, next).map(|walk| walk.replay));
            }
        }
    }
    run
}

fn speculative(engine: &Maskwright, cases: &[Case]) -> Vec<Replay> {
    let mut row = new_row(engine);
    let speculate = |case| {
        let mut walk = Walk::start(engine, case, &mut row)?;
        let mut undone = [0; 4].into_iter().chain([2, 0, 0, 0].into_iter().cycle());
        while walk.advance(undone.next()?, &mut row) {}
        Some(walk.replay)
    };
    cases.iter().filter_map(speculate).collect()
}

fn contended(engine: &Maskwright, cases: &[Case]) -> Vec<Replay> {
    let barrier = Barrier::new(2);
    let work = || {
        let mut row = new_row(engine);
        let together = |case| {
            barrier.wait();
            replay(engine, case, &mut row)
        };
        Vec::from_iter(cases.iter().map(together))
    };
    std::thread::scope(|scope| {
        scope.spawn(work);
        work()
    })
}

fn large_inputs() -> [(&'static str, String, String); 6] {
    let list = |count, item: fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let unique =
        |item| format!(r#"{{"type":"array","items":{{"type":"{item}"}},"uniqueItems":true}}"#);
    let string = format!(r#""{}""#, SENTENCE.repeat(625));
    [
        ("A string of 10,000 tokens", r#"{"type":"string"}"#.to_owned(), string.clone()),
        (
            "The same under a pattern and a length",
            r#"{"type":"string","pattern":"^[A-Z][\\w ,.]*$","maxLength":50000}"#.to_owned(),
            string,
        ),
        (
            "A map of 10,000 keys",
            r#"{"type":"object","additionalProperties":{"type":"integer"}}"#.to_owned(),
            format!("{{{}}}", list(10_000, |at| format!(r#""user_{at}": {at}"#))),
        ),
        (
            "10,000 unique strings",
            unique("string"),
            format!("[{}]", list(10_000, |at| format!(r#""tag-{at}""#))),
        ),
        (
            "10,000 unique integers",
            unique("integer"),
            format!("[{}]", list(10_000, |at| at.to_string())),
        ),
        (
            "A schema of 1 MB, with 10,000 properties",
            wide_schema(10_000),
            format!("{{{}}}", list(1_000, |at| format!(r#""field_{}": 7"#, 10 * at + 1))),
        ),
    ]
}
