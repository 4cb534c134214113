//! Inputs that the fuzz targets found, cut down.

use maskwright::{Compiler, MatchError, Vocabulary, VocabularyOptions};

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
