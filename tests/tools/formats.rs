//! Each format's calls, under every tool choice and with reasoning.

use maskwright::{MatcherOptions, Reasoning, ToolChoice, ToolFormat, ToolOptions};

use crate::support::{
    SMALL, TOOLS, after, assert_refused_at, calls, json, options, read, tokenize,
};

const WEATHER: &str = r#"{"city": "Oslo", "days": 3}"#;

/// What opens the calls, a call of `get_weather`, the separator, a call of `get`, and the end.
pub fn sample(format: ToolFormat) -> [String; 5] {
    let both = |call: &str| {
        [("get_weather", WEATHER), ("get", "{}")]
            .map(|(name, arguments)| call.replace("NAME", name).replace("JSON", arguments))
    };
    let tagged = |call: &str, string: &str, other: &str| {
        let city = string.replace("KEY", "city").replace("VALUE", "Oslo");
        let days = other.replace("KEY", "days").replace("VALUE", "3");
        [("get_weather", city + &days), ("get", String::new())]
            .map(|(name, arguments)| call.replace("NAME", name).replace("TAGS", &arguments))
    };
    let dsml = || {
        let member = "<｜DSML｜parameter name=\"KEY\" string=\"true\">VALUE</｜DSML｜parameter>\n";
        let call = "<｜DSML｜invoke name=\"NAME\">\nTAGS</｜DSML｜invoke>";
        tagged(call, member, &member.replace("true", "false"))
    };
    let (open, [first, second], separator, close) = match format.name() {
        "json" => ("", both(r#"{"name": "NAME", "arguments": JSON}"#), "\n", ""),
        "llama3" => ("<|python_tag|>", both(r#"{"name": "NAME", "parameters": JSON}"#), "\n", ""),
        "hermes" => (
            "",
            both("<tool_call>\n{\"name\": \"NAME\", \"arguments\": JSON}\n</tool_call>"),
            "\n",
            "",
        ),
        "qwen3_coder" => {
            let member = "<parameter=KEY>\nVALUE\n</parameter>\n";
            let call = "<tool_call>\n<function=NAME>\nTAGS</function>\n</tool_call>";
            ("", tagged(call, member, member), "\n", "")
        }
        "mistral" => ("", both("[TOOL_CALLS]NAME[ARGS]JSON"), "", ""),
        "mistral_nemo" => {
            let call = r#"{"name": "NAME", "arguments": JSON, "id": "abcdefgh1"}"#;
            ("[TOOL_CALLS][", both(call), ", ", "]")
        }
        "deepseek" => {
            let call = "<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>JSON<｜tool▁call▁end｜>";
            ("<｜tool▁calls▁begin｜>", both(call), "", "<｜tool▁calls▁end｜>")
        }
        "deepseek_r1" => {
            let call = "<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\nJSON\n```<｜tool▁call▁end｜>";
            ("<｜tool▁calls▁begin｜>", both(call), "\n", "<｜tool▁calls▁end｜>")
        }
        "deepseek_v3_2" => {
            ("<｜DSML｜function_calls>\n", dsml(), "\n", "\n</｜DSML｜function_calls>")
        }
        "deepseek_v4" => ("<｜DSML｜tool_calls>\n", dsml(), "\n", "\n</｜DSML｜tool_calls>"),
        "harmony" => {
            let call =
                "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>JSON<|call|>";
            ("", both(call), "<|start|>assistant", "")
        }
        "kimi" => {
            let call = "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>JSON<|tool_call_end|>";
            ("<|tool_calls_section_begin|>", both(call), "", "<|tool_calls_section_end|>")
        }
        "glm" => {
            let member = "<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>";
            ("", tagged("<tool_call>NAMETAGS</tool_call>", member, member), "", "")
        }
        "minimax" => {
            let member = "<parameter name=\"KEY\">VALUE</parameter>\n";
            let call = "<invoke name=\"NAME\">\nTAGS</invoke>";
            ("<minimax:tool_call>\n", tagged(call, member, member), "\n", "\n</minimax:tool_call>")
        }
        "gemma" => {
            let call = "<|tool_call>call:NAME{TAGS}<tool_call|>";
            ("", tagged(call, "KEY:<|\"|>VALUE<|\"|>", ",KEY:VALUE"), "", "")
        }
        name => panic!("no sample of {name}"),
    };
    [open.into(), first, separator.into(), second, close.into()]
}

fn prose(format: ToolFormat, text: &str) -> String {
    match format {
        ToolFormat::Harmony => format!("<|channel|>final<|message|>{text}<|return|>"),
        _ => text.into(),
    }
}

#[test]
fn every_choice_takes_what_it_should_and_no_more() {
    for &format in ToolFormat::ALL {
        assert_eq!(format.name().parse(), Ok(format));
        let [open, weather, separator, get, close] = sample(format);
        let texts = [
            prose(format, "It rains."),
            format!("{open}{weather}{close}"),
            format!("{open}{get}{close}"),
            format!("{open}{weather}{separator}{get}{close}"),
        ];
        let (weather, get) = (("get_weather", json(WEATHER)), ("get", json("{}")));
        let expected = [vec![], vec![weather.clone()], vec![get.clone()], vec![weather, get]];
        let allowed = |required| ToolChoice::Allowed { names: vec!["get".into()], required };
        for (tool_choice, parallel, taken) in [
            (ToolChoice::Auto, true, [true, true, true, true]),
            (ToolChoice::Auto, false, [true, true, true, false]),
            (ToolChoice::Required, true, [false, true, true, true]),
            (ToolChoice::Required, false, [false, true, true, false]),
            (ToolChoice::None, true, [true, false, false, false]),
            (ToolChoice::Named("get_weather".into()), true, [false, true, false, false]),
            (allowed(false), true, [true, false, true, false]),
            (allowed(true), true, [false, false, true, false]),
        ] {
            let options = ToolOptions { tool_choice, parallel, ..options(format) };
            let grammar = SMALL.tools(TOOLS, &options).unwrap();
            for ((text, expected), is_taken) in texts.iter().zip(&expected).zip(taken) {
                let output = read(&grammar, text);
                assert_eq!(output.is_some(), is_taken, "{options:?}: {text}");
                if let Some(output) = output {
                    assert_eq!(&calls(&output), expected, "{text}");
                    assert_eq!(output.text, if expected.is_empty() { "It rains." } else { "" });
                }
            }
        }
    }
}

#[test]
fn a_wrong_name_or_argument_is_refused_at_its_first_byte() {
    for &format in ToolFormat::ALL {
        let grammar = SMALL.tools(TOOLS, &options(format)).unwrap();
        let [open, call, ..] = sample(format);
        for (right, wrong) in
            [("get_w", "get_^x"), ("city", "ci^x"), ("days", "^city"), ("3", "1^5")]
        {
            assert_refused_at(&grammar, &(open.clone() + &call.replace(right, wrong)));
        }
    }
}

#[test]
fn templates_pass_with_no_white_space_allowed() {
    for &format in ToolFormat::ALL {
        let mut options = options(format);
        options.json.max_whitespace = 0;
        let grammar = SMALL.tools(TOOLS, &options).unwrap();
        let text = sample(format).concat().replace(WEATHER, &WEATHER.replace(' ', ""));
        assert_eq!(read(&grammar, &text).map(|output| output.calls.len()), Some(2), "{text}");
    }
}

#[test]
fn a_marker_always_starts_a_call() {
    for (format, text) in [
        (ToolFormat::Hermes, "So <tool_call>^x"),
        (ToolFormat::Hermes, "<tool_call>{\"name\":\"^nope"),
        (ToolFormat::Hermes, "<tool_call> \t\r\n{ \"name\" : \"^nope"),
        (ToolFormat::Qwen3Coder, "<tool_call><function=^nope"),
        (ToolFormat::Qwen3Coder, "<function^=get>"),
        (ToolFormat::Llama3, "{\"name\":\"^nope"),
        (ToolFormat::Json, " \n{^1"),
        (ToolFormat::Json, "\x0c^{"),
        (ToolFormat::Kimi, "<|tool_call_begin|^>"),
    ] {
        let grammar = SMALL.tools(TOOLS, &options(format)).unwrap();
        assert_refused_at(&grammar, text);
        let bytes: Vec<_> = text.replace('^', "").bytes().map(u32::from).collect();
        assert!(after(&grammar, &bytes).is_none(), "{text}");
    }
    let grammar = SMALL.tools(TOOLS, &options(ToolFormat::Json)).unwrap();
    assert_eq!(read(&grammar, "Use {braces}.").unwrap().text, "Use {braces}.");
}

#[test]
fn special_tokens_stay_out_of_arguments_and_text() {
    let vocabulary = SMALL.vocabulary();
    let special: Vec<_> = vocabulary.special_tokens().iter().collect();
    for (format, prefix, expected) in [
        (ToolFormat::Hermes, r#"<tool_call>{"name":"get_weather","arguments":{"city":"O"#, ""),
        (
            ToolFormat::Glm,
            "<tool_call>get_weather<arg_key>city</arg_key><arg_value>O",
            "</arg_value>",
        ),
        (ToolFormat::Hermes, "So", "<tool_call><stop>"),
    ] {
        let grammar = SMALL.tools(TOOLS, &options(format)).unwrap();
        let mut matcher = after(&grammar, &tokenize(vocabulary, prefix)).unwrap();
        let allowed = special.iter().filter(|token| matcher.allows(token.1).unwrap());
        assert_eq!(allowed.map(|token| &*token.0).collect::<String>(), expected);
    }
}

#[test]
fn reasoning_is_free_and_read_back() {
    for &format in ToolFormat::ALL {
        let (open, close) = match format {
            ToolFormat::Mistral | ToolFormat::MistralNemo => ("[THINK]", "[/THINK]"),
            ToolFormat::Harmony => ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant"),
            ToolFormat::Gemma => ("<|channel>thought\n", "\n<channel|>"),
            _ => ("<think>\n", "\n</think>\n\n"),
        };
        let calls = sample(format).concat();
        let texts =
            [calls.clone(), format!("{{Hm.{close}{calls}"), format!("{open}{{Hm.{close}{calls}")];
        for (reasoning, taken) in [
            (Reasoning::None, [true, false, format == ToolFormat::Harmony]),
            (Reasoning::Open, [false, true, false]),
            (Reasoning::Optional, [true, false, true]),
        ] {
            let options =
                ToolOptions { reasoning, tool_choice: ToolChoice::Required, ..options(format) };
            let grammar = SMALL.tools(TOOLS, &options).unwrap();
            for (text, is_taken) in texts.iter().zip(taken) {
                let matcher = after(&grammar, &tokenize(SMALL.vocabulary(), text));
                let output = matcher.filter(|it| it.is_complete()).map(|it| it.output().unwrap());
                let thought = if *text == calls { "" } else { "{Hm." };
                let found = output.as_ref().map(|it| (&*it.reasoning, it.calls.len()));
                assert_eq!(found, is_taken.then_some((thought, 2)), "{reasoning}: {text}");
            }
        }
    }
}

#[test]
fn output_grows_with_the_tokens_and_follows_rollback() {
    let options = ToolOptions { reasoning: Reasoning::Optional, ..options(ToolFormat::Hermes) };
    let grammar = SMALL.tools(TOOLS, &options).unwrap();
    let [_, call, ..] = sample(ToolFormat::Hermes);
    let tokens =
        tokenize(SMALL.vocabulary(), &format!("<think>Why</think>\n\nLook.\n{call} Done.<stop>"));
    let mut matcher = after(&grammar, &tokens).unwrap();
    let mut seen = Vec::new();
    for _ in &tokens {
        let output = matcher.output().unwrap();
        seen.push(format!("{}|{}|{}", output.reasoning, output.text, output.calls.len()));
        matcher.rollback(1).unwrap();
    }
    seen.dedup();
    seen.reverse();
    let expected =
        "||0 W||0 Wh||0 Why||0 Why|L|0 Why|Lo|0 Why|Loo|0 Why|Look|0 Why|Look.|0 Why|Look.|1";
    assert_eq!(seen[..10].join(" "), expected);
    assert_eq!(seen.last().unwrap(), "Why|Look.\n Done.|1");
}

#[test]
fn harmony_takes_each_header_and_stops_on_its_call_token() {
    let grammar = SMALL.tools(TOOLS, &options(ToolFormat::Harmony)).unwrap();
    let id = |name| SMALL.vocabulary().special_token(name).unwrap();
    let stop_tokens = Some(vec![id("<|call|>"), id("<|return|>")]);
    let stops = MatcherOptions { stop_tokens, ..Default::default() };
    for header in [
        "<|channel|>commentary to=functions.get<|constrain|>json",
        " to=functions.get<|channel|>commentary json",
        "<|channel|>commentary<|message|><|end|><|start|>assistant to=functions.get<|channel|>commentary",
    ] {
        let mut matcher = grammar.matcher_with(&stops).unwrap();
        for token in tokenize(SMALL.vocabulary(), &format!("{header}<|message|>{{}}")) {
            assert!(matcher.accept(token).unwrap(), "{header}");
        }
        assert!(!matcher.allows(id("<|return|>")).unwrap());
        assert!(matcher.accept(id("<|call|>")).unwrap() && matcher.is_stopped());
        assert_eq!(calls(&matcher.output().unwrap()), [("get", json("{}"))]);
    }
}
