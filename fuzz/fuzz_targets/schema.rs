//! Schemas: what is generated must be valid, and what is valid must be accepted.

#![no_main]

use fastrand::Rng;
use jsonschema::Validator;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use maskwright::{ErrorKind, JsonOptions, KeyOrder, Profile};
use maskwright_fuzz::{accepts, compiled, compiler, random_for, schemas, walk};
use serde_json::Value;

/// Keys under which the validator means something else: envelopes, older dialects and their
/// spellings, and formats, of which a narrower set is generated on purpose.
const READ_OTHERWISE: &str = "parameters schema input_schema inputSchema json_schema function \
                              name tools strict format $schema id dependencies additionalItems";

/// Whether doubles and the validator's regex engine give the exact answer for `value`.
fn is_plain(value: &Value) -> bool {
    let is_plain_pattern =
        |text: &str| !text.contains(['\\', '&', '~', '?']) && !text.contains("[]");
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|n| n.abs() < 1e9 && n % 0.125 == 0.0),
        Value::String(text) => {
            is_plain_pattern(text) && !text.contains(['\r', '\u{2028}', '\u{2029}'])
        }
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(members) => members.iter().all(|(key, value)| {
            READ_OTHERWISE.split(' ').all(|other| other != key)
                && is_plain(&key.as_str().into())
                && is_plain(value)
        }),
        _ => true,
    }
}

/// Whether a number in `text` may lose digits as a double.
fn has_long_number(text: &str) -> bool {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c));
    numbers.any(|number| number.len() > 12 || number.contains(['e', 'E']) && number.len() > 4)
}

fn validator(text: &str) -> Option<Validator> {
    let schema = serde_json::from_str(text).ok().filter(is_plain)?;
    jsonschema::validator_for(&schema).ok().filter(|_| !has_long_number(text))
}

fuzz_target!(|text: &str| {
    let random = &mut random_for(text);
    let options = JsonOptions {
        key_order: if random.bool() { KeyOrder::Any } else { KeyOrder::Ordered },
        max_whitespace: random.u32(..3),
        extra_keys: random.u8(..4) > 0,
        profile: Profile::ALL.get(random.usize(..40)).copied(),
        ..JsonOptions::default()
    };
    let result = compiler().json_schema(text, &options);
    let is_empty = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsatisfiable);
    let grammar = compiled(result);
    if grammar.is_none() && !is_empty {
        return;
    }
    let validator = validator(text);
    for output in grammar.iter().cycle().take(3).filter_map(|grammar| walk(grammar, random)) {
        let output = String::from_utf8(output).unwrap();
        let value: Value = serde_json::from_str(&output).expect(&output);
        if let Some(validator) = validator.as_ref().filter(|_| is_plain(&value)) {
            assert!(validator.is_valid(&value) || has_long_number(&output), "generated {output}");
        }
    }
    let Some(validator) = validator else { return };
    for value in (0..16).map(|_| schemas::value(random, 2)) {
        let is_accepted =
            grammar.as_ref().and_then(|g| accepts(g, &value.to_string())) == Some(true);
        if validator.is_valid(&value) {
            let is_narrowed = !options.extra_keys || options.key_order == KeyOrder::Ordered;
            assert!(is_accepted || is_narrowed, "refused {value}");
        } else {
            assert!(!is_accepted, "accepted {value}");
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let random = &mut Rng::with_seed(seed.into());
    if let Some(mut tree) =
        serde_json::from_slice(&data[..size]).ok().filter(|_| !seed.is_multiple_of(4))
    {
        schemas::mutate(&mut tree, random);
        let text = tree.to_string();
        if text.len() <= max_size {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
});
