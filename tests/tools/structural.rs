//! Every element of a structural tag.

use maskwright::{CompileError, ErrorKind, Grammar, JsonOptions};

use crate::support::{SMALL, after, assert_refused_at, calls, json, read, tokenize};

/// `@a` stands for a tag `<a>` around a digit, and `@x` for the literal `x`.
fn compile(format: &str) -> Result<Grammar, CompileError> {
    let tag = |name| {
        let content = r#"{"type":"regex","pattern":"[0-9]"}"#;
        format!(r#"{{"type":"tag","begin":"<{name}>","content":{content},"end":"</{name}>"}}"#)
    };
    let format = format.replace("@a", &tag("a")).replace("@b", &tag("b"));
    let format = format.replace("@x", r#"{"type":"const_string","value":"x"}"#);
    let text = format!(r#"{{"type":"structural_tag","format":{format}}}"#);
    SMALL.structural_tag(&text, &JsonOptions::default())
}

/// Each row is a format, the texts that it takes and those that it refuses. `_` is the empty text.
fn check(table: &str, accepts: impl Fn(&Grammar, &str) -> bool) {
    for row in table.trim().lines() {
        let [format, taken, refused] = row.trim().split(" => ").collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let grammar = compile(format).unwrap_or_else(|error| panic!("{format}: {error}"));
        for (texts, expected) in [(taken, true), (refused, false)] {
            for text in texts.split(' ') {
                assert_eq!(accepts(&grammar, text.trim_matches('_')), expected, "{format}: {text}");
            }
        }
    }
}

#[test]
fn elements_over_text() {
    let table = r#"
        @x => x => _ xx
        {"type":"const_string","value":"a<|end|>b"} => a<|end|>b => a<|call|>b
        {"type":"regex","pattern":"a+b?"} => a aab => b
        {"type":"grammar","grammar":"root ::= \"(\" root? \")\""} => () (()) => (()
        {"type":"grammar","syntax":"lark","grammar":"start: \"a\" %json {\"const\":[1]}"} => a[1] => a[2]
        {"type":"json_schema","json_schema":{"required":["a","b"]}} => {"a":1,"b":2,"c":3} => {"b":1,"a":2}
        {"type":"json_schema","json_schema":{"required":["a","b"]},"any_order":true} => {"b":1,"a":2} => {"b":1}
        {"type":"json_schema","json_schema":{"items":{"enum":["ab","c"]}},"excludes":["ab"]} => ["c"] {"a":"b"} => ["ab"] {"a":["ab"]} {"ab":1}
        {"type":"tag","begin":"(","content":{"type":"any_text"},"end":"]]"} => (a]b]] => (a]]]
        {"type":"any_text"} => _ é<x> => <think>
        {"type":"any_text","excludes":["ab"],"max_chars":3} => _ aaé ba => ab aaaa
        {"type":"sequence","elements":[@x,@a]} => x<a>1</a> => x <a>1</a>
        {"type":"or","elements":[@x,@a]} => x <a>1</a> => _ x<a>1</a>
        {"type":"optional","content":@x} => _ x => xx
        {"type":"plus","content":@x} => x xxx => _
        {"type":"star","content":{"type":"any_text","excludes":["b"]}} => _ aaa => b
        {"type":"repeat","min":2,"max":3,"content":@x} => xx xxx => x xxxx
        {"type":"repeat","min":2,"max":-1,"content":@x} => xx xxxxx => x
        {"type":"tag","begin":"(","content":{"type":"any_text"},"end":[")","]]"]} => () (a]) (a]] => (a)) (a]]) (a
        {"type":"tags_with_separator","tags":[@a,@b],"separator":","} => _ <a>1</a>,<b>2</b> => <a>1</a>, <a>1</a><a>1</a>
        {"type":"tags_with_separator","tags":[@a],"separator":",","at_least_one":true,"stop_after_first":true} => <a>1</a> => _ <a>1</a>,<a>1</a>
        {"type":"triggered_tags","triggers":["<a","<b"],"tags":[@a,@b],"excludes":["no"]} => _ < x<a>1</a>y<<b>2</b>z => <ax <a>1 no
        {"type":"triggered_tags","triggers":["<a"],"tags":[@a],"at_least_one":true} => <a>1</a>x<a>1</a>y => _ x<a>1</a>
        {"type":"triggered_tags","triggers":["<a"],"tags":[@a],"stop_after_first":true} => x x<a>1</a> => <a>1</a>x
        {"type":"triggered_tags","triggers":["<a"],"tags":[@a],"stop_after_first":true,"at_least_one":true} => <a>1</a> => x<a>1</a> <a>1</a>x
        {"type":"dispatch","rules":[["aa",@x],["b",@a]]} => aax caaxab<a>1</a>a => aaax aa bx
        {"type":"dispatch","rules":[["a",@x]],"loop":false} => c cax => axc
        {"type":"tag","begin":"(","content":{"type":"dispatch","rules":[["a",@x]]},"end":")"} => (caxc) => (c)c) (a)"#;
    check(table, |grammar, text| {
        let tokens = tokenize(SMALL.vocabulary(), text);
        let matcher = after(grammar, &tokens).filter(|matcher| matcher.is_complete());
        matcher.inspect(|matcher| assert!(matcher.output().is_ok())).is_some()
    });
}

#[test]
fn elements_over_tokens() {
    let table = r#"
        {"type":"token","token":97} => a => b
        {"type":"token","token":"<think>"} => <think> => </think>
        {"type":"exclude_token","exclude_tokens":[97,"city"]} => b name => a city bb <think>
        {"type":"any_tokens","exclude_tokens":["x"],"max_tokens":2} => _ cityname => x citynamecity
        {"type":"tag","begin":{"type":"token","token":"<think>"},"content":{"type":"any_tokens"},"end":{"type":"token","token":"city"}} => <think>zcity => <think>citycity
        {"type":"token_triggered_tags","trigger_tokens":["city"],"tags":[{"begin":{"type":"token","token":"city"},"content":@x,"end":"!"}],"exclude_tokens":["z"]} => _ ycityx!y => cityy z
        {"type":"token_dispatch","rules":[["<think>",@x]],"loop":false} => y y<think>x => <think>y <think>xy"#;
    check(table, |grammar, text| {
        let matcher = after(grammar, &tokenize(SMALL.vocabulary(), text));
        let matcher = matcher.filter(|matcher| matcher.is_complete());
        matcher.inspect(|matcher| assert!(matcher.output().is_ok())).is_some()
    });
}

#[test]
fn the_legacy_form_is_read_and_gives_calls() {
    let text = r#"{"type":"structural_tag","triggers":["<f="],"structures":[
        {"begin":"<f=a>","schema":{"properties":{"n":{"type":"integer"}}},"end":"</f>"},
        {"begin":"<f=ab>","schema":null,"end":"</f>"}]}"#;
    let grammar = SMALL.structural_tag(text, &JsonOptions::default()).unwrap();
    let output = read(&grammar, r#"So <f=a>{"n": 1}</f>and<f=ab>{"m":2}</f>"#).unwrap();
    assert_eq!(calls(&output), [("<f=a>", json(r#"{"n":1}"#)), ("<f=ab>", json(r#"{"m":2}"#))]);
    assert_eq!(output.text, "So and");
    assert_refused_at(&grammar, r#"<f=a>{"^m"#);
    assert_refused_at(&grammar, "<f=^b");
}

#[test]
fn each_of_many_tags_may_have_its_own_trigger() {
    let rules = (0..500).map(|index| format!(r#"["<tool_{}>",@x]"#, index * 7919));
    let rules = rules.collect::<Vec<_>>().join(",");
    let grammar = compile(&format!(r#"{{"type":"dispatch","rules":[{rules}]}}"#)).unwrap();
    assert_refused_at(&grammar, "<tool_7918>y<tool_0>x<tool_7919>^y");
}

#[test]
fn errors_name_the_place() {
    use ErrorKind::{Invalid, Reference, Syntax, Unsatisfiable, Unsupported};
    for (format, kind, pointer, cause) in [
        (
            r#"{"type":"json_schema","json_schema":{},"style":"cohere_xml"}"#,
            Unsupported,
            "/style",
            "\"cohere_xml\"",
        ),
        (
            r#"{"type":"json_schema","json_schema":{"minimum":"x"}}"#,
            Invalid,
            "/json_schema/minimum",
            "",
        ),
        (r#"{"type":"json_schema","json_schema":false}"#, Unsatisfiable, "/json_schema", ""),
        (r#"{"type":"any_text","max_tokens":5}"#, Unsupported, "/max_tokens", "max_chars"),
        (r#"{"type":"any_text","excludes":[""]}"#, Invalid, "/excludes/0", "empty"),
        (r#"{"type":"list"}"#, Invalid, "/type", "\"list\""),
        (r#"{"type":"plus"}"#, Invalid, "", "\"content\" is missing"),
        (r#"{"type":"regex","pattern":"("}"#, Syntax, "/pattern", "of the string"),
        (r#"{"type":"token","token":99999}"#, Reference, "/token", "no such token"),
        (r#"{"type":"repeat","min":2,"max":1,"content":@x}"#, Invalid, "", "above"),
        (
            r#"{"type":"triggered_tags","triggers":["<b"],"tags":[@a]}"#,
            Invalid,
            "/tags/0",
            "triggers",
        ),
    ] {
        let error = compile(format).unwrap_err();
        assert_eq!(
            (error.kind(), error.fault().pointer.clone()),
            (kind, Some(format!("/format{pointer}")))
        );
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn deep_tags_and_long_shared_names_fit_a_small_stack() {
    let nest = |open: &str, close: &str, depth| open.repeat(depth) + "@x" + &close.repeat(depth);
    let tags = (1..400)
        .map(|length| format!(r#"{{"begin":"{}","content":@x,"end":""}}"#, "a".repeat(length)));
    let tags = tags.collect::<Vec<_>>().join(",");
    let formats = [
        nest(r#"{"type":"tag","begin":"(","end":")","content":"#, "}", 250),
        nest(r#"{"type":"star","content":"#, "}", 250),
        nest(
            r#"{"type":"triggered_tags","triggers":["("],"tags":[{"begin":"(","end":")","content":"#,
            "}]}",
            83,
        ),
        format!(r#"{{"type":"tags_with_separator","separator":"","tags":[{tags}]}}"#),
    ];
    let compile_all = move || formats.iter().for_each(|format| drop(compile(format).unwrap()));
    std::thread::Builder::new().stack_size(512 << 10).spawn(compile_all).unwrap().join().unwrap();
}

#[test]
fn a_document_in_place_of_a_schema_is_noticed_inside_tags_and_grammars() {
    let tag = r#"{"type":"structural_tag","format":{"type":"json_schema","json_schema":{"a":1}}}"#;
    let lark = r#"start: %json {"a":1}"#;
    let grammars = [
        SMALL.structural_tag(tag, &Default::default()),
        SMALL.request(tag, &Default::default()),
        SMALL.lark(lark),
        SMALL
            .request(&serde_json::json!({"guided_grammar": lark}).to_string(), &Default::default()),
    ];
    for grammar in grammars.map(Result::unwrap) {
        assert!(grammar.missing_schema().unwrap().message.contains("no schema keyword"));
        assert_eq!(Vec::from_iter(grammar.missing_schema().cloned()), grammar.warnings());
    }
}
