//! Walks that try to run a budget out, and a vocabulary that gives them every chance.

use std::sync::LazyLock;

use fastrand::Rng;
use maskwright::{Compiler, Grammar, MatchError, Matcher, MatcherOptions};

use crate::support::{byte_vocabulary, checked_mask, mask, tokens_in};

/// Bytes, and tokens that join pieces across every kind of border.
pub static MIXED: LazyLock<Compiler> = LazyLock::new(|| {
    #[rustfmt::skip]
    const PIECES: [&str; 40] = [
        "a", "a", "b", "c", "x", "id", "name", " ", " ", "\n", "0", "1", "2", "10", ".", "-", "e", "@",
        "\"", "\"", "\",\"", "\":", "\":\"", ",", ":", "{", "}", "[", "]", "{\"", "\"}", "true", "null",
        "\\", "\\u0061", "é", "中", "(", ")", "+",
    ];
    let mut random = Rng::with_seed(1);
    let mut tokens: Vec<Vec<u8>> = PIECES.iter().map(|piece| piece.as_bytes().into()).collect();
    for _ in 0..900 {
        let pieces = (0..random.usize(2..5)).map(|_| PIECES[random.usize(..PIECES.len())]);
        tokens.push(pieces.collect::<String>().into());
    }
    tokens.extend([b"        ".into(), b"aaaaaaaa".into(), b"a\xe4".into(), b"\xb8\xad\"".into()]);
    Compiler::new(byte_vocabulary(tokens))
});

pub fn within(grammar: &Grammar, max_tokens: usize) -> Result<Matcher, MatchError> {
    grammar.matcher_with(&MatcherOptions { max_tokens: Some(max_tokens), ..Default::default() })
}

pub fn least_budget(grammar: &Grammar) -> Option<usize> {
    match within(grammar, 0) {
        Err(MatchError::BudgetTooSmall { given: 0, least }) => least,
        other => panic!("{other:?}"),
    }
}

pub fn text_of(matcher: &Matcher) -> String {
    let vocabulary = matcher.grammar().compiler().vocabulary();
    let texts = matcher.tokens().iter().filter_map(|&token| vocabulary.text(token));
    String::from_utf8_lossy(&texts.collect::<Vec<_>>().concat()).into()
}

/// A token of `row`, from a random place on. It is the stop token only if there is no other.
fn draw(
    row: &[u32],
    stops: &[u32],
    random: &mut Rng,
    is_wanted: impl Fn(u32) -> bool,
) -> Option<u32> {
    let (start, turn) = (random.usize(..row.len()), random.u32(..32));
    let words = (start..row.len()).chain(0..start).filter(|&index| row[index] != 0);
    let tokens = words.flat_map(|index| {
        let bits = (0..32).map(move |bit| (bit + turn) % 32);
        bits.filter(move |bit| row[index] >> bit & 1 != 0).map(move |bit| 32 * index as u32 + bit)
    });
    tokens.filter(|token| !stops.contains(token)).take(64).find(|&token| is_wanted(token))
}

/// Draws tokens until the matcher stops, and asserts that this is in time. It stops only when it
/// must, and leans to tokens that open things or waste space. With `is_checked`, each mask is
/// compared with every token tried by itself.
pub fn waste(
    mut matcher: Matcher,
    budget: usize,
    random: &mut Rng,
    is_checked: bool,
    name: &str,
) -> Matcher {
    const LEANINGS: [&[u8]; 5] = [b"", b"[{(,", b"\",:", b"ab01", b"\"]}),"];
    let vocabulary = matcher.grammar().compiler().vocabulary().clone();
    let stops = vocabulary.stop_tokens();
    let habit = random.usize(..LEANINGS.len());
    let mut row = vec![0; vocabulary.mask_words()];
    while !matcher.is_stopped() {
        let context = |matcher: &Matcher| {
            format!("{name}\n{} of {budget} tokens: {}", matcher.tokens().len(), text_of(matcher))
        };
        assert!(matcher.tokens().len() < budget, "{}", context(&matcher));
        if is_checked {
            let context = context(&matcher);
            checked_mask(&mut matcher, &|| context.clone());
        }
        matcher
            .fill_mask(&mut row)
            .unwrap_or_else(|error| panic!("{error}: {}", context(&matcher)));
        let leaning = LEANINGS[if random.bool() { habit } else { random.usize(..LEANINGS.len()) }];
        let is_wanted =
            |token| vocabulary.token_bytes(token).iter().all(|byte| leaning.contains(byte));
        let token = (0..3)
            .find_map(|_| draw(&row, stops, random, is_wanted))
            .or_else(|| draw(&row, stops, random, |_| true))
            .unwrap_or_else(|| tokens_in(&row)[0]);
        let text = vocabulary.token_bytes(token).escape_ascii();
        assert!(matcher.accept(token).unwrap(), "{text} is refused: {}", context(&matcher));
    }
    assert!(matcher.is_complete());
    matcher
}

/// Checked walks from the least budget up, and unchecked ones that start with an ample budget.
/// Gives the outputs, each of which a matcher with no budget has accepted.
pub fn outputs(grammar: &Grammar, random: &mut Rng, name: &str) -> Vec<String> {
    let least = least_budget(grammar).unwrap_or_else(|| panic!("no budget for {name}"));
    assert!(within(grammar, least - 1).is_err(), "{name}");
    let budgets = [0, 2, 6, 12, 40, 150].map(|spare| least + spare);
    let walks = budgets.into_iter().map(|budget| {
        let matcher = within(grammar, budget).unwrap();
        let matcher = waste(matcher, budget, random, budget < least + 20 && budget < 50, name);
        let (mut free, mut again) = (grammar.matcher(), within(grammar, budget).unwrap());
        let mut differs = false;
        for &token in matcher.tokens() {
            differs = differs || mask(&mut free) != mask(&mut again);
            assert!(free.accept(token).unwrap() && again.accept(token).unwrap(), "{name}");
        }
        assert_eq!(matcher.was_narrowed(), differs, "{name}");
        text_of(&matcher)
    });
    walks.collect()
}

/// Where a token is one byte, an ample budget has no slack beyond the grammar's bound, so a bound
/// that is too low makes a walk run out.
pub fn strain_the_bound(grammar: &Grammar, random: &mut Rng, name: &str) {
    let least = least_budget(grammar).unwrap_or_else(|| panic!("no budget for {name}"));
    for budget in (least..least + 250).step_by(31) {
        waste(within(grammar, budget).unwrap(), budget, random, false, name);
    }
}
