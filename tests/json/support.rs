//! Vocabularies, case files and walks.

use std::io::Read;
use std::path::PathBuf;
use std::sync::LazyLock;

use fastrand::Rng;
use maskwright::{
    Compiler, Grammar, JsonOptions, KeyOrder, Matcher, Vocabulary, VocabularyOptions,
};
use serde::Deserialize;

pub use crate::reference::{checked_mask, mask, tokens_in};

/// Token `b` is the byte `b`, then come `extra`, and the last token stops.
pub fn byte_vocabulary(extra: impl IntoIterator<Item = Vec<u8>>) -> Vocabulary {
    let tokens: Vec<Vec<u8>> =
        (0..=255).map(|byte| vec![byte]).chain(extra).chain([b"<stop>".to_vec()]).collect();
    let options = VocabularyOptions {
        stop_tokens: Some(vec![tokens.len() as u32 - 1]),
        ..Default::default()
    };
    Vocabulary::new(tokens, &options).unwrap()
}

pub static BYTES: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(byte_vocabulary([])));

/// The tokens of cl100k.
pub static REAL: LazyLock<Vocabulary> = LazyLock::new(|| {
    let tokenizer = tiktoken_rs::cl100k_base().unwrap();
    let tokens = (0..100_256)
        .map(|token| tokenizer.decode_bytes(&[token]).unwrap())
        .chain([b"<stop>".to_vec()]);
    Vocabulary::new(
        tokens,
        &VocabularyOptions { stop_tokens: Some(vec![100_256]), ..Default::default() },
    )
    .unwrap()
});

pub fn any_order() -> JsonOptions {
    JsonOptions { key_order: KeyOrder::Any, ..Default::default() }
}

pub fn compile(schema: &str) -> Grammar {
    BYTES
        .json_schema(schema, &JsonOptions::default())
        .unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// The matcher after `text`, on a vocabulary that starts with the bytes.
pub fn after(grammar: &Grammar, text: &str) -> Option<Matcher> {
    let mut matcher = grammar.matcher();
    text.bytes().all(|byte| matcher.accept(byte.into()).unwrap()).then_some(matcher)
}

pub fn accepts(grammar: &Grammar, text: &str) -> bool {
    after(grammar, text).is_some_and(|matcher| matcher.is_complete())
}

/// Draws tokens under the masks, leaning ever more to those that close something.
/// `None` if the document is still open after `limit` tokens.
pub fn walk(
    grammar: &Grammar,
    random: &mut Rng,
    limit: usize,
    is_checked: bool,
    name: &str,
) -> Option<String> {
    let vocabulary = grammar.compiler().vocabulary();
    let (mut matcher, mut text) = (grammar.matcher(), Vec::new());
    let patience = random.usize(1..60);
    let mut row = vec![0; vocabulary.mask_words()];
    for step in 0..limit {
        let context = || format!("{name}\nafter {}", String::from_utf8_lossy(&text));
        matcher.fill_mask(&mut row).unwrap_or_else(|error| panic!("{error}: {}", context()));
        if is_checked {
            checked_mask(&mut matcher, &context);
        }
        // The first 256 tokens are the bytes.
        let is_allowed = |token: &u32| row[*token as usize / 32] >> (token % 32) & 1 != 0;
        let pick = |random: &mut Rng, bytes: &[u8]| {
            let start = random.usize(..bytes.len());
            bytes[start..].iter().chain(bytes).map(|&byte| u32::from(byte)).find(is_allowed)
        };
        let leaning = match random.usize(..patience + step) {
            draw if draw >= patience => [&b"]}"[..], b"\"", b",:0@./abc-"]
                .iter()
                .filter(|_| step % 16 != 0)
                .find_map(|bytes| pick(random, bytes)),
            _ if random.bool() && !is_checked => pick(random, b"\"{}[],:abc012tfn"),
            _ => None,
        };
        let stop =
            Some(vocabulary.stop_tokens()[0]).filter(|stop| is_allowed(stop) && step > patience);
        let token = stop.or(leaning).or_else(|| random.choice(tokens_in(&row))).unwrap();
        assert!(matcher.accept(token).unwrap(), "{}", context());
        match vocabulary.text(token) {
            Some(bytes) => text.extend_from_slice(bytes),
            None => return Some(String::from_utf8(text).unwrap()),
        }
    }
    None
}

pub fn validator(schema: &str) -> Option<jsonschema::Validator> {
    jsonschema::options()
        .should_validate_formats(true)
        .build(&serde_json::from_str(schema).ok()?)
        .ok()
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    #[serde(skip)]
    pub schema: String,
    pub accept: Vec<String>,
    pub reject: Vec<String>,
    #[serde(default)]
    pub dead_prefixes: Vec<String>,
}

fn parse_cases(lines: &str) -> Vec<Case> {
    let case = |line| Case { schema: schema_text(line), ..serde_json::from_str(line).unwrap() };
    lines.lines().map(case).collect()
}

/// The schema as it is written, since its key order and digits matter.
fn schema_text(line: &str) -> String {
    let mut json = jiter::Jiter::new(line.as_bytes());
    let mut is_schema = json.next_object().unwrap() == Some("schema");
    while !is_schema {
        json.next_skip().unwrap();
        is_schema = json.next_key().unwrap().unwrap() == "schema";
    }
    let start = json.current_index();
    json.next_skip().unwrap();
    line[start..json.current_index()].to_owned()
}

pub fn hard_cases() -> Vec<Case> {
    parse_cases(include_str!("hard-cases.jsonl"))
}

/// Schemas that pydantic and zod wrote, with texts that they judged.
pub fn model_cases() -> Vec<Case> {
    parse_cases(concat!(include_str!("models/pydantic.jsonl"), include_str!("models/zod.jsonl")))
}

pub fn public_cases(file: &str) -> Vec<Case> {
    let path =
        PathBuf::from(std::env::var_os("MASKWRIGHT_DATA").expect("MASKWRIGHT_DATA")).join(file);
    let mut lines = String::new();
    flate2::read::MultiGzDecoder::new(std::fs::File::open(path).unwrap())
        .read_to_string(&mut lines)
        .unwrap();
    parse_cases(&lines)
}

/// What a validator finds wrong with an output. It reads doubles, so it cannot judge `multipleOf`,
/// or draft 4's `integer`, on a number that is longer than those.
pub fn fault(validator: &jsonschema::Validator, schema: &str, output: &str) -> Option<String> {
    let value = parse_strictly(output)?;
    let error = validator.validate(&value).err()?;
    let mut numbers = output.split(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c));
    let is_long = |number: &str| {
        number.len() > 15
            || number.starts_with(|c: char| c != 'e' && c != 'E') && number.contains(['e', 'E'])
    };
    let is_unjudged =
        ["multipleOf", "draft-04"].iter().any(|word| schema.contains(word)) && numbers.any(is_long);
    (!is_unjudged).then(|| format!("{:.300} at {}", error.to_string(), error.schema_path()))
}

/// Parses an output, which must also have no key twice. `None` if it is too deep for the parser.
fn parse_strictly(text: &str) -> Option<serde_json::Value> {
    fn keys(value: &serde_json::Value) -> usize {
        let members = value
            .as_object()
            .into_iter()
            .flat_map(|object| object.values())
            .map(|value| 1 + keys(value));
        members.chain(value.as_array().into_iter().flatten().map(keys)).sum()
    }
    let value = match serde_json::from_str(text) {
        Err(error) if error.to_string().starts_with("recursion limit") => return None,
        value => value.unwrap_or_else(|error| panic!("{error}: {text}")),
    };
    let unescaped = text.replace("\\\\", "").replace("\\\"", "");
    let colons: usize = unescaped.split('"').step_by(2).map(|part| part.matches(':').count()).sum();
    assert_eq!(keys(&value), colons, "a key comes twice in {text}");
    Some(value)
}
