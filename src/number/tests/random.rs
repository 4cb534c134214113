//! Seeded random rules against the reference.

use fastrand::Rng;
use serde_json::{Value, json};

use super::reference::{Literal, Reference};
use super::*;

const BYTES: &[u8] = b"0123456789.eE+-";

const SMALL: &str = "0 1 2 5 9 10 12 29 99 100 255 0.5 0.25 0.1 0.01 0.75 1.5 9.9 12.5 1e3 2e-5";
const EXTREME: &str = "9007199254740991 9007199254740993 9223372036854775807 18446744073709551616 \
    4503599627370495.5 1e23 1e63 1e64 1e100 1.7976931348623157e308 1e400 5e-324 1e-400 1e-60 \
    1.2345678e-58 0.30000000000000004 0.99999999999999999999 99999999999.99 1e-998 \
    972783798187987123879878123.18878137 2.2250738585072014e-308";
const SMALL_DIVISORS: &str = "1 1 2 3 4 5 7 10 12 25 100 0.5 0.1 0.01 0.25 1.5 0.3 2.125";
const EXTREME_DIVISORS: &str = "0.123456789 86400 1e-8 1024 1e30 7e-70 1.00000001 3e70 625e-9";

fn pick(rng: &mut Rng, extreme: bool, lists: [&'static str; 2]) -> &'static str {
    let list = lists[usize::from(extreme && rng.bool())];
    rng.choice(list.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn random_rules(rng: &mut Rng, extreme: bool) -> String {
    let mut text = String::from(if rng.u8(..3) == 0 { "int" } else { "" });
    for _ in 0..rng.u8(..5) {
        let operator = rng.choice([">=", ">", "<=", "<", "%", "!%", "!="]).unwrap();
        let (sign, operand) = match operator {
            "%" | "!%" => ("", pick(rng, extreme, [SMALL_DIVISORS, EXTREME_DIVISORS])),
            _ => (["", "", "-"][rng.usize(..3)], pick(rng, extreme, [SMALL, EXTREME])),
        };
        text += &format!(" {operator} {sign}{operand}");
    }
    text
}

/// Runs `check` on seeded rules, but for the few whose divisors are refused.
fn for_rules(seed: u64, count: u32, extreme: bool, check: impl Fn(&Case, &mut Rng)) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..count {
        let text = random_rules(&mut rng, extreme);
        match Numbers::new(&rules(&text), &mut Fuel::default()) {
            Ok(numbers) => {
                check(&Case { reference: Reference::new(&text), text, numbers }, &mut rng)
            }
            Err(error) => assert!(extreme && text.matches('%').count() > 1, "{text}: {error}"),
        }
    }
}

struct Case {
    text: String,
    reference: Reference,
    numbers: Option<Numbers>,
}

impl Case {
    fn assert_agrees(&self, literal: &Literal) {
        let text = &literal.text;
        let accepted = self.numbers.as_ref().is_some_and(|numbers| accepts(numbers, text));
        let has_negatives = self.numbers.as_ref().is_some_and(|all| read(all, "-").is_some());
        let is_lone_minus_zero = !has_negatives && text.starts_with('-') && decimal(text).is_zero();
        let expected = self.reference.accepts(literal) && !is_lone_minus_zero;
        assert_eq!(accepted, expected, "{text} under `{}`", self.text);
    }

    /// Finishes `prefix`, and checks the whole against the reference.
    fn assert_finishes(&self, prefix: &str, state: NumberState) -> String {
        let rest = finish(self.numbers.as_ref().unwrap(), state);
        let is_valid = Literal::new(&[prefix, &rest].concat())
            .is_some_and(|whole| self.reference.accepts(&whole));
        let is_short = rest.len() as u64 <= self.numbers.as_ref().unwrap().longest_finish();
        assert!(is_valid && is_short, "`{prefix}` then `{rest}` under `{}`", self.text);
        rest
    }

    /// A long walk that leans to the lowest or highest digit, so that it follows the bounds.
    fn walk(&self, rng: &mut Rng) -> Vec<(String, NumberState)> {
        let Some(numbers) = &self.numbers else { return Vec::new() };
        let (mut text, mut state) = (String::new(), numbers.start());
        let (lean, wander, point) = (rng.usize(..3), rng.u8(2..200), rng.usize(..4).pow(2));
        let mut visited = Vec::new();
        loop {
            visited.push((text.clone(), state));
            let bytes: Vec<_> =
                BYTES.iter().filter(|&&b| numbers.step(state, b).is_some()).collect();
            assert!(bytes.iter().all(|&&byte| numbers.next_bytes(state).contains(byte)));
            let digits: Vec<_> = bytes.iter().filter(|byte| byte.is_ascii_digit()).collect();
            let byte = if bytes.is_empty() {
                return visited;
            } else if text.len() == point && bytes.contains(&&b'.') {
                b'.'
            } else if text.is_empty() || digits.is_empty() || rng.u8(..wander) == 0 {
                *bytes[rng.usize(..bytes.len())]
            } else {
                **digits[[0, digits.len() - 1, rng.usize(..digits.len())][lean]]
            };
            text.push(byte.into());
            state = numbers.step(state, byte).unwrap();
        }
    }
}

fn texts_up_to(length: usize, bytes: &[u8]) -> Vec<String> {
    let mut texts = vec![String::new()];
    let mut next = 0;
    while texts[next].len() < length {
        let text = texts[next].clone();
        texts.extend(bytes.iter().map(|&byte| format!("{text}{}", char::from(byte))));
        next += 1;
    }
    texts
}

#[test]
fn short_texts_are_accepted_exactly_if_valid() {
    let mut texts = texts_up_to(3, BYTES);
    texts.extend(texts_up_to(5, b"0125.e-"));
    let literals: Vec<_> = texts.iter().filter_map(|text| Literal::new(text)).collect();
    texts.retain(|text| Literal::new(text).is_none());
    for_rules(1, 150, false, |case, _| {
        literals.iter().for_each(|literal| case.assert_agrees(literal));
        if let Some(numbers) = &case.numbers {
            assert_eq!(texts.iter().find(|text| accepts(numbers, text)), None);
        }
    });
}

#[test]
fn short_prefixes_finish_in_the_shortest_way() {
    let (prefixes, tails) = (texts_up_to(3, BYTES), texts_up_to(3, b"0123456789.e-"));
    for_rules(2, 120, false, |case, _| {
        let Some(numbers) = &case.numbers else { return };
        let mut seen = std::collections::HashSet::new();
        for prefix in &prefixes {
            let Some(state) = read(numbers, prefix).filter(|&s| seen.insert(s)) else { continue };
            let rest = case.assert_finishes(prefix, state);
            let mut tails = tails.iter().take_while(|tail| tail.len() <= rest.len());
            let first = tails.find(|tail| accepts(numbers, &format!("{prefix}{tail}")));
            assert_eq!(first, (rest.len() <= 3).then_some(&rest), "{prefix} under {}", case.text);
        }
    });
}

#[test]
fn long_walks_meet_no_dead_end_and_only_valid_numbers() {
    for_rules(3, 500, true, |case, rng| {
        let walks = [(); 4].map(|()| case.walk(rng));
        for visited in walks.iter().filter(|visited| !visited.is_empty()) {
            let numbers = case.numbers.as_ref().unwrap();
            let (first, second) = (rng.usize(..visited.len()), rng.usize(..visited.len()));
            for back in [0, 1, 2, first, second, visited.len().saturating_sub(3), visited.len()] {
                let (prefix, state) = &visited[(visited.len() - 1).saturating_sub(back)];
                let rest = case.assert_finishes(prefix, *state);
                if let Some(byte) = rest.bytes().next() {
                    assert_eq!(finish(numbers, numbers.step(*state, byte).unwrap()), rest[1..]);
                }
            }
        }
    });
}

#[test]
fn a_walk_is_refused_a_digit_only_if_the_number_is_invalid() {
    for_rules(4, 400, true, |case, rng| {
        let most_digits = if case.reference.has_few_digits { 17 } else { 20 };
        let walks = [(); 2].map(|()| case.walk(rng));
        for (prefix, _) in walks.iter().flatten().filter(|(text, _)| text.len() < 40) {
            let exponent = rng.choice(["", "", "", "e1", "e-1", "e308", "e-324", "e15"]).unwrap();
            let literal = Literal::new(&format!("{prefix}{}{exponent}", rng.digit(10)));
            let literal = literal.filter(|literal| literal.significant_digits() <= most_digits);
            literal.inspect(|literal| case.assert_agrees(literal));
        }
    });
}

#[test]
fn constants_and_their_neighbouring_doubles_are_accepted_exactly_if_valid() {
    for_rules(5, 1500, true, |case, _| {
        for (_, operand) in clauses(&case.text) {
            let double: f64 = operand.parse().unwrap();
            for near in [double.next_down(), double, double.next_up(), 3.0 * double] {
                let plain = Some(format!("{near}")).filter(|text| text.len() <= 64);
                let texts = plain.into_iter().chain([format!("{near:e}")]);
                texts.filter_map(|text| Literal::new(&text)).for_each(|l| case.assert_agrees(&l));
            }
            let literal = Literal::new(operand).unwrap();
            assert_eq!(
                rules(&case.text).contains(&decimal(operand)),
                case.reference.contains(&literal)
            );
            if !case.reference.has_few_digits || literal.significant_digits() <= 17 {
                case.assert_agrees(&literal);
            }
        }
    });
}

#[test]
fn walks_are_valid_for_the_jsonschema_crate() {
    for_rules(6, 300, false, |case, rng| {
        // The validator divides doubles, so it is no judge of multiples with many digits.
        let keyword = |(operator, operand): (&str, &str)| {
            let value: Value = serde_json::from_str(operand).unwrap();
            match operator {
                ">=" => json!({"minimum": value}),
                ">" => json!({"exclusiveMinimum": value}),
                "<=" => json!({"maximum": value}),
                "<" => json!({"exclusiveMaximum": value}),
                "!=" => json!({"not": {"const": value}}),
                "!%" if operand == "1" => json!({"not": {"type": "integer"}}),
                "int" => json!({"type": "integer"}),
                _ => json!(true),
            }
        };
        let all: Vec<_> = clauses(&case.text).map(keyword).chain([json!(true)]).collect();
        let validator = jsonschema::validator_for(&json!({"allOf": all})).unwrap();
        for (text, state) in (0..3).flat_map(|_| case.walk(rng)) {
            if case.numbers.as_ref().unwrap().is_final(state) {
                // serde_json's own reading of long numbers can be off by one double.
                let value = json!(text.parse::<f64>().unwrap());
                assert!(validator.is_valid(&value), "{text} under {}", case.text);
            }
        }
    });
}

#[test]
fn counts_match_an_enumeration() {
    let grid: Vec<_> =
        (-300..=300).map(|n| Literal::new(&format!("{}", n as f64 / 20.0)).unwrap()).collect();
    let mut rng = Rng::with_seed(7);
    for _ in 0..200 {
        let text = format!("{} >= -15 <= 15 % 0.05", random_rules(&mut rng, false));
        let reference = Reference::new(&text);
        let expected = grid.iter().filter(|literal| reference.accepts(literal)).count() as u64;
        let count = |cap| compile(&text).map(|numbers| numbers.count(cap));
        assert_eq!(count(u64::MAX), (expected > 0).then_some(expected), "{text}");
        assert_eq!(count(7).unwrap_or(0), expected.min(7), "{text}");
    }
}
