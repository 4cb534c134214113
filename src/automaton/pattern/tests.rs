use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use super::compile;
use crate::automaton::language::Language;
use crate::automaton::testing::{all_texts, cases, random_pattern, random_text};
use crate::automaton::text::UNBOUNDED;
use crate::error::ErrorKind;
use crate::limits::Fuel;

fn language(source: &str) -> Language {
    compile(source, &mut Fuel::default()).unwrap_or_else(|error| panic!("{source}: {error}"))
}

fn check_against_oracle(source: &str, flags: &str, texts: &[String]) {
    let (language, oracle) = (language(source), regress::Regex::with_flags(source, flags).unwrap());
    for text in texts {
        assert_eq!(language.matches(text), oracle.find(text).is_some(), "{source} on {text:?}");
    }
}

#[test]
fn random_patterns_with_look_around_match_as_a_backtracker_does() {
    let (mut rng, texts) = (Rng::with_seed(1), all_texts("abA \n", 4));
    let pieces: [&[&str]; 4] = [
        &["a", "b", " ", ".", "[ab]", "[^a]", r"\w", r"\S"],
        &["^", "$", r"\b", r"\B"],
        &["(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?i:", "(?m:", "(?s:"],
        &["*", "+", "?", "*?", "{2}", "{0,2}", "{1,3}", "{2,}", "{3,}"],
    ];
    for round in 0..1500 {
        let source = random_pattern(&mut rng, pieces, 2);
        check_against_oracle(
            &if round % 2 == 0 { source } else { format!("^(?:{source})$") },
            "u",
            &texts,
        );
    }
}

#[test]
fn random_counted_patterns_match_as_a_backtracker_does() {
    let mut rng = Rng::with_seed(2);
    let quantifiers = ["?", "{9}", "{0,9}", "{2,10}", "{9,}", "{1,4}"];
    let flat: [&[&str]; 4] =
        [&["a", "b", ".", "(?:ab|bb)", "(?:a$)"], &["^", "$"], &[], &quantifiers];
    let frames = [
        "^X$",
        "^(?:X)$",
        "^b(?:X)?a$",
        "^(?=X$)",
        "^(?=X$)a*b*$",
        "^(?=.{0,19}$)(?:X)$",
        "(?=^X$)",
        "^(?!X$)",
        "X",
        "^(?:X){0,3}$",
    ];
    for _ in 0..2000 {
        let source =
            frames[rng.usize(..frames.len())].replace('X', &random_pattern(&mut rng, flat, 0));
        let language = language(&source);
        let mut texts = Vec::from_iter((0..30).map(|length| "a".repeat(length)));
        for loose in [Language { min: 0, max: UNBOUNDED, ..language.clone() }, language] {
            if loose.dfa.can_finish(loose.dfa.start(), loose.min, loose.max) {
                texts.extend((0..20).map(|_| random_text(&loose, 24, &mut rng)));
            }
        }
        texts.extend(
            (0..30).map(|length| String::from_iter((0..length).map(|_| rng.char('a'..='b')))),
        );
        check_against_oracle(&source, "u", &texts);
    }
}

#[test]
fn dropping_covered_threads_changes_no_language() {
    let mut rng = Rng::with_seed(5);
    let pieces: [&[&str]; 4] = [
        &["a", "b", "c", "[ab]"],
        &["$", r"\B", "(?!b)"],
        &["(?:"],
        &["?", "*", "{0,2}", "{1,3}", "{2,}", "{2}"],
    ];
    for _ in 0..1500 {
        let body = format!("(?:{})", random_pattern(&mut rng, pieces, 1));
        let (min, more) = (rng.usize(..4), rng.usize(..3));
        let (counts, tail) = match rng.bool() {
            true => (format!("{{{min},}}"), format!("{body}*")),
            false => (format!("{{{min},{}}}", min + more), format!("(?:{body}|)").repeat(more)),
        };
        let frame = ["X", "^X", "aX", "X$", "^Xb", "^(?!X)"][rng.usize(..6)];
        let counted = frame.replace('X', &format!("{body}{counts}"));
        let written_out = language(&frame.replace('X', &(body.repeat(min) + &tail)));
        let counted_language = language(&counted);
        assert!(counted_language == written_out, "{counted}");
    }
}

#[test]
fn escapes_and_classes_mean_what_ecma_262_says() {
    let chars =
        ('\0'..='\u{17f}').chain("\u{1680}\u{180e}\u{2028}\u{200b}\u{212a}\u{feff}٣Ωω😀🙏".chars());
    let texts = Vec::from_iter(chars.map(String::from).chain(all_texts("a{}],1-", 4)));
    let modern = r"\s \S \d \W . [^] [] [\b] \cJ \cj \x41 \0 \u{1f600} \ud83d\ude00 \ud83d [^\ud83d]
        [\ud83d\ude00-\ud83d\ude4f] [\u0000-\udfff] [\udc00-\uffff] \p{L} \P{Lu} \p{Script=Greek} [^\p{Nd}\s]
        \p{Zl} \p{Cs} (?<name>a) [--a] [a-] [+--] (?i:[k-s]) (?i:[^ω]) (?i:\w) (?i:a(?-i:a)) [[a]";
    for source in modern.split_whitespace() {
        check_against_oracle(&format!("^{source}$"), "u", &texts);
    }
    let legacy =
        r"[\w-.] [.-\d] \- \_ \@ a{ a{1 a{1, a{,} {a} } ] \101 \7 \08 \400 [\1] \8 (?=a)*a [[:a:]]";
    for source in legacy.split_whitespace() {
        check_against_oracle(&format!("^{source}$"), "", &texts);
    }
}

#[test]
fn habits_of_other_dialects_are_read() {
    for (source, same) in [
        (r"\Aa\Z|\Ab\z", "^[ab]$"),
        ("(?i)^ab|c", "^[aA][bB]|[cC]"),
        ("(?P<word>a)(?#note)b", "ab"),
        (r"\x{e9}\U0001F600\pL", r"é😀\p{L}"),
    ] {
        assert_eq!(language(source), language(same), "{source}");
    }
}

#[test]
fn counted_repeats_move_into_the_window() {
    for (source, states, min, max) in [
        ("^[a-z]{1,255}$", 2, 1, 255),
        ("^x-[a-z]{3,50}$", 4, 5, 52),
        ("^.{0,100000}$", 2, 0, 100_000),
        ("^(ab){1000000,}$", 3, 2_000_000, UNBOUNDED),
        ("^[a-z]([a-z-]{0,61}[a-z])?$", 4, 0, 63),
        (r"^(?=.{1,255}$)a+(\.a+)*$", 3, 1, 255),
        (r"^$|^\d{1,99}$", 2, 0, 99),
        ("a.{0,100}b", 104, 0, UNBOUNDED),
        ("a.{50,}b", 54, 0, UNBOUNDED),
        ("a.{50}", 53, 0, UNBOUNDED),
        (r"^(?=.{1,255}$)(\w{1,63}\.){1,127}$", 66, 1, 255),
        ("[a-z]{1,100000}", 3, 0, UNBOUNDED),
    ] {
        let Language { dfa, min: low, max: high } = language(source);
        assert_eq!((dfa.state_count(), low, high), (states, min, max), "{source}");
    }
}

#[test]
fn refusals_name_the_cause_and_the_offset() {
    use ErrorKind::{Invalid, Unsupported};
    for (source, kind, offset) in [
        (r"(a)\1", Unsupported, 3),
        (r"\1(a)", Unsupported, 0),
        (r"(?<n>a)\k<n>", Unsupported, 7),
        ("(?P<n>a)(?P=n)", Unsupported, 8),
        ("a*+", Unsupported, 1),
        ("(?x)a", Unsupported, 0),
        ("a(b", Invalid, 1),
        ("ab)", Invalid, 2),
        ("a[b-", Invalid, 1),
        ("[xb-a]", Invalid, 2),
        ("a**", Invalid, 2),
        ("^{2}", Invalid, 1),
        ("a{2,1}", Invalid, 1),
        ("a{,3}", Invalid, 1),
        ("a\\", Invalid, 1),
        (r"\h", Invalid, 0),
        (r"\u12", Invalid, 0),
        (r"\u{110000}", Invalid, 0),
        (r"a\p{Nope}", Invalid, 1),
        ("(?<1>a)", Invalid, 0),
    ] {
        let error = compile(source, &mut Fuel::default()).unwrap_err();
        assert_eq!(error.kind(), kind, "{source}");
        assert!(error.to_string().contains(&format!("offset {offset}")), "{source}: {error}");
    }
}

#[test]
fn arbitrary_text_is_compiled_or_refused() {
    let mut rng = Rng::with_seed(3);
    let chars = Vec::from_iter(r"\\\()[]{}?*+|^$.,-<>=!:#019abcikpPuxé😀".chars());
    for _ in 0..20_000 {
        let source =
            String::from_iter((0..rng.usize(..9)).map(|_| chars[rng.usize(..chars.len())]));
        if let Err(error) = compile(&source, &mut Fuel::default()) {
            assert!(error.to_string().contains("offset"), "{source}: {error}");
        }
    }
}

#[test]
fn huge_patterns_are_refused_on_a_small_stack() {
    let check = || {
        let nested =
            |open: &str, close: &str, depth| open.repeat(depth) + "a" + &close.repeat(depth);
        assert!(language(&format!("^{}$", nested("(b|c", ")?", 256))).matches("ccb"));
        assert!(language(&nested("(?=.", ")", 24)).matches(&"a".repeat(25)));
        let error = compile(&nested("(?=.", ")", 25), &mut Fuel::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        for source in
            [&nested("(", ")", 100_000), "a.{40}$", "((a{999}){999}){999}", "(?=.*a.{30}$)b"]
        {
            assert_eq!(compile(source, &mut Fuel::default()).unwrap_err().kind(), ErrorKind::Limit);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

fn collect_patterns(schema: &Value, patterns: &mut BTreeSet<String>) {
    match schema {
        Value::Object(members) => {
            patterns.extend(schema["pattern"].as_str().map(String::from));
            patterns.extend(
                schema["patternProperties"].as_object().into_iter().flat_map(|m| m.keys().cloned()),
            );
            members.values().for_each(|member| collect_patterns(member, patterns));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_patterns(item, patterns)),
        _ => {}
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn real_patterns_compile_and_match_as_a_backtracker_does() {
    let (mut rng, mut patterns) = (Rng::with_seed(4), BTreeSet::new());
    cases("maskbench.jsonl.gz").for_each(|case| collect_patterns(&case["schema"], &mut patterns));
    let mut refused = Vec::new();
    for source in &patterns {
        let Ok(language) = compile(source, &mut Fuel::default()) else {
            refused.push(source);
            continue;
        };
        if language.dfa.can_finish(language.dfa.start(), language.min, language.max) {
            let oracle =
                regress::Regex::with_flags(source, "u").or_else(|_| regress::Regex::new(source));
            let oracle = oracle.unwrap_or_else(|error| panic!("{source}: {error}"));
            for _ in 0..5 {
                let mut text = random_text(&language, 10, &mut rng);
                assert!(oracle.find(&text).is_some(), "{source} on {text:?}");
                // A backtracker can take very long to give up on a long text.
                if text.pop().is_some() && text.len() < 16 {
                    assert_eq!(
                        language.matches(&text),
                        oracle.find(&text).is_some(),
                        "{source} on {text:?}"
                    );
                }
            }
        }
    }
    assert!(refused.len() * 200 < patterns.len(), "{refused:#?}");
}
