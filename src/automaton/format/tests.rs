use fastrand::Rng;
use serde_json::{Value, json};

use super::{FORMATS, lookup};
use crate::automaton::testing::{cases, random_text};
use crate::limits::Fuel;

/// The validator is built without IDNA, and so has no check of its own for these.
const UNCHECKED: [&str; 2] = ["idn-email", "idn-hostname"];

fn validator(name: &str) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(&json!({ "format": name })).unwrap()
}

#[test]
fn narrow_lies_inside_wide() {
    for (name, format) in &FORMATS {
        let (narrow, wide, fuel) = (&format.narrow, &format.wide, &mut Fuel::default());
        let outside = narrow.dfa.intersect(&wide.dfa.complement(fuel).unwrap(), fuel).unwrap();
        assert!(outside.is_empty() && wide.min <= narrow.min && narrow.max <= wide.max, "{name}");
    }
    assert!(lookup("int32").is_none());
}

#[test]
fn a_validator_passes_every_narrow_text_and_none_outside_wide() {
    let mut rng = Rng::with_seed(1);
    for (name, format) in FORMATS.iter().filter(|format| !UNCHECKED.contains(&format.0)) {
        let validator = validator(name);
        for round in 0..1500 {
            let text = random_text(&format.narrow, [12, 40, 300][round % 3], &mut rng);
            assert!(validator.is_valid(&json!(text)), "{name}: {text:?}");
            let mut chars = Vec::from_iter(text.chars());
            let at = rng.usize(..=chars.len());
            chars.splice(
                at..(at + rng.usize(..2)).min(chars.len()),
                rng.bool().then(|| rng.char(' '..='~')),
            );
            let changed = String::from_iter(chars);
            let is_valid = validator.is_valid(&json!(changed));
            assert!(is_valid || !format.narrow.matches(&changed), "{name}: {changed:?}");
            assert!(
                !is_valid || format.wide.matches(&changed),
                "{name}: {changed:?} is not in wide"
            );
        }
    }
}

#[test]
fn dates_are_those_of_the_calendar() {
    let date = &lookup("date").unwrap().narrow;
    let leap_years = 9999 / 4 - 9999 / 100 + 9999 / 400;
    assert_eq!(
        date.dfa.count(date.min, date.max, u64::MAX, &mut Fuel::default()),
        9999 * 365 + leap_years
    );
    assert!(date.matches("2000-02-29") && !date.matches("1900-02-29"));
}

#[test]
fn limits_and_corners() {
    let labels =
        |lengths: &[usize]| Vec::from_iter(lengths.iter().map(|&n| "a".repeat(n))).join(".");
    for (name, text, expected) in [
        ("time", "05:44:60.5+05:45", true),
        ("time", "18:59:60-05:00", true),
        ("time", "23:59:60-00:00", true),
        ("time", "18:59:60+05:00", false),
        ("date-time", "2016-12-31t23:59:60z", true),
        ("hostname", &labels(&[63, 63, 63, 61]), true),
        ("hostname", &labels(&[63, 63, 63, 62]), false),
        ("hostname", &labels(&[64]), false),
        ("email", &format!("{}@a.org", labels(&[31, 32])), true),
        ("email", &format!("{}@a.org", labels(&[32, 32])), false),
        ("idn-hostname", "www.bücher-straße.example", true),
        ("idn-hostname", "пример.рф", true),
        ("idn-hostname", "例え.テスト", true),
        ("idn-hostname", "Bücher.example", false),
        ("idn-hostname", "1a.שלום", false),
        ("idn-email", "josé@münchen.example", true),
        ("regex", r"^(?!\.)(?:[a-z0-9_.-]{2,16}|(\d+))\s*$", true),
        ("regex", "[z-a]", false),
        ("regex", "a{3,2}", false),
    ] {
        assert_eq!(lookup(name).unwrap().narrow.matches(text), expected, "{name}: {text}");
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn the_test_suite_lies_between_narrow_and_wide() {
    let mut checked = 0;
    for case in cases("schema-suite.jsonl.gz") {
        let Some(name) = case["schema"]["format"].as_str() else { continue };
        let Some(format) = lookup(name) else { continue };
        let strings = |key: &str| {
            let texts = case[key].as_array().unwrap().iter().filter_map(Value::as_str);
            Vec::from_iter(texts.filter_map(|text| serde_json::from_str::<String>(text).ok()))
        };
        let is_regular = !["hostname", "idn-email", "idn-hostname", "regex"].contains(&name);
        for text in strings("accept") {
            assert!(format.wide.matches(&text), "{name}: {text:?} is not in wide");
            assert!(
                format.narrow.matches(&text) || !is_regular,
                "{name}: {text:?} is not in narrow"
            );
            checked += 1;
        }
        for text in strings("reject") {
            assert!(!format.narrow.matches(&text), "{name}: {text:?} is in narrow");
        }
    }
    assert!(checked > 200);
}
