//! Runs the command line as a user would.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

const TOOL: &str = "grammars/weather-tool.json";

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }
}

fn start(args: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskwright"));
    command.args(args).env_remove("CLICOLOR_FORCE").current_dir(env!("CARGO_MANIFEST_DIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn run(args: &[&str], input: impl AsRef<[u8]>) -> Run {
    let mut child = start(args);
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn assert_valid_samples(schema: &Value, sample: &Run, count: usize) {
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    assert_eq!((sample.status, sample.out.lines().count()), (0, count), "{schema}: {}", sample.err);
    for line in sample.out.lines() {
        assert!(validator.is_valid(&serde_json::from_str(line).unwrap()), "{schema}: {line}");
    }
}

#[test]
fn every_example_compiles_cleanly_and_samples_valid_documents() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("grammars");
    for file in files_in(&folder) {
        let path = file.to_str().unwrap();
        let check = run(&["check", path], "");
        assert_eq!((check.status, check.out, check.err), (0, format!("{path}: ok\n"), "".into()));
        if path.ends_with(".json") && !path.ends_with("request.json") {
            let root: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            let places =
                ["/function/parameters", "/input_schema", "/response_format/json_schema/schema"];
            let schema = places.iter().find_map(|place| root.pointer(place)).unwrap_or(&root);
            let sample = run(&["sample", path, "-n", "20"], "");
            assert_valid_samples(schema, &sample, 20);
            assert!(
                sample.out.len() < 20 * 400 && sample.err.contains("per token"),
                "{}",
                sample.out
            );
        }
    }
}

#[test]
fn sampling_finishes_where_chance_would_not() {
    let branch = |name: String| {
        let properties =
            json!({"op": {"const": name}, "left": {"$ref": "#"}, "right": {"$ref": "#"}});
        json!({"type": "object", "properties": properties, "required": ["op", "left", "right"]})
    };
    let mut branches: Vec<_> = ('a'..='h').map(|name| branch(name.into())).collect();
    branches.push(json!({"const": {"op": "zero"}}));
    for schema in [
        json!({"anyOf": branches}),
        json!({"type": "string", "pattern": "needle-[0-9]{4}.*thread"}),
        json!({"type": "array", "minItems": 300, "items": {"type": "string", "minLength": 50}}),
        json!({}),
    ] {
        assert_valid_samples(&schema, &run(&["sample", "-", "-n", "5"], schema.to_string()), 5);
    }
}

#[test]
fn grammars_sample_what_they_take() {
    for (syntax, grammar) in [
        ("regex", "[a-z]+@.*needle\\d{4}\r\n"),
        ("gbnf", "root ::= [^!]* \"the end!\""),
        ("gbnf", "root ::= \"(\" root root root \")\" | \"<\" root root \">\" | \"~\""),
        ("lark", "start: item (\"\\n\" item)+\nitem: WORD \"=\" /[0-9]+/\nWORD: /[a-z]+/"),
    ] {
        let sample = run(&["sample", "-", "--syntax", syntax, "--json", "-n", "2"], grammar).json();
        for document in sample["documents"].as_array().expect(grammar) {
            let text = document["text"].as_str().unwrap();
            let trace = run(&["trace", "-", "--syntax", syntax, "--text", text], grammar);
            assert!(trace.status == 0 && text.len() < 300, "{grammar}: {text}");
        }
    }
}

#[test]
fn samples_keep_to_a_budget() {
    let sample = run(&["sample", TOOL, "--json", "--max-tokens", "18"], "").json();
    let documents = sample["documents"].as_array().unwrap();
    assert!(documents.iter().all(|document| document["tokens"].as_array().unwrap().len() < 18));
    assert_eq!(run(&["sample", TOOL, "--max-tokens", "2"], "").status, 1);
}

#[test]
fn tools_and_requests_are_followed_in_the_chosen_format() {
    let tools = json!([{"name": "ping", "input_schema": {"type": "object", "properties": {}}}]);
    for input in [json!({"tools": tools}), tools] {
        let trace = |name: &str| {
            let text =
                format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {{}}}}\n</tool_call>");
            run(&["trace", "-", "--format", "hermes", "--text", &text], input.to_string()).status
        };
        assert_eq!([trace("ping"), trace("pong")], [0, 1]);
    }
}

#[test]
fn a_request_samples_calls_in_the_chosen_format() {
    const REQUEST: &str = "grammars/request.json";
    for format in ["hermes", "qwen3_coder", "deepseek_v3_2", "harmony", "gemma"] {
        let options = [REQUEST, "--format", format, "--reasoning", "optional"];
        let sample = run(&[&["sample", "--json", "-n", "1"][..], &options].concat(), "").json();
        let text = sample["documents"][0]["text"].as_str().expect(format);
        assert!(
            text.len() < 1500 && (text.contains("forecast") || text.contains("remind")),
            "{text}"
        );
        assert_eq!(
            run(&[&["trace", "--text", text][..], &options].concat(), "").status,
            0,
            "{text}"
        );
    }
    let named = run(&["sample", REQUEST, "--tool-choice", "remind"], "");
    assert!(named.out.lines().all(|line| line.starts_with(r#"{"name": "remind", "arguments": {"#)));
    assert_eq!(named.out.lines().count(), 3);
    assert_eq!(run(&["check", REQUEST, "--tool-choice", "nap"], "").status, 1);
    assert_eq!(run(&["check", REQUEST, "--format", "nap"], "").status, 2);
    assert_eq!(run(&["check", "-", "--format", "hermes"], r#"{"city": "Oslo"}"#).status, 1);
    let tag = r#"{"type": "structural_tag", "format": {"type": "const_string", "value": "a"}}"#;
    assert_eq!(run(&["sample", "-", "-n", "1"], tag).out, "a\n");
}

#[test]
fn the_seed_decides_the_samples() {
    let sample =
        |seed| run(&["sample", TOOL, "--seed", seed, "--json"], "").json()["documents"].take();
    assert_eq!(sample("7"), sample("7"));
    assert_ne!(sample("7"), sample("8"));
}

#[test]
fn check_lists_every_violation_of_a_profile() {
    let schema = "{\"type\": \"object\",\n \"properties\": {\"a\": {\"allOf\": [{}]}}}";
    assert_eq!(run(&["check", "-"], schema).status, 0);
    let shown = run(&["check", "-", "--profile", "openai"], schema);
    assert_eq!((shown.status, shown.out.as_str()), (1, ""));
    for part in ["<stdin>:2:32", "#/properties/a/allOf", "merge its parts", "3 faults"] {
        assert!(shown.err.contains(part), "{part}: {}", shown.err);
    }
    let result = run(&["check", "-", "--profile", "openai", "--json"], schema).json();
    assert_eq!((&result["ok"], &result["kind"]), (&json!(false), &json!("profile")));
    assert_eq!(result["faults"][2]["keyword"], "allOf");
}

#[test]
fn check_refuses_what_is_no_schema_and_warns_of_slips() {
    for (input, status, cause) in [
        (&br#"{"city": "Oslo"}"#[..], 1, "no schema keyword"),
        (br#""{\"type\": \"string\"}""#, 1, "wrapped in a JSON string"),
        (b"{\"title\": \"\xef\xbf\xbd\",\n\"type\": \"caf\xe9\"}", 1, "line 2 is not valid UTF-8"),
        (b"\xff\xfe{\0\n\0}", 1, "line 2 is not valid UTF-16LE"),
        (b"", 1, "empty"),
        (b"```json\n{}\n```", 1, "Markdown code fence"),
        (br#"{"type": "string", "maxLenght": 3}"#, 0, "did you mean `maxLength`?"),
    ] {
        let check = run(&["check", "-"], input);
        assert!(check.status == status && check.err.contains(cause), "{cause}: {}", check.err);
    }
}

#[test]
fn every_json_result_has_its_warnings_and_whole_faults() {
    for command in [&["check"][..], &["sample"], &["trace", "--text", "1"], &["mask"]] {
        let args = [command, &["-", "--json", "--relax"]].concat();
        let result = run(&args, r#"{"pattern": "(a)\\1"}"#).json();
        assert_eq!(result["warnings"][0]["keyword"], "pattern", "{command:?}");
    }
    let keys = |input: &[u8]| -> Vec<String> {
        let result = run(&["check", "-", "--json"], input).json();
        result["faults"][0].as_object().unwrap().keys().cloned().collect()
    };
    assert_eq!(keys(b"\xe9"), keys(b"{"));
}

#[test]
fn a_wrong_call_has_status_2() {
    for args in [
        &["check", "no-such-file.json"][..],
        &["check", TOOL, "--vocab", "no-such-file"],
        &["check", TOOL, "--profile", "other"],
        &["bench", TOOL, "--step-ms", "0"],
        &["trace", TOOL],
    ] {
        let call = run(args, "");
        assert_eq!((call.status, call.out.as_str()), (2, ""), "{args:?}");
    }
}

#[test]
fn diagnostics_stay_short_and_inert() {
    let padding = "é".repeat(200_000);
    let schema = format!(
        r#"{{"title":"{padding}","properties":{{"\u001b[2J{}":{{"type":1}}}},"x":"{padding}"}}"#,
        "\u{9b}\u{202e}"
    );
    let check = run(&["check", "-"], schema);
    assert!(check.status == 1 && check.err.len() < 1000, "{}", check.err);
    assert!(
        check.err.contains("<stdin>:1:200") && check.err.contains(r"\u{1b}[2J"),
        "{}",
        check.err
    );
    assert!(!check.err.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let clean = "{\n  \"const\": \"é城\"\n}\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(run(&["sample", "-", "-n", "1"], bytes).out, "\"é城\"\n");
    }
}

#[test]
fn a_regex_file_ends_with_its_last_line_of_text() {
    let sample = |regex| run(&["sample", "-", "-n", "1", "--syntax", "regex"], regex);
    for regex in ["a[ ]", "a[ ]\r", "a[ ]\r\n \r\n"] {
        assert_eq!(sample(regex).out, "a \n");
    }
    for regex in ["", "a \n"] {
        assert!(sample(regex).err.contains("line 1 ends in white space"), "{regex}");
    }
}

#[test]
fn reasoning_comes_before_a_grammar_too() {
    let args = ["trace", "-", "--syntax", "regex", "--reasoning", "open", "--text"];
    let trace = |text| run(&[&args[..], &[text]].concat(), "a+").status;
    assert_eq!([trace("So.</think>\n\naa"), trace("aa")], [0, 1]);
}

#[test]
fn a_vocabulary_that_cannot_spell_the_output_is_named_as_the_cause() {
    let ranks = scratch("one-token.tiktoken");
    std::fs::write(&ranks, "YQ== 0\n").unwrap();
    let sample = run(&["sample", TOOL, "--vocab", ranks.to_str().unwrap()], "");
    assert!(sample.status == 1 && sample.err.contains("no token of the"), "{}", sample.err);
}

#[test]
fn trace_names_the_byte_at_fault() {
    let trace = |text| run(&["trace", TOOL, "--json", "--text", text], "");
    let valid = trace(r#"{"city": "Oslo", "days": 3, "unit": "celsius"}"#);
    assert_eq!((valid.status, &valid.json()["verdict"]), (0, &json!("complete")));
    let short = trace(r#"{"city": "Oslo", "da"#);
    assert_eq!((short.status, &short.json()["expectation"]["forced"]), (1, &json!("ys\"")));
    let wrong = run(&["trace", TOOL, "--text", r#"{"city": "Oslo", "days": 15"#], "");
    assert_eq!(wrong.status, 1);
    assert!(
        wrong.out.contains("refused at byte 26") && wrong.out.contains("`0` to `4`"),
        "{}",
        wrong.out
    );
}

#[test]
fn trace_tells_the_budget_from_the_grammar() {
    let trace = |regex, text| {
        run(&["trace", "-", "--syntax", "regex", "--max-tokens", "3", "--text", text], regex).out
    };
    let long = trace("[a-z ]+!", "one two three!");
    assert!(long.contains("at byte 3, after `one`: the next token leaves no room"), "{long}");
    let wrong = trace("[a-z]{1,5}!", "window!");
    assert!(wrong.contains("at byte 5, after `windo`: expected `!`"), "{wrong}");
}

#[test]
fn mask_lists_the_allowed_tokens() {
    let mask = |prefix| run(&["mask", "-", "--json", "--prefix", prefix], r#"{"type": "boolean"}"#);
    let texts = |run: Run| -> Vec<Value> {
        run.json()["tokens"].as_array().unwrap().iter().map(|token| token["text"].clone()).collect()
    };
    assert_eq!(texts(mask("tr")), ["u", "ue"]);
    assert_eq!(texts(mask("true")), ["<|endoftext|>", "<|return|>", "<|call|>"]);
    assert_eq!(mask("tx").status, 1);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let mut child = start(&["sample", TOOL, "-n", "1000000"]);
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn bench_keeps_the_four_outcomes_apart() {
    let pair = json!({"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a", "b"]});
    let cases = [
        json!({"name": "any order", "schema": pair, "accept": [r#"{"b":1,"a":"x y"}"#], "reject": ["{}", "{"]}),
        json!({"name": "unsatisfiable", "schema": false, "accept": [], "reject": ["1"]}),
        json!({"name": "drawn", "schema": {"type": "string"}}),
        json!({"name": "refused", "schema": {"$ref": "#/nowhere"}}),
        json!({"name": "<script>\u{1b}", "schema": {"type": "null"}, "accept": ["nul"]}),
        json!({"name": "mislabelled", "schema": {"type": "null"}, "accept": ["1"], "reject": ["null"]}),
        json!({"name": "alive", "schema": {"type": "null"}, "accept": ["null"], "dead_prefixes": ["nu"]}),
    ];
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    cases.iter().for_each(|case| writeln!(zipped, "{case}").unwrap());
    let page = scratch("report.html");
    let args = [
        "bench",
        "-",
        "--json",
        "--batch",
        "4",
        "--step-ms",
        "10",
        "--html",
        page.to_str().unwrap(),
    ];
    let bench = run(&args, zipped.finish().unwrap());
    let report = bench.json();
    assert_eq!(bench.status, 0);
    assert_eq!(
        report["outcomes"],
        json!({"passes": 3, "refused": 1, "rejects_valid": 1, "accepts_invalid": 2})
    );
    assert_eq!(report["texts"], json!({"timed": 5, "drawn": 3, "cut_short": 1, "not_drawn": []}));
    assert_eq!(
        (&report["batch"]["size"], &report["first_mask_us"]["count"]),
        (&json!(4), &json!(5))
    );
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(r"&lt;script&gt;\u{1b}") && !page.contains("<script"));
    assert_eq!(page.matches("<svg").count(), 4);
}

#[test]
fn bench_takes_a_folder_or_one_schema_and_names_a_broken_line() {
    let folder = run(&["bench", "grammars", "--json"], "").json();
    assert!(folder["cases"].as_u64() >= Some(5) && folder["outcomes"]["passes"] == folder["cases"]);
    assert!(run(&["bench", TOOL], "").out.contains("3 timed, 3 of them drawn"));
    let broken = run(&["bench", "-"], "{\"schema\": {}, \"accept\": []}\n\n{\"name\": \"x\"}");
    assert!(broken.status == 1 && broken.err.contains("line 3 is no case"), "{}", broken.err);
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn every_vocabulary_samples_with_no_further_option() {
    let folder = PathBuf::from(std::env::var_os("MASKWRIGHT_VOCABULARIES").unwrap());
    let schema = json!({"type": "array", "minItems": 2, "prefixItems": [{"const": "城 é"}, {"type": "string"}]});
    for file in files_in(&folder) {
        let sample = run(&["sample", "-", "--vocab", file.to_str().unwrap()], schema.to_string());
        assert_valid_samples(&schema, &sample, 3);
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn llama_3_texts_are_split_by_its_own_tokenizer() {
    let folder = PathBuf::from(std::env::var_os("MASKWRIGHT_VOCABULARIES").unwrap());
    // Llama 3 extends cl100k with tokens for other languages only.
    let text = r#"{"userNameList": [1234567, "it's unbelievable"]}"#;
    let expected = tiktoken_rs::cl100k_base().unwrap().encode_ordinary(text);
    for name in ["llama3.tiktoken", "llama-bpe.gguf"] {
        let path = folder.join(name);
        let trace =
            run(&["trace", "-", "--json", "--text", text, "--vocab", path.to_str().unwrap()], "{}")
                .json();
        let tokens: Vec<_> =
            trace["steps"].as_array().unwrap().iter().map(|step| step["token"].clone()).collect();
        assert_eq!(tokens, expected);
    }
}
