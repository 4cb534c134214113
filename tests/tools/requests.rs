//! Envelopes, tool choices, response formats, errors and the cache of tools.

use maskwright::{Compiler, ErrorKind, Reasoning, ToolChoice, ToolFormat, ToolOptions};

use crate::formats::sample;
use crate::support::{SMALL, TOOLS, calls, json, options, read};

const SCHEMA: &str =
    r##"{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"const":1}}}"##;

fn rows(table: &str) -> impl Iterator<Item = (String, &str)> {
    let rows = table.trim().lines().map(|row| row.trim().split_once(" => ").unwrap());
    rows.map(|(text, rest)| (text.replace(":S", &format!(":{SCHEMA}")), rest))
}

fn call(name: &str, arguments: &str) -> String {
    format!(r#"{{"name":"{name}","arguments":{arguments}}}"#)
}

#[test]
fn reads_tools_in_every_envelope() {
    let table = r#"
        [{"type":"function","function":{"name":"f","parameters":S}}] => f
        [{"type":"function","name":"f","parameters":S}] => f
        [{"name":"f","input_schema":S},{"type":"custom","name":"g","input_schema":S}] => g
        {"tools":[{"name":"f","inputSchema":S}],"nextCursor":"x"} => f
        [{"functionDeclarations":[{"name":"g"},{"name":"f","parametersJsonSchema":S}]}] => f
        {"config":{"tools":[{"function_declarations":[{"name":"f","parameters":S}]}]}} => f
        {"functions":[{"name":"f","parameters":S}]} => f
        [{"type":"namespace","name":"n","tools":[{"type":"function","name":"f","parameters":S}]}] => n.f
        [{"name":"g","outputSchema":S},{"name":"f","inputSchema":S}] => f
        {"name":"f","parameters":S} => f"#;
    for (text, name) in rows(table) {
        for compile in [Compiler::tools, Compiler::request] {
            let grammar = compile(&SMALL, &text, &ToolOptions::default()).unwrap();
            assert!(read(&grammar, &call(name, r#"{"a":1}"#)).is_some(), "{text}");
            assert!(read(&grammar, &call(name, r#"{"a":2}"#)).is_none(), "{text}");
            assert!(read(&grammar, &call(name, r#"{"b":1}"#)).is_none(), "{text}");
        }
    }
}

#[test]
fn each_tool_has_its_own_definitions() {
    let other = SCHEMA.replace('1', "2");
    let tools =
        format!(r#"[{{"name":"f","parameters":{SCHEMA}}},{{"name":"g","parameters":{other}}}]"#);
    let grammar = SMALL.tools(&tools, &ToolOptions::default()).unwrap();
    assert!(read(&grammar, &call("g", r#"{"a":2}"#)).is_some());
    assert!(read(&grammar, &call("g", r#"{"a":1}"#)).is_none());
}

#[test]
fn reads_every_spelling_of_a_choice() {
    let table = r#"
        auto => Auto
        "required" => Required
        get => Named("get")
        {"type":"any"} => Required
        {"type":"none"} => None
        {"type":"tool","name":"f"} => Named("f")
        {"type":"function","function":{"name":"f"}} => Named("f")
        {"type":"function","name":"f"} => Named("f")
        {"type":"custom","custom":{"name":"f"}} => Named("f")
        {"name":"f"} => Named("f")
        {"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"f"}]} => Allowed { names: ["f"], required: true }
        {"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"function":{"name":"f"}}]}} => Allowed { names: ["f"], required: false }
        {"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["f"]}} => Allowed { names: ["f"], required: true }
        {"function_calling_config":{"mode":"ANY","allowed_function_names":[]}} => Required
        {"mode":"NONE"} => None"#;
    for (text, expected) in rows(table) {
        assert_eq!(format!("{:?}", text.parse::<ToolChoice>().unwrap()), expected);
    }
    for text in [r#"{"type":"function"}"#, r#""always""#, "{}", "[]", r#"{"mode":1}"#] {
        assert!(text.parse::<ToolChoice>().is_err(), "{text}");
    }
    let mut options = ToolOptions::default();
    options.set_tool_choice(r#"{"type":"any","disable_parallel_tool_use":true}"#).unwrap();
    assert_eq!((options.tool_choice, options.parallel), (ToolChoice::Required, false));
}

#[test]
fn a_request_sets_the_choice_and_the_answer() {
    let format =
        r#""response_format":{"type":"json_schema","json_schema":{"schema":{"const":[7]}}}"#;
    let one = call("get", "{}");
    let texts = ["Hello".into(), "[7]".into(), one.clone(), format!("{one}\n{one}")];
    for (rest, expected) in [
        (r#""model":"m""#.to_owned(), [true, true, true, true]),
        (r#""tool_choice":"required""#.into(), [false, false, true, true]),
        (r#""parallel_tool_calls":false"#.into(), [true, true, true, false]),
        (
            r#""tool_choice":{"type":"any","disable_parallel_tool_use":true}"#.into(),
            [false, false, true, false],
        ),
        (
            r#""toolConfig":{"functionCallingConfig":{"mode":"NONE"}}"#.into(),
            [true, true, false, false],
        ),
        (format.into(), [false, true, true, true]),
        (format!(r#"{format},"tool_choice":"none""#), [false, true, false, false]),
        (format!(r#"{format},"tool_choice":"required""#), [false, false, true, true]),
    ] {
        let request = format!(r#"{{"tools":{TOOLS},{rest}}}"#);
        let grammar = SMALL.request(&request, &ToolOptions::default()).unwrap();
        assert_eq!(texts.each_ref().map(|text| read(&grammar, text).is_some()), expected, "{rest}");
    }
}

#[test]
fn a_request_with_no_tools_leaves_all_text_free() {
    for (format, text) in [(ToolFormat::Json, "{}"), (ToolFormat::Qwen3Coder, "<function=f>")] {
        let grammar = SMALL.request(r#"{"model":"m"}"#, &options(format)).unwrap();
        assert_eq!(read(&grammar, text).unwrap().text, text);
    }
}

#[test]
fn reasoning_comes_before_any_kind_of_answer() {
    let table = r#"
        {"response_format":{"type":"json_schema","json_schema":{"schema":S}}} => {"a":1}
        {"type":"json_schema","schema":S} => {"a":1}
        {"type":"integer"} => 12
        {"response_format":{"type":"json_object"}} => {}
        {"model":"m","format":"json"} => {}
        {"config":{"response_mime_type":"application/json"}} => {}
        {"config":{"responseMimeType":"application/json","responseJsonSchema":S}} => {"a":1}
        {"id":"r","required":[],"response_format":{"type":"grammar","grammar":"root ::= \"a\""}} => a
        {"structured_outputs":{"regex":"a+"}} => aa
        {"extra_body":{"structured_outputs":{"choice":["yes","no"]}}} => no
        {"structured_outputs":{"grammar":"root ::= \"a\"+"}} => aa
        {"structured_outputs":{"grammar":"start: \"a::=\"+"}} => a::=
        {"text":{"format":{"type":"grammar","syntax":"regex","definition":"a+"}}} => aa
        {"response_format":{"type":"structural_tag","format":{"type":"regex","pattern":"a+"}}} => aa
        {"structured_outputs":{"structural_tag":"{\"type\":\"regex\",\"pattern\":\"a+\"}"}} => aa"#;
    for (request, answer) in rows(table) {
        let grammar = SMALL.request(&request, &ToolOptions::default()).unwrap();
        assert_eq!(read(&grammar, answer).unwrap().text, answer);
        let options = ToolOptions { reasoning: Reasoning::Open, ..Default::default() };
        let grammar = SMALL.request(&request, &options).unwrap();
        let output = read(&grammar, &format!("So.\n</think>\n\n{answer}")).unwrap();
        assert_eq!((&*output.reasoning, &*output.text), ("So.", answer));
        assert!(read(&grammar, "So.</think>Hello").is_none() && read(&grammar, answer).is_none());
    }
}

#[test]
fn errors_name_the_tool_and_the_place() {
    let table = r#"
        [{"name":"f"},{"name":"g","parameters":{"properties":{"a":{"minimum":"x"}}}}] => tool "g" / #/1/parameters/properties/a/minimum
        [{"name":"f","parameters":{"type":"strin"}},{"name":"g","parameters":{"$ref":"x"}}] => tool "f" / tool "g" / #/1/parameters/$ref
        [{"name":"f","parameters":{"type":"string"}}] => tool "f" / #/0/parameters
        [{"name":"f"},{"function":{"name":"f"}}] => tool "f": two tools have this name at #/1
        [{"name":"a\"b"}] => holds a quote / #/0
        [{"type":"web_search"}] => "web_search" has no schema / #/0
        [1] => a tool is a JSON object, and this is 1 at #/0
        [{"type":"custom","name":"f","format":{"syntax":"lark","definition":"start: x"}}] => tool "f" / column 8 of the string at #/0/format/definition
        [{"type":"custom","name":"f","format":{"syntax":"regex","definition":"[a&&b]"}}] => tool "f" / no text
        {"tools":[{"name":"f"}],"tool_choice":{"type":"tool","name":"g"}} => names "g", which is no tool at #/tool_choice
        {"tools":[],"tool_choice":"required"} => no tool to call at #/tool_choice
        {"tools":[],"tool_choice":"sometimes"} => no tool choice at #/tool_choice
        {"tools":[],"parallel_tool_calls":"no"} => true or false at #/parallel_tool_calls
        {"tools":[{"name":"f"}],"structured_outputs":{"choice":[]}} => no text / #/structured_outputs/choice
        {"guided_regex":"a","response_format":{"type":"json_object"}} => more than one output format
        {"response_format":"json"} => must be an object at #/response_format
        {"city":"Oslo"} => no request, tool or schema
        "{\"tools\":[]}" => the request is wrapped in a JSON string
        {"tools":"[]"} => wrapped in a JSON string at #/tools
        [{"name":"f","params":S}] => tool "f" / take no arguments at #/0/params
        [{"function":{"name":"f"},"parameters":S}] => take no arguments at #/0/parameters
        7 => a request is a JSON object"#;
    for (text, expected) in rows(table) {
        let error = SMALL.request(&text, &ToolOptions::default()).unwrap_err().to_string();
        assert!(expected.split(" / ").all(|part| error.contains(part)), "{text}: {error}");
    }
    let barred = r#"[{"type":"custom","name":"f","format":{"syntax":"regex","definition":"X"}}]"#;
    for regex in ["[a&&b]", "a</arg_value>"] {
        let error =
            SMALL.tools(&barred.replace('X', regex), &options(ToolFormat::Glm)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{regex}");
    }
    let long = format!(r#"[{{"name":"{}"}}]"#, "a".repeat(1025));
    assert!(
        SMALL.tools(&long, &options(ToolFormat::Json)).unwrap_err().to_string().contains("1024")
    );
    let error = "qwen".parse::<ToolFormat>().unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("qwen3_coder"));
}

#[test]
fn warnings_and_relaxed_keywords_are_placed_in_each_request() {
    let tool =
        r#"{"name":"f","parameters":{"properties":{"a":{"pattern":"(a+)\\1","nullable":true}}}}"#;
    let mut options = ToolOptions::default();
    options.json.relax = true;
    for (text, at) in [(format!("[{tool}]"), 0), (format!(r#"[{{"name":"g"}},{tool}]"#), 1)] {
        let grammar = SMALL.tools(&text, &options).unwrap();
        for (faults, keyword) in [(grammar.relaxed(), "pattern"), (grammar.warnings(), "nullable")]
        {
            let places: Vec<_> =
                faults.iter().map(|it| (it.tool.as_deref(), it.pointer.clone())).collect();
            assert_eq!(
                places,
                [(Some("f"), Some(format!("/{at}/parameters/properties/a/{keyword}")))]
            );
        }
    }
}

#[test]
fn parameters_with_no_keyword_are_singled_out() {
    let tools = r#"[{"name":"f"},{"name":"g","parameters":{"city":{"type":"string"}}}]"#;
    let grammar = SMALL.tools(tools, &ToolOptions::default()).unwrap();
    assert_eq!(grammar.missing_schema(), grammar.warnings().first());
    assert_eq!(grammar.missing_schema().unwrap().tool.as_deref(), Some("g"));
    assert_eq!(SMALL.tools(TOOLS, &ToolOptions::default()).unwrap().missing_schema(), None);
}

#[test]
fn changing_one_tool_of_128_compiles_that_one() {
    let compiler = Compiler::new(SMALL.vocabulary().clone());
    let tools = |changed| {
        let tool = |index| {
            let most = if index == changed { 1000 } else { index };
            format!(
                r#"{{"name":"tool_{index}","parameters":{{"properties":{{"n":{{"maximum":{most}}}}}}}}}"#
            )
        };
        format!("[{}]", (0..128).map(tool).collect::<Vec<_>>().join(","))
    };
    let options = options(ToolFormat::Hermes);
    compiler.tools(&tools(128), &options).unwrap();
    assert_eq!(compiler.cache_stats().tool_compiles, 128);
    let grammar = compiler.tools(&tools(12), &options).unwrap();
    assert_eq!(compiler.cache_stats().tool_compiles, 129);
    let [_, _, _, template, _] = sample(ToolFormat::Hermes);
    for (name, is_taken) in [("tool_12", true), ("tool_1", false), ("tool_127", false)] {
        let output = read(&grammar, &template.replace("get", name).replace("{}", r#"{"n":500}"#));
        assert_eq!(
            output.as_ref().map(calls),
            is_taken.then(|| vec![(name, json(r#"{"n":500}"#))])
        );
    }
}
