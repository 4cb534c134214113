//! Tokenizer files of every kind: a refusal, or a vocabulary whose masks agree with `allows`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use maskwright::{Compiler, JsonOptions, MatchError, Vocabulary, VocabularyOptions};

fuzz_target!(|content: &[u8]| {
    let vocabulary = match Vocabulary::from_bytes(content, &VocabularyOptions::default()) {
        Ok(vocabulary) if vocabulary.size() <= 2048 => vocabulary,
        Ok(_) => return,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let tokens = 0..vocabulary.size() as u32;
    for text in tokens.clone().filter_map(|token| vocabulary.text(token)) {
        assert_eq!(vocabulary.tokenize(text).map(|split| split.len()), Some(1));
    }
    let mut row = vec![0; vocabulary.mask_words()];
    let schema = r#"{"type": ["string", "array"], "maxLength": 5}"#;
    let grammar = Compiler::new(vocabulary).json_schema(schema, &JsonOptions::default());
    let mut matcher = grammar.unwrap().matcher();
    for step in 0..4 {
        // These vocabularies lack most bytes, so a dead end is legal. It must be reported.
        let result = matcher.fill_mask(&mut row);
        let is_set = |token: &u32| row[*token as usize / 32] >> (token % 32) & 1 != 0;
        let masked: Vec<_> = tokens.clone().filter(is_set).collect();
        let allowed: Vec<_> = tokens.clone().filter(|&id| matcher.allows(id).unwrap()).collect();
        assert_eq!(masked, allowed);
        if masked.is_empty() {
            return assert!(result == Err(MatchError::NoToken) || matcher.is_complete());
        }
        assert_eq!(matcher.accept(masked[(content.len() + step) % masked.len()]), Ok(true));
    }
});
