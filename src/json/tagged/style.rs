//! The ways other than JSON to write an object's members.

use crate::byte_set::ByteSet;

/// A member is written `open`, its key, one of `heads`, its value, `close`, unless the style
/// is nested.
pub(crate) struct Style {
    pub name: &'static str,
    pub open: &'static str,
    /// All start with the same byte, which no key holds, and none is the start of another.
    pub heads: &'static [Head],
    pub close: &'static str,
    /// One line break on each side of a value is no part of it.
    pub is_padded: bool,
    /// Values may be written as Python prints them: `True`, `False` and `None`.
    pub is_python: bool,
    /// Every depth has JSON's brackets and commas, with no white space. A key is bare and ends in
    /// the one head, and a string stands raw between `open` and `close`.
    pub is_nested: bool,
    /// A pattern of the keys that can be written.
    pub keys: &'static str,
}

pub(crate) struct Head {
    pub text: &'static str,
    /// Whether a string may follow, with no quotes or escapes.
    pub is_raw: bool,
    /// The first bytes of the JSON values that may follow.
    pub json: ByteSet,
}

const TAG_KEYS: &str = r#"^[^"\\<>\x00-\x1f]*$"#;

const NOT_A_STRING: &[u8] = b"{[tfn-0123456789";

const fn either(text: &'static str) -> Head {
    Head { is_raw: true, ..json(text, NOT_A_STRING) }
}

const fn raw(text: &'static str) -> Head {
    Head { text, is_raw: true, json: ByteSet::EMPTY }
}

const fn json(text: &'static str, first_bytes: &[u8]) -> Head {
    Head { text, is_raw: false, json: ByteSet::of(first_bytes) }
}

pub(crate) const ALL: [&Style; 7] =
    [&QWEN, &GLM, &DEEPSEEK, &DEEPSEEK_V4_1, &MINIMAX, &KIMI_K3, &GEMMA];

pub(crate) const QWEN: Style = Style {
    name: "qwen_xml",
    open: "<parameter=",
    heads: &[either(">")],
    is_padded: true,
    is_python: true,
    ..MINIMAX
};

pub(crate) const MINIMAX: Style = Style {
    name: "minimax_xml",
    open: r#"<parameter name=""#,
    heads: &[either(r#"">"#)],
    close: "</parameter>",
    is_padded: false,
    is_python: false,
    is_nested: false,
    keys: TAG_KEYS,
};

pub(crate) const GLM: Style = Style {
    name: "glm_xml",
    open: "<arg_key>",
    heads: &[either("</arg_key><arg_value>"), either("</arg_key>\n<arg_value>")],
    close: "</arg_value>",
    ..MINIMAX
};

pub(crate) const DEEPSEEK: Style = Style {
    name: "deepseek_xml",
    open: r#"<｜DSML｜parameter name=""#,
    heads: &[raw(r#"" string="true">"#), json(r#"" string="false">"#, NOT_A_STRING)],
    close: "</｜DSML｜parameter>",
    ..MINIMAX
};

const DEEPSEEK_V4_1: Style = Style {
    name: "deepseek_v4_1_xml",
    open: r#"<｜DSML｜ parameter name=""#,
    close: "</｜DSML｜ parameter>",
    ..DEEPSEEK
};

const KIMI_K3: Style = Style {
    name: "kimi_k3_xml",
    open: r#"<|open|>argument key=""#,
    heads: &[
        raw(r#"" type="string"<|sep|>"#),
        json(r#"" type="number"<|sep|>"#, b"-0123456789"),
        json(r#"" type="boolean"<|sep|>"#, b"tf"),
        json(r#"" type="null"<|sep|>"#, b"n"),
        json(r#"" type="object"<|sep|>"#, b"{"),
        json(r#"" type="array"<|sep|>"#, b"["),
    ],
    close: "<|close|>argument<|sep|>",
    ..MINIMAX
};

pub(crate) const GEMMA: Style = Style {
    name: "gemma",
    open: r#"<|"|>"#,
    heads: &[raw(":")],
    close: r#"<|"|>"#,
    is_nested: true,
    keys: r#"^(?! )[^"\\<>:,{}\x00-\x1f]*[^"\\<>:,{}\x00-\x20]$"#,
    ..MINIMAX
};

impl Style {
    /// What a raw string may not hold: `close`, or its start if it could begin again inside itself.
    pub fn fence(&self) -> &'static str {
        &self.close[..self.close[1..].find('<').map_or(self.close.len(), |again| again + 1)]
    }

    /// Whether `marker` is part of the style's own text.
    pub fn holds(&self, marker: &str) -> bool {
        let mut texts = self.heads.iter().map(|head| head.text).chain([self.open, self.close]);
        !marker.is_empty() && texts.any(|text| text.contains(marker))
    }

    #[inline]
    pub(super) fn key_end(&self) -> u8 {
        self.heads[0].text.as_bytes()[0]
    }

    /// The bytes that the end of a value may start with.
    #[inline]
    pub(super) fn value_ends(&self) -> ByteSet {
        ByteSet::of(if self.is_padded { b"<\n" } else { b"<" })
    }
}
