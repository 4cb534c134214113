//! What the fuzz targets share: an awkward vocabulary, small limits and a checked walk.

pub mod schemas;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use fastrand::Rng;
use maskwright::{
    CompileError, Compiler, CompilerOptions, Grammar, Limits, MatchError, Matcher, MatcherOptions,
    Vocabulary, VocabularyOptions,
};

/// Tokens that cross lexemes, split characters and escapes, or repeat another token's bytes.
#[rustfmt::skip]
const AWKWARD: &[&[u8]] = &[
    b"{\"", b"\":", b"\":\"", b"\",\"", b"\"}", b"\"]", b"\"\"", b"\"a\"", b"a\":", b"b\":1",
    b"\"},{\"", b"\"}]}", b"{}", b"[]", b"[[", b"]]", b"}}", b"],[", b"}]", b", ", b",\"", b" \"",
    b"  ", b"\n ", b" \n\t ", b" }", b"true", b"tr", b"ue,", b"false", b"null", b"ll}", b"0.",
    b"00", b"10", b"12", b"123", b".5", b"-1", b"-0", b"e-", b"e+1", b"1,", b"1]", b"2}", b"a",
    b"aa", b"ab", b"abc", b"ba", b" a", b"A1", b"a-b", b"a@b.c", b"aaaaaaaaaaaa", b"\\\"",
    b"\\\\", b"\\n", b"\\u", b"\\u00", b"u0061", b"\\ud83d", b"\\ude42", b"a\\", b"\\\"\"",
    b"\xc3\xa9", b"a\xc3", b"\xa9a", b"\xa9\"", b"\xe6\x97", b"\xa5\xe6", b"\xf0\x9f",
    b"\x99\x82", b"\xf0\x9f\x99\x82", b"\xed\xa0", b"\xc0\x80", b"((", b"))", b")+(", b"<a", b"a>",
    b"</", b"<call>", b"x<c", b">{\"", b"}</", b"\"}</call>",
];

/// The two special tokens come last, and the very last one stops.
const SPECIAL: [&str; 2] = ["<|mark|>", "<|end|>"];

/// Token `b` is the byte `b`, so every text can be spelled and no mask may be empty.
pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let bytes = (0..=255).map(|byte| vec![byte]);
    let tokens: Vec<_> = bytes.chain(AWKWARD.iter().map(|token| token.to_vec())).collect();
    let after_a_hole = tokens.len() as u32 + 1;
    let options = VocabularyOptions {
        special_tokens: SPECIAL.map(String::from).into_iter().zip(after_a_hole..).collect(),
        stop_tokens: Some(vec![after_a_hole + 1]),
        size: None,
    };
    Vocabulary::new(tokens, &options).unwrap()
});

/// A compiler with empty caches, so that an input fails alone or not at all.
pub fn compiler() -> Compiler {
    let limits = Limits {
        depth: 32,
        automaton_states: 2_000,
        alternatives: 200,
        compile_work: 500_000,
        step_work: 50_000,
        ..Limits::default()
    };
    let options = CompilerOptions { threads: Some(1), cache_bytes: 1 << 20, limits };
    Compiler::with_options(VOCABULARY.clone(), options)
}

/// Random choices that the input alone decides.
pub fn random_for(input: &str) -> Rng {
    Rng::with_seed(BuildHasherDefault::<DefaultHasher>::default().hash_one(input))
}

/// The grammar, once every message about it has been printed.
pub fn compiled(result: Result<Grammar, CompileError>) -> Option<Grammar> {
    let grammar = result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()?;
    assert!(grammar.warnings().iter().all(|warning| !warning.to_string().is_empty()));
    Some(grammar)
}

/// `None` at the work limit. Any other error is a finding.
pub fn within_limit<T>(result: Result<T, MatchError>) -> Option<T> {
    match result {
        Err(MatchError::StepWork { .. }) => None,
        other => Some(other.unwrap()),
    }
}

/// The tokens in the mask, of which there must be one at least.
pub fn masked_tokens(matcher: &mut Matcher) -> Option<Vec<u32>> {
    let vocabulary = matcher.grammar().compiler().vocabulary();
    let mut row = vec![0xdead_beef; vocabulary.mask_words()];
    let result = matcher.fill_mask(&mut row);
    assert_ne!(result, Err(MatchError::NoToken), "a dead end after {}", shown(matcher.tokens()));
    within_limit(result)?;
    let is_set = |token: &u32| row[*token as usize / 32] >> (token % 32) & 1 != 0;
    let tokens: Vec<_> = (0..32 * row.len() as u32).filter(is_set).collect();
    assert!(!tokens.is_empty(), "an empty mask after {}", shown(matcher.tokens()));
    Some(tokens)
}

/// Compares a mask with every token run through `reference`.
pub fn check_mask(masked: &[u32], reference: &mut Matcher) -> Option<()> {
    for token in 0..VOCABULARY.size() as u32 {
        let is_allowed = within_limit(reference.allows(token))?;
        assert_eq!(
            masked.binary_search(&token).is_ok(),
            is_allowed,
            "the mask and `allows` differ on {} after {}",
            shown(&[token]),
            shown(reference.tokens()),
        );
    }
    Some(())
}

/// The tokens for a message, with bars between them.
pub fn shown(tokens: &[u32]) -> String {
    let escaped = |&token| VOCABULARY.token_bytes(token).escape_ascii().to_string();
    format!("`{}`", tokens.iter().map(escaped).collect::<Vec<_>>().join("|"))
}

/// Draws tokens under the masks, half the time within a budget, and checks some of the masks.
/// Gives the output if it ends soon.
pub fn walk(grammar: &Grammar, random: &mut Rng) -> Option<Vec<u8>> {
    let max_tokens = random.bool().then(|| random.usize(1..40));
    let options = MatcherOptions { max_tokens, ..MatcherOptions::default() };
    let (mut matcher, mut text) = (grammar.matcher_with(&options).ok()?, Vec::new());
    let patience = random.usize(1..30);
    for step in 0..60 {
        let allowed = masked_tokens(&mut matcher)?;
        if random.u8(..8) == 0 {
            check_mask(&allowed, &mut matcher)?;
        }
        let wanted: &[u8] = match random.usize(..patience + step) {
            draw if draw >= patience => b"\"]})",
            draw if draw % 3 > 0 => b"\"{}[],:abc012tfn<",
            _ => b"",
        };
        let is_wanted =
            |token: &&u32| VOCABULARY.text(**token).is_none_or(|text| wanted.contains(&text[0]));
        let leaning: Vec<_> = allowed.iter().filter(is_wanted).collect();
        let token = *random.choice(leaning).or_else(|| random.choice(&allowed))?;
        let is_taken = within_limit(matcher.accept(token))?;
        assert!(is_taken, "{} is refused after {}", shown(&[token]), shown(matcher.tokens()));
        if matcher.is_stopped() {
            within_limit(matcher.output())?;
            return Some(text);
        }
        assert_ne!(Some(step + 1), max_tokens, "over budget after {}", shown(matcher.tokens()));
        text.extend_from_slice(VOCABULARY.token_bytes(token));
    }
    None
}

/// Compiles `text`, and walks its grammar twice.
pub fn compile_and_walk(
    text: &str,
    compile: impl FnOnce(&Compiler, &str) -> Result<Grammar, CompileError>,
) {
    if let Some(grammar) = compiled(compile(&compiler(), text)) {
        let random = &mut random_for(text);
        walk(&grammar, random);
        grammar.prepare();
        walk(&grammar, random);
    }
}

/// Whether `text` is a whole output. `None` at the work limit.
pub fn accepts(grammar: &Grammar, text: &str) -> Option<bool> {
    let mut tokens = VOCABULARY.tokenize(text.as_bytes())?;
    tokens.extend(VOCABULARY.stop_tokens());
    Some(within_limit(grammar.matcher().validate(&tokens))? == tokens.len())
}
