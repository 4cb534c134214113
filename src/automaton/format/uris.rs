//! URIs (RFC 3986), IRIs (RFC 3987) and URI templates (RFC 6570).

use super::Format;
use super::hosts::ipv6;

/// The unreserved characters and the sub-delimiters.
const PLAIN: &str = r"A-Za-z0-9._~!$&'()*+,;=\-";
const ENCODED: &str = "%[0-9A-Fa-f]{2}";
const PRIVATE_USE: &str = r"\ue000-\uf8ff\u{f0000}-\u{ffffd}\u{100000}-\u{10fffd}";

/// RFC 3987's `ucschar`.
fn international() -> String {
    let planes: String = (1..=13).map(|n| format!(r"\u{{{n:x}0000}}-\u{{{n:x}fffd}}")).collect();
    format!(r"\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{planes}\u{{e1000}}-\u{{efffd}}")
}

/// `more` characters are allowed wherever letters are after the scheme, and `in_query` in the query.
fn reference(may_be_relative: bool, more: &str, in_query: &str) -> Format {
    let char_or = |others: &str| format!("(?:[{PLAIN}{more}{others}]|{ENCODED})");
    let literal = format!(r"\[(?:{}|[Vv][0-9A-Fa-f]+\.[{PLAIN}:]+)\]", ipv6());
    let authority = format!("(?:{}*@)?(?:{literal}|{}*)(?::[0-9]*)?", char_or(":"), char_or(""));
    let segments = format!("(?:/{}*)?", char_or(":@/"));
    let rooted = format!("/(?:{}+{segments})?", char_or(":@"));
    let scheme = "[A-Za-z][A-Za-z0-9+.-]*:";
    let mut rootless = format!("{scheme}{}+", char_or(":@"));
    let mut opening = scheme.to_owned();
    if may_be_relative {
        rootless = format!("(?:{rootless}|{}+)", char_or("@"));
        opening = format!("(?:{scheme})?");
    }
    let path = format!("(?:{opening}(?://{authority}{segments}|{rooted})?|{rootless}{segments})");
    let query = char_or(&format!(":@/?{in_query}"));
    Format::exact(&format!(r"{path}(?:\?{query}*)?(?:#{}*)?", char_or(":@/?")))
}

pub(super) fn uri() -> Format {
    reference(false, "", "")
}

pub(super) fn uri_reference() -> Format {
    reference(true, "", "")
}

pub(super) fn iri() -> Format {
    reference(false, &international(), PRIVATE_USE)
}

pub(super) fn iri_reference() -> Format {
    reference(true, &international(), PRIVATE_USE)
}

pub(super) fn uri_template() -> Format {
    let literal = format!(r"[{PLAIN}#/:?@\[\]{}{PRIVATE_USE}]|{ENCODED}", international());
    let word = format!(r"(?:\w|{ENCODED})+");
    let variable = format!(r"{word}(?:\.{word})*(?::[1-9][0-9]{{0,3}}|\*)?");
    let template =
        |operators| format!(r"(?:{literal}|\{{[{operators}]?{variable}(?:,{variable})*\}})*");
    // The grammar has five more operators, which are reserved and have no meaning.
    Format::between(&template("+#./;?&"), &template("+#./;?&=,!@|"))
}
