//! Inputs that the fuzz targets found, cut down.

use maskwright::{Compiler, ErrorKind, MatchError, MatcherOptions, Vocabulary, VocabularyOptions};

const STOP: u32 = 256;

/// Token `b` is the byte `b`.
fn compiler() -> Compiler {
    let options = VocabularyOptions {
        special_tokens: vec![("<|end|>".into(), STOP)],
        stop_tokens: Some(vec![STOP]),
        size: None,
    };
    Compiler::new(Vocabulary::new((0..=255).map(|byte| [byte]), &options).unwrap())
}

#[test]
fn a_stop_token_that_more_must_follow_is_refused() {
    let compiler = compiler();
    for body in [
        r#""a" <|end|> "b""#,
        r#""c" | ("a" stop | "d") "b""#,
        r#"("a" stop){2,3}"#,
        r#""a" stop stop"#,
        r#""(" root ")" | stop"#,
    ] {
        let error = compiler.gbnf(&format!("root ::= {body}\nstop ::= <[256]>")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{body}");
        assert!(error.to_string().contains(r#"stop token "<|end|>""#), "{error}");
    }
    let tag = r#"{"type": "tag", "begin": {"type": "token", "token": 256}, "end": "b", "content": {"type": "any_text"}}"#;
    assert_eq!(
        compiler.structural_tag(tag, &Default::default()).unwrap_err().kind(),
        ErrorKind::Invalid
    );

    for body in [
        r#""a" <|end|>"#,
        r#"("a" stop "b"?)+"#,
        r#"(stop | [ab]) stop"#,
        r#"stop? "a" | never stop "b""#,
        r#"<[97,256]> stop"#,
    ] {
        let text = format!("root ::= {body}\nstop ::= <[256]>\nnever ::= never");
        let mut matcher = compiler.gbnf(&text).unwrap().matcher();
        assert_eq!(matcher.validate(&[b'a'.into(), STOP]), Ok(2), "{body}");
    }
}

#[test]
fn a_stop_token_of_the_matcher_alone_never_looks_like_a_finish() {
    let options = MatcherOptions { stop_tokens: Some(vec![b'b'.into()]), ..Default::default() };
    let mut matcher = compiler().regex("abc").unwrap().matcher_with(&options).unwrap();
    assert_eq!(matcher.accept(b'a'.into()), Ok(true));
    assert_eq!(matcher.fill_mask(&mut [0; 9]), Err(MatchError::NoToken));
    assert_eq!(matcher.accept(b'b'.into()), Ok(false));
}

#[test]
fn repeats_that_defeat_a_backtracker_are_read_as_in_ecma_262() {
    for (pattern, text) in [("(a(){4294967296}.)848", "ab848"), (r"83d\\ude42*?D", "83dD")] {
        let schema = format!(r#"{{"pattern": "{pattern}"}}"#);
        let mut matcher = compiler().json_schema(&schema, &Default::default()).unwrap().matcher();
        assert!(format!("{text:?}").bytes().all(|byte| matcher.accept(byte.into()) == Ok(true)));
    }
}

#[test]
fn a_budget_tells_apart_tokens_that_can_be_cut_in_several_ways() {
    let words = ["aa", "abb", "\\ud83d", "a0a0a", "aaaaaaaaaaaa"].map(Vec::from);
    let tokens = (0..=255).map(|byte| vec![byte]).chain([b"<|end|>".into()]).chain(words);
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    let compiler = Compiler::new(Vocabulary::new(tokens, &options).unwrap());
    for (text, budget) in [("root ::= [^= Kc]{2,}{32}", 11), ("root ::= [^= Kc]{2,}+{8}", 7)] {
        let options = MatcherOptions { max_tokens: Some(budget), ..Default::default() };
        let mut matcher = compiler.gbnf(text).unwrap().matcher_with(&options).unwrap();
        let mut mask = [0; 9];
        matcher.fill_mask(&mut mask).unwrap();
        for token in 0..262 {
            let is_set = mask[token as usize / 32] >> (token % 32) & 1 != 0;
            assert_eq!(matcher.allows(token), Ok(is_set), "{text}: {token}");
        }
    }
}
