//! Regexes, choices, GBNF and Lark, through the public API.

mod files;
mod growth;
mod inline_json;
mod random;
#[path = "../reference/mod.rs"]
mod reference;
mod syntax;

use maskwright::{Compiler, Grammar, Matcher, Vocabulary, VocabularyOptions};

const THINK: u32 = 256;
const END_THINK: u32 = 257;

/// Every byte as the token of its value, two special tokens, a stop token, then `words`.
fn compiler_with<W: AsRef<[u8]>>(words: &[W]) -> Compiler {
    Compiler::new(vocabulary_with(words))
}

fn vocabulary_with<W: AsRef<[u8]>>(words: &[W]) -> Vocabulary {
    let names = ["<think>", "</think>", "<|end|>"];
    let mut tokens: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
    tokens.extend(names.map(Vec::from));
    tokens.extend(words.iter().map(|word| word.as_ref().to_vec()));
    let options = VocabularyOptions {
        special_tokens: names.into_iter().map(String::from).zip(THINK..).collect(),
        stop_tokens: Some(vec![258]),
        size: None,
    };
    Vocabulary::new(tokens, &options).unwrap()
}

fn byte_compiler() -> Compiler {
    compiler_with::<&str>(&[])
}

fn bytes_of(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

fn checked_mask(matcher: &mut Matcher) -> Vec<u32> {
    reference::checked_mask(matcher, &String::new)
}

/// Whether the tokens are a whole output. Checks every mask on the way.
fn takes_tokens(grammar: &Grammar, tokens: &[u32]) -> bool {
    let mut matcher = grammar.matcher();
    let mut is_taken =
        |token| checked_mask(&mut matcher).contains(token) && matcher.accept(*token).unwrap();
    tokens.iter().all(&mut is_taken) && matcher.is_complete()
}

fn takes(grammar: &Grammar, text: &str) -> bool {
    takes_tokens(grammar, &bytes_of(text))
}

#[track_caller]
fn assert_language(grammar: &Grammar, accepted: &[&str], refused: &[&str]) {
    for text in accepted {
        assert!(takes(grammar, text), "{text:?} is refused");
    }
    for text in refused {
        assert!(!takes(grammar, text), "{text:?} is accepted");
    }
}
