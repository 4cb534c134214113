//! The process's memory over many distinct constraints. It is alone in its file, so that no other
//! test shares the process.

#![cfg(target_os = "linux")]

use maskwright::{Compiler, CompilerOptions, Grammar, Vocabulary};

const CACHE_BYTES: usize = 8 << 20;

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// Takes a mask at each token of `text`, and gives the last.
fn masks_along(grammar: &Grammar, text: &str) -> Vec<u32> {
    let (mut matcher, vocabulary) = (grammar.matcher(), grammar.compiler().vocabulary());
    let mut mask = vec![0; vocabulary.mask_words()];
    for token in vocabulary.tokenize(text.as_bytes()).unwrap() {
        matcher.fill_mask(&mut mask).unwrap();
        assert_eq!(matcher.accept(token), Ok(true), "{text}");
    }
    mask
}

/// Each has a pattern, a number and keys of its own.
fn schema(n: usize) -> String {
    let string = format!(r#""s{n}": {{"pattern": "^a{n}[a-z]+$"}}"#);
    format!(
        r#"{{"properties": {{{string}, "i": {{"maximum": {n}}}, "e": {{"enum": ["a", "b{n}"]}}}}}}"#
    )
}

#[test]
fn memory_stays_flat_over_a_hundred_thousand_schemas() {
    let pairs = (b'a'..=b'z').flat_map(|a| (b' '..=b'~').map(move |b| vec![a, b]));
    let tokens = (0..=255).map(|byte| vec![byte]).chain(pairs);
    let vocabulary = Vocabulary::new(tokens, &Default::default()).unwrap();
    let options = CompilerOptions { cache_bytes: CACHE_BYTES, ..Default::default() };
    let compiler = Compiler::with_options(vocabulary, options);
    let compile = |text: &str| compiler.json_schema(text, &Default::default());
    let oldest = compile(r#"{"pattern": "^a+b$"}"#).unwrap();
    let (first_mask, at_start) = (masks_along(&oldest, "\"aab"), resident_bytes());

    let mut growth = Vec::new();
    for n in 1..=100_000 {
        masks_along(&compile(&schema(n)).unwrap(), &format!(r#"{{"s{n}":"a{n}bc","i":0,"e":"b"#));
        match n % 1000 {
            // This one needs a table of lengths of some megabytes.
            0 => {
                let cycles = "b(a{7})*|c(a{11})*|d(a{13})*|e(a{17})*|f(a{3})*";
                let bounds = r#""minLength": 1000, "maxLength": 1000"#;
                compile(&format!(r#"{{"pattern": "^{n}({cycles})$", {bounds}}}"#)).unwrap();
            }
            1..50 => _ = compile(&format!(r#"{{"type": "t{n}"}}"#)).unwrap_err(),
            50..100 => _ = masks_along(&compiler.regex(&format!("[a-z]+{n}[a-z]")).unwrap(), "abc"),
            100..150 => {
                let tools = format!(r#"[{{"name": "t{n}", "parameters": {}}}]"#, schema(n));
                masks_along(&compiler.tools(&tools, &Default::default()).unwrap(), "abc");
            }
            _ => {}
        }
        if n % 10_000 == 0 {
            assert!(compiler.cache_stats().bytes <= CACHE_BYTES);
            growth.push(resident_bytes().saturating_sub(at_start) >> 10);
        }
    }
    println!("KiB gained, after each 10,000 schemas: {growth:?}");
    // A leak of 16 bytes a schema would break the first bound.
    let (early, late) = (growth[..3].iter().max().unwrap(), growth[7..].iter().min().unwrap());
    assert!(*late < early + 1024 && *late < 3 * (CACHE_BYTES >> 10), "{growth:?}");
    assert_eq!(masks_along(&oldest, "\"aab"), first_mask);
}
