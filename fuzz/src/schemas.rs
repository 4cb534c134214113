//! Changes to a schema's tree. Changes to its bytes seldom leave a schema.

use fastrand::Rng;
use serde_json::{Value, json};

const NAMES: [&str; 5] = ["a", "b", "c", "ab", "é"];
const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];
const PATTERNS: [&str; 7] = ["^a", "b$", "a", "^[ab]*$", "^(ab)+$", "^.$", "^[0-9]{2,3}$"];

/// The keywords, by the kind of value that they take.
const SUBSCHEMA: &str = "not if then else items contains additionalProperties propertyNames \
                         unevaluatedItems unevaluatedProperties";
const LIST: &str = "allOf anyOf oneOf prefixItems";
const MAP: &str = "properties properties dependentSchemas $defs";
const COUNT: &str =
    "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains";
const BOUND: &str = "minimum maximum exclusiveMinimum exclusiveMaximum";

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

fn word(random: &mut Rng, words: &'static str) -> &'static str {
    pick(random, &words.split(' ').collect::<Vec<_>>())
}

fn few<T>(random: &mut Rng, least: usize, item: impl Fn(&mut Rng) -> T) -> impl Iterator<Item = T> {
    (0..random.usize(least..4)).map(move |_| item(random))
}

fn names(random: &mut Rng) -> Value {
    NAMES.into_iter().filter(|_| random.u8(..3) == 0).collect()
}

fn number(random: &mut Rng) -> Value {
    if random.bool() { random.i32(-2..13).into() } else { pick(random, &[-0.5, 0.25, 1.5]).into() }
}

/// A small value, made of the names and numbers that the mutations use.
pub fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 | 3 => number(random),
        4 | 5 => few(random, 0, |random| pick(random, &NAMES)).collect::<String>().into(),
        6..9 => few(random, 0, |random| value(random, depth - 1)).collect(),
        _ => few(random, 0, |random| (pick(random, &NAMES), value(random, depth - 1))).collect(),
    }
}

fn schema(random: &mut Rng, depth: u32) -> Value {
    if depth == 0 || random.u8(..8) == 0 {
        return (random.u8(..3) > 0).into();
    }
    few(random, 1, |random| keyword(random, depth - 1)).collect()
}

fn keyword(random: &mut Rng, depth: u32) -> (&'static str, Value) {
    let schema = |random: &mut Rng| schema(random, depth);
    let map = |random: &mut Rng, keys: &[&'static str]| -> Value {
        few(random, 1, |random| (pick(random, keys), schema(random))).collect()
    };
    match random.u8(..27) {
        0..4 => (word(random, SUBSCHEMA), schema(random)),
        4..7 => (word(random, LIST), few(random, 1, schema).collect()),
        7..9 => (word(random, MAP), map(random, &NAMES)),
        9..12 => (word(random, COUNT), random.u8(..4).into()),
        12..14 => (word(random, BOUND), number(random)),
        14..18 => ("type", pick(random, &TYPES).into()),
        18 => ("multipleOf", pick(random, &[0.25, 1.5, 2.0, 3.0]).into()),
        19 => ("pattern", pick(random, &PATTERNS).into()),
        20 => ("patternProperties", map(random, &PATTERNS)),
        21 => ("required", names(random)),
        22 => ("dependentRequired", json!({ pick(random, &NAMES): names(random) })),
        23 => ("const", value(random, 1)),
        24 => ("enum", few(random, 1, |random| value(random, 2)).collect()),
        25 => ("uniqueItems", true.into()),
        _ => ("$ref", word(random, "# #/$defs/a #/properties/a #/items").into()),
    }
}

/// Adds, replaces or removes a keyword somewhere in `tree`.
pub fn mutate(tree: &mut Value, random: &mut Rng) {
    let Some(object) = tree.as_object_mut() else {
        *tree = schema(random, 2);
        return;
    };
    let is_in = |words: &str, key: &str| words.split(' ').any(|word| word == key);
    let mut subschemas = Vec::new();
    for (key, value) in object.iter_mut() {
        match value {
            _ if is_in(SUBSCHEMA, key) => subschemas.push(value),
            Value::Array(list) if is_in(LIST, key) => subschemas.extend(list),
            Value::Object(map) if is_in(MAP, key) => subschemas.extend(map.values_mut()),
            _ => {}
        }
    }
    if let Some(subschema) = random.choice(subschemas).filter(|_| random.bool()) {
        mutate(subschema, random);
    } else if let Some(key) = random.choice(object.keys()).filter(|_| random.u8(..3) == 0) {
        object.remove(&key.clone());
    } else {
        let (key, value) = keyword(random, 2);
        object.insert(key.into(), value);
    }
}
