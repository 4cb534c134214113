//! Masks against the slow reference, and walks against a validator.

use fastrand::Rng;
use maskwright::{Compiler, CompilerOptions, JsonOptions};
use serde_json::json;

use crate::support::*;

/// The schemas that are cheap enough to check token by token.
fn small_hard_cases() -> impl Iterator<Item = Case> {
    hard_cases().into_iter().filter(|case| case.schema.len() < 2000 && case.accept[0].len() < 200)
}

#[test]
fn equal_the_reference_on_bytes() {
    for case in small_hard_cases() {
        let grammar = compile(&case.schema);
        for text in case.accept.iter().chain(&case.reject).filter(|text| text.len() < 200) {
            let mut matcher = grammar.matcher();
            for byte in text.bytes().map(u32::from) {
                let allowed = checked_mask(&mut matcher, &|| format!("{}: {text}", case.name));
                assert_eq!(matcher.accept(byte).unwrap(), allowed.contains(&byte));
            }
        }
    }
}

#[test]
fn equal_the_reference_on_a_real_vocabulary_cold_and_cached() {
    let compiler = Compiler::new(REAL.clone());
    for case in small_hard_cases() {
        let grammar = compiler.json_schema(&case.schema, &JsonOptions::default()).unwrap();
        let tokens = REAL.tokenize(case.accept.last().unwrap().as_bytes()).unwrap();
        let mut matcher = grammar.matcher();
        for &token in tokens.iter().take(8) {
            let cold = checked_mask(&mut matcher, &|| case.name.clone());
            assert_eq!(tokens_in(&mask(&mut matcher)), cold);
            assert!(matcher.accept(token).unwrap());
        }
    }
}

#[test]
fn caches_and_prepare_change_no_mask() {
    let tiny = Compiler::with_options(
        REAL.clone(),
        CompilerOptions { cache_bytes: 100_000, ..Default::default() },
    );
    let compilers = [Compiler::new(REAL.clone()), tiny, Compiler::new(REAL.clone())];
    for case in small_hard_cases().step_by(3) {
        let grammars = compilers
            .each_ref()
            .map(|compiler| compiler.json_schema(&case.schema, &JsonOptions::default()).unwrap());
        grammars[2].prepare();
        let mut matchers = grammars.map(|grammar| grammar.matcher());
        for token in REAL.tokenize(case.accept[0].as_bytes()).unwrap() {
            let [plain, evicting, prepared] = matchers.each_mut().map(mask);
            assert!(plain == evicting && plain == prepared, "{}", case.name);
            assert!(matchers.iter_mut().all(|matcher| matcher.accept(token).unwrap()));
        }
        assert!(compilers[1].cache_stats().bytes <= 100_000);
    }
}

#[test]
fn prepare_passes_over_items_that_must_differ() {
    let words: Vec<_> = (0..100).map(|index| format!("w{index}")).collect();
    let grammar = compile(&json!({"items": {"enum": words}, "uniqueItems": true}).to_string());
    grammar.prepare();
    assert!(accepts(&grammar, r#"["w1","w99"]"#) && !accepts(&grammar, r#"["w1","w1"]"#));
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn prepare_changes_no_verdict_on_the_corpus() {
    for case in public_cases("maskbench.jsonl.gz").iter().step_by(5) {
        let Ok(grammar) = BYTES.json_schema(&case.schema, &any_order()) else { continue };
        grammar.prepare();
        assert!(case.accept.iter().take(1).all(|text| accepts(&grammar, text)), "{}", case.name);
    }
}

/// Gives how many walks finished, and how many there were.
fn walk_cases(cases: &[Case], compiler: &Compiler) -> (usize, usize) {
    let (mut random, mut finished, mut walks, mut invalid) = (Rng::with_seed(0), 0, 0, Vec::new());
    for case in cases {
        let Ok(grammar) = compiler.json_schema(&case.schema, &JsonOptions::default()) else {
            continue;
        };
        let validator = validator(&case.schema);
        for _ in 0..3 {
            walks += 1;
            let Some(text) = walk(&grammar, &mut random, 4000, false, &case.name) else {
                continue;
            };
            finished += 1;
            let fault =
                validator.as_ref().and_then(|validator| fault(validator, &case.schema, &text));
            invalid.extend(fault.map(|fault| format!("{}: {fault}", case.name)));
        }
    }
    println!("{finished} of {walks} walks finished");
    assert!(invalid.is_empty(), "{}", invalid.join("\n"));
    (finished, walks)
}

#[test]
fn walks_on_hard_cases_are_valid() {
    let (finished, walks) =
        walk_cases(&hard_cases().into_iter().chain(model_cases()).collect::<Vec<_>>(), &BYTES);
    assert!(finished * 10 > walks * 9);
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn walks_on_the_corpus_are_valid() {
    for file in ["schema-suite.jsonl.gz", "maskbench.jsonl.gz"] {
        let (finished, walks) = walk_cases(&public_cases(file), &BYTES);
        // The walker knows no schema, so it leaves some documents open. Each step had a mask.
        assert!(finished * 100 > walks * 80);
    }
}
