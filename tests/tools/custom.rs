//! Custom tools, whose one argument is a text of their own grammar.

use fastrand::Rng;
use maskwright::{CompileError, Compiler, CompilerOptions, ErrorKind, Grammar, Limits, ToolFormat};

use crate::support::*;

fn custom(format: ToolFormat, syntax: &str, definition: &str) -> Result<Grammar, CompileError> {
    let grammar = serde_json::json!({"syntax": syntax, "definition": definition});
    SMALL
        .tools(&format!(r#"[{{"type":"custom","name":"f","format":{grammar}}}]"#), &options(format))
}

#[test]
fn a_custom_tool_takes_a_text_of_its_grammar() {
    let formats = [
        r#"{"type":"grammar","syntax":"regex","definition":"(say \"[^\"]{1,3}\"\\n)+"}"#,
        r#"{"type":"grammar","grammar":{"syntax":"lark","definition":"start: \"SAY \"i s \"\\n\"\ns: /\"[^\"]{1,3}\"/ | \"(\" s \")\""}}"#,
        r#"{"type":"grammar","syntax":"regex","definition":"^\\bsay \"[^\"]{1,3}\"\\n$"}"#,
        r#"{"type":"text"}"#,
    ];
    for grammar in formats {
        let tools = format!(r#"[{{"type":"custom","custom":{{"name":"f","format":{grammar}}}}}]"#);
        for (input, is_valid) in
            [("say \"a\\\t\"\n", true), ("say \"abcd\"\n", grammar.contains("text"))]
        {
            let arguments = serde_json::json!({"input": input});
            for (format, text) in [
                (ToolFormat::Json, format!(r#"{{"name": "f", "arguments": {arguments}}}"#)),
                (
                    ToolFormat::Qwen3Coder,
                    format!(
                        "<tool_call>\n<function=f>\n<parameter=input>\n{input}\n</parameter>\n</function>\n</tool_call>"
                    ),
                ),
                (
                    ToolFormat::Gemma,
                    format!(r#"<|tool_call>call:f{{input:<|"|>{input}<|"|>}}<tool_call|>"#),
                ),
                (
                    ToolFormat::Glm,
                    format!(
                        "<tool_call>f<arg_key>input</arg_key><arg_value>{input}</arg_value></tool_call>"
                    ),
                ),
            ] {
                let output = read(&SMALL.tools(&tools, &options(format)).unwrap(), &text);
                let expected = is_valid.then(|| vec![("f", arguments.clone())]);
                assert_eq!(output.as_ref().map(calls), expected, "{grammar}: {text}");
            }
        }
    }
}

#[test]
fn a_raw_input_ends_at_its_closing_tag() {
    let compile = |syntax, definition| custom(ToolFormat::Glm, syntax, definition).unwrap();
    let call = "<tool_call>f<arg_key>input</arg_key><arg_value></b></arg_value></tool_call>";
    let lines = compile("lark", "start: line+\nline: /.+/ \"\\n\"?");
    let nested = compile("lark", "start: /.+/ | \"(\" start \")\"");
    for grammar in [&compile("regex", "(?s).{1,900}"), &lines, &nested] {
        let output = read(grammar, &call.repeat(10)).unwrap();
        assert_eq!(calls(&output), vec![("f", json(r#"{"input":"</b>"}"#)); 10]);
    }
    let bytes: Vec<_> = format!("{call}<tool_call>g").bytes().map(u32::from).collect();
    for grammar in [&lines, &nested] {
        assert_eq!(grammar.matcher().validate(&bytes), Ok(bytes.len() - 1));
    }
    let markup = compile("lark", "start: \"<\" N \">\" start* \"</\" N \">\"\nN: /[a-z_]+/");
    let start = "<tool_call>f<arg_key>input</arg_key><arg_value>";
    assert_refused_at(&markup, &format!("{start}<a><b></arg_values></arg_value^>"));
    for definition in ["start: %json {}", "start: <[*]>+"] {
        let error = custom(ToolFormat::Glm, "lark", definition).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn a_comment_that_could_hold_the_closing_tag_takes_little_work() {
    let definition = r#"
        start: "select" sum
        sum: (sum ("-" | "/" | "<" | ">"))? (/[a-z_]+/ | "(" sum ")")
        %ignore /[ \n]+/
        %ignore /--[^\n]*/"#;
    let format = serde_json::json!({"syntax": "lark", "definition": definition});
    let tool = format!(r#"{{"type":"custom","name":"f","format":{format}}}"#);
    let limits = Limits { step_work: 20_000, ..Limits::default() };
    let thrifty = CompilerOptions { limits, ..CompilerOptions::default() };
    let text = "<tool_call>f<arg_key>input</arg_key><arg_value>\
        select a < (b -- why </arg\n) -- so</arg_value></tool_call>";
    for compiler in [&SMALL, &Compiler::with_options(REAL.vocabulary().clone(), thrifty)] {
        let grammar = compiler.tools(&tool, &options(ToolFormat::Glm)).unwrap();
        assert!(after(&grammar, &tokenize(compiler.vocabulary(), text)).unwrap().is_complete());
    }
}

/// What closes a string of Gemma's. It is short, so random texts often hold it.
const FENCE: &str = r#"<|"|>"#;

fn random_lark(random: &mut Rng, depth: u32) -> String {
    let mut part = || random_lark(random, depth.saturating_sub(1));
    let (first, second) = if depth == 0 { Default::default() } else { (part(), part()) };
    let start = random.usize(..FENCE.len());
    match random.u32(if depth == 0 { 0..6 } else { 4..14 }) {
        0..3 => format!("{:?}", &FENCE[start..random.usize(start + 1..=FENCE.len())]),
        3 => ["/[^a]/", "/[<|]/", "/[^>]{0,9}/", "/.*/", "\"a\"i"][random.usize(..5)].into(),
        4 | 5 => ["start", "inner"][random.usize(..2)].into(),
        6..9 => format!("({first} {second})"),
        9..12 => format!("({first} | {second})"),
        _ => format!("({first}){}", ["*", "+", "?", "{2,5}", "{3,}", "{2}"][random.usize(..6)]),
    }
}

#[test]
fn a_raw_input_is_any_text_of_its_grammar_without_the_closing_tag() {
    let takes = |grammar: &Grammar, text: &str| {
        let mut matcher = grammar.matcher();
        text.bytes().all(|byte| matcher.accept(byte.into()).unwrap()) && matcher.is_complete()
    };
    let mut counts = [0; 2];
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let [start, inner] = [(); 2].map(|()| random_lark(random, 3));
        let definition = format!("start: {start} | \"a\"\ninner: {inner} | \"|\"");
        let whole = SMALL.lark(&definition).unwrap();
        let tool = custom(ToolFormat::Gemma, "lark", &definition).unwrap();
        for _ in 0..20 {
            // A walk through the whole grammar that leans towards the fence.
            let (mut matcher, mut text) = (whole.matcher(), String::new());
            for _ in 0..20 {
                let read = (1..FENCE.len()).rfind(|&read| text.ends_with(&FENCE[..read]));
                let mut bytes = *b"<<|\">aA";
                random.shuffle(&mut bytes);
                let onward = read.filter(|_| random.u8(..5) > 0).map(|read| FENCE.as_bytes()[read]);
                let mut bytes = onward.into_iter().chain(bytes);
                let Some(byte) = bytes.find(|&byte| matcher.accept(byte.into()).unwrap()) else {
                    break;
                };
                text.push(byte.into());
                let is_valid = matcher.is_complete() && !text.contains(FENCE);
                let call = format!("<|tool_call>call:f{{input:{FENCE}{text}{FENCE}}}<tool_call|>");
                assert_eq!(takes(&tool, &call), is_valid, "{definition}\n{text}");
                counts[usize::from(is_valid)] += usize::from(matcher.is_complete());
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 1000), "{counts:?}");
}
