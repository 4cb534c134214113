//! Sequences of matcher operations against a reference that only ever moves forward.
//!
//! The first two bytes choose a constraint and a token budget. Each further pair is an operation
//! and its argument.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use maskwright::{
    Compiler, Grammar, JsonOptions, KeyOrder, MatchError, Matcher, MatcherOptions, ToolOptions,
};
use maskwright_fuzz::{VOCABULARY, check_mask, masked_tokens, shown};

/// The seeds of the other targets, in the order of their paths.
static GRAMMARS: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let compiler = Compiler::new(VOCABULARY.clone());
    let json = |key_order| JsonOptions { key_order, max_whitespace: 3, ..JsonOptions::default() };
    let mut grammars = Vec::new();
    let mut add = |target: &str, compile: &dyn Fn(&str) -> Result<Grammar, _>| {
        let folder = format!("{}/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
        let mut paths: Vec<_> =
            std::fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
        paths.sort();
        for path in paths {
            let grammar = compile(&std::fs::read_to_string(&path).unwrap());
            grammars.push(grammar.unwrap_or_else(|error| panic!("{}: {error}", path.display())));
        }
    };
    add("schema", &|text| compiler.json_schema(text, &json(KeyOrder::Ordered)));
    add("schema", &|text| compiler.json_schema(text, &json(KeyOrder::Any)));
    add("gbnf", &|text| compiler.gbnf(text));
    add("lark", &|text| compiler.lark(text));
    add("structural_tag", &|text| {
        let tag = compiler.structural_tag(text, &json(KeyOrder::Ordered));
        tag.or_else(|_| compiler.request(text, &ToolOptions::default()))
    });
    grammars
});

/// A matcher that has taken `history` and nothing else.
fn replay(start: &Matcher, history: &[u32]) -> Matcher {
    let mut matcher = start.fork();
    assert!(history.iter().all(|&token| matcher.accept(token).unwrap()), "{}", shown(history));
    matcher
}

fn compare(matcher: &mut Matcher, reference: &mut Matcher) {
    assert_eq!(matcher.tokens(), reference.tokens());
    assert_eq!(matcher.is_complete(), reference.is_complete());
    assert_eq!(matcher.is_stopped(), reference.is_stopped());
    check_mask(&masked_tokens(matcher).unwrap(), reference).unwrap();
}

/// The forced bytes leave no choice, one after another.
fn check_forced(matcher: &mut Matcher) {
    let mut fork = matcher.fork();
    for byte in matcher.forced_bytes().unwrap() {
        assert!(!fork.is_complete());
        assert_eq!(fork.expected_bytes().unwrap(), [byte]);
        assert_eq!(fork.accept(byte.into()), Ok(true));
    }
}

/// Every text that can be spelled byte by byte can be spelled by its token too.
fn check_splits(matcher: &mut Matcher) {
    for token in 256..VOCABULARY.size() as u32 {
        let Some(text) = VOCABULARY.text(token) else { continue };
        let bytes: Vec<u32> = text.iter().map(|&byte| byte.into()).collect();
        let by_bytes = matcher.validate(&bytes).unwrap() == bytes.len();
        assert_eq!(matcher.allows(token), Ok(by_bytes), "{}", shown(&[token]));
    }
}

fuzz_target!(|input: &[u8]| {
    let [constraint, budget, operations @ ..] = input else { return };
    let max_tokens = (*budget < 64).then_some(usize::from(*budget));
    let options = MatcherOptions { max_tokens, ..MatcherOptions::default() };
    let grammar = &GRAMMARS[usize::from(*constraint) % GRAMMARS.len()];
    let Ok(start) = grammar.matcher_with(&options) else { return };
    let (mut matcher, mut history) = (start.fork(), Vec::new());
    let mut aside = (start.fork(), Vec::new());
    let size = VOCABULARY.size() as u32;
    for &[operation, argument] in operations.as_chunks().0.iter().take(100) {
        let any_token = (u32::from(operation) >> 7 << 8 | u32::from(argument)) % (size + 2);
        match operation % 16 {
            0..8 => {
                let allowed = masked_tokens(&mut matcher).unwrap();
                let token = allowed[allowed.len() - 1 - any_token as usize % allowed.len()];
                assert_eq!(matcher.accept(token), Ok(true));
                history.push(token);
            }
            8 | 9 => {
                let is_masked = masked_tokens(&mut matcher).unwrap().contains(&any_token);
                match matcher.accept(any_token) {
                    Ok(is_taken) => assert_eq!(is_taken, is_masked),
                    Err(MatchError::TokenOutOfRange { .. }) => assert!(any_token >= size),
                    Err(error) => panic!("{error}"),
                }
                history.extend(is_masked.then_some(any_token));
            }
            10 => {
                let count = usize::from(argument % 8);
                let kept = history.len().checked_sub(count);
                assert_eq!(matcher.rollback(count).is_ok(), kept.is_some());
                history.truncate(kept.unwrap_or(usize::MAX));
            }
            11 if argument % 2 == 0 => aside = (matcher.fork(), history.clone()),
            11 => (aside, (matcher, history)) = ((matcher, history), aside),
            12 => {
                let draft = aside.1.get(usize::from(argument % 16)..).unwrap_or_default();
                let mut reference = replay(&start, &history);
                let taken = draft.iter().take_while(|&&id| reference.accept(id).unwrap()).count();
                assert_eq!(matcher.validate(draft), Ok(taken));
            }
            13 if argument == 0 => {
                matcher.reset();
                history.clear();
            }
            13 if max_tokens.is_none() => check_forced(&mut matcher),
            14 if max_tokens.is_none() => check_splits(&mut matcher),
            _ => compare(&mut matcher, &mut replay(&start, &history)),
        }
        assert!(matcher.is_stopped() || max_tokens.is_none_or(|most| history.len() < most));
    }
    compare(&mut matcher, &mut replay(&start, &history));
});
