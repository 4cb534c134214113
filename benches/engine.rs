//! Quick benchmarks that need no data: `cargo bench`. They run on cl100k, which Llama 3 extends.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{BatchSize, Criterion, Throughput};
use maskwright::{Compiler, CompilerOptions, JsonOptions, Matcher, Vocabulary, VocabularyOptions};
use tiktoken_rs::CoreBPE;

const TEXT_TOKENS: u32 = 100_256;

const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "summary": {"type": "string", "maxLength": 200},
    "reference": {"type": "string", "pattern": "^[a-z]+(-[a-z0-9]+)*$"},
    "contact": {"type": "string", "format": "email"},
    "priority": {"enum": ["low", "normal", "urgent"]},
    "amounts": {"type": "array", "items": {"type": "number", "minimum": 0, "maximum": 100000}}
  },
  "required": ["summary", "reference"],
  "additionalProperties": false
}"#;

/// One document of the schema, cut where each kind of position comes up.
const PIECES: [(&str, &str); 7] = [
    (r#"{"summary": "The parcel"#, "string"),
    (r#" is late", "reference": "order"#, "pattern"),
    (r#"-77", ""#, "key"),
    (r#"contact": "marta"#, "format"),
    (r#"@example.org", "priority": ""#, "enum"),
    (r#"urgent", "amounts":"#, "structure"),
    (" [12", "number"),
];

const REGEX: &str = r"[a-z0-9._+-]+@[a-z0-9.-]+\.[a-z]{2,}";
const GBNF: &str = include_str!("../grammars/script.gbnf");
const LARK: &str = include_str!("../grammars/select.lark");

type Compile = fn(&Compiler) -> maskwright::Grammar;

const SOURCES: [(&str, Compile); 4] = [
    ("json_schema", schema),
    ("regex", |compiler| compiler.regex(REGEX).unwrap()),
    ("gbnf", |compiler| compiler.gbnf(GBNF).unwrap()),
    ("lark", |compiler| compiler.lark(LARK).unwrap()),
];

fn schema(compiler: &Compiler) -> maskwright::Grammar {
    compiler.json_schema(SCHEMA, &JsonOptions::default()).unwrap()
}

struct Setup {
    tokenizer: CoreBPE,
    vocabulary: Vocabulary,
}

impl Setup {
    fn new() -> Self {
        let tokenizer = tiktoken_rs::cl100k_base().unwrap();
        let tokens = (0..TEXT_TOKENS).map(|id| tokenizer.decode_bytes(&[id]).unwrap());
        let options = VocabularyOptions {
            special_tokens: vec![("<|endoftext|>".to_owned(), TEXT_TOKENS)],
            stop_tokens: Some(vec![TEXT_TOKENS]),
            size: Some(TEXT_TOKENS as usize + 1),
        };
        let vocabulary = Vocabulary::new(tokens, &options).unwrap();
        Self { tokenizer, vocabulary }
    }

    /// A compiler with empty caches.
    fn compiler(&self, threads: usize) -> Compiler {
        let options = CompilerOptions { threads: Some(threads), ..Default::default() };
        Compiler::with_options(self.vocabulary.clone(), options)
    }

    fn mask(&self, rows: usize) -> Vec<u32> {
        vec![0; rows * self.vocabulary.mask_words()]
    }

    /// A matcher after the pieces up to `last`, and a token that may come next.
    fn matcher_after(&self, compiler: &Compiler, last: usize) -> (Matcher, u32) {
        let mut matcher = schema(compiler).matcher();
        for (piece, _) in &PIECES[..=last] {
            for token in self.tokenizer.encode_ordinary(piece) {
                assert_eq!(matcher.accept(token), Ok(true));
            }
        }
        let next = PIECES.get(last + 1).map_or(".5", |piece| piece.0);
        (matcher, self.tokenizer.encode_ordinary(next)[0])
    }
}

fn compile_and_first_mask(criterion: &mut Criterion, setup: &Setup) {
    let mut row = setup.mask(1);
    for (name, compile) in SOURCES {
        let cold = || setup.compiler(1);
        criterion.bench_function(&format!("compile/{name}"), |bencher| {
            bencher.iter_batched_ref(cold, |compiler| compile(compiler), BatchSize::PerIteration)
        });
        criterion.bench_function(&format!("first_mask/{name}"), |bencher| {
            let first_mask = |compiler: &mut _| compile(compiler).matcher().fill_mask(&mut row);
            bencher.iter_batched_ref(cold, first_mask, BatchSize::PerIteration)
        });
    }
}

/// A mask and an accept: with empty caches, and for a new sequence where another has been before.
fn token(criterion: &mut Criterion, setup: &Setup) {
    let mut row = setup.mask(1);
    let mut step = |(matcher, token): &mut (Matcher, u32)| {
        matcher.fill_mask(black_box(&mut row)).unwrap();
        matcher.accept(*token)
    };
    let shared = setup.compiler(1);
    for (last, (_, position)) in PIECES.iter().enumerate() {
        criterion.bench_function(&format!("token/{position}/cold"), |bencher| {
            let start = || setup.matcher_after(&setup.compiler(1), last);
            bencher.iter_batched_ref(start, &mut step, BatchSize::PerIteration)
        });
        criterion.bench_function(&format!("token/{position}/cached"), |bencher| {
            let start = || setup.matcher_after(&shared, last);
            bencher.iter_batched_ref(start, &mut step, BatchSize::NumIterations(16))
        });
    }
}

fn batch(criterion: &mut Criterion, setup: &Setup) {
    let mut group = criterion.benchmark_group("batch");
    for (size, threads) in [(1, 1), (1, 2), (256, 1), (256, 2)] {
        let compiler = setup.compiler(threads);
        let start = |row| setup.matcher_after(&compiler, row % PIECES.len());
        let (mut matchers, tokens): (Vec<_>, Vec<_>) = (0..size).map(start).unzip();
        let mut mask = setup.mask(size);
        // A step and its undoing between the fills keep a matcher from reusing its last mask.
        let mut fill = || {
            for (matcher, &token) in matchers.iter_mut().zip(&tokens) {
                assert_eq!(matcher.accept(token), Ok(true));
                matcher.rollback(1).unwrap();
            }
            let start = Instant::now();
            compiler.fill_masks(&mut matchers, &mut mask).unwrap();
            start.elapsed()
        };
        group.throughput(Throughput::Elements(size as u64));
        group.bench_function(format!("{size}_rows/{threads}_threads"), |bencher| {
            bencher.iter_custom(|rounds| (0..rounds).map(|_| fill()).sum())
        });
    }
}

fn apply_mask(criterion: &mut Criterion, setup: &Setup) {
    let mut group = criterion.benchmark_group("apply_mask");
    let size = setup.vocabulary.size();
    let (fresh, mut singles, mut halves) = (vec![0.5; size], vec![0.5; size], vec![0; size]);
    group.bench_function("plain_copy_f32", |bencher| {
        bencher.iter(|| black_box(&mut singles).copy_from_slice(&fresh))
    });
    // In a string nearly all tokens are allowed, under the pattern some, at a key nearly none.
    for (last, (_, position)) in PIECES.iter().enumerate().take(3) {
        let mut row = setup.mask(1);
        setup.matcher_after(&setup.compiler(1), last).0.fill_mask(&mut row).unwrap();
        group.bench_function(format!("f32/{position}"), |bencher| {
            bencher.iter(|| maskwright::apply_mask(black_box(&mut singles), &row))
        });
        group.bench_function(format!("bf16/{position}"), |bencher| {
            bencher.iter(|| maskwright::apply_mask_bf16(black_box(&mut halves), &row))
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let setup = Setup::new();
    for group in [compile_and_first_mask, token, batch, apply_mask] {
        group(&mut criterion, &setup);
    }
    criterion.final_summary();
}
