//! How each model family writes its calls.

use self::Piece::{Either, Is, Matches, Maybe};
use crate::json::tagged::style::{self, Style};
use crate::names::names;

/// The way that a model family writes tool calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolFormat {
    /// A plain `{"name": ..., "arguments": ...}` object.
    #[default]
    Json,
    /// Hermes, Qwen2.5 and Qwen3.
    Hermes,
    /// Qwen3-Coder and Qwen3.5.
    Qwen3Coder,
    /// Llama 3.1 to 3.3.
    Llama3,
    /// Mistral Small 3.2, Devstral and Ministral 3.
    Mistral,
    /// Mistral Nemo.
    MistralNemo,
    /// DeepSeek V3.1.
    DeepSeek,
    /// DeepSeek R1.
    DeepSeekR1,
    /// DeepSeek V3.2.
    DeepSeekV32,
    /// DeepSeek V4.
    DeepSeekV4,
    /// gpt-oss.
    Harmony,
    /// Kimi K2.
    Kimi,
    /// GLM-4.6 and GLM-4.7.
    Glm,
    /// MiniMax M2.
    MiniMax,
    /// Gemma 4.
    Gemma,
}

names!(ToolFormat, "tool format":
    Json = "json", Hermes = "hermes", Qwen3Coder = "qwen3_coder", Llama3 = "llama3",
    Mistral = "mistral", MistralNemo = "mistral_nemo", DeepSeek = "deepseek",
    DeepSeekR1 = "deepseek_r1", DeepSeekV32 = "deepseek_v3_2", DeepSeekV4 = "deepseek_v4",
    Harmony = "harmony", Kimi = "kimi", Glm = "glm", MiniMax = "minimax", Gemma = "gemma");

impl ToolFormat {
    pub(super) fn layout(self) -> &'static Layout {
        match self {
            Self::Json => &JSON,
            Self::Hermes => &HERMES,
            Self::Qwen3Coder => &QWEN3_CODER,
            Self::Llama3 => &LLAMA3,
            Self::Mistral => &MISTRAL,
            Self::MistralNemo => &MISTRAL_NEMO,
            Self::DeepSeek => &DEEPSEEK,
            Self::DeepSeekR1 => &DEEPSEEK_R1,
            Self::DeepSeekV32 => &DEEPSEEK_V3_2,
            Self::DeepSeekV4 => &DEEPSEEK_V4,
            Self::Harmony => &HARMONY,
            Self::Kimi => &KIMI,
            Self::Glm => &GLM,
            Self::MiniMax => &MINIMAX,
            Self::Gemma => &GEMMA,
        }
    }
}

/// Whether a free thinking section comes before the constrained output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reasoning {
    /// There is none.
    #[default]
    None,
    /// The prompt has opened it, and the model must close it.
    Open,
    /// The model may open one.
    Optional,
}

names!(Reasoning, "reasoning setting": None = "none", Open = "open", Optional = "optional");

pub(super) enum Piece {
    /// A literal, in which `~` stands for optional white space.
    Is(&'static str),
    Maybe(&'static str),
    Either(&'static [&'static str]),
    /// A regex.
    Matches(&'static str),
}

/// Where free text may stand when the model need not call a tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prose {
    /// Before, between and after calls.
    Around,
    /// Before them only, since nothing marks their end.
    Before,
    /// In their place. No marker starts a call, so text must not start with a brace.
    Instead,
    /// In messages of its own.
    Channels,
}

/// Calls are written `open call (separator call)* close`.
pub(super) struct Layout {
    pub prose: Prose,
    /// What free text never holds.
    pub markers: &'static [&'static str],
    pub open: &'static [Piece],
    /// What stands before a tool's name, and between it and the arguments.
    pub headers: &'static [(&'static str, &'static [Piece])],
    /// How arguments are written, if not as JSON.
    pub style: Option<&'static Style>,
    pub after_arguments: &'static [Piece],
    pub separator: &'static str,
    pub close: &'static str,
    /// What opens and closes reasoning.
    pub think: [&'static str; 2],
}

const NAME_KEY: &str = r#"{~"name"~:~""#;
const ARGUMENTS_KEY: &[Piece] = &[Is(r#""~,~"arguments"~:"#)];
const CALL_ID: Piece = Matches("[0-9A-Za-z]{9}");

const JSON: Layout = Layout {
    prose: Prose::Instead,
    markers: &[],
    open: &[],
    headers: &[(NAME_KEY, ARGUMENTS_KEY)],
    style: None,
    after_arguments: &[Is("~}")],
    separator: "\n",
    close: "",
    think: ["<think>", "</think>"],
};

const LLAMA3: Layout = Layout {
    markers: &["<|python_tag|>"],
    open: &[Maybe("<|python_tag|>~")],
    headers: &[(NAME_KEY, &[Is(r#""~,~"parameters"~:"#)])],
    ..JSON
};

/// What the formats with markers have in common.
const MARKED: Layout = Layout { prose: Prose::Around, separator: "~", ..JSON };

const HERMES: Layout = Layout {
    markers: &["<tool_call>"],
    headers: &[(r#"<tool_call>~{~"name"~:~""#, ARGUMENTS_KEY)],
    after_arguments: &[Is("~}~</tool_call>")],
    ..MARKED
};

const QWEN3_CODER: Layout = Layout {
    markers: &["<tool_call>", "<function="],
    headers: &[("<tool_call>~<function=", &[Is(">")])],
    style: Some(&style::QWEN),
    after_arguments: &[Is("</function>~</tool_call>")],
    ..MARKED
};

const MISTRAL: Layout = Layout {
    prose: Prose::Before,
    markers: &["[TOOL_CALLS]"],
    headers: &[
        ("[TOOL_CALLS]~", &[Is("[ARGS]")]),
        ("[TOOL_CALLS]~", &[Is("[CALL_ID]"), CALL_ID, Is("[ARGS]")]),
    ],
    after_arguments: &[],
    think: ["[THINK]", "[/THINK]"],
    ..MARKED
};

const MISTRAL_NEMO: Layout = Layout {
    open: &[Is("[TOOL_CALLS]~[~")],
    headers: JSON.headers,
    after_arguments: &[Is("~"), Matches(r#"(, ?"id": ?"[0-9A-Za-z]{9}")?"#), Is("}")],
    separator: "~,~",
    close: "~]",
    ..MISTRAL
};

const DEEPSEEK: Layout = Layout {
    markers: &["<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>"],
    open: &[Is("<｜tool▁calls▁begin｜>~")],
    headers: &[("<｜tool▁call▁begin｜>", &[Is("<｜tool▁sep｜>")])],
    after_arguments: &[Is("~<｜tool▁call▁end｜>")],
    close: "~<｜tool▁calls▁end｜>",
    ..MARKED
};

const DEEPSEEK_R1: Layout = Layout {
    headers: &[("<｜tool▁call▁begin｜>function<｜tool▁sep｜>", &[Is("\n```json\n")])],
    after_arguments: &[Is("\n```~<｜tool▁call▁end｜>")],
    ..DEEPSEEK
};

const DEEPSEEK_V3_2: Layout = Layout {
    markers: &["<｜DSML｜"],
    open: &[Is("<｜DSML｜function_calls>~")],
    headers: &[(r#"<｜DSML｜invoke name=""#, &[Is(r#"">"#)])],
    style: Some(&style::DEEPSEEK),
    after_arguments: &[Is("</｜DSML｜invoke>")],
    close: "~</｜DSML｜function_calls>",
    ..MARKED
};

const DEEPSEEK_V4: Layout = Layout {
    open: &[Is("<｜DSML｜tool_calls>~")],
    close: "~</｜DSML｜tool_calls>",
    ..DEEPSEEK_V3_2
};

const KIMI: Layout = Layout {
    markers: &["<|tool_calls_section_begin|>", "<|tool_call_begin|>"],
    open: &[Is("<|tool_calls_section_begin|>~")],
    headers: &[(
        "<|tool_call_begin|>~functions.",
        &[Is(":"), Matches("[0-9]{1,9}"), Is("~<|tool_call_argument_begin|>")],
    )],
    after_arguments: &[Is("~<|tool_call_end|>")],
    close: "~<|tool_calls_section_end|>",
    ..MARKED
};

const GLM: Layout = Layout {
    markers: &["<tool_call>"],
    headers: &[("<tool_call>~", &[])],
    style: Some(&style::GLM),
    after_arguments: &[Is("</tool_call>")],
    ..MARKED
};

const MINIMAX: Layout = Layout {
    markers: &["<minimax:tool_call>"],
    open: &[Is("<minimax:tool_call>~")],
    headers: &[(r#"<invoke name=""#, &[Is(r#"">"#)])],
    style: Some(&style::MINIMAX),
    after_arguments: &[Is("</invoke>")],
    close: "~</minimax:tool_call>",
    ..MARKED
};

const GEMMA: Layout = Layout {
    markers: &["<|tool_call>"],
    headers: &[("<|tool_call>~call:", &[])],
    style: Some(&style::GEMMA),
    after_arguments: &[Is("<tool_call|>")],
    think: ["<|channel>thought", "<channel|>"],
    ..MARKED
};

pub(super) const NEXT_MESSAGE: &str = "<|end|><|start|>assistant";
pub(super) const PREAMBLE: &str = "<|channel|>commentary<|message|>";
pub(super) const FINAL: &[Piece] = &[Is("<|channel|>final"), CONTENT_TYPE, Is("<|message|>")];
pub(super) const AFTER_FINAL: &[Piece] = &[Either(&["", "<|return|>", "<|end|>"])];
const CONTENT_TYPE: Piece = Either(&["", " json", "<|constrain|>json", " <|constrain|>json"]);

const HARMONY: Layout = Layout {
    prose: Prose::Channels,
    markers: &["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|call|>", "<|return|>"],
    headers: &[
        ("<|channel|>commentary to=functions.", &[CONTENT_TYPE, Is("<|message|>")]),
        (" to=functions.", &[Is("<|channel|>commentary"), CONTENT_TYPE, Is("<|message|>")]),
    ],
    after_arguments: &[Is("<|call|>")],
    separator: "<|start|>assistant",
    think: ["<|channel|>analysis<|message|>", NEXT_MESSAGE],
    ..JSON
};
