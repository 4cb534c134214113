use std::sync::Arc;

use fastrand::Rng;

use super::dfa::{Dfa, StateId};
use super::expr::{Span, Tree};
use super::language::Language;
use super::nfa::Nfa;
use super::regex;
use super::testing::{all_texts, random_pattern};
use super::text::UNBOUNDED;
use crate::error::ErrorKind;
use crate::limits::{Fuel, Limits};

/// With every count written out in states.
fn dfa(source: &str) -> Dfa {
    let (mut tree, fuel) = (Tree::new(), &mut Fuel::default());
    let root = regex::translate(&mut tree, &regex_syntax::parse(source).unwrap(), fuel).unwrap();
    tree.into_dfa(root, Span::Whole, fuel).unwrap()
}

fn prepared(dfa: &Arc<Dfa>, min: u32, max: u32, fuel: &mut Fuel) -> Arc<Dfa> {
    Language { dfa: dfa.clone(), min, max }.prepared(fuel).unwrap().dfa
}

fn random_source(rng: &mut Rng) -> String {
    let atoms = ["a", "b", "é", "[ab]", "(?:aa)", "(?:bab)"];
    random_pattern(
        rng,
        [&atoms, &["^", "$"], &["(?:"], &["*", "+", "?", "{2}", "{1,3}", "{3,}"]],
        2,
    )
}

/// Whether `state` can finish in exactly `k` characters, for each `k` below `count`.
fn lengths(dfa: &Dfa, state: StateId, count: usize) -> Vec<bool> {
    let mut states = std::collections::BTreeSet::from([state]);
    let step = |_| {
        let accepts = states.iter().any(|&state| dfa.is_accepting(state));
        states = states.iter().flat_map(|&s| dfa.edges(s)).map(|edge| edge.target).collect();
        accepts
    };
    (0..count).map(step).collect()
}

#[test]
fn automata_match_as_a_backtracker_does() {
    let (mut rng, texts) = (Rng::with_seed(1), all_texts("abé", 5));
    for _ in 0..300 {
        let source = random_source(&mut rng);
        let oracle = regress::Regex::new(&format!("^(?:{source})$")).unwrap();
        let (dfa, language) =
            (dfa(&source), regex::compile(&source, &mut Fuel::default()).unwrap());
        for text in &texts {
            let expected = oracle.find(text).is_some();
            assert_eq!(
                (dfa.matches(text), language.matches(text)),
                (expected, expected),
                "{source} {text}"
            );
        }
    }
}

#[test]
fn set_operations_give_the_canonical_automaton() {
    let (mut rng, texts, fuel) = (Rng::with_seed(2), all_texts("abéz", 4), &mut Fuel::default());
    for _ in 0..200 {
        let sources = [random_source(&mut rng), random_source(&mut rng)];
        let [a, b] = [dfa(&sources[0]), dfa(&sources[1])];
        let (both, either) = (a.intersect(&b, fuel).unwrap(), a.union(&b, fuel).unwrap());
        let [not_a, not_b] = [&a, &b].map(|dfa| dfa.complement(fuel).unwrap());
        for text in &texts {
            assert_eq!(both.matches(text), a.matches(text) && b.matches(text));
            assert_eq!(not_a.matches(text), !a.matches(text));
        }
        assert_eq!(either, dfa(&sources.join("|")), "{sources:?}");
        assert_eq!(not_a.union(&not_b, fuel).unwrap().complement(fuel).unwrap(), both);
        assert!(a.union(&not_a, fuel).unwrap().is_any());
        assert!(a.intersect(&not_a, fuel).unwrap().is_empty());
    }
    assert_eq!(dfa("(?s).*"), Dfa::any());
    assert_eq!(Dfa::any().complement(fuel).unwrap().complement(fuel).unwrap(), Dfa::any());
}

#[test]
fn can_finish_is_exact_prepared_or_not() {
    let mut rng = Rng::with_seed(3);
    for round in 0..300 {
        let source = random_source(&mut rng);
        let mut dfa = Arc::new(dfa(&source));
        for state in 0..dfa.state_count().min(12) as StateId {
            let lengths = lengths(&dfa, state, 120);
            for (min, max) in (0..16).flat_map(|min| [0, 1, 2, 3, 6].map(|more| (min, min + more)))
            {
                if round % 2 == 0 {
                    dfa = prepared(&dfa, min, max, &mut Fuel::default());
                }
                let expected = lengths[min as usize..=max as usize].contains(&true);
                assert_eq!(
                    dfa.can_finish(state, min, max),
                    expected,
                    "{source} {state} {min} {max}"
                );
                assert_eq!(
                    dfa.can_finish(state, min, UNBOUNDED),
                    lengths[min as usize..].contains(&true)
                );
                assert!(!dfa.can_finish(state, max + 1, max));
            }
        }
    }
}

#[test]
fn huge_bounds_are_cheap_and_cost_the_same_twice() {
    let (pairs, billion) = (Arc::new(dfa("(ab)+")), 1_000_000_000);
    let costs = [(); 2].map(|()| {
        let mut fuel = Fuel::default();
        assert!(Arc::ptr_eq(&prepared(&pairs, billion, billion, &mut fuel), &pairs));
        fuel.spent()
    });
    assert!(costs[0] == costs[1] && costs[0] < 1000, "{costs:?}");
    assert!(
        pairs.can_finish(1, billion, billion) && !pairs.can_finish(1, billion + 1, billion + 1)
    );
    let fuel = &mut Fuel::default();
    assert_eq!(pairs.count(billion, billion, u64::MAX, fuel), 1);
    assert_eq!(pairs.count(11, billion, u64::MAX, fuel), u64::from(billion / 2 - 5));
    assert_eq!(pairs.words(billion, billion, 5, fuel), None);
    assert_eq!(pairs.clamp(1, billion, billion, 9), pairs.clamp(1, 5000, 5000, 9));
    assert_eq!(dfa("a*b*").count(billion, billion, 1 << 29, fuel), 1 << 29);
    let any = Dfa::any();
    assert_eq!(any.clamp(1, 0, 10, 9), (0, UNBOUNDED));
    assert_eq!(any.clamp(1, 50, 50, 9), any.clamp(1, billion, UNBOUNDED, 9));
    assert_eq!(any.count(0, 1, u64::MAX, fuel), 1 + 0x110000 - 0x800);
}

#[test]
fn a_clamped_window_reads_short_texts_alike() {
    let (mut rng, texts) = (Rng::with_seed(4), all_texts("abé", 3));
    for _ in 0..4000 {
        let source = random_source(&mut rng);
        let dfa = dfa(&source);
        let (state, min) = (rng.u32(..dfa.state_count() as u32), rng.u32(..30));
        let max = [min, min + 1, min + rng.u32(..20), UNBOUNDED][rng.usize(..4)];
        let dfa = prepared(&Arc::new(dfa), min, max, &mut Fuel::default());
        let clamped = dfa.clamp(state, min, max, 3);
        for text in &texts {
            let (end, read) =
                (text.chars().fold(state, |s, c| dfa.step(s, c)), text.chars().count() as u32);
            let outcome = |(min, max): (u32, u32)| {
                let steps =
                    max >= read && dfa.can_finish(end, min.saturating_sub(read), max - read);
                (steps, steps && min <= read && dfa.is_accepting(end))
            };
            assert_eq!(
                outcome(clamped),
                outcome((min, max)),
                "{source} {state} {min} {max} {text}"
            );
        }
    }
}

#[test]
fn counts_and_lists_agree_with_trying_every_text() {
    let (mut rng, mut texts) = (Rng::with_seed(5), all_texts("abé", 7));
    texts.sort();
    for _ in 0..400 {
        let source = random_source(&mut rng);
        let (dfa, min, max, cap) = (dfa(&source), rng.u32(..7), rng.u32(..8), rng.u64(1..60));
        let fits = |text: &&String| {
            dfa.matches(text) && (min..=max).contains(&(text.chars().count() as u32))
        };
        let expected: Vec<String> = texts.iter().filter(fits).cloned().collect();
        let count = expected.len() as u64;
        let fuel = &mut Fuel::default();
        assert_eq!(dfa.count(min, max, cap, fuel), count.min(cap), "{source} {min} {max}");
        assert_eq!(
            dfa.words(min, max, cap, fuel),
            (count <= cap).then_some(expected),
            "{source} {min} {max}"
        );
    }
}

#[test]
fn word_lists_give_the_canonical_automaton() {
    let (mut rng, texts) = (Rng::with_seed(6), all_texts("\0ab\u{d7ff}\u{e000}\u{10ffff}", 3));
    for _ in 0..200 {
        let words =
            Vec::from_iter((0..rng.usize(1..20)).map(|_| &texts[rng.usize(..texts.len())][..]));
        let listed = Dfa::from_words(words.iter().copied(), &mut Fuel::default()).unwrap();
        assert_eq!(listed, dfa(&words.join("|")), "{words:?}");
    }
    assert!(Dfa::from_words([], &mut Fuel::default()).unwrap().is_empty());
}

#[test]
fn a_long_word_list_is_past_no_limit_and_stays_small() {
    let mut rng = Rng::with_seed(7);
    let word = |_| String::from_iter((0..4).map(|_| rng.char('一'..='龥')));
    let words: Vec<String> = (0..100_000).map(word).collect();
    let dfa = Dfa::from_words(words.iter().map(String::as_str), &mut Fuel::default()).unwrap();
    assert!(
        dfa.state_count() > Limits::default().automaton_states && dfa.memory_bytes() < 16 << 20
    );
    assert!(words.iter().all(|word| dfa.matches(word) && !dfa.matches(&word[3..])));
}

#[test]
fn classes_cover_code_points_and_skip_surrogates() {
    let dfa = dfa("[a-c\u{d7ff}]x|\u{e000}");
    let first = dfa.class_of('a');
    assert_eq!(Vec::from_iter(dfa.class_ranges(first)), [('a', 'c'), ('\u{d7ff}', '\u{d7ff}')]);
    assert_eq!(dfa.classes_in(0xd800, 0xdfff).count(), 0);
    assert_eq!(Vec::from_iter(dfa.classes_in(0xd7ff, 0xe000)), [first, dfa.class_of('\u{e000}')]);
    assert_eq!(dfa.live_ascii(dfa.start()), 0b111 << b'a');
    assert_eq!(Dfa::any().live_ascii(1), u128::MAX);
}

#[test]
fn the_builder_makes_any_graph() {
    let mut nfa = Nfa::new();
    let [start, middle, end] = [(); 3].map(|()| nfa.add_state());
    nfa.add_chars(start, &[('x', 'z'), ('a', 'b'), ('b', 'c')], middle);
    nfa.add_epsilon(middle, start);
    nfa.add_epsilon(start, start);
    nfa.add_chars(middle, &[('!', '!')], end);
    nfa.set_accepting(end);
    nfa.set_accepting(middle);
    assert_eq!(nfa.determinize(start, &mut Fuel::default()).unwrap(), dfa("[a-cx-z]+!?"));
}

#[test]
fn assertions_of_the_rust_dialect() {
    for (source, same) in [
        (r"[aé]\b[ é]", "[aé] "),
        (r"[aé](?-u:\b)[ é]", "a[ é]"),
        (r"[a ]\<[a ]|x\>-|y\By", " a|x-|yy"),
        (r"[a\n](?m:^)b(?m:$)[c\n]", r"\nb\n"),
        (r"[\r\na](?mR:$)[\r\n]", r"[\na][\r\n]|\r\r"),
    ] {
        assert_eq!(dfa(source), dfa(same), "{source}");
    }
}

#[test]
fn a_large_table_of_lengths_stays_out_of_the_shared_automaton() {
    let shared = Arc::new(dfa("b(a{7})*|c(a{11})*|d(a{13})*|e(a{17})*"));
    let bytes = shared.memory_bytes();
    let own = prepared(&shared, 1_000_000, 1_000_000, &mut Fuel::default());
    assert!(own == shared && own.memory_bytes() > 100 * bytes && shared.memory_bytes() == bytes);
    assert!(own.can_finish(1, 1_000_000, 1_000_000) && !own.can_finish(1, 1_000_001, 1_000_001));
}

#[test]
fn flags_can_be_given_beside_a_regex() {
    let hir = regex::parse("^a . b{,2}", "imsx", &mut Fuel::default()).unwrap();
    assert_eq!(hir, regex_syntax::parse("(?ims)^a.b{0,2}").unwrap());
}

#[test]
fn regex_errors_have_a_kind_and_a_place() {
    let refusal = |source: &str| regex::compile(source, &mut Fuel::default()).unwrap_err();
    for (source, kind, column) in [
        ("é(a", ErrorKind::Syntax, 2),
        (r"(a)\1", ErrorKind::Unsupported, 4),
        (r"ab\p{Nope}", ErrorKind::Invalid, 3),
        (r"(?-u:\xff)", ErrorKind::Invalid, 6),
    ] {
        let error = refusal(source);
        assert_eq!(
            (error.kind(), error.fault().position.unwrap().column),
            (kind, column),
            "{source}"
        );
    }
    let deep = "(".repeat(5000) + &")".repeat(5000);
    for source in [&deep, ".*a.{40}", "((a{1000}b?){1000}c?){1000}", &r"(?i)\p{Any}".repeat(5000)] {
        assert_eq!(refusal(source).kind(), ErrorKind::Limit);
    }
}
