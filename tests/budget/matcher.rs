//! What a budget does to the matcher's own calls.

use fastrand::Rng;
use maskwright::{
    Compiler, CompilerOptions, Grammar, JsonOptions, Limits, MatchError, MatcherOptions,
    Vocabulary, VocabularyOptions,
};

use crate::support::{after, compile, mask, tokens_in};
use crate::walks::{MIXED, least_budget, text_of, waste, within};

const NAMED: &str = r#"{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}"#;

fn tokens(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

fn on(tokens: &[&str], stop: u32, schema: &str) -> Grammar {
    let options = VocabularyOptions { stop_tokens: Some(vec![stop]), ..Default::default() };
    let compiler = Compiler::new(Vocabulary::new(tokens, &options).unwrap());
    compiler.json_schema(schema, &JsonOptions::default()).unwrap()
}

#[test]
fn a_budget_that_is_too_small_names_the_least() {
    let error = within(&compile(NAMED), 8).unwrap_err();
    assert_eq!(error, MatchError::BudgetTooSmall { given: 8, least: Some(9) });
    assert_eq!(error.to_string(), "a budget of 8 tokens is too small: the output needs 9");
}

#[test]
fn masks_narrow_only_at_the_end() {
    let grammar = compile(NAMED);
    let mut matcher = within(&grammar, 30).unwrap();
    assert!(tokens(r#"{"a":"xy"#).iter().all(|&token| matcher.accept(token).unwrap()));
    assert_eq!(mask(&mut matcher), mask(&mut after(&grammar, r#"{"a":"xy"#).unwrap()));
    assert!(!matcher.was_narrowed());
    assert_eq!(matcher.validate(&tokens(&"z".repeat(30))), Ok(19));
    assert!(tokens(&"z".repeat(19)).iter().all(|&token| matcher.accept(token).unwrap()));
    assert_eq!(tokens_in(&mask(&mut matcher)), tokens("\""));
    assert!(matcher.was_narrowed() && matcher.fork().was_narrowed());
    matcher.rollback(19).unwrap();
    assert!(!matcher.was_narrowed());
    assert_eq!(matcher.validate(&tokens(&"z".repeat(30))), Ok(19));
}

#[test]
fn the_largest_budget_changes_nothing() {
    let grammar = compile(NAMED);
    let mut matcher = within(&grammar, usize::MAX).unwrap();
    assert_eq!(mask(&mut matcher), mask(&mut grammar.matcher()));
    assert_eq!(matcher.validate(&tokens(r#"{"a":"","b":[[1]]}"#)), Ok(18));
}

#[test]
fn rollback_and_fork_keep_the_budget() {
    let schema = r#"{"type":"array","minItems":3,"uniqueItems":true}"#;
    let grammar = MIXED.json_schema(schema, &JsonOptions::default()).unwrap();
    let (mut matcher, mut random) = (within(&grammar, 20).unwrap(), Rng::with_seed(1));
    for _ in 0..40 {
        matcher = waste(matcher.fork(), 20, &mut random, false, schema);
        matcher.rollback(random.usize(1..=matcher.tokens().len())).unwrap();
        let mut fresh = within(&grammar, 20).unwrap();
        assert!(matcher.tokens().iter().all(|&token| fresh.accept(token).unwrap()));
        assert_eq!(mask(&mut matcher), mask(&mut fresh), "{}", text_of(&fresh));
    }
}

#[test]
fn with_no_stop_token_the_output_ends_at_the_limit() {
    let options = MatcherOptions { stop_tokens: Some(Vec::new()), max_tokens: Some(2) };
    let mut matcher = compile(r#"{"type":"integer"}"#).matcher_with(&options).unwrap();
    assert!(matcher.accept(b'1'.into()).unwrap() && !matcher.is_stopped());
    assert!(matcher.accept(b'2'.into()).unwrap() && matcher.is_stopped());
}

#[test]
fn the_way_out_is_counted_in_real_tokens() {
    let grammar = on(&["{\"a\":\"", "\"}", "x", "\"", "<stop>"], 4, NAMED);
    assert_eq!(least_budget(&grammar), Some(3));
    let mut matcher = within(&grammar, 1000).unwrap();
    assert!(matcher.accept(0).unwrap());
    // No token spells a lone `}`.
    assert_eq!(tokens_in(&mask(&mut matcher)), [1, 2]);
    assert_eq!(least_budget(&on(&["{", "<stop>"], 1, NAMED)), None);
}

#[test]
fn a_last_optional_member_that_just_fits_is_offered() {
    let tokens = ["{\"", "on", "\":", "true", "\"\"", "{}", "}", "0", "a", "\"", "<stop>"];
    for (kind, value) in [("boolean", 3), ("string", 4), ("object", 5)] {
        let schema = format!(r#"{{"type":"object","properties":{{"on":{{"type":"{kind}"}}}}}}"#);
        let mut matcher = within(&on(&tokens, 10, &schema), 6).unwrap();
        assert_eq!(matcher.validate(&[0, 1, 2, value, 6, 10]), Ok(6), "{kind}");
    }
}

#[test]
fn a_stop_token_of_the_matcher_spells_nothing() {
    let grammar = on(&["true", "tr", "ue", "<stop>"], 3, r#"{"const":true}"#);
    assert_eq!(least_budget(&grammar), Some(2));
    let options = MatcherOptions { stop_tokens: Some(vec![0]), max_tokens: Some(2) };
    let error = grammar.matcher_with(&options).unwrap_err();
    assert_eq!(error, MatchError::BudgetTooSmall { given: 2, least: Some(3) });
}

#[test]
fn a_way_out_that_takes_too_much_work_is_refused_by_name() {
    let limits = Limits { step_work: 20_000, ..Default::default() };
    let options = CompilerOptions { limits, ..Default::default() };
    let compiler = Compiler::with_options(MIXED.vocabulary().clone(), options);
    let compile = |count: usize| {
        let schema = format!(r#"{{"type":"object","minProperties":{count}}}"#);
        compiler.json_schema(&schema, &JsonOptions::default()).unwrap()
    };
    let refusal = MatchError::StepWork { limit: 20_000 };
    assert_eq!(within(&compile(1000), 10_000).unwrap_err(), refusal);

    let mut matcher = within(&compile(20), 130).unwrap();
    assert!(matcher.accept(b'{'.into()).unwrap() && matcher.accept(b'"'.into()).unwrap());
    assert_eq!(matcher.fill_mask(&mut [0; 64]), Err(refusal));
    assert_eq!(matcher.accept(b'a'.into()), Ok(true));
}
