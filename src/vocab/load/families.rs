//! Facts about model families that their tokenizer files leave out.

/// Names that end the output in every family that has them.
const STOP_NAMES: [&str; 20] = [
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<|im_end|>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<|EOT|>",
    "<|END_OF_TURN_TOKEN|>",
    "<|end_of_turn|>",
    "<｜end▁of▁sentence｜>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<|tool_response>",
    "<seed:eos>",
];

/// Names that end the output only if the vocabulary has none of some other names. `<|end|>` closes
/// a turn for Phi, but one message of several for harmony and Solar. `</s>` is HTML to Gemma.
const AMBIGUOUS_STOP_NAMES: [(&str, &[&str]); 3] =
    [("<|end|>", &["<|return|>", "<|flush|>"]), ("</s>", &["<eos>"]), ("<eos>", &[])];

/// The special tokens whose names are known to end the output.
pub(super) fn stop_tokens(special_tokens: &[(String, u32)]) -> impl Iterator<Item = u32> {
    let has = move |name: &&str| special_tokens.iter().any(|(known, _)| known == name);
    let settled = AMBIGUOUS_STOP_NAMES.iter().filter(|(_, unless)| !unless.iter().any(has));
    let names: Vec<&str> = settled.map(|&(name, _)| name).chain(STOP_NAMES).collect();
    special_tokens.iter().filter(move |(name, _)| names.contains(&&**name)).map(|&(_, id)| id)
}

/// Some converters flag a stop token as ordinary text. These names never come from training.
pub(super) fn unflagged_stop_name(text: &[u8]) -> Option<&'static str> {
    text.starts_with(b"<").then(|| STOP_NAMES.into_iter().find(|name| name.as_bytes() == text))?
}

/// A well-known tiktoken file. Its special tokens follow its last rank.
pub(super) struct TiktokenFamily {
    pub name: &'static str,
    pub ranks: usize,
    /// A rank and its token, by which even the start of the file is known.
    pub early: (u32, &'static str),
    pub last: &'static str,
    /// An empty name is a hole.
    pub special_tokens: fn() -> Vec<String>,
}

/// Llama 3 extends cl100k, so it has to be tried before it.
pub(super) const TIKTOKEN_FAMILIES: [TiktokenFamily; 4] = [
    TiktokenFamily {
        name: "Llama 3",
        ranks: 128_000,
        early: (100_260, "џџ"),
        last: "锦",
        special_tokens: llama3,
    },
    TiktokenFamily {
        name: "Llama 4",
        ranks: 200_000,
        early: (1000, "ств"),
        last: "(ge",
        special_tokens: llama4,
    },
    TiktokenFamily {
        name: "cl100k",
        ranks: 100_256,
        early: (1000, "indow"),
        last: " Conveyor",
        special_tokens: cl100k,
    },
    TiktokenFamily {
        name: "o200k",
        ranks: 199_998,
        early: (1001, " one"),
        last: " cocos",
        special_tokens: o200k,
    },
];

/// A list of names of the form `<|name|>`.
#[derive(Default)]
struct Names(Vec<String>);

impl Names {
    fn named(mut self, names: &str) -> Self {
        self.0.extend(names.split(' ').map(|name| format!("<|{name}|>")));
        self
    }

    fn numbered(mut self, stem: &str, numbers: std::ops::Range<u32>) -> Self {
        self.0.extend(numbers.map(|number| format!("<|{stem}_{number}|>")));
        self
    }

    fn holes(mut self, count: usize) -> Self {
        self.0.resize(self.0.len() + count, String::new());
        self
    }
}

fn llama3() -> Vec<String> {
    let reserved = "reserved_special_token";
    Names::default()
        .named("begin_of_text end_of_text")
        .numbered(reserved, 0..2)
        .named("finetune_right_pad_id step_id start_header_id end_header_id")
        .named("eom_id eot_id python_tag image")
        .numbered(reserved, 2..246)
        .0
}

fn llama4() -> Vec<String> {
    let (text, vision) =
        ("text_post_train_reserved_special_token", "vision_reserved_special_token");
    Names::default()
        .named("begin_of_text end_of_text fim_prefix fim_middle fim_suffix")
        .named("header_start header_end eom eot step")
        .numbered(text, 0..6)
        .named("python_start python_end finetune_right_pad")
        .numbered(text, 8..69)
        .named("image_start image_end")
        .numbered(vision, 0..2)
        .named("tile_x_separator tile_y_separator")
        .numbered(vision, 2..6)
        .named("image")
        .numbered(vision, 6..7)
        .named("patch")
        .numbered(vision, 7..1048)
        .numbered("reasoning_reserved_special_token", 0..8)
        .named("reasoning_thinking_start reasoning_thinking_end")
        .numbered("reserved_special_token", 0..904)
        .0
}

fn cl100k() -> Vec<String> {
    let names = Names::default().holes(1).named("endoftext fim_prefix fim_middle fim_suffix");
    names.holes(15).named("endofprompt").0
}

/// With harmony's tokens, which fill the 201,088 logits of gpt-oss.
fn o200k() -> Vec<String> {
    Names::default()
        .named("startoftext endoftext")
        .numbered("reserved", 200_000..200_002)
        .named("return constrain reserved_200004 channel start end message")
        .numbered("reserved", 200_009..200_012)
        .named("call")
        .numbered("reserved", 200_013..200_018)
        .named("endofprompt")
        .numbered("reserved", 200_019..201_088)
        .0
}

/// The first special tokens of Tekken files that list none.
pub(super) const TEKKEN_SPECIAL_TOKENS: [&str; 20] = [
    "<unk>",
    "<s>",
    "</s>",
    "[INST]",
    "[/INST]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[TOOL_CALLS]",
    "[IMG]",
    "<pad>",
    "[IMG_BREAK]",
    "[IMG_END]",
    "[PREFIX]",
    "[MIDDLE]",
    "[SUFFIX]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CONTENT]",
];
