//! A text as an ECMA-262 pattern against regress, and as a regex against the regex crate.

#![no_main]

use libfuzzer_sys::fuzz_target;
use maskwright::{Grammar, JsonOptions};
use maskwright_fuzz::{accepts, compiled, compiler, random_for, walk};
use serde_json::json;

/// regress backtracks, so it gets short texts only.
const LONGEST: usize = 6;

/// How a text is written as an output, and read back from one.
type Codec = (fn(&str) -> String, fn(String) -> String);

/// Checks outputs, and texts drawn from the pattern's own characters, against `oracle`.
fn compare(
    grammar: &Grammar,
    pattern: &str,
    (encode, decode): Codec,
    oracle: impl Fn(&str) -> Option<bool>,
) {
    let random = &mut random_for(pattern);
    for output in (0..2).filter_map(|_| walk(grammar, random)) {
        let text = decode(String::from_utf8(output).unwrap());
        assert_ne!(oracle(&text), Some(false), "generated {text:?}");
    }
    let alphabet: Vec<char> = pattern.chars().chain("aA0_ \né".chars()).collect();
    for length in (0..=LONGEST).chain(1..4) {
        let text: String = (0..length).filter_map(|_| random.choice(&alphabet)).collect();
        if let Some((found, expected)) = accepts(grammar, &encode(&text)).zip(oracle(&text)) {
            assert_eq!(found, expected, "on {text:?}");
        }
    }
}

/// regress takes memory for each round of a count, and errs on a repeat of a lone surrogate.
fn suits_regress(pattern: &str) -> bool {
    let mut numbers = pattern.split(|c: char| !c.is_ascii_digit());
    pattern.matches(['*', '+', '{']).count() < 5
        && !(pattern.contains('{') && numbers.any(|digits| digits.len() > 2))
        && !pattern.to_lowercase().replace(['{', '0'], "").contains(r"\ud")
}

fuzz_target!(|pattern: &str| {
    let compiler = compiler();
    let schema = json!({"type": "string", "pattern": pattern, "maxLength": LONGEST}).to_string();
    if let Some(grammar) = compiled(compiler.json_schema(&schema, &JsonOptions::default())) {
        let oracle =
            regress::Regex::with_flags(pattern, "u").ok().filter(|_| suits_regress(pattern));
        let as_json = |text: &str| json!(text).to_string();
        let from_json = |output: String| serde_json::from_str(&output).unwrap();
        compare(&grammar, pattern, (as_json, from_json), |text| {
            Some(oracle.as_ref()?.find(text).is_some())
        });
    }
    if let Some(grammar) = compiled(compiler.regex(pattern)) {
        // A byte order mark is no part of a regex.
        let pattern = pattern.trim_start_matches('\u{feff}');
        let build = |text: &str| regex::RegexBuilder::new(text).size_limit(1 << 18).build().ok();
        let oracle = build(pattern).and_then(|_| build(&format!(r"\A(?:{pattern})\z")));
        compare(&grammar, pattern, (str::to_owned, |output| output), |text| {
            Some(oracle.as_ref()?.is_match(text))
        });
    }
});
