use std::io::BufRead;

use serde_json::{Value as Json, json};

use super::*;
use crate::document::Document;
use crate::limits::Limits;

fn run(schema: &Json, profile: Profile) -> Result<Vec<Diagnostic>, CompileError> {
    check(Document::parse(&schema.to_string(), &Limits::default())?.root(), profile)
}

/// A letter for each profile: `y` passes, `w` warns, `n` fails.
fn verdicts(schema: &Json) -> String {
    let letter = |profile| match run(schema, profile) {
        Ok(warnings) if warnings.is_empty() => 'y',
        Ok(_) => 'w',
        Err(_) => 'n',
    };
    Profile::ALL.iter().copied().map(letter).collect()
}

fn object(property: Json) -> Json {
    json!({"type": "object", "properties": {"a": property}, "required": ["a"], "additionalProperties": false})
}

fn with(mut schema: Json, key: &str, value: Json) -> Json {
    schema[key] = value;
    schema
}

#[test]
fn each_profile_gives_its_own_verdict() {
    for (property, expected) in [
        (json!({"type": ["string", "null"], "format": "date"}), "yyyy"),
        (json!({"minLength": 1}), "ywny"),
        (json!({"maximum": 1}), "yyny"),
        (json!({"minItems": 1}), "yyyy"),
        (json!({"minItems": 2}), "yyny"),
        (json!({"format": "uri"}), "nnyy"),
        (json!({"default": 1}), "nyyy"),
        (json!({"oneOf": [{}]}), "nwny"),
        (json!({"allOf": [{}]}), "nnyy"),
        (json!({"not": {}}), "nnny"),
        (json!({"uniqueItems": true}), "nnny"),
        (json!({"items": [{}]}), "nnny"),
        (json!({"type": "object"}), "nnny"),
        (json!({"type": "string", "anyOf": [{}]}), "yyny"),
        (json!({"enum": [[1]]}), "nyny"),
        (json!({"enum": [1, 1.0]}), "nyyy"),
        (json!({"pattern": "a(?=b)"}), "ynny"),
        (json!({"pattern": r"(a)\1"}), "yyny"),
        (json!({"pattern": r"\ba"}), "yyny"),
        (json!({"pattern": r"[(?=\b]\(?=\\b(?<name>a)"}), "yyyy"),
        (json!({"$ref": "#"}), "yyny"),
        (json!({"$ref": "https://example.com/a.json"}), "nnnn"),
        (json!({"$ref": "a.json", "$defs": {"a": {"$id": "https://example.com/a.json"}}}), "nyyy"),
        (json!(true), "nwwy"),
    ] {
        assert_eq!(verdicts(&object(property.clone())), expected, "{property}");
    }
    assert_eq!(verdicts(&json!({"type": "string"})), "nnyn");
    assert_eq!(verdicts(&with(object(json!({})), "required", json!([]))), "ynyy");
}

#[test]
fn quotas_hold_exactly() {
    let nested = |levels| (0..levels).fold(json!({}), |inner, _| object(json!({"items": inner})));
    let names = |count: usize, width: usize| (0..count).map(move |n| format!("{n:0width$}"));
    let listing = |count, width| object(json!({"enum": names(count, width).collect::<Vec<_>>()}));
    let wide = |count, property: Json, required| {
        let properties = names(count, 1).map(|name| (name, property.clone())).collect();
        let schema = with(object(json!({})), "properties", Json::Object(properties));
        with(schema, "required", names(required, 1).collect())
    };
    let union = json!({"type": ["string", "null"]});
    for (within, past, expected) in [
        (nested(5), nested(6), ["yyyy", "nyyy"]),
        (nested(10), nested(11), ["nyyy", "nnyy"]),
        (listing(1000, 1), listing(1001, 1), ["yyyy", "nnyy"]),
        (listing(300, 50), listing(300, 51), ["yyyy", "ynyy"]),
        (listing(200, 599), listing(200, 600), ["yyyy", "ynyy"]),
        (wide(5000, json!({}), 5000), wide(5001, json!({}), 5001), ["yyyy", "ynyy"]),
        (wide(24, json!({}), 0), wide(25, json!({}), 0), ["ynyy", "ynny"]),
        (wide(16, union.clone(), 16), wide(17, union.clone(), 17), ["yyyy", "yyny"]),
    ] {
        assert_eq!([verdicts(&within), verdicts(&past)], expected);
    }
}

#[test]
fn levels_count_through_references() {
    let chain = |levels: usize| {
        let link = |n: usize| object(json!({"$ref": format!("#/$defs/d%20{n}")}));
        let definitions = (1..levels).map(|n| (format!("d {n}"), link(n + 1)));
        with(link(1), "$defs", Json::Object(definitions.collect()))
    };
    assert_eq!(verdicts(&chain(5)), "yyyy");
    let error = run(&chain(4000), Profile::Subset).unwrap_err();
    assert_eq!(error.faults().len(), 1);
    assert_eq!(error.fault().pointer.as_deref(), Some("/$defs/d 5"));
}

#[test]
fn lists_every_violation_with_its_place_and_remedy() {
    let schema = json!({"properties": {"a": {"allOf": [{"format": "x"}]}}, "type": "object"});
    let error = run(&schema, Profile::OpenAi).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Profile);
    let places: Vec<_> = error.faults().iter().map(|f| f.pointer.as_deref().unwrap()).collect();
    assert_eq!(
        places,
        ["", "/properties/a", "/properties/a/allOf", "/properties/a/allOf/0/format"]
    );
    assert!(error.faults().iter().all(|fault| fault.remedy.is_some() && fault.keyword.is_some()));
}

/// Sets or removes one key of a random object inside `value`.
fn mutate(value: &mut Json, random: &mut fastrand::Rng) {
    let keys = "type title const enum $ref $defs anyOf properties required additionalProperties \
                items minItems maxLength pattern format multipleOf maximum oneOf default";
    let values = json!([null, true, false, 0, -1, 2.0, 1.5, "#", "object", "date", [], {}, ["a"],
        ["a", "a"], [0, 0.0], ["object", "null"], [{}], [true], {"a": {}}, {"a": 1}, {"type": "null"}]);
    let Some(object) = value.as_object_mut() else { return };
    let inner: Vec<_> = object.values_mut().filter(|value| value.is_object()).collect();
    if let Some(inner) = random.choice(inner).filter(|_| random.u8(..4) > 0) {
        return mutate(inner, random);
    }
    let key = random.choice(keys.split_whitespace().collect::<Vec<_>>()).unwrap();
    match random.u8(..5) {
        0 => object.remove(key),
        _ => object.insert(key.into(), random.choice(values.as_array().unwrap()).unwrap().clone()),
    };
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn subset_agrees_with_its_meta_schema() {
    let folder = std::path::PathBuf::from(std::env::var_os("MASKWRIGHT_DATA").unwrap());
    let open = |name| std::fs::File::open(folder.join(name)).unwrap();
    let mut meta: Json = serde_json::from_reader(open("tool-parameters.schema.json")).unwrap();
    let keywords = &mut meta["$defs"]["SchemaNode"]["properties"];
    keywords["minLength"] = keywords["minItems"].clone();
    keywords["maxLength"] = keywords["minItems"].clone();
    keywords["$ref"]["pattern"] = json!("^#");
    let validator = jsonschema::validator_for(&meta).unwrap();
    let mut outcomes = [0; 2];
    let mut compare = |schema: &Json| {
        // The meta-schema cannot count levels or enum values.
        let is_quota = |fault: &Diagnostic| fault.message.contains("at most");
        let result = run(schema, Profile::Subset);
        let passes = result.as_ref().err().is_none_or(|error| error.faults().iter().all(is_quota));
        assert_eq!(passes, validator.is_valid(schema), "{schema}: {result:?}");
        outcomes[usize::from(passes)] += 1;
        passes
    };
    let mut random = fastrand::Rng::with_seed(1);
    let corpus = std::io::BufReader::new(flate2::read::GzDecoder::new(open("maskbench.jsonl.gz")));
    for line in corpus.lines().map(Result::unwrap).filter(|line| line.len() < 20_000) {
        let Ok(case) = serde_json::from_str::<Json>(&line) else { continue };
        if compare(&case["schema"]) {
            for _ in 0..100 {
                let mut mutant = case["schema"].clone();
                mutate(&mut mutant, &mut random);
                compare(&mutant);
            }
        }
    }
    println!("refused and passed: {outcomes:?}");
    assert!(outcomes.iter().all(|&count| count > 1000));
}
