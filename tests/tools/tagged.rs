//! Arguments in the styles other than JSON.

use maskwright::{CompileError, ErrorKind, Grammar, JsonOptions};
use serde_json::Value;

use crate::support::{SMALL, assert_refused_at, json, read};

pub fn tag(style: &str, schema: &str) -> String {
    let content = format!(r#"{{"type":"json_schema","style":"{style}","json_schema":{schema}}}"#);
    format!(r#"{{"type":"tag","begin":"f","content":{content},"end":"!"}}"#)
}

fn compile(style: &str, schema: &str) -> Result<Grammar, CompileError> {
    SMALL.structural_tag(&tag(style, schema), &JsonOptions::default())
}

fn one_member(style: &str, schema: &str) -> Grammar {
    compile(style, &format!(r#"{{"properties":{{"x":{schema}}},"required":["x"]}}"#)).unwrap()
}

fn arguments(grammar: &Grammar, members: &str) -> Option<Value> {
    read(grammar, &format!("f{members}!")).map(|output| json(&output.calls[0].arguments))
}

#[test]
fn raw_text_is_a_string_unless_it_is_another_allowed_value() {
    // A schema, a value as it is written with `/n` for a line break, and what it is read as.
    let table = r#"
        {"type":["string","null"]} => null => null
        {"type":["string","null"]} => /nNone/n => null
        {"type":["string","null"]} => nullx => "nullx"
        {"type":"string"} => null => "null"
        {"type":"string"} => "a\b" <c> => "\"a\\b\" <c>"
        {"type":"string"} => /n/n/na/n/n => "\n\na\n"
        {"type":"string"} => /n/n => ""
        {"type":"string"} => /n => ""
        {"type":"string"} => a</parameter>b => refused
        {"type":"boolean"} => /nTrue/n => true
        {"type":"boolean"} => false => false
        {"type":"boolean"} => None => refused
        {"type":"integer"} => /n12 => 12
        {"type":"integer"} => "12" => refused
        {"type":"integer"} => 1,"y":2 => refused
        {"type":["string","integer"],"maximum":20} => 12 => 12
        {"type":["string","integer"],"maximum":20} => 21 => "21"
        {} => [1, {"a": true}] => [1,{"a":true}]
        {} => [1, => "[1,"
        {} => ["</parameter>"] => ["</parameter>"]
        {"enum":["a\"b\n","1",1]} => a"b/n/n => "a\"b\n"
        {"enum":["a\"b\n","1",1]} => 1 => 1
        {"enum":["a\"b\n","1",1]} => a => refused
        {"type":"string","minLength":2,"maxLength":2} => /n日本/n => "日本"
        {"type":"string","minLength":2} => a/n => refused
        {"type":"string","maxLength":2} => abc => refused
        {"type":"string","format":"date"} => /n2024-02-29/n => "2024-02-29"
        {"type":"string","format":"date"} => 2023-02-29 => refused"#;
    for row in table.trim().lines() {
        let [schema, value, expected] = row.trim().split(" => ").collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let member = format!("<parameter=x>{}</parameter>", value.replace("/n", "\n"));
        let expected = (expected != "refused").then(|| json(&format!(r#"{{"x":{expected}}}"#)));
        assert_eq!(arguments(&one_member("qwen_xml", schema), &member), expected, "{row}");
    }
}

#[test]
fn the_reading_decides_what_may_follow() {
    let schema = r#"{"properties":{"x":{},"y":{}},"required":["x"],
        "if":{"properties":{"x":{"type":"null"}}},"then":{"required":["y"]}}"#;
    let grammar = compile("qwen_xml", schema).unwrap();
    assert_refused_at(&grammar, "f<parameter=x>null</parameter>^!");
    assert!(arguments(&grammar, "<parameter=x>nul</parameter>").is_some());
}

#[test]
fn a_head_says_which_type_follows() {
    let schema = r#"{"type":["string","integer"]}"#;
    let grammar = one_member("deepseek_xml", schema);
    let member =
        |flag| format!("<｜DSML｜parameter name=\"x\" string=\"{flag}\">1</｜DSML｜parameter>");
    assert_eq!(arguments(&grammar, &member(true)), Some(json(r#"{"x":"1"}"#)));
    assert_eq!(arguments(&grammar, &member(false)), Some(json(r#"{"x":1}"#)));
    let grammar = one_member("kimi_k3_xml", schema);
    let start = "<|open|>argument key=\"x\" type=\"";
    let member = format!("{start}number\"<|sep|>1<|close|>argument<|sep|>");
    assert_eq!(arguments(&grammar, &member), Some(json(r#"{"x":1}"#)));
    assert_refused_at(&grammar, &format!("f{start}nu^ll"));
    assert_refused_at(&grammar, &format!("f{start}number\"<|sep|>^a"));
}

#[test]
fn gemma_has_bare_keys_and_raw_strings_at_every_depth() {
    let schema =
        r#"{"properties":{"z":{},"a":{"properties":{"b:c":{},"b":{}}}},"required":["z","a"]}"#;
    let grammar = compile("gemma", schema).unwrap();
    // `'` stands for the quote marker.
    let table = r#"
        {a:{},z:'{"x:\<|"|,None'} => {"a":{},"z":"{\"x:\\<|\"|,None"}
        {a:{b:''},z:[None,null,true,-1.5,[],{k [é]:{None:['']}}]} => {"a":{"b":""},"z":[null,null,true,-1.5,[],{"k [é]":{"None":[""]}}]}"#;
    let quoted = |text: &str| text.replace('\'', r#"<|"|>"#);
    for (text, expected) in table.trim().lines().filter_map(|row| row.trim().split_once(" => ")) {
        assert_eq!(arguments(&grammar, &quoted(text)), Some(json(expected)), "{text}");
    }
    for text in
        ["{^\"a", "{^'a", "{z:^\"", "{z:^ 1", "{z:^True", "{z:1^}", "{z:1,^z", "{z:{^:", "{a:{b:^c"]
    {
        assert_refused_at(&grammar, &format!("f{}", quoted(text)));
    }
    let unwritable = r#"{"properties":{"a":{"const":{"b:c":1}}},"required":["a"]}"#;
    assert_eq!(compile("gemma", unwritable).unwrap_err().kind(), ErrorKind::Unsatisfiable);
}

#[test]
fn keys_are_declared_unless_the_schema_is_open_and_never_repeat() {
    let closed = compile("qwen_xml", r#"{"properties":{"x":{}}}"#).unwrap();
    assert_eq!(arguments(&closed, ""), Some(json("{}")));
    assert_refused_at(&closed, "f<parameter=^y");
    assert_refused_at(&closed, "f<parameter=x>1</parameter>\n^<");
    let open = compile("qwen_xml", r#"{"additionalProperties":{"type":"integer"}}"#).unwrap();
    let members = "<parameter=é>1</parameter>\n<parameter=x>2</parameter>";
    assert_eq!(arguments(&open, members), Some(json(r#"{"é":1,"x":2}"#)));
    assert_refused_at(&open, &format!("f{members}<parameter=x^>"));
}

#[test]
fn what_a_style_cannot_write_is_never_offered() {
    let grammar = one_member("qwen_xml", r#"{"enum":["a</parameter>","b"]}"#);
    assert_refused_at(&grammar, "f<parameter=x>^a");
    for schema in [
        r#"{"properties":{"x":{"type":"string","pattern":"</parameter>"}},"required":["x"]}"#,
        r#"{"required":["a>b"]}"#,
        r#"{"type":"string"}"#,
    ] {
        assert_eq!(compile("qwen_xml", schema).unwrap_err().kind(), ErrorKind::Unsatisfiable);
    }
}
