//! Budgets on real schemas and real vocabularies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use fastrand::Rng;
use maskwright::{Compiler, Grammar, JsonOptions, MatchError, Vocabulary, VocabularyOptions};

use crate::support::{fault, public_cases, validator};
use crate::walks::{least_budget, text_of, waste, within};

fn llama3() -> Compiler {
    let folder = std::env::var_os("MASKWRIGHT_VOCABULARIES").expect("MASKWRIGHT_VOCABULARIES");
    let path = PathBuf::from(folder).join("llama3.tiktoken");
    Compiler::new(Vocabulary::load(path, &VocabularyOptions::default()).unwrap())
}

/// The output of one walk, or `None` if the budget is rightly refused.
fn walk(grammar: &Grammar, budget: usize, seed: u64, name: &str) -> Option<String> {
    let matcher = match within(grammar, budget) {
        Err(MatchError::BudgetTooSmall { least, .. }) => {
            assert!(least.is_some_and(|least| least > budget), "{name}: {least:?}");
            return None;
        }
        matcher => matcher.unwrap(),
    };
    Some(text_of(&waste(matcher, budget, &mut Rng::with_seed(seed), false, name)))
}

/// It takes every 60th schema. `MASKWRIGHT_STRIDE=1` takes all.
#[test]
#[ignore = "needs MASKWRIGHT_DATA and MASKWRIGHT_VOCABULARIES"]
fn walks_on_the_corpus_end_valid_and_in_time() {
    let stride = std::env::var("MASKWRIGHT_STRIDE").map_or(60, |stride| stride.parse().unwrap());
    let (compiler, cases) = (llama3(), public_cases("maskbench.jsonl.gz"));
    let (mut walks, mut refusals, mut faults) = ([0; 3], [0; 3], Vec::new());
    let (mut uncompiled, mut unjudged) = (0, 0);
    for (number, case) in (0..).zip(&cases).step_by(stride) {
        let Ok(grammar) = compiler.json_schema(&case.schema, &JsonOptions::default()) else {
            uncompiled += 1;
            continue;
        };
        let validator = validator(&case.schema);
        unjudged += usize::from(validator.is_none());
        for (index, budget) in [32, 200, 1000].into_iter().enumerate() {
            // One failed walk must not hide those of the later schemas.
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                let text = walk(&grammar, budget, number * 3 + index as u64, &case.name)?;
                let fault = validator.as_ref().and_then(|it| fault(it, &case.schema, &text));
                assert_eq!(fault, None, "{}: {text}", case.name);
                Some(())
            }));
            match outcome {
                Ok(Some(())) => walks[index] += 1,
                Ok(None) => refusals[index] += 1,
                Err(_) => faults.push(format!("{} within {budget}", case.name)),
            }
        }
    }
    println!("{uncompiled} schemas do not compile, and the validator refuses {unjudged} others");
    println!("budgets of 32, 200 and 1000: {walks:?} walks, {refusals:?} refused at the start");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn the_least_budget_is_close_to_the_shortest_document() {
    let compiler = llama3();
    let cases = [
        (
            r#"{"type":"object","properties":{"city":{"type":"string","minLength":2}},"required":["city"]}"#,
            r#"{"city":"an"}"#,
        ),
        (
            r#"{"type":"object","properties":{"tags":{"type":"array"},"done":{"type":"boolean"}},"required":["tags","done"]}"#,
            r#"{"tags":[],"done":true}"#,
        ),
        (r#"{"type":"string","format":"date-time"}"#, r#""2020-01-01T00:00:00Z""#),
    ];
    for (schema, document) in cases {
        let least = least_budget(&compiler.json_schema(schema, &JsonOptions::default()).unwrap());
        let shortest = compiler.vocabulary().tokenize(document.as_bytes()).unwrap().len() + 1;
        assert!(least.is_some_and(|least| least <= shortest + 1), "{least:?} for {document}");
    }
}
