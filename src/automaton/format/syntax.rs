//! UUIDs, JSON pointers and regular expressions.

use super::{Format, one_of};

const POINTER: &str = "(?:/(?:[^~]|~[01])*)?";
/// No automaton can match parentheses to any depth.
const REGEX_DEPTH: usize = 4;

/// RFC 4122.
pub(super) fn uuid() -> Format {
    Format::exact(
        &[8, 4, 4, 4, 12].map(|digits| format!("(?:[0-9A-Fa-f]{{4}}){{{}}}", digits / 4)).join("-"),
    )
}

/// RFC 6901.
pub(super) fn json_pointer() -> Format {
    Format::exact(POINTER)
}

/// Only the draft that goes with 2020-12 has the index adjustment, as in `0+1`.
pub(super) fn relative_json_pointer() -> Format {
    let number = "(?:0|[1-9][0-9]*)";
    let wide = format!("{number}(?:[+-]{number})?(?:#|{POINTER})");
    Format::between(&format!("{number}(?:#|{POINTER})"), &wide)
}

/// The narrow side is the everyday syntax that ECMA-262, with or without its `u` flag, shares with
/// other engines. Ranges and counts come only in forms that are sure to be in order.
pub(super) fn regex() -> Format {
    let escape =
        r"\\(?:[dDsSwWfnrtv^$\\.*+?()\[\]{}|/]|x[0-9A-Fa-f]{2}|u[0-9A-Ca-cEeFf][0-9A-Fa-f]{3})";
    let range = "0-[0-9]|[1-9]-9|a-[a-z]|[b-z]-z|A-[A-Z]|[B-Z]-Z";
    let class = format!(r"\[(?:\^|(?!\^))(?:-|-?(?:[^\\\[\]\-]|{escape}|\\-|{range})+-?)\]");
    let ordered = one_of((0..=9).map(|low| format!("{low},[{low}-9]")));
    let counts =
        format!("[0-9]{{1,3}},?|{ordered}|[0-9],[1-9][0-9]{{1,2}}|[0-9]{{2}},[1-9][0-9]{{2}}");
    let repeat = format!(r"(?:(?:[*+?]|\{{(?:{counts})\}})\??)?");
    let single = format!(r"[^^$\\.*+?()\[\]{{}}|]|\.|{escape}|{class}");
    let terms =
        |group: &str, look: &str| format!(r"(?:(?:{single}{group}){repeat}|[|^$]|\\[bB]{look})*");
    let group = |body: &str| format!(r"|\((?:\?:)?{body}\)");
    let mut bodies = vec![terms("", "")];
    for depth in 1..REGEX_DEPTH {
        bodies.push(terms(&group(&bodies[depth - 1]), ""));
    }
    let look_ahead = format!(r"|\(\?[=!]{}\)", bodies[1]);
    Format::between(&terms(&group(&bodies[REGEX_DEPTH - 1]), &look_ahead), "[^]*")
}
