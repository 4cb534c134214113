//! IP addresses, host names and mailboxes.

use super::{Format, one_of};

const LETTER_OR_DIGIT: &str = "A-Za-z0-9";
const ATOM: &str = r"A-Za-z0-9!#$%&'*+/=?^_`{|}~\-";
const NON_ASCII: &str = r"\u{80}-\u{10ffff}";
/// IDNA reserves labels with hyphens in the third and fourth place. Whether one that starts with
/// `xn--` is valid depends on what it decodes to, so none is offered.
const NOT_RESERVED: &str = "(?![^.]{2}--)";

/// Letters that IDNA 2008 allows as they are, in any context and in any order.
const LATIN_1: &str = "ß-öø-ÿ";
const LATIN_EXTENDED: &str = "āăąćĉċčďđēĕėęěĝğġģĥħĩīĭįıĵķĺļľłńņňŋōŏőœŕŗřśŝşšţťŧũūŭůűųŵŷźżžơưșț";
const GREEK: &str = "ά-ώ";
const CYRILLIC: &str = "а-џ";
const EAST_ASIAN: &str = "ぁ-ゖァ-ヺー一-龥가-힣";
const DEVANAGARI: &str = r"\u0905-\u0939";
const DEVANAGARI_SIGNS: &str = r"\u0902\u093e-\u094d";
const RIGHT_TO_LEFT: &str = r"\u05d0-\u05ea\u0621-\u063a\u0641-\u064a";

/// RFC 2673's dotted quad, with no leading zeros.
pub(super) fn ipv4() -> String {
    let octet = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    format!(r"(?:{octet}\.){{3}}{octet}")
}

/// RFC 3986's spelling of RFC 4291.
pub(super) fn ipv6() -> String {
    ipv6_eliding(1)
}

/// The addresses in which `::` stands for at least `fewest` groups.
fn ipv6_eliding(fewest: usize) -> String {
    let group = "[0-9A-Fa-f]{1,4}";
    let room = 8 - fewest;
    let groups = |count: usize| match count {
        0 => String::new(),
        _ => format!("{group}(?::{group}){{{}}}", count - 1),
    };
    let plain = (0..=room).map(|before| match room - before {
        0 => format!("{}::", groups(before)),
        after => format!("{}::(?:(?:{group}:){{0,{}}}{group})?", groups(before), after - 1),
    });
    let before_quad = (0..=room - 2)
        .map(|before| format!("{}::(?:{group}:){{0,{}}}", groups(before), room - 2 - before));
    let with_quad = one_of(before_quad.chain([format!("{}:", groups(6))])) + &ipv4();
    one_of(plain.chain([groups(8), with_quad]))
}

/// A label of up to `most` characters, with hyphens only inside.
fn label(first: &str, rest: &str, most: usize) -> String {
    format!(r"[{first}](?:[{rest}\-]{{0,{}}}[{rest}])?", most - 2)
}

fn dotted(part: &str) -> String {
    format!(r"(?:{part}\.)*{part}")
}

fn narrow_domain() -> String {
    dotted(&format!("{NOT_RESERVED}{}", label(LETTER_OR_DIGIT, LETTER_OR_DIGIT, 63)))
}

/// A name of up to `labels` labels in any script. Each is so short that its Punycode has at most
/// 62 characters, and starts with a letter as the bidi rule asks.
fn international_domain(labels: usize, dots: &str) -> String {
    let in_script = |letters: &str, signs: &str, most| {
        label(&format!("a-z{letters}"), &format!("a-z0-9{letters}{signs}"), most)
    };
    let mixed = format!("{LATIN_1}{LATIN_EXTENDED}{EAST_ASIAN}{DEVANAGARI}");
    let label = one_of([
        label("A-Za-z", LETTER_OR_DIGIT, 24),
        in_script(LATIN_1, "", 18),
        label(GREEK, &format!("0-9{GREEK}"), 18),
        label(CYRILLIC, &format!("0-9{CYRILLIC}"), 18),
        in_script(&mixed, DEVANAGARI_SIGNS, 11),
        format!("[{RIGHT_TO_LEFT}]{{1,11}}"),
    ]);
    format!("(?:{NOT_RESERVED}{label}(?:[{dots}](?!$)|$)){{1,{labels}}}")
}

/// RFC 1123.
pub(super) fn hostname() -> Format {
    let wide = dotted(&label(LETTER_OR_DIGIT, LETTER_OR_DIGIT, 63));
    let narrow = format!("(?=.{{1,253}}$){}", narrow_domain());
    Format::between(&narrow, &format!("(?=.{{1,255}}$){wide}"))
}

/// RFC 5890.
pub(super) fn idn_hostname() -> Format {
    let narrow = one_of([narrow_domain(), international_domain(4, ".。．｡")]);
    let wide = dotted(&format!(r"[{LETTER_OR_DIGIT}{NON_ASCII}\-]+"));
    Format::between(&format!("(?=.{{1,253}}$){narrow}"), &wide)
}

/// A local part of at most 64 characters. Quotes hold no `<`, which validators take for the end
/// of a display name, and only the escapes that are needed.
fn narrow_local_part() -> String {
    let atoms = format!("(?=[^@]{{1,64}}@){}", dotted(&format!("[{ATOM}]+")));
    let content = r#"(?:[ !#-;=-\[\]-~]|\\["\\])"#;
    // Each escape takes two of the 62 characters between the quotes.
    let quoted = format!(r#""(?:[ !#-;=-\[\]-~]{{1,62}}|{content}{{1,31}})""#);
    format!("(?:{atoms}|{quoted})")
}

fn narrow_mailbox() -> String {
    let literal = format!(r"\[(?:{}|IPv6:{})\]", ipv4(), ipv6_eliding(2));
    format!("{}@(?:{}|{literal})", narrow_local_part(), narrow_domain())
}

/// RFC 5322's `addr-spec`, which holds RFC 5321's mailbox, with `more` characters in its atoms.
fn wide_mailbox(more: &str) -> String {
    let atoms = dotted(&format!("[{ATOM}{more}]+"));
    format!(r#"(?:{atoms}|"(?:[^"\\]|\\[^])*")@(?:{atoms}|\[[^\[\]]*\])"#)
}

/// RFC 5321.
pub(super) fn email() -> Format {
    Format::between(&format!("(?=.{{1,254}}$){}", narrow_mailbox()), &wide_mailbox(""))
}

/// RFC 6531. Its limits count bytes, of which a character may take four.
pub(super) fn idn_email() -> Format {
    let atoms =
        |more, most| format!("(?=[^@]{{1,{most}}}@){}", dotted(&format!("[{ATOM}{more}]+")));
    let local = one_of([
        atoms("", 64),
        atoms(NON_ASCII, 16),
        format!(r#""[{ATOM}{NON_ASCII} .]{{1,15}}""#),
    ]);
    let narrow = one_of([narrow_mailbox(), format!("{local}@{}", international_domain(3, "."))]);
    Format::between(&format!("(?=[^]{{1,254}}$){narrow}"), &wide_mailbox(NON_ASCII))
}
