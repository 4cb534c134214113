//! Inputs that the fuzz targets found, cut down.

use maskwright::{Compiler, MatchError, MatcherOptions, Vocabulary, VocabularyOptions};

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
fn a_stop_token_inside_a_grammar_never_looks_like_a_finish() {
    let mut matcher = compiler().gbnf(r#"root ::= "a" <|end|> "b""#).unwrap().matcher();
    assert_eq!(matcher.accept(b'a'.into()), Ok(true));
    assert_eq!(matcher.fill_mask(&mut [0; 9]), Err(MatchError::NoToken));
    assert_eq!(matcher.accept(STOP), Ok(false));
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
