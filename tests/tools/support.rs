//! Vocabularies that have the formats' markers, and ways to drive a matcher.

use std::sync::LazyLock;

use maskwright::{
    Compiler, Grammar, Matcher, Output, ToolFormat, ToolOptions, Vocabulary, VocabularyOptions,
};
use serde_json::Value;

use crate::reference;
pub use crate::reference::spelled;

const MARKERS: &str = "<tool_call> </tool_call> <think> </think> <|python_tag|> [TOOL_CALLS] \
    [ARGS] [CALL_ID] [THINK] [/THINK] <｜tool▁calls▁begin｜> <｜tool▁call▁begin｜> <｜tool▁sep｜> \
    <｜tool▁call▁end｜> <｜tool▁calls▁end｜> ｜DSML｜ <|start|> <|channel|> <|message|> <|end|> \
    <|constrain|> <|call|> <|return|> <|tool_calls_section_begin|> <|tool_call_begin|> \
    <|tool_call_argument_begin|> <|tool_call_end|> <|tool_calls_section_end|> <arg_key> \
    </arg_key> <arg_value> </arg_value> <minimax:tool_call> </minimax:tool_call> <|open|> \
    <|close|> <|sep|> <|tool_call> <tool_call|> <|channel> <channel|> <|\"|> <stop>";

/// Tokens that run across the borders between text, tags and values. `|` parts them.
const FRAGMENTS: &str = ".<|x<tool|_call>|_call>\n{|call>{\"|<tool_call>{|>\n|>\n\n|>\n\nab|>\n1|>ab|>1|\
    ><|>\n<|\n<|\n</|\n\n|\n\n<|</|a</|a\n|a\n<|a\n</|\nab|1</|1\n|12|1\n</parameter>|\
    a</parameter>|a\n</parameter>\n<|</parameter>|</parameter><parameter=|parameter|meter>|\
    meter>\n<parameter=|<parameter=|<parameter=x>|=a|a>|x>|x>\n|x>1|x\">|x</|city|city>|city>\n|\
    name|\":|\": |\",|\"}|\"}}|}}|}}\n|}\n</|{\"|\">|\">a|\"]|\"]</|]</|[\"|[1|true|True|None|null|\
    null</|null\n|ull|rue|e\n|e</|get|get_|_weather|weather\"|er>|er>\n<|function|</function>|\
    \" string=\"|true\">|false\">|false\">1|arg_value>|value>a|value><|é|日本| \n|  |ab|abc|\\n|\
    think>|think>\n\n{|k>\n\n|\"</parameter>|\"</arg_value>|</invoke>|functions.|:0|assistant";

const NESTED_FRAGMENTS: &str = r#"<| a<| "| |> |>a |>, |>} |>,x: :< :[ :{ :1, :N x: a: ,x {x {} [] },
    1, 1} ]} ],a a<|"|> :<|"|>a "|>,<|"|>a"#;

fn with_markers(mut tokens: Vec<Vec<u8>>) -> Compiler {
    let ids = tokens.len() as u32..;
    let special_tokens: Vec<_> = MARKERS.split(' ').map(str::to_owned).zip(ids).collect();
    tokens.extend(special_tokens.iter().map(|token| token.0.clone().into_bytes()));
    let stop_tokens = Some(vec![tokens.len() as u32 - 1]);
    let options = VocabularyOptions { special_tokens, stop_tokens, ..Default::default() };
    Compiler::new(Vocabulary::new(tokens, &options).unwrap())
}

/// Token `b` is the byte `b`. Then come the fragments and the markers.
pub static SMALL: LazyLock<Compiler> = LazyLock::new(|| {
    let fragments = FRAGMENTS.split('|').chain(NESTED_FRAGMENTS.split_whitespace());
    let fragments = fragments.map(|text| text.as_bytes().to_vec());
    with_markers((0..=255).map(|byte| vec![byte]).chain(fragments).collect())
});

/// The tokens of cl100k, and the markers.
pub static REAL: LazyLock<Compiler> = LazyLock::new(|| {
    let tokenizer = tiktoken_rs::cl100k_base().unwrap();
    with_markers((0..100_256).map(|token| tokenizer.decode_bytes(&[token]).unwrap()).collect())
});

pub const TOOLS: &str = r#"[
    {"type": "function", "function": {"name": "get_weather", "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 14}},
        "required": ["city"]}}},
    {"type": "function", "function": {"name": "get", "parameters": {
        "type": "object", "properties": {"all": {"type": "boolean"}}}}}]"#;

pub fn options(format: ToolFormat) -> ToolOptions {
    ToolOptions { format, ..Default::default() }
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// The fewest tokens, with each marker as its own.
pub fn tokenize(vocabulary: &Vocabulary, mut text: &str) -> Vec<u32> {
    let mut tokens = Vec::new();
    let special = vocabulary.special_tokens();
    while let Some((at, (name, id))) =
        special.iter().filter_map(|token| Some((text.find(&token.0)?, token))).min()
    {
        tokens.extend(vocabulary.tokenize(&text.as_bytes()[..at]).unwrap());
        tokens.push(*id);
        text = &text[at + name.len()..];
    }
    tokens.extend(vocabulary.tokenize(text.as_bytes()).unwrap());
    tokens
}

pub fn allowed(matcher: &mut Matcher) -> Vec<u32> {
    reference::tokens_in(&reference::mask(matcher))
}

pub fn checked_mask(matcher: &mut Matcher) -> Vec<u32> {
    reference::checked_mask(matcher, &String::new)
}

/// The matcher after `tokens`. On the small vocabulary, every mask on the way is checked.
pub fn after(grammar: &Grammar, tokens: &[u32]) -> Option<Matcher> {
    let mut matcher = grammar.matcher();
    let is_small = grammar.compiler().vocabulary().size() < 1000;
    for &token in tokens {
        let mask = if is_small { checked_mask(&mut matcher) } else { allowed(&mut matcher) };
        let is_taken = matcher.accept(token).unwrap();
        assert_eq!(is_taken, mask.binary_search(&token).is_ok(), "after {}", spelled(&matcher));
        if !is_taken {
            return None;
        }
    }
    Some(matcher)
}

/// What a whole `text` reads back as. It must be the same in tokens and spelled out in bytes.
pub fn read(grammar: &Grammar, text: &str) -> Option<Output> {
    let vocabulary = grammar.compiler().vocabulary();
    let bytes = text.bytes().flat_map(|byte| vocabulary.tokenize(&[byte]).unwrap()).collect();
    let [by_tokens, by_bytes] = [tokenize(vocabulary, text), bytes].map(|tokens| {
        after(grammar, &tokens).filter(Matcher::is_complete).map(|it| it.output().unwrap())
    });
    assert_eq!(by_tokens, by_bytes, "{text:?}");
    by_tokens
}

pub fn calls(output: &Output) -> Vec<(&str, Value)> {
    output.calls.iter().map(|call| (&*call.name, json(&call.arguments))).collect()
}

/// Asserts that `text` is refused at the byte after its `^`, and no earlier.
#[track_caller]
pub fn assert_refused_at(grammar: &Grammar, text: &str) {
    let vocabulary = grammar.compiler().vocabulary();
    let (good, bad) = text.split_once('^').unwrap();
    let mut matcher =
        after(grammar, &tokenize(vocabulary, good)).unwrap_or_else(|| panic!("refused {good:?}"));
    let next = vocabulary.tokenize(&bad.as_bytes()[..1]).unwrap()[0];
    assert!(!matcher.allows(next).unwrap(), "took {text:?}");
}
