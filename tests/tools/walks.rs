//! Seeded walks: each mask equals `allows` on all tokens, and each output reads back as valid.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use fastrand::Rng;
use flate2::read::MultiGzDecoder;
use maskwright::{
    ErrorKind, Grammar, JsonOptions, Matcher, Reasoning, ToolChoice, ToolFormat, ToolOptions,
};

use crate::formats::sample;
use crate::support::{REAL, SMALL, TOOLS, allowed, checked_mask, json, options, spelled, tokenize};
use crate::tagged::tag;

const SCHEMAS: [&str; 12] = [
    r#"{"properties":{"city":{"type":"string"},"x":{"type":["string","null","integer"]}},"required":["city"]}"#,
    r#"{"properties":{"x":{},"a":{"type":"boolean"}},"required":["x"]}"#,
    r#"{"properties":{"x":{"type":"string","minLength":2,"maxLength":3},"a":{"type":"string","pattern":"^[ab\n<]{1,3}$"}},"required":["x","a"]}"#,
    r#"{"properties":{"x":{"enum":["a","a\n","\nab","1","null",1,12,null,true,[1]]},"a":{"type":"number","maximum":12}}}"#,
    r#"{"properties":{"x":{"type":"integer"}},"additionalProperties":{"type":["boolean","string"],"maxLength":1},"maxProperties":3}"#,
    r#"{"propertyNames":{"pattern":"^[ax]$"},"minProperties":2,"additionalProperties":{"const":1}}"#,
    r#"{"properties":{"x":{"type":["null","string"]},"a":{"const":1}},"required":["x"],"if":{"properties":{"x":{"type":"null"}}},"then":{"required":["a"]},"else":{"not":{"required":["a"]}}}"#,
    r#"{"properties":{"x":{"type":["array","object","string"],"items":{"type":"string"},"uniqueItems":true}},"required":["x"]}"#,
    r##"{"properties":{"x":{"$ref":"#"},"a":{"type":"string","maxLength":1}},"type":"object"}"##,
    r#"{"properties":{"x":{"type":"array","items":{"type":"string","pattern":"^[a<\n]{0,2}$"},"uniqueItems":true,"minItems":4}},"required":["x"]}"#,
    r#"{"properties":{"x":{"type":"array","items":{"type":["null","number","string","object"],"maxLength":2},"uniqueItems":true,"minItems":3}},"required":["x"]}"#,
    r#"{"properties":{"x":{"type":"object","properties":{"a:":{},"a":{"const":{"x":[]}}},"propertyNames":{"pattern":"^[ax:]{0,2}$"},"minProperties":3}},"required":["x"]}"#,
];

/// Draws tokens under the masks, leaning to those that spell the tags and close something.
pub fn walk(grammar: &Grammar, random: &mut Rng, tags: &str, is_checked: bool) -> Option<Matcher> {
    let vocabulary = grammar.compiler().vocabulary();
    let (mut matcher, mut text) = (grammar.matcher(), Vec::new());
    let tags = tags.as_bytes();
    for step in 0..400 {
        let allowed = if is_checked { checked_mask(&mut matcher) } else { allowed(&mut matcher) };
        // The longest end of the text that a tag begins with.
        let begun = (text.len().saturating_sub(30)..text.len())
            .filter(|&at| text[at] == b'<')
            .map(|at| &text[at..])
            .find(|begun| tags.windows(begun.len() + 1).any(|part| part.starts_with(begun)));
        let kind = random.usize(..10 + step / 20);
        let is_wanted = |token: &u32| match (vocabulary.text(*token), begun, kind) {
            (Some(bytes), Some(begun), 1..) => {
                let start = [begun, &bytes[..1]].concat();
                tags.windows(start.len()).any(|part| part == start)
            }
            (_, _, 0) => true,
            (Some(bytes), _, 1..4) => bytes.len() > 1,
            (Some([b':']), _, 6..) if tags.windows(3).any(|part| part == b"|\"|") => true,
            (Some(bytes), _, 4..6) => b"ax1[{n\n".contains(&bytes[0]),
            (bytes, ..) => bytes.is_none_or(|bytes| b"<\"]}!".contains(&bytes[0])),
        };
        let wanted: Vec<_> = allowed.iter().copied().filter(is_wanted).collect();
        let token = *random.choice(if wanted.is_empty() { &allowed } else { &wanted }).unwrap();
        assert!(matcher.accept(token).unwrap(), "{}", spelled(&matcher));
        text.extend(vocabulary.token_bytes(token));
        if matcher.is_stopped() {
            return Some(matcher);
        }
    }
    None
}

fn assert_valid(schema: &str, arguments: &str, matcher: &Matcher) {
    let validator = jsonschema::options().should_validate_formats(true).build(&json(schema));
    let is_valid = validator.unwrap().is_valid(&json(arguments));
    assert!(is_valid, "{schema}\n{arguments}\n{}", spelled(matcher));
}

fn rounds() -> u64 {
    std::env::var("MASKWRIGHT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

#[test]
fn every_style_gives_valid_arguments() {
    let (mut random, mut walks, mut finished) = (Rng::with_seed(1), 0, 0);
    for (style, close) in [
        ("qwen_xml", "</parameter>"),
        ("minimax_xml", "</parameter>"),
        ("glm_xml", "</arg_value></arg_key>"),
        ("deepseek_xml", "</｜DSML｜parameter>"),
        ("deepseek_v4_1_xml", "</｜DSML｜ parameter>"),
        ("kimi_k3_xml", "<|close|>argument<|sep|>"),
        ("gemma", r#"<|"|>"#),
    ] {
        for schema in SCHEMAS {
            let grammar =
                SMALL.structural_tag(&tag(style, schema), &JsonOptions::default()).unwrap();
            for _ in 0..rounds() * if ["qwen_xml", "gemma"].contains(&style) { 20 } else { 3 } {
                walks += 1;
                if let Some(matcher) = walk(&grammar, &mut random, close, true) {
                    assert_valid(schema, &matcher.output().unwrap().calls[0].arguments, &matcher);
                    finished += 1;
                }
            }
        }
    }
    assert!(finished * 10 >= walks * 8, "{finished} of {walks}");
}

#[test]
fn every_format_gives_valid_calls() {
    let tools = SCHEMAS.iter().enumerate();
    let tools =
        tools.map(|(index, schema)| format!(r#"{{"name":"t{index}","parameters":{schema}}}"#));
    let tools = format!("[{}]", tools.collect::<Vec<_>>().join(","));
    let mut random = Rng::with_seed(2);
    for &format in ToolFormat::ALL {
        let (tags, mut calls) = (sample(format).concat() + "</think>", 0);
        for _ in 0..12 * rounds() {
            let options = ToolOptions {
                tool_choice: random.choice([ToolChoice::Auto, ToolChoice::Required]).unwrap(),
                parallel: random.bool(),
                reasoning: *random.choice(Reasoning::ALL).unwrap(),
                ..options(format)
            };
            let grammar = SMALL.tools(&tools, &options).unwrap();
            let Some(matcher) = walk(&grammar, &mut random, &tags, true) else { continue };
            let output = matcher.output().unwrap();
            assert!(options.tool_choice == ToolChoice::Auto || !output.calls.is_empty());
            assert!(options.parallel || output.calls.len() <= 1);
            for call in output.calls {
                assert_valid(
                    SCHEMAS[call.name[1..].parse::<usize>().unwrap()],
                    &call.arguments,
                    &matcher,
                );
                calls += 1;
            }
        }
        assert!(calls > 0, "{format}");
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn corpus_schemas_give_valid_arguments_in_tags() {
    let folder = PathBuf::from(std::env::var_os("MASKWRIGHT_DATA").expect("MASKWRIGHT_DATA"));
    let file = MultiGzDecoder::new(File::open(folder.join("maskbench.jsonl.gz")).unwrap());
    let (mut random, mut finished) = (Rng::with_seed(3), 0);
    let styles = [("qwen_xml", "</parameter>"), ("gemma", r#"<|"|>"#)];
    let lines = BufReader::new(file).lines().step_by(20 / rounds().min(20) as usize);
    for (line, (style, close)) in lines.zip(styles.into_iter().cycle()) {
        let schema = json(&line.unwrap())["schema"].to_string();
        let grammar = match SMALL.structural_tag(&tag(style, &schema), &JsonOptions::default()) {
            Ok(grammar) => grammar,
            Err(error) => {
                let tool = format!(r#"{{"name":"f","parameters":{schema}}}"#);
                let is_refused_as_json = SMALL.json_schema(&tool, &JsonOptions::default()).is_err();
                assert!(is_refused_as_json || error.kind() == ErrorKind::Unsatisfiable, "{error}");
                continue;
            }
        };
        let is_checked = random.u8(..8) == 0;
        if let Some(matcher) = walk(&grammar, &mut random, close, is_checked)
            && jsonschema::validator_for(&json(&schema)).is_ok()
        {
            assert_valid(&schema, &matcher.output().unwrap().calls[0].arguments, &matcher);
            finished += 1;
        }
    }
    assert!(finished >= 200, "{finished}");
}

#[test]
fn masks_are_exact_on_a_real_vocabulary() {
    for format in [ToolFormat::Hermes, ToolFormat::Qwen3Coder, ToolFormat::Gemma] {
        let mut matcher = REAL.tools(TOOLS, &options(format)).unwrap().matcher();
        for token in tokenize(REAL.vocabulary(), &format!("So.{}", sample(format)[1])) {
            checked_mask(&mut matcher);
            assert!(matcher.accept(token).unwrap());
        }
    }
}
