//! Coverage and soundness on the case files.

use maskwright::{ErrorKind, JsonOptions};

use crate::support::*;

#[derive(Default)]
struct Tally {
    cases: usize,
    passed: usize,
    texts: usize,
    right_texts: usize,
}

/// Fails at an invalid text that is accepted, and prints the lesser faults.
fn tally(cases: &[Case], options: &JsonOptions) -> Tally {
    let (mut tally, mut unsound) = (Tally::default(), Vec::new());
    for case in cases {
        let lost: Vec<&String> = match BYTES.json_schema(&case.schema, options) {
            Ok(grammar) => {
                let dead = case.dead_prefixes.iter().filter(|text| after(&grammar, text).is_some());
                let invalid = case.reject.iter().filter(|text| accepts(&grammar, text));
                unsound
                    .extend(invalid.chain(dead).map(|text| format!("{}: {text:.300}", case.name)));
                let lost: Vec<_> =
                    case.accept.iter().filter(|text| !accepts(&grammar, text)).collect();
                if let Some(text) = lost.first() {
                    let tokens: Vec<u32> = text.bytes().map(u32::from).collect();
                    let end = (grammar.matcher().validate(&tokens).unwrap() + 1).min(text.len());
                    let before =
                        String::from_utf8_lossy(&text.as_bytes()[end.saturating_sub(80)..end]);
                    println!("{}: rejects valid at {before}", case.name);
                }
                lost
            }
            Err(error) if error.kind() == ErrorKind::Unsatisfiable && case.accept.is_empty() => {
                Vec::new()
            }
            Err(error) => {
                println!("{}: refused: {:.300}", case.name, error.fault().to_string());
                tally.cases += 1;
                tally.texts += case.accept.len() + case.reject.len();
                continue;
            }
        };
        tally.cases += 1;
        tally.passed += usize::from(lost.is_empty());
        tally.texts += case.accept.len() + case.reject.len();
        tally.right_texts += case.accept.len() + case.reject.len() - lost.len();
    }
    println!(
        "{} of {} schemas, {} of {} texts",
        tally.passed, tally.cases, tally.right_texts, tally.texts
    );
    assert!(unsound.is_empty(), "accepted:\n{}", unsound.join("\n"));
    tally
}

#[test]
fn hard_cases_and_generated_models_all_pass() {
    for cases in [hard_cases(), model_cases()] {
        assert_eq!(tally(&cases, &JsonOptions::default()).passed, cases.len());
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn maskbench_coverage() {
    let tally = tally(&public_cases("maskbench.jsonl.gz"), &any_order());
    assert!(tally.passed * 100 >= tally.cases * 99);
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn relax_takes_what_is_too_hard() {
    let relaxed = JsonOptions { relax: true, ..any_order() };
    for case in public_cases("maskbench.jsonl.gz") {
        let Err(error) = BYTES.json_schema(&case.schema, &any_order()) else { continue };
        if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit) {
            let grammar = BYTES
                .json_schema(&case.schema, &relaxed)
                .unwrap_or_else(|error| panic!("{}: {error}", case.name));
            assert!(
                !grammar.relaxed().is_empty()
                    && case.accept.iter().all(|text| accepts(&grammar, text)),
                "{}",
                case.name
            );
        }
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn schema_suite_coverage() {
    let tally = tally(&public_cases("schema-suite.jsonl.gz"), &any_order());
    assert!(tally.right_texts * 100 >= tally.texts * 95);
}
