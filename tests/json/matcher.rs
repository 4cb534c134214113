//! The matcher's operations.

use fastrand::Rng;
use maskwright::{
    Compiler, CompilerOptions, JsonOptions, MatchError, MatcherOptions, Vocabulary,
    VocabularyOptions,
};

use crate::support::*;

const STOP: u32 = 256;

fn tokens(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

#[test]
fn rollback_fork_and_refusals_keep_the_exact_mask() {
    let mut random = Rng::with_seed(2);
    for case in hard_cases().iter().filter(|case| case.accept[0].len() < 200) {
        let mut matcher = compile(&case.schema).matcher();
        let path = [tokens(&case.accept[0]), vec![STOP]].concat();
        let mut masks = Vec::new();
        for &token in &path {
            masks.push(mask(&mut matcher));
            assert!(matcher.accept(token).unwrap());
        }
        for _ in 0..20 {
            let place = random.usize(..path.len());
            let mut fork = matcher.fork();
            fork.rollback(path.len() - place).unwrap();
            let allowed = tokens_in(&masks[place]);
            let refused =
                (0..STOP).cycle().skip(random.usize(..256)).find(|token| !allowed.contains(token));
            assert!(!fork.accept(refused.unwrap()).unwrap());
            assert!(fork.accept(*random.choice(&allowed).unwrap()).unwrap());
            fork.rollback(1).unwrap();
            assert_eq!(fork.validate(&path[place..]).unwrap(), path.len() - place);
            assert_eq!((mask(&mut fork), fork.tokens()), (masks[place].clone(), &path[..place]));
            assert!(matcher.is_stopped() && !fork.is_stopped());
        }
        matcher.reset();
        assert_eq!(mask(&mut matcher), masks[0]);
    }
}

#[test]
fn a_stop_token_is_a_step_like_any_other() {
    let mut matcher = compile(r#"{"type":"integer"}"#).matcher();
    assert!(!matcher.accept(STOP).unwrap());
    assert_eq!(matcher.validate(&[b'1'.into(), STOP, b'2'.into()]).unwrap(), 2);
    assert!(matcher.accept(b'1'.into()).unwrap() && matcher.is_complete() && !matcher.is_stopped());
    assert!(matcher.accept(STOP).unwrap() && matcher.accept(STOP).unwrap());
    assert_eq!(tokens_in(&mask(&mut matcher)), [STOP]);
    matcher.rollback(1).unwrap();
    assert!(matcher.is_stopped());
    matcher.rollback(1).unwrap();
    assert!(matcher.accept(b'2'.into()).unwrap());
}

#[test]
fn a_matchers_own_stop_token_is_never_text() {
    let options = MatcherOptions { stop_tokens: Some(vec![b'x'.into()]), ..Default::default() };
    let mut matcher = compile(r#"{"type":"string"}"#).matcher_with(&options).unwrap();
    assert!(matcher.accept(b'"'.into()).unwrap());
    assert!(!checked_mask(&mut matcher, &String::new).contains(&b'x'.into()));
    assert!(matcher.accept(b'"'.into()).unwrap());
    assert_eq!(tokens_in(&mask(&mut matcher)), tokens("x"));
}

#[test]
fn without_stop_tokens_the_output_ends_on_completion() {
    let vocabulary = Vocabulary::new(["{", "}", "\""], &VocabularyOptions::default()).unwrap();
    let mut matcher =
        Compiler::new(vocabulary).json_schema("true", &JsonOptions::default()).unwrap().matcher();
    assert!(matcher.accept(0).unwrap() && matcher.accept(1).unwrap() && matcher.is_stopped());
    assert_eq!(mask(&mut matcher), [0]);
}

#[test]
fn a_missing_byte_is_an_error_and_not_a_finish() {
    let vocabulary = Vocabulary::new(["t", "r", "e"], &VocabularyOptions::default()).unwrap();
    let grammar = Compiler::new(vocabulary)
        .json_schema(r#"{"const":true}"#, &JsonOptions::default())
        .unwrap();
    let mut matcher = grammar.matcher();
    assert!(matcher.accept(0).unwrap() && matcher.accept(1).unwrap());
    assert_eq!(matcher.fill_mask(&mut [0]), Err(MatchError::NoToken));
    assert!(!matcher.is_complete() && !matcher.is_stopped());
}

#[test]
fn bad_calls_leave_the_matcher_usable() {
    let mut matcher = after(&compile("true"), "[").unwrap();
    let before = mask(&mut matcher);
    assert_eq!(matcher.accept(257), Err(MatchError::TokenOutOfRange { token: 257, size: 257 }));
    assert!(matcher.validate(&[b'1'.into(), u32::MAX]).is_err());
    assert_eq!(matcher.rollback(2), Err(MatchError::RollbackTooFar { asked: 2, accepted: 1 }));
    assert_eq!(
        matcher.fill_mask(&mut [0; 8]),
        Err(MatchError::ShortBuffer { needed: 9, given: 8 })
    );
    let mut wide = [u32::MAX; 11];
    matcher.fill_mask(&mut wide).unwrap();
    assert_eq!((&wide[..9], &wide[9..]), (&before[..], &[0, 0][..]));
}

#[test]
fn forced_bytes_run_to_the_next_choice() {
    let schema = r#"{"type":"object","properties":{"unit":{"enum":["celsius","cent"]}},"required":["unit"],"additionalProperties":false}"#;
    let compact = BYTES
        .json_schema(schema, &JsonOptions { max_whitespace: 0, ..Default::default() })
        .unwrap();
    assert_eq!(compact.matcher().forced_bytes().unwrap(), br#"{"unit":"ce"#);
    assert_eq!(after(&compact, r#"{"unit":"cen"#).unwrap().forced_bytes().unwrap(), b"t\"}");
    assert_eq!(after(&compile(schema), "{\"").unwrap().forced_bytes().unwrap(), b"unit\"");
    assert_eq!(after(&compile(schema), "{").unwrap().expected_bytes().unwrap(), b"\t\n\r \"");
}

#[test]
fn a_batch_equals_its_rows() {
    let compiler = Compiler::with_options(
        byte_vocabulary([]),
        CompilerOptions { threads: Some(3), ..Default::default() },
    );
    let grammar = compiler.json_schema("true", &JsonOptions::default()).unwrap();
    let text = r#"{"a": [1.5, true, "x\n"], "b": {}}"#;
    let mut matchers: Vec<_> =
        (0..200).map(|row| after(&grammar, &text[..row % text.len()]).unwrap()).collect();
    let mut batch = vec![7; 200 * 9];
    compiler.fill_masks(&mut matchers, &mut batch).unwrap();
    assert_eq!(batch, matchers.iter_mut().flat_map(mask).collect::<Vec<_>>());
    assert!(compiler.fill_masks(&mut matchers, &mut batch[1..]).is_err());

    let mut padded = vec![7; 400 * 11];
    compiler.fill_rows(matchers.iter_mut().zip(padded.chunks_mut(11).step_by(2))).unwrap();
    for (row, pair) in batch.chunks(9).zip(padded.chunks(22)) {
        assert_eq!(pair, [row, &[0; 2], &[7; 11]].concat());
    }
}
