//! JSON closes in time, whatever the schema still asks for.

use fastrand::Rng;
use maskwright::{Compiler, JsonOptions, Vocabulary, VocabularyOptions};

use crate::support::{BYTES, REAL, any_order, fault, hard_cases, validator};
use crate::walks::{MIXED, least_budget, outputs, strain_the_bound, text_of, waste, within};

const SCHEMAS: [&str; 37] = [
    r#"true"#,
    r#"{"type":"number","minimum":1000.5,"multipleOf":0.25}"#,
    r#"{"type":"string","minLength":30,"maxLength":40}"#,
    r#"{"type":"string","pattern":"^(a{9}|b[0-9]{3}@|中+é)$"}"#,
    r#"{"type":"string","pattern":"^(abc)+$","minLength":10,"maxLength":12}"#,
    r#"{"type":"array","items":{"format":"email","type":"string"},"minItems":2}"#,
    r#"{"properties":{"a":{"format":"date-time"},"b":{"format":"uuid"},"c":{"format":"ipv6"}},"type":"object"}"#,
    r#"{"type":"object","properties":{"name":{"type":"string"},"id":{"type":"integer"},"a":{"type":"array","minItems":9}},"required":["name","id"]}"#,
    r#"{"type":"object","minProperties":4}"#,
    r#"{"type":"object","minProperties":3,"properties":{"":{"const":"long value"},"a":{"type":"null"}}}"#,
    r#"{"type":"object","minProperties":3,"propertyNames":{"pattern":"^[abc]$"}}"#,
    r#"{"type":"object","minProperties":2,"patternProperties":{"^x":{"type":"array","minItems":4}},"additionalProperties":{"type":"string"}}"#,
    r#"{"type":"array","uniqueItems":true}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":4,"items":{"type":"string"}}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":12,"items":{"type":"integer","minimum":0}}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":3,"items":{"type":"number"}}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":3,"items":{"enum":["a","b","a long one",1]}}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":3,"items":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}}"#,
    r#"{"type":"array","uniqueItems":true,"items":{"type":"array","items":{"type":"boolean"},"maxItems":2}}"#,
    r#"{"type":"array","not":{"uniqueItems":true}}"#,
    r#"{"type":"array","contains":{"const":"name"},"minContains":2,"maxContains":3,"minItems":4}"#,
    r#"{"type":"array","prefixItems":[{"const":true},{"type":"string","minLength":3}],"minItems":3,"contains":{"type":"null"}}"#,
    r#"{"type":"object","not":{"additionalProperties":{"type":"string"}}}"#,
    r#"{"type":"object","dependentRequired":{"a":["name","id"],"b":["c"]},"properties":{"name":{"type":"string","minLength":9}}}"#,
    r#"{"type":"object","properties":{"a":{"type":"integer"}},"required":["a"],"if":{"properties":{"a":{"const":0}}},"then":{"required":["name","x"]}}"#,
    r##"{"anyOf":[{"type":"object","properties":{"a":{"const":"+"},"b":{"$ref":"#"},"c":{"$ref":"#"}},"required":["a","b","c"]},{"type":"object","properties":{"a":{"const":"name"}},"required":["a"]}]}"##,
    r##"{"type":"array","items":{"anyOf":[{"type":"null"},{"type":"array","minItems":3,"items":{"$ref":"#"}}]}}"##,
    r#"{"anyOf":[{"type":"string","pattern":"^a.*xxxx$"},{"type":"string","minLength":12},{"enum":["ab",10,100.5]}]}"#,
    r#"{"oneOf":[{"type":"integer","multipleOf":7},{"type":"integer","multipleOf":1001}]}"#,
    r#"{"type":"object","properties":{"a\"b":{"enum":["\\","\n"]},"é":{"type":"string","pattern":"^[\\x00-\\x1f]{3}$"}},"required":["é"]}"#,
    r#"{"type":"array","uniqueItems":true,"items":{"type":"string"}}"#,
    r#"{"type":"array","uniqueItems":true,"items":{"type":"string","pattern":"^(a|b{9})+$"}}"#,
    r#"{"type":"array","uniqueItems":true,"minItems":2,"items":{"enum":["a","ab","name","a name"]}}"#,
    r#"{"type":"array","uniqueItems":true,"items":{"type":"integer","minimum":0,"maximum":12}}"#,
    r#"{"type":"object","properties":{"a":{"type":"string","maxLength":9},"b":{"type":"string","pattern":"name$"}},"required":["a","b"]}"#,
    r#"{"type":"object","patternProperties":{"a$":{"type":"array","minItems":3}},"required":["id"]}"#,
    r#"{"type":"object","required":["a"],"anyOf":[{"properties":{"a":{"uniqueItems":true}}},{"required":["name"]}],"properties":{"a":{"type":"array","minItems":2,"items":{"enum":["a","b"]}}}}"#,
];

fn assert_valid(schema: &str, texts: &[String]) {
    let Some(validator) = validator(schema) else { return };
    for text in texts {
        assert_eq!(fault(&validator, schema, text), None, "{schema}\n{text}");
    }
}

#[test]
fn every_walk_ends_valid_and_in_time() {
    let mut random = Rng::with_seed(1);
    for schema in SCHEMAS {
        let unordered = schema.contains("required").then(any_order);
        for options in unordered.into_iter().chain([JsonOptions::default()]) {
            let grammar = MIXED.json_schema(schema, &options).unwrap();
            assert_valid(schema, &outputs(&grammar, &mut random, schema));
        }
    }
}

#[test]
fn an_ample_budget_never_runs_out() {
    let mut random = Rng::with_seed(5);
    for schema in SCHEMAS {
        let grammar = BYTES.json_schema(schema, &JsonOptions::default()).unwrap();
        strain_the_bound(&grammar, &mut random, schema);
    }
}

#[test]
fn hard_cases_end_in_time() {
    let mut random = Rng::with_seed(2);
    for case in hard_cases() {
        let Ok(grammar) = MIXED.json_schema(&case.schema, &JsonOptions::default()) else {
            continue;
        };
        let Some(least) = least_budget(&grammar).filter(|&least| least < 1000) else {
            assert!(case.accept.iter().all(|text| text.len() >= 1000), "{}", case.name);
            continue;
        };
        for budget in [least + 4, least + 50] {
            waste(within(&grammar, budget).unwrap(), budget, &mut random, budget < 25, &case.name);
        }
    }
}

#[test]
fn a_real_vocabulary_agrees_token_by_token() {
    let (compiler, mut random) = (Compiler::new(REAL.clone()), Rng::with_seed(3));
    for schema in [SCHEMAS[2], SCHEMAS[5], SCHEMAS[7]] {
        let grammar = compiler.json_schema(schema, &JsonOptions::default()).unwrap();
        let budget = least_budget(&grammar).unwrap() + 2;
        let matcher = waste(within(&grammar, budget).unwrap(), budget, &mut random, true, schema);
        assert_valid(schema, &[text_of(&matcher)]);
    }
}

#[test]
fn a_vocabulary_that_lacks_bytes_ends_in_time() {
    let mut random = Rng::with_seed(6);
    for lacking in [&b"\0\r\xf1"[..], b"a\xc3", b" 0"] {
        let all =
            (0..MIXED.vocabulary().size() as u32).filter_map(|id| MIXED.vocabulary().text(id));
        let mut tokens: Vec<_> =
            all.filter(|text| !matches!(text, [byte] if lacking.contains(byte))).collect();
        tokens.push(b"<stop>");
        let stop_tokens = Some(vec![tokens.len() as u32 - 1]);
        let options = VocabularyOptions { stop_tokens, ..Default::default() };
        let compiler = Compiler::new(Vocabulary::new(tokens, &options).unwrap());
        for schema in [0, 3, 8, 13, 29, 31, 34].map(|index| SCHEMAS[index]) {
            let grammar = compiler.json_schema(schema, &JsonOptions::default()).unwrap();
            let Some(least) = least_budget(&grammar) else { continue };
            for budget in [least + 3, least + 150] {
                let matcher = within(&grammar, budget).unwrap();
                let matcher = waste(matcher, budget, &mut random, budget < 20, schema);
                assert_valid(schema, &[text_of(&matcher)]);
            }
        }
    }
}

#[test]
fn many_live_cases_end_in_time() {
    let names = ["a", "ab", "b", "id", "name", "x"];
    let branches = names.map(|name| {
        format!(r#"{{"properties":{{"{name}":{{"required":["c"],"type":"object"}}}},"required":["{name}"]}}"#)
    });
    let schema = format!(r#"{{"type":"object","oneOf":[{}]}}"#, branches.join(","));
    let grammar = MIXED.json_schema(&schema, &JsonOptions::default()).unwrap();
    assert_valid(&schema, &outputs(&grammar, &mut Rng::with_seed(7), &schema));
    let grammar = BYTES.json_schema(&schema, &JsonOptions::default()).unwrap();
    assert_eq!(least_budget(&grammar), Some(r#"{"a":{"c":0}}"#.len() + 1));
}

#[test]
fn the_least_budget_is_that_of_the_shortest_document() {
    let documents = [
        (SCHEMAS[0], "0"),
        (SCHEMAS[3], r#""b000@""#),
        (SCHEMAS[4], r#""abcabcabcabc""#),
        (SCHEMAS[7], r#"{"name":"","id":0}"#),
        (SCHEMAS[8], r#"{"":0,"a":0,"b":0,"c":0}"#),
        (SCHEMAS[14], "[0,1,2,3,4,5,6,7,8,9,10,11]"),
        (SCHEMAS[16], r#"[1,"a","b"]"#),
        (SCHEMAS[19], "[0,0]"),
        (SCHEMAS[20], r#"["name","name",0,0]"#),
        (SCHEMAS[24], r#"{"a":1}"#),
        (SCHEMAS[25], r#"{"a":"name"}"#),
    ];
    for (schema, document) in documents {
        let grammar = BYTES.json_schema(schema, &JsonOptions::default()).unwrap();
        assert_eq!(least_budget(&grammar), Some(document.len() + 1), "{schema}");
    }
}

#[test]
fn huge_documents_are_refused_and_huge_parts_are_not_offered() {
    let levels = (0..60).map(|level| {
        let next = format!(r##"{{"$ref":"#/$defs/d{}"}}"##, level + 1);
        format!(r#""d{level}":{{"type":"array","minItems":2,"prefixItems":[{next},{next}]}}"#)
    });
    let levels = levels.collect::<Vec<_>>().join(",");
    let doubling = format!(r##"{{"$defs":{{{levels},"d60":true}},"$ref":"#/$defs/d0"}}"##);
    let huge = [
        r#"{"type":"string","minLength":1000000000}"#,
        r#"{"type":"array","minItems":1000000000}"#,
        r#"{"type":"array","minItems":1000000000,"uniqueItems":true}"#,
        r#"{"type":"object","minProperties":1000000000}"#,
    ];
    for schema in huge.into_iter().chain([&*doubling]) {
        let grammar = MIXED.json_schema(schema, &JsonOptions::default()).unwrap();
        assert_eq!(least_budget(&grammar), None, "{schema}");
    }
    for part in huge {
        let schema =
            format!(r#"{{"type":"array","items":{{"anyOf":[{{"type":"null"}},{part}]}}}}"#);
        let grammar = MIXED.json_schema(&schema, &JsonOptions::default()).unwrap();
        let matcher =
            waste(within(&grammar, 12).unwrap(), 12, &mut Rng::with_seed(4), true, &schema);
        assert_valid(&schema, &[text_of(&matcher)]);
    }
}

#[test]
fn fillers_that_must_differ_also_count() {
    let mut random = Rng::with_seed(8);
    let unique = |rest: &str| format!(r#"{{"type":"array","uniqueItems":true,{rest}}}"#);
    let two_keys = r#"{"type":"object","minProperties":2}"#;
    let documents = [
        (r##"{"type":"object","minProperties":1,"patternProperties":{"^(?!a)":{"$ref":"#"}},"properties":{"a":false}}"##.into(), r#"{"aa":0}"#),
        (r##"{"type":"object","minProperties":2,"properties":{"":{"$ref":"#"},"a":{"$ref":"#"}}}"##.into(), r#"{"b":0,"c":0}"#),
        (unique(r#""contains":{"type":"string"},"minContains":3"#), r#"["","a","b"]"#),
        (unique(r#""contains":{"enum":["xa1","xa2","xb3"]},"minContains":3"#), r#"["xa1","xa2","xb3"]"#),
        (unique(r#""contains":{"type":"integer","minimum":100},"minContains":3"#), "[100,200,300]"),
        (unique(r#""contains":{"type":"integer","minimum":100,"maximum":103},"minContains":4"#), "[100,101,102,103]"),
        (unique(r#""contains":{"type":"string","pattern":"^id-[0-9]$"},"minContains":3"#), r#"["id-0","id-1","id-2"]"#),
        (unique(r#""contains":{"type":"object","required":["id"]},"minContains":2"#), r#"[{"id":0},{"id":1}]"#),
        (unique(r#""contains":{"type":"object","required":["a"],"properties":{"a":{"enum":["xa","xb"]}}},"minContains":2"#), r#"[{"a":"xa"},{"a":"xa","":0}]"#),
        (format!(r#"{{"type":"array","contains":{two_keys}}}"#), r#"[{"":0,"a":0}]"#),
        (format!(r#"{{"type":"array","contains":{}}}"#, unique(r#""minItems":2,"items":{"enum":["xa","xb"]}"#)), r#"[["xa","xb"]]"#),
        (r#"{"type":"object","not":{"patternProperties":{"^id-":{"type":"string"}}},"properties":{"id-":{"type":"string"}}}"#.into(), r#"{"id-a":0}"#),
    ];
    for (schema, document) in documents {
        let least = least_budget(&BYTES.json_schema(&schema, &JsonOptions::default()).unwrap());
        assert_eq!(least, Some(document.len() + 1), "{schema}");
        let grammar = MIXED.json_schema(&schema, &JsonOptions::default()).unwrap();
        let budget = least_budget(&grammar).unwrap() + 2;
        let matcher = waste(within(&grammar, budget).unwrap(), budget, &mut random, false, &schema);
        assert_valid(&schema, &[text_of(&matcher)]);
    }
}
