//! Every scan must equal running each token through the scanner.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::regex;
use crate::automaton::scanner::Scanner;
use crate::automaton::spelling::Spelling;
use crate::automaton::text::{Text, TextState, UNBOUNDED};
use crate::bits::get_bit;
use crate::limits::Fuel;
use crate::vocab::VocabularyOptions;

/// Bits of text at the edges of symbols, escapes and UTF-8, whole and broken.
#[rustfmt::skip]
const ODD_PIECES: [&[u8]; 44] = [
    b" ", b" ", b".", b"-", b"_", b"@", b"%", b"/", b",", b"\"", b"\\", b"\\n", b"\\u00e", b"\n", b"\t",
    b"\x0c", b"\x01", b"\x7f", b"0", b"7", b"A", b"Q", b"\xc3\xa9", b"\xc3\x97", b"\xc2\xa0", b"\xd0\xb6",
    b"\xd1\x91", b"\xe2\x80\xa8", b"\xe2\x80\x94", b"\xe4\xb8\xad", b"\xf0\x9f\x98\x80", b"\xc3",
    b"\xd0", b"\xe2\x80", b"\xe5", b"\xed", b"\xed\xa0", b"\xf4", b"\x80", b"\xff",
    b"\xcc\x81", b"\xd9\xa3", b"\xe0\xa4", b"\xc2",
];

/// Mostly words, like a real vocabulary, but with far more tokens that mix everything.
fn odd_vocabulary(random: &mut Rng) -> Vocabulary {
    let mut tokens: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
    for _ in 0..7000 {
        let mut token = [&b" "[..], b" a", b"a", b"n", b"", b""][random.usize(..6)].to_vec();
        let oddness = [0, 0, 10, 30, 100][random.usize(..5)];
        let length = if random.u32(..200) == 0 { 200 } else { 9 };
        for _ in 0..random.usize(..length) {
            if random.u32(..100) < oddness {
                token.extend(ODD_PIECES[random.usize(..ODD_PIECES.len())]);
            } else {
                token.push(random.lowercase() as u8);
            }
        }
        tokens.push(token);
    }
    Vocabulary::new(tokens, &VocabularyOptions::default()).unwrap()
}

fn random_regex(random: &mut Rng, depth: u32) -> String {
    #[rustfmt::skip]
    const ATOMS: [&str; 22] = [
        "[a-z]", "[a-z]", "[a-z ]", "[a-zA-Z0-9_-]", "[a-km-z1-9]", "[A-Z]", ".", "(?s:.)", r"\S",
        r"[^\n\u2028]", "[^@\"]", "[a-zа-я]", r"[a-z\u00c0-\u00ff ]", r"[^\x00-\x7f]", r"[a-z\x0b\u2028]",
        " ", r"\.", "@", "an", "%[0-9a-f]", r"\pL", r"[^\pM\u2014]",
    ];
    const REPEATS: [&str; 9] = ["", "", "*", "*", "+", "+", "?", "{3}", "{1,6}"];
    let mut part = || random_regex(random, depth.saturating_sub(1));
    let body = match depth {
        0 => ATOMS[random.usize(..ATOMS.len())].to_owned(),
        _ => [part(), part()].join(["", "", "|"][random.usize(..3)]),
    };
    let repeat =
        if depth > 0 && random.bool() { "" } else { REPEATS[random.usize(..REPEATS.len())] };
    format!("(?:{body}){repeat}")
}

/// The tokens inside and the exits, from one token at a time.
fn reference(
    vocabulary: &Vocabulary,
    prefix: &[u8],
    (text, start): (Text, TextState),
    follow: &ByteSet,
) -> (Vec<u32>, Vec<NodeId>) {
    let (mut inside, mut exits) = (Vec::new(), BTreeSet::new());
    for token in 0..vocabulary.size() as u32 {
        let bytes = vocabulary.text(token).unwrap_or_default();
        if !bytes.starts_with(prefix) || bytes == prefix {
            continue;
        }
        let mut ends = Vec::new();
        let last = (prefix.len()..bytes.len()).try_fold(start, |state, at| {
            ends.extend((text.is_final(state) && follow.contains(bytes[at])).then_some(at));
            text.step(state, bytes[at])
        });
        match last {
            Some(_) => inside.push(token),
            None => exits.extend(ends.iter().map(|&end| node_of(vocabulary, &bytes[..end]))),
        }
    }
    (inside, exits.into_iter().collect())
}

fn node_of(vocabulary: &Vocabulary, prefix: &[u8]) -> NodeId {
    prefix.iter().fold(Trie::ROOT, |node, &byte| vocabulary.trie().child(node, byte).unwrap())
}

/// Returns how many tokens are inside.
fn check(vocabulary: &Vocabulary, source: &str, language: &Language, random: &mut Rng) -> usize {
    let spelling = [Spelling::Raw, Spelling::Json, Spelling::FreeJson][random.usize(..3)];
    let text = Text { dfa: &language.dfa, spelling };
    let min = language.min.max([0, 0, 0, 2, 7][random.usize(..5)]);
    let max = language.max.min([UNBOUNDED, UNBOUNDED, min + 1, 8, 30, 150][random.usize(..6)]);
    let mut state = TextState::new(language.dfa.start(), min, max);
    if !language.dfa.can_finish(state.state, min, max) {
        return 0;
    }
    for _ in 0..random.usize(..4) {
        let piece = if random.bool() { b"a" } else { ODD_PIECES[random.usize(..ODD_PIECES.len())] };
        state = piece.iter().try_fold(state, |at, &byte| text.step(at, byte)).unwrap_or(state);
    }
    let prefix = [&b""[..], b"", b"", b" ", b"a", b" a", b"  ", b"an"][random.usize(..8)];
    let follow = match random.u32(..5) {
        0 => ByteSet::ALL,
        1 => (0..random.u32(..20)).map(|_| random.u8(..)).collect(),
        2 => ByteSet::of(b" \n,.A"),
        _ => ByteSet::QUOTE,
    };

    let region = Region { trie: vocabulary.trie(), node: node_of(vocabulary, prefix) };
    let Scan { inside, mut exits } = scan(vocabulary, region, Lexeme::Text(text, state), &follow);
    let mut inside = match inside {
        TokenSet::Sparse(tokens) => tokens.to_vec(),
        TokenSet::Dense(row) => (0..32 * row.len() as u32).filter(|&t| get_bit(&row, t)).collect(),
    };
    inside.sort_unstable();
    exits.sort_unstable();
    let expected = reference(vocabulary, prefix, (text, state), &follow);
    let case = format!("{source} {spelling:?} {state:?} after {prefix:?}, then {follow:?}");
    assert!(inside == expected.0, "tokens of {case}");
    assert!(exits == expected.1, "exits of {case}");
    inside.len()
}

#[test]
fn random_automata_on_an_odd_vocabulary() {
    let mut random = Rng::with_seed(1);
    let vocabulary = odd_vocabulary(&mut random);
    let mut wide = 0;
    for _ in 0..500 {
        let depth = random.u32(..3);
        let source = random_regex(&mut random, depth);
        let Ok(language) = regex::compile(&source, &mut Fuel::default()) else { continue };
        for _ in 0..6 {
            wide += usize::from(check(&vocabulary, &source, &language, &mut random) > 500);
        }
    }
    assert!(wide > 400, "only {wide} states were wide");
}

fn real_vocabulary() -> Vocabulary {
    let encoding = tiktoken_rs::cl100k_base().unwrap();
    let tokens = (0..100_256).map(|id| encoding.decode_bytes(&[id]).unwrap());
    Vocabulary::new(tokens, &VocabularyOptions::default()).unwrap()
}

/// A poor run gives right masks slowly, so only this test would notice one.
#[test]
fn runs_leave_few_tokens_to_the_walk() {
    let vocabulary = real_vocabulary();
    for (source, length) in [
        ("(?s:.){0,12}", Some(12)),
        (r"[^/].+[^/]", None),
        (r"\S+", None),
        (r"[\pL ]+", None),
        (r"....-..-..", Some(4)),
        (r"[a-z]{3}[0-9]{4}", Some(3)),
        (r"[a-z0-9_]+(\.[a-z0-9_]+)*@[a-z]+\.com", None),
        (r"([a-zA-Z/.]|%[0-9a-f]{2})*", None),
        (r"[a-z]{1,5}(/[a-z/]*)?", Some(5)),
        (r"(?s:.)*(error|warning)(?s:.)*", None),
    ] {
        let Language { dfa, min, max } = regex::compile(source, &mut Fuel::default()).unwrap();
        let text = Text { dfa: &dfa, spelling: Spelling::Json };
        let mut runs = runs::Runs::new(text, vocabulary.index());
        let run = runs.best(TextState::new(dfa.start(), min, max));
        assert_eq!(run.length, length, "{source}");
        assert!(runs.cost(&run) < 3000, "{source} leaves {}", runs.cost(&run));
    }
}

#[test]
fn a_forbidden_word_costs_its_rarest_letter() {
    let (vocabulary, mut random) = (real_vocabulary(), Rng::with_seed(3));
    for words in [&["quiet".to_owned()][..], &["maker".to_owned(), "size".to_owned()]] {
        let dfa = Arc::new(Dfa::avoiding(words, &[], &mut Fuel::default()).unwrap());
        let text = Text { dfa: &dfa, spelling: Spelling::Json };
        let mut runs = runs::Runs::new(text, vocabulary.index());
        let run = runs.best(TextState::new(dfa.start(), 0, UNBOUNDED));
        assert!(runs.cost(&run) < 9000, "{words:?} leaves {}", runs.cost(&run));
        let language = Language { dfa: dfa.clone(), min: 0, max: UNBOUNDED };
        (0..8).for_each(|_| _ = check(&vocabulary, &words[0], &language, &mut random));
    }
}

#[test]
fn a_forbidden_word_of_common_letters_has_a_second_run() {
    let (vocabulary, mut random) = (real_vocabulary(), Rng::with_seed(4));
    for words in ["the", "ration", "host\nship", "in\nrate"] {
        let list = Vec::from_iter(words.lines().map(String::from));
        let dfa = Arc::new(Dfa::avoiding(&list, &[], &mut Fuel::default()).unwrap());
        let text = Text { dfa: &dfa, spelling: Spelling::Json };
        let mut runs = runs::Runs::new(text, vocabulary.index());
        let start = TextState::new(dfa.start(), 0, UNBOUNDED);
        let first = runs.best(start);
        let second = runs.second(start, &first).unwrap();
        assert_eq!(first.unsure & second.unsure, 1 << b'\\', "{words}");
        let language = Language { dfa: dfa.clone(), min: 0, max: UNBOUNDED };
        (0..16).for_each(|_| _ = check(&vocabulary, words, &language, &mut random));
    }
}

#[test]
fn common_lexemes_on_a_real_vocabulary() {
    let vocabulary = real_vocabulary();
    let mut random = Rng::with_seed(2);
    for source in [
        "(?s:.)*",
        r"\S+",
        r"\p{L}+",
        "[a-zA-Z_][a-zA-Z0-9_]*",
        "[A-Z][a-z]+( [A-Z][a-z]+)*",
        r"[a-z0-9+_-]+(\.[a-z0-9+_-]+)*@[a-z0-9-]{1,20}(\.[a-z]{2,6})+",
        "([a-zA-Z0-9/._~-]|%[0-9a-f]{2})*",
        r".*(\.json|error).*",
    ] {
        let language = regex::compile(source, &mut Fuel::default()).unwrap();
        let widest = (0..16).map(|_| check(&vocabulary, source, &language, &mut random)).max();
        assert!(widest > Some(2000), "{source}");
    }
}

#[test]
fn the_longest_tokens_fit_a_small_stack() {
    let longest = |end: &str| format!("{}{end}", "a".repeat(1023));
    let words = (0..2000).map(|number| format!("a{number}"));
    let tokens = words.chain([longest("a"), longest("\"")]);
    let vocabulary = Vocabulary::new(tokens, &VocabularyOptions::default()).unwrap();
    let exits = move |source| {
        let Language { dfa, min, max } = regex::compile(source, &mut Fuel::default()).unwrap();
        let text = Text { dfa: &dfa, spelling: Spelling::Json };
        let lexeme = Lexeme::Text(text, TextState::new(dfa.start(), min, max));
        let region = Region::whole(vocabulary.trie());
        scan(&vocabulary, region, lexeme, &ByteSet::QUOTE).exits.len()
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    assert_eq!(thread.spawn(move || ["a*", ".*"].map(exits)).unwrap().join().unwrap(), [1, 1]);
}
