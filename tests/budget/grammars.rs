//! Regexes, choices, GBNF, Lark and tool calls end in time.

use fastrand::Rng;
use maskwright::{
    Compiler, Grammar, ToolChoice, ToolFormat, ToolOptions, Vocabulary, VocabularyOptions,
};

use crate::support::{BYTES, mask};
use crate::walks::{MIXED, least_budget, outputs, strain_the_bound, waste, within};

/// Each with one of its shortest texts.
const REGEXES: [(&str, &str); 8] = [
    (r"[a-c]+@[a-c]+\.(com|name)", "a@a.com"),
    (r"(?s:.){20,30}", "aaaaaaaaaaaaaaaaaaaa"),
    (r"(ab|b{7}|中é)*x", "x"),
    (r"\d{3}-\d{4}( x\d+)?", "000-0000"),
    (r"(?i)name:[^\n]*\n\n", "name:\n\n"),
    (r"[a-z]*a[a-z]{5}", "aaaaaa"),
    (r"a?", ""),
    (r"(a[b ]{4}){3,}", "abbbbabbbbabbbb"),
];

const GBNF: [(&str, &str); 9] = [
    (r#"root ::= "(" root ")" | "[" root "," root "]" | [a-c]+"#, "a"),
    ("root ::= root \"+\" term | term\nterm ::= [0-9]+ | \"(\" root \")\"", "0"),
    ("root ::= a \"name\"\na ::= b \"x\" | \"id\"\nb ::= a \"c\" | \"1\" root", "idname"),
    (r#"root ::= root root | "a" root "b" | """#, ""),
    ("root ::= item{3,5} \".\"\nitem ::= \"(\" root? \")\" | \"name\"", "()()()."),
    ("root ::= word word \"@\" root?\nword ::= [a-z]+ | \"[\" word \"]\"", "aa@"),
    (
        "root ::= ws value ws \".\"\nvalue ::= \"{\" ws value ws \"}\" | \"\\\"\" [^\"]* \"\\\"\"\nws ::= [ \\n]*",
        "\"\".",
    ),
    ("root ::= b \"xxxx\"\nb ::= \"a\" root | \"c\"", "cxxxx"),
    (r#"root ::= "a" root "bbbb" | "a" root "c" | "0""#, "0"),
];

const LARK: [(&str, &str); 3] = [
    (
        "start: pair (\",\" pair)*\npair: KEY \":\" (KEY | \"(\" start \")\")\nKEY: /[a-z]{2,}/",
        "aa:aa",
    ),
    (
        "start: \"(\" (first | second) \")\" start?\n\
         first: %json {\"type\":\"object\",\"required\":[\"name\"]}\n\
         second: %json {\"type\":\"array\",\"minItems\":3,\"uniqueItems\":true,\
         \"items\":{\"enum\":[0,1,2,10]}}",
        "([0,1,2])",
    ),
    (
        "start: /[a-z ]*/ number \"0\" \"x\"\nnumber: %json {\"type\":\"number\",\"minimum\":10}",
        "100x",
    ),
];

fn assert_in_time(compile: impl Fn(&Compiler) -> Grammar, name: &str, shortest: &str) {
    assert_eq!(least_budget(&compile(&BYTES)), Some(shortest.len() + 1), "{name}");
    let mut random = Rng::with_seed(1);
    outputs(&compile(&MIXED), &mut random, name);
    strain_the_bound(&compile(&BYTES), &mut random, name);
}

#[test]
fn regexes_and_choices() {
    for (regex, shortest) in REGEXES {
        assert_in_time(|compiler| compiler.regex(regex).unwrap(), regex, shortest);
    }
    let options = ["name", "a long name", "a name that is longer", "中中中中中"];
    assert_in_time(|compiler| compiler.choice(&options).unwrap(), "choice", "name");
}

#[test]
fn context_free_grammars() {
    for (text, shortest) in GBNF {
        assert_in_time(|compiler| compiler.gbnf(text).unwrap(), text, shortest);
    }
    for (text, shortest) in LARK {
        assert_in_time(|compiler| compiler.lark(text).unwrap(), text, shortest);
    }
}

#[test]
fn rules_that_double_are_refused_at_once() {
    let rules = (0..70).map(|n| format!("r{n} ::= r{0} r{0} | \"(\" r{n} \")\"\n", n + 1));
    let text = format!("root ::= r0\n{}r70 ::= \"a\"", rules.collect::<String>());
    assert_eq!(least_budget(&BYTES.gbnf(&text).unwrap()), None);
}

#[test]
fn named_tokens_count_as_one_and_a_named_stop_token_ends() {
    let stop = BYTES.vocabulary().stop_tokens()[0];
    let grammar = BYTES.lark(&format!("start: <[97-99]> <[0-255]>* \"xy\" <[{stop}]>")).unwrap();
    assert_eq!(least_budget(&grammar), Some(4));
    outputs(&grammar, &mut Rng::with_seed(1), "named stop");
    let grammar =
        MIXED.lark("start: (<[0-900]> \"xxx\" | <[500-1100]> \"(\" start \")\")").unwrap();
    outputs(&grammar, &mut Rng::with_seed(1), "wide sets");
}

const TOOLS: &str = r#"[
    {"name":"a","parameters":{"type":"object","required":["name","id"],"properties":{
        "name":{"type":"string","minLength":2},"id":{"type":["integer","string"]},
        "x":{"type":"array","minItems":2},"b":{"enum":["\nb\"",true,null]}}}},
    {"name":"ab","parameters":{"type":"object","additionalProperties":{"type":"number"}}}
]"#;

/// The mixed tokens and pieces of tags, with the markers of most formats as special tokens.
fn with_markers() -> Compiler {
    let mixed = MIXED.vocabulary();
    let mut tokens: Vec<_> = (0..mixed.size() as u32).map(|id| mixed.token_bytes(id)).collect();
    let tags = [
        "</",
        "a<",
        "\n</",
        "a\n",
        ">\n",
        "parameter",
        "parameter>",
        "=name>",
        ">a",
        "\">1",
        "arg_",
    ];
    tokens.extend(tags.map(str::as_bytes));
    let markers = [
        "<tool_call>",
        "</tool_call>",
        "<arg_key>",
        "</arg_value>",
        "｜DSML｜",
        "[TOOL_CALLS]",
        "<|call|>",
        "<|\"|>",
    ];
    let options = VocabularyOptions {
        special_tokens: markers.map(String::from).into_iter().zip(tokens.len() as u32..).collect(),
        stop_tokens: Some(mixed.stop_tokens().into()),
        size: None,
    };
    Compiler::new(Vocabulary::new(tokens, &options).unwrap())
}

#[test]
fn calls_close_in_every_format() {
    let (compiler, mut random) = (with_markers(), Rng::with_seed(1));
    for name in [
        "json",
        "hermes",
        "qwen3_coder",
        "llama3",
        "mistral",
        "deepseek",
        "harmony",
        "kimi",
        "glm",
        "gemma",
    ] {
        let format: ToolFormat = name.parse().unwrap();
        let options =
            ToolOptions { format, tool_choice: ToolChoice::Required, ..Default::default() };
        let grammar = compiler.tools(TOOLS, &options).unwrap();
        outputs(&grammar, &mut random, name);
        let budget = least_budget(&grammar).unwrap() + 70;
        waste(within(&grammar, budget).unwrap(), budget, &mut random, true, name);
        assert_eq!(mask(&mut within(&grammar, 4000).unwrap()), mask(&mut grammar.matcher()));
    }
}

#[test]
fn arguments_close_in_every_style() {
    let (compiler, mut random) = (with_markers(), Rng::with_seed(2));
    let schema = r#"{"type":"object","required":["a","b"],"additionalProperties":true,"properties":{
        "a":{"type":["string","null","array"],"minLength":3},"b":{"enum":["\nb\"",10,true]}}}"#;
    for style in ["qwen_xml", "glm_xml", "minimax_xml", "deepseek_xml", "kimi_k3_xml", "gemma"] {
        let format =
            format!(r#"{{"type":"json_schema","style":"{style}","json_schema":{schema}}}"#);
        let tag = format!(r#"{{"type":"structural_tag","format":{format}}}"#);
        let grammar = compiler.structural_tag(&tag, &Default::default()).unwrap();
        outputs(&grammar, &mut random, style);
        strain_the_bound(
            &BYTES.structural_tag(&tag, &Default::default()).unwrap(),
            &mut random,
            style,
        );
        for spare in [2, 8, 45] {
            let budget = least_budget(&grammar).unwrap() + spare;
            waste(within(&grammar, budget).unwrap(), budget, &mut random, true, style);
        }
    }
}
