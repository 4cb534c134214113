//! Calls as the models' own chat templates render them, and the tags of XGrammar's presets.
//!
//! `render_cases.py` makes the cases, and says what its Python needs. `MASKWRIGHT_PYTHON` names
//! that Python if it is not `python3`.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use maskwright::{ErrorKind, JsonOptions, Reasoning, ToolChoice, ToolOptions};
use serde_json::Value;

use crate::support::{REAL, after, assert_refused_at, calls, options, read, tokenize};

static CASES: LazyLock<Value> = LazyLock::new(|| {
    let folder = std::env::var_os("MASKWRIGHT_VOCABULARIES").expect("MASKWRIGHT_VOCABULARIES");
    let run = Command::new(std::env::var_os("MASKWRIGHT_PYTHON").unwrap_or("python3".into()))
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/render_cases.py"))
        .arg(Path::new(&folder).join("templates"))
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    serde_json::from_slice(&run.stdout).unwrap()
});

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    assert!(list[0].is_object());
    list.as_array().unwrap().iter()
}

fn text<'a>(case: &'a Value, key: &str) -> &'a str {
    case[key].as_str().unwrap()
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES, and a Python with jinja2, pydantic and xgrammar"]
fn rendered_calls_are_read_back_equal_and_wrong_ones_refused() {
    for turn in each(&CASES["turns"]) {
        let rendered = text(turn, "text");
        let expected = each(&turn["calls"]).map(|it| (text(it, "name"), it["arguments"].clone()));
        let expected: Vec<_> = expected.collect();
        let is_open = rendered.contains("</think>") && !rendered.contains("<think>");
        let reasoning = if is_open { Reasoning::Open } else { Reasoning::Optional };
        for tool_choice in [ToolChoice::Auto, ToolChoice::Required] {
            let format = text(turn, "format").parse().unwrap();
            let options = ToolOptions { tool_choice, reasoning, ..options(format) };
            let grammar = REAL.tools(text(&CASES, "tools"), &options).unwrap();
            let output = read(&grammar, rendered).unwrap_or_else(|| panic!("{}", turn["text"]));
            assert_eq!((calls(&output), &*output.text), (expected.clone(), ""), "{rendered}");
            for (right, wrong) in [
                ("get_weather", "get_wea^lth"),
                ("city", "cit^e"),
                ("13", "1^5"),
                ("kelvin", "kel^p"),
                ("-1.5", "-^x"),
            ] {
                if rendered.contains(right) {
                    assert_refused_at(&grammar, &rendered.replacen(right, wrong, 1));
                }
            }
        }
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES, and a Python with jinja2, pydantic and xgrammar"]
fn presets_compile_and_take_the_rendered_calls() {
    let options = JsonOptions::default();
    for case in each(&CASES["tags"]) {
        let Err(error) = REAL.structural_tag(text(case, "tag"), &options) else { continue };
        // These write nested values in tags too.
        let model = text(case, "model");
        assert!(["cohere", "minimax_m3"].contains(&model), "{model}: {error}");
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("style"));
    }
    for turn in each(&CASES["turns"]).filter(|turn| turn["tag"].is_string()) {
        let grammar = REAL.structural_tag(text(turn, "tag"), &options).unwrap();
        let rendered = text(turn, "text").trim_start_matches("</think>");
        let matcher = after(&grammar, &tokenize(REAL.vocabulary(), rendered));
        let matcher = matcher.filter(|it| it.is_complete()).unwrap_or_else(|| panic!("{rendered}"));
        let found =
            calls(&matcher.output().unwrap()).into_iter().map(|it| it.1).collect::<Vec<_>>();
        assert!(found.iter().eq(each(&turn["calls"]).map(|call| &call["arguments"])), "{rendered}");
    }
}
