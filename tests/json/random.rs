//! Random schemas, documents and tokens over a small alphabet.

use fastrand::Rng;
use maskwright::Compiler;
use serde_json::{Map, Value, json};

use crate::support::byte_vocabulary;

const KEYS: [&str; 4] = ["a", "b", "ab", "c"];
const PATTERNS: [&str; 8] = ["^a", "b$", "^[ab]$", "^(ab)+$", "^[ab]{1,2}$", "c", "^$", "^(?!a)"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

/// More seeds make a longer hunt: `MASKWRIGHT_SEEDS=100000`.
pub fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("MASKWRIGHT_SEEDS").map_or(default, |count| count.parse().unwrap())
}

pub fn document(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => random.choice([json!(null), json!(true), json!(false)]).unwrap(),
        1 => json!(random.i32(-1..5)),
        2 => random.choice([json!(0.5), json!(1), json!(2.5)]).unwrap(),
        3 | 4 => json!(random.choice(["", "a", "b", "ab", "ba", "abab", "c", "\"", "é"]).unwrap()),
        5 | 6 => (0..random.u8(..4)).map(|_| document(random, depth - 1)).collect(),
        _ => {
            let members = (0..random.u8(..4)).map(|_| {
                let key = random.choice(["a", "b", "ab", "c", "", "bb"]).unwrap();
                (key.to_owned(), document(random, depth - 1))
            });
            Value::Object(members.collect())
        }
    }
}

fn keys(random: &mut Rng) -> Vec<&'static str> {
    let count = random.usize(1..3);
    random.choose_multiple(KEYS, count)
}

/// `is_member`: a reference to the root is allowed, since it cannot loop in place.
fn schema(random: &mut Rng, depth: u32, is_member: bool, topic: u8) -> Value {
    match random.u8(..16) {
        0 => return json!(random.u8(..3) > 0),
        1 if is_member => return json!({"$ref": "#"}),
        _ => {}
    }
    let mut out = Map::new();
    for _ in 0..random.u8(1..4) {
        let member = |random: &mut Rng| {
            let topic = random.u8(..4);
            schema(random, depth.saturating_sub(1), true, topic)
        };
        let in_place = |random: &mut Rng| schema(random, depth.saturating_sub(1), is_member, topic);
        let by_key = |random: &mut Rng, value: &dyn Fn(&mut Rng) -> Value| -> Value {
            keys(random)
                .into_iter()
                .map(|key| (key.to_owned(), value(random)))
                .collect::<Map<_, _>>()
                .into()
        };
        let small = json!(random.u8(..4));
        let group = match random.u8(..10) {
            0 | 1 => 4,
            2..5 if depth > 0 => 5,
            _ if depth == 0 => topic % 2,
            _ => topic,
        };
        let (keyword, value) = match (group, random.u8(..12)) {
            (0, 0..3) => ("minLength", small),
            (0, 3..6) => ("maxLength", small),
            (0, _) => ("pattern", json!(random.choice(PATTERNS))),
            (1, 0..3) => ("multipleOf", random.choice([json!(2), json!(0.5), json!(3)]).unwrap()),
            (1, _) => (
                random
                    .choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"])
                    .unwrap(),
                small,
            ),
            (2, 0 | 1) => ("items", member(random)),
            (2, 2) => ("prefixItems", (0..random.u8(1..3)).map(|_| member(random)).collect()),
            (2, 3 | 4) => ("contains", member(random)),
            (2, 5 | 6) => ("uniqueItems", json!(true)),
            (2, 7) => ("unevaluatedItems", member(random)),
            (2, _) => (
                random.choice(["minItems", "maxItems", "minContains", "maxContains"]).unwrap(),
                small,
            ),
            (3, 0..3) => ("properties", by_key(random, &member)),
            (3, 3 | 4) => ("required", json!(keys(random))),
            (3, 5) => {
                ("additionalProperties", if random.bool() { json!(false) } else { member(random) })
            }
            (3, 6) => {
                ("patternProperties", json!({random.choice(PATTERNS).unwrap(): member(random)}))
            }
            (3, 7) => ("propertyNames", schema(random, depth - 1, false, 0)),
            (3, 8) => ("dependentRequired", by_key(random, &|random| json!(keys(random)))),
            (3, 9) => ("dependentSchemas", by_key(random, &in_place)),
            (3, 10) => {
                ("unevaluatedProperties", if random.bool() { json!(false) } else { member(random) })
            }
            (3, _) => (random.choice(["minProperties", "maxProperties"]).unwrap(), small),
            (4, 0..5) => (
                "type",
                json!(
                    [["string"; 2], ["integer", "number"], ["array"; 2], ["object"; 2]]
                        [topic as usize][random.usize(..2)]
                ),
            ),
            (4, 5..8) => ("type", json!(random.choose_multiple(TYPES, 2))),
            (4, 8) => ("const", document(random, 2)),
            (4, _) => ("enum", (0..random.u8(1..5)).map(|_| document(random, 1)).collect()),
            (_, 0..3) => ("not", in_place(random)),
            (_, 3..5) => {
                out.insert("if".to_owned(), in_place(random));
                (random.choice(["then", "then", "else"]).unwrap(), in_place(random))
            }
            _ => (
                random.choice(["allOf", "anyOf", "oneOf", "oneOf"]).unwrap(),
                (0..random.u8(2..4)).map(|_| in_place(random)).collect(),
            ),
        };
        out.insert(keyword.to_owned(), value);
    }
    out.into()
}

/// Enough independent conditions on one object that they are kept as factors.
fn conditions(random: &mut Rng) -> Value {
    let all = (0..random.u8(5..9)).map(|_| {
        let mut key = || random.choice(["a", "b", "ab", "c", "", "bb", "d", "e", "f", "g", "h", "i", "j", "k"]).unwrap();
        let (first, second) = (key(), key());
        match random.u8(..4) {
            0 => json!({"dependentRequired": {first: [second]}}),
            1 => json!({"not": {"required": [first], "properties": {second: schema(random, 0, true, 0)}}}),
            2 => json!({"anyOf": [{"properties": {first: {"type": "string"}}}, {"properties": {second: false}}]}),
            _ => json!({"if": {"properties": {first: schema(random, 0, true, 1)}}, "then": {"properties": {second: schema(random, 1, true, 0)}}}),
        }
    });
    json!({"type": "object", "allOf": all.collect::<Vec<_>>()})
}

pub fn root_schema(random: &mut Rng, seed: u64) -> Value {
    let topic = random.choice([0, 1, 2, 2, 2, 3, 3, 3, 3]).unwrap();
    let mut root =
        if seed.is_multiple_of(16) { conditions(random) } else { schema(random, 3, false, topic) };
    if let Some(root) = root.as_object_mut().filter(|_| topic > 1 && !seed.is_multiple_of(16)) {
        root.insert("type".to_owned(), json!(["array", "object"][topic as usize - 2]));
    }
    root
}

/// Tokens that cross every kind of border, which real vocabularies mostly avoid.
pub fn awkward_compiler() -> Compiler {
    let mut random = Rng::with_seed(0);
    let pieces = [
        "\"", "\"", "\"", "a", "b", "c", "ab", ",", ":", "\":", "\",\"", "{", "}", "[", "]", " ",
        "0", "1", "2", ".5", "e", "-", "true", "null", "\\", "\\u0061", "\\\"", "é",
    ];
    let mut token = || {
        (0..random.u8(2..7))
            .flat_map(|_| random.choice(pieces).unwrap().bytes())
            .collect::<Vec<_>>()
    };
    let tokens: Vec<_> = (0..1500).map(|_| token()).collect();
    let whole = [
        "a\":1,\"a\"",
        "b\":1,\"c\":2}",
        "a\",\"a\"",
        "1,1]",
        "1,2,",
        "a\"},{\"a\":",
        "\"],[\"\"]",
    ];
    Compiler::new(byte_vocabulary(tokens.into_iter().chain(whole.map(Vec::from))))
}
