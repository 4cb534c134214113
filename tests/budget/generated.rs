//! Random schemas close in time, above all where their fillers must differ.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use maskwright::{Compiler, JsonOptions};
use serde_json::{Value, json};

use crate::random::{awkward_compiler, root_schema, seeds};
use crate::support::{BYTES, fault, validator};
use crate::walks::{least_budget, text_of, waste, within};

/// Makes some subschemas ask for several distinct items or keys.
fn crowd(schema: &mut Value, random: &mut Rng) {
    let Some(keywords) = schema.as_object_mut() else { return };
    for (keyword, value) in
        keywords.iter_mut().filter(|entry| entry.0 != "const" && entry.0 != "enum")
    {
        let has_names = keyword.starts_with("dependent")
            || ["properties", "patternProperties"].contains(&&**keyword);
        match value {
            Value::Array(parts) => parts.iter_mut().for_each(|part| crowd(part, random)),
            Value::Object(parts) if has_names => {
                parts.values_mut().for_each(|part| crowd(part, random))
            }
            part => crowd(part, random),
        }
    }
    let more = match random.u8(..10) {
        0 => json!({"uniqueItems": true, "minItems": random.u8(2..4), "type": "array"}),
        1 => json!({"minProperties": random.u8(1..4), "type": "object"}),
        2 if keywords.contains_key("contains") => json!({"uniqueItems": true, "minContains": 2}),
        _ => json!({}),
    };
    keywords.extend(more.as_object().cloned().unwrap());
}

fn walk(compiler: &Compiler, seed: u64, spares: &[usize]) {
    let random = &mut Rng::with_seed(seed);
    let mut schema = root_schema(random, seed);
    crowd(&mut schema, random);
    let (name, schema) = (format!("seed {seed}: {schema}"), schema.to_string());
    let Ok(grammar) = compiler.json_schema(&schema, &JsonOptions::default()) else { return };
    let least = least_budget(&grammar).unwrap_or_else(|| panic!("no budget for {name}"));
    for budget in spares.iter().map(|spare| least + spare) {
        let text =
            text_of(&waste(within(&grammar, budget).unwrap(), budget, random, budget < 20, &name));
        assert_eq!(fault(&validator(&schema).unwrap(), &schema, &text), None, "{name}\n{text}");
    }
}

fn walk_all(compiler: &Compiler, count: u64, spares: &[usize]) {
    // One failed walk must not hide those of the later seeds.
    let fails =
        |&seed: &u64| catch_unwind(AssertUnwindSafe(|| walk(compiler, seed, spares))).is_err();
    assert_eq!(Vec::from_iter(seeds(count).filter(fails)), [0; 0]);
}

#[test]
fn on_bytes() {
    walk_all(&BYTES, 300, &[0, 5, 20, 100]);
}

#[test]
fn on_awkward_tokens() {
    walk_all(&awkward_compiler(), 100, &[1, 5]);
}
