//! Work stays bounded as outputs, counts and grammars grow.

use maskwright::{Compiler, CompilerOptions, ErrorKind, Limits, MatchError, Matcher};

use crate::{
    assert_language, byte_compiler, bytes_of, checked_mask, compiler_with, vocabulary_with,
};

fn compiler_with_step_work(step_work: u64) -> Compiler {
    let limits = Limits { step_work, ..Limits::default() };
    let vocabulary = vocabulary_with(&["((", "))", "a,", ",a", "aa", "ab"]);
    Compiler::with_options(vocabulary, CompilerOptions { limits, ..CompilerOptions::default() })
}

fn feed(matcher: &mut Matcher, text: &str) -> Result<(), MatchError> {
    let mut row = vec![0; matcher.grammar().compiler().vocabulary().mask_words()];
    bytes_of(text).into_iter().try_for_each(|token| {
        matcher.fill_mask(&mut row)?;
        matcher.accept(token).map(|is_allowed| assert!(is_allowed))
    })
}

#[test]
fn steps_of_deterministic_grammars_stay_within_a_constant() {
    let compiler = compiler_with_step_work(200);
    let deep = "(".repeat(50_000) + "a" + &")".repeat(50_000);
    let list = "a,".repeat(50_000) + "a";
    let item = "\nitem ::= \"a\" | \"(\" root \")\"";
    for (rules, text) in [
        ("root ::= item \",\" root | item", &list),
        ("root ::= item rest\nrest ::= | \",\" item rest", &list),
        ("root ::= item (\",\" other)? nothing\nother ::= root\nnothing ::= | nothing", &list),
        ("root ::= root \",\" item | item", &list),
        ("root ::= before item\nbefore ::= | root \",\"", &list),
        ("root ::= item (\",\" item){0,1000000}", &list),
        ("root ::= item (\",\" root)?", &deep),
    ] {
        let mut matcher = compiler.gbnf(&(rules.to_owned() + item)).unwrap().matcher();
        feed(&mut matcher, text).unwrap_or_else(|error| panic!("{rules}: {error}"));
        assert!(matcher.is_complete());
    }
}

#[test]
fn rollback_is_exact_once_unused_frames_are_freed() {
    let grammar =
        compiler_with_step_work(200).gbnf(r#"root ::= "a" | "(" root ")" | "[" root "]""#).unwrap();
    let mut matcher = grammar.matcher();
    for _ in 0..2 {
        feed(&mut matcher, &"(".repeat(80_000)).unwrap();
        matcher.rollback(10_000).unwrap();
        feed(&mut matcher, "[([a])]").unwrap();
        feed(&mut matcher, &")".repeat(69_999)).unwrap();
        assert_eq!(checked_mask(&mut matcher), bytes_of(")"));
        matcher.reset();
    }
}

#[test]
fn readings_that_differ_only_in_the_past_become_one() {
    let compiler = compiler_with_step_work(200);
    for source in [
        r#"root ::= group*  group ::= ("a" | "(" root ")")+"#,
        r#"root ::= (group "b"?){0,100000}  group ::= ("a" | "(" root ")")+"#,
    ] {
        feed(&mut compiler.gbnf(source).unwrap().matcher(), &"a".repeat(5000)).unwrap();
    }
}

#[test]
fn ambiguity_runs_into_the_limit_and_leaves_the_matcher_usable() {
    let grammar = compiler_with_step_work(2000)
        .gbnf(r#"root ::= "a" root "a" | "b" root "b" | "a""#)
        .unwrap();
    let mut matcher = grammar.matcher();
    assert_eq!(feed(&mut matcher, &"a".repeat(5000)), Err(MatchError::StepWork { limit: 2000 }));
    matcher.rollback(matcher.tokens().len() - 2).unwrap();
    feed(&mut matcher, "babaa").unwrap();
    assert!(matcher.is_complete());
}

#[test]
fn huge_and_nested_counts_compile() {
    let compiler = byte_compiler();
    let huge =
        compiler.gbnf(r#"root ::= (("ab" | "c"){2,4000000000}){3,4000000000} [0-9]{0,4000000000}"#);
    assert_language(&huge.unwrap(), &["cccccc", "abcabcabcc12"], &["ccccc", "cccccca"]);
    let nested =
        compiler.regex(r"((((a{1000}){1000}){1000}){1000})?b|(\w{2,50} ?){2,500}\.").unwrap();
    assert_language(&nested, &["b", "abcd.", "ab cd ef."], &["aab", "abc.", "ab c."]);
    let too_large = compiler.gbnf(r#"root ::= "a"{99999999999}"#).unwrap_err();
    assert_eq!(too_large.kind(), ErrorKind::Limit);
}

#[test]
fn a_long_count_of_characters_with_escapes_is_exact() {
    let compiler = byte_compiler();
    for (min, max) in [(0, 5000), (1, 2731), (3000, 3000), (2800, 7001), (4000, usize::MAX)] {
        let bound = if max == usize::MAX { String::new() } else { max.to_string() };
        let source = format!(r#"root ::= ([a-z] | "%" [0-9]){{{min},{bound}}}"#);
        let mut matcher = compiler.gbnf(&source).unwrap().matcher();
        for count in 0..=max.min(8000) {
            assert_eq!(matcher.is_complete(), count >= min, "{count} in {source}");
            let tokens = bytes_of(if count % 7 == 0 { "%1" } else { "a" });
            let is_taken = tokens.into_iter().all(|token| matcher.accept(token).unwrap());
            assert_eq!(is_taken, count < max, "{count} in {source}");
        }
    }
}

#[test]
fn a_regex_whose_automaton_would_explode_runs_on_the_parser() {
    let grammar = byte_compiler().regex("([a-z]*a[a-z]{24})+").unwrap();
    let tail = "b".repeat(24);
    assert_language(
        &grammar,
        &[&format!("a{tail}"), &format!("baaba{tail}")],
        &[&format!("ab{tail}")],
    );
}

#[test]
fn a_choice_takes_a_hundred_thousand_strings() {
    let random = &mut fastrand::Rng::with_seed(1);
    let words: Vec<String> =
        (0..100_000).map(|_| (0..16).map(|_| random.alphanumeric()).collect()).collect();
    let grammar = byte_compiler().choice(&words).unwrap();
    assert_language(
        &grammar,
        &[&words[0], &words[99_999]],
        &["", &words[7][..15], &words[..2].concat()],
    );
}

#[test]
fn a_long_token_is_not_cut_in_every_possible_way() {
    let runs = (2..=80).flat_map(|length| ["", "b", "!"].map(|end| "a".repeat(length) + end));
    let compiler = compiler_with(&runs.collect::<Vec<_>>());
    for options in
        [r#""a"+"#, r#""a"+ | [a-z]+ | [^!]{1,50} | "a" | "aa""#, r#""a" | "a"+ "b"? | [a-z]"#]
    {
        let grammar =
            compiler.gbnf(&format!(r#"root ::= ({options} | "(" root ")")* "!""#)).unwrap();
        assert_language(&grammar, &["aa(a!)!"], &["a!a"]);
    }
}
