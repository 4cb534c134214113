//! The terminals that `%import common` offers.

const FLOAT: &str = r"[0-9]+[eE][+-]?[0-9]+|(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?";
const NUMBER: &str = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?";

/// The regex of a terminal.
pub(super) fn pattern(name: &str) -> Option<String> {
    if let Some(unsigned @ ("INT" | "FLOAT" | "NUMBER")) = name.strip_prefix("SIGNED_") {
        return Some(format!("[+-]?(?:{})", pattern(unsigned)?));
    }
    let pattern = match name {
        "DIGIT" => "[0-9]",
        "HEXDIGIT" => "[0-9A-Fa-f]",
        "INT" => "[0-9]+",
        "DECIMAL" => r"[0-9]+\.[0-9]*|\.[0-9]+",
        "_EXP" => "[eE][+-]?[0-9]+",
        "FLOAT" => FLOAT,
        "NUMBER" => NUMBER,
        "ESCAPED_STRING" => r#""(?:\\.|[^\\"\n])*""#,
        "LCASE_LETTER" => "[a-z]",
        "UCASE_LETTER" => "[A-Z]",
        "LETTER" => "[A-Za-z]",
        "WORD" => "[A-Za-z]+",
        "CNAME" => "[A-Za-z_][0-9A-Za-z_]*",
        "WS_INLINE" => r"[\t ]+",
        "WS" => r"[\t\n\f\r ]+",
        "CR" => r"\r",
        "LF" => r"\n",
        "NEWLINE" => r"(?:\r?\n)+",
        "SH_COMMENT" => "#.*",
        "CPP_COMMENT" => "//.*",
        "SQL_COMMENT" => "--.*",
        "C_COMMENT" => r"/\*(?:[^*]|\*+[^*/])*\*+/",
        _ => return None,
    };
    Some(pattern.to_owned())
}
