//! Budgets on real schemas and real vocabularies.

use std::path::PathBuf;

use fastrand::Rng;
use maskwright::{Compiler, JsonOptions, MatchError, Vocabulary, VocabularyOptions};

use crate::support::{public_cases, validator};
use crate::walks::{has_misread_number, least_budget, text_of, waste, within};

fn llama3() -> Compiler {
    let folder = std::env::var_os("MASKWRIGHT_VOCABULARIES").expect("MASKWRIGHT_VOCABULARIES");
    let path = PathBuf::from(folder).join("llama3.tiktoken");
    Compiler::new(Vocabulary::load(path, &VocabularyOptions::default()).unwrap())
}

/// It takes every 20th schema. `MASKWRIGHT_STRIDE=1` takes all, in about a quarter of an hour.
#[test]
#[ignore = "needs MASKWRIGHT_DATA and MASKWRIGHT_VOCABULARIES"]
fn walks_on_the_corpus_end_valid_and_in_time() {
    let stride = std::env::var("MASKWRIGHT_STRIDE").map_or(60, |stride| stride.parse().unwrap());
    let (compiler, mut random) = (llama3(), Rng::with_seed(1));
    let (mut walks, mut refusals, mut invalid) = ([0; 3], [0; 3], Vec::new());
    for case in public_cases("maskbench.jsonl.gz").iter().step_by(stride) {
        let Ok(grammar) = compiler.json_schema(&case.schema, &JsonOptions::default()) else {
            continue;
        };
        let validator = validator(&case.schema);
        for (index, budget) in [32, 200, 1000].into_iter().enumerate() {
            let matcher = match within(&grammar, budget) {
                Err(MatchError::BudgetTooSmall { least, .. }) => {
                    assert!(least.is_some_and(|least| least > budget), "{}", case.name);
                    refusals[index] += 1;
                    continue;
                }
                matcher => matcher.unwrap(),
            };
            let text = text_of(&waste(matcher, budget, &mut random, false, &case.name));
            walks[index] += 1;
            if let (Some(validator), Ok(value)) = (&validator, serde_json::from_str(&text))
                && let Err(error) = validator.validate(&value)
                && !has_misread_number(&value)
            {
                invalid.push(format!("{}: {:.200}", case.name, error.to_string()));
            }
        }
    }
    println!("budgets of 32, 200 and 1000: {walks:?} walks, {refusals:?} refused at the start");
    assert!(invalid.is_empty(), "{}", invalid.join("\n"));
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
