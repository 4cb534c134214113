//! Warnings for what is legal in a schema but surely unintended.

use super::findings::Findings;
use crate::document::{Kind, Value};
use crate::error::Diagnostic;
use crate::schema::catalog::{KEYWORDS, Role, has_type, members, role, subschemas};

/// The warning for what is probably no schema at all: nothing in it constrains, but it has unknown
/// keys or definitions.
pub(crate) fn missing_schema(root: Value<'_>) -> Option<Diagnostic> {
    let roles = || members(root).map(|member| role(member.key()));
    if roles()
        .flatten()
        .any(|role| matches!(role, Role::Applies | Role::AppliesByName | Role::Asserts))
    {
        return None;
    }
    let (message, remedy) = if roles().any(|role| role == Some(Role::Defines)) {
        ("this has only definitions, so it would allow any JSON", "name one of them in a `$ref`")
    } else if roles().any(|role| role.is_none()) {
        (
            "this has no schema keyword, so it would allow any JSON",
            "describe an object's keys under `properties`, or write {} for any JSON",
        )
    } else {
        return None;
    };
    let warning = root.diagnostic(message);
    Some(Diagnostic { keyword: None, ..warning.with_remedy(remedy) })
}

pub(crate) fn warnings(root: Value<'_>) -> Vec<Diagnostic> {
    let mut findings = Findings::new(root);
    find_strays(root, &mut findings);
    let is_openapi = super::constraint::is_openapi(root);
    for schema in subschemas(root) {
        for member in members(schema) {
            match member.key() {
                "nullable" if is_openapi => {}
                "nullable" if member.as_bool() == Some(true) && !has_type(schema, "null") => {
                    let message = "`nullable` is no JSON Schema keyword, and does not allow null";
                    findings.add(member, "nullable", message.into(), "add \"null\" to `type`");
                }
                "enum" if has_type(schema, "null") && lacks_null(member) => {
                    let message = "`type` allows null, but `enum` does not, so null never comes";
                    findings.add(member, "enum", message.into(), "add null to `enum`");
                }
                key => {
                    if let Some(keyword) = intended_keyword(key) {
                        let message = format!("{key:?} is no keyword, so it constrains nothing");
                        findings.add(member, key, message, &format!("did you mean `{keyword}`?"));
                    }
                }
            }
        }
    }
    missing_schema(root).into_iter().chain(findings.finish()).collect()
}

/// A keyword that slipped out of a tool's `parameters` is either ignored or, if the tool has no
/// `type`, makes the whole tool a schema.
fn find_strays(root: Value<'_>, findings: &mut Findings) {
    let is_flat_tool = root.get("name").is_some() && root.get("type").is_none();
    let parameters = match root.parent() {
        Some(_) => Some(root),
        None => root.get("parameters").filter(|_| is_flat_tool),
    };
    let siblings = parameters.and_then(Value::parent).into_iter().flat_map(members);
    for stray in siblings {
        if let key @ ("required" | "additionalProperties" | "$defs" | "definitions") = stray.key() {
            let message = format!("`{key}` stands beside the schema, not in it");
            findings.add(stray, key, message, "move it into the schema");
        }
    }
}

fn lacks_null(list: Value<'_>) -> bool {
    list.is_array() && list.children().all(|value| value.kind() != Kind::Null)
}

/// The constraining keyword that an unknown key misspells.
fn intended_keyword(key: &str) -> Option<&'static str> {
    if role(key).is_some() {
        return None;
    }
    let folded =
        || key.bytes().filter(|byte| !b"_-".contains(byte)).map(|b| b.to_ascii_lowercase());
    KEYWORDS.iter().copied().find(|keyword| {
        let constrains = !matches!(role(keyword), Some(Role::Describes | Role::Identifies));
        // Too many honest words, such as "note" and "in", are one letter off the short ones.
        let is_typo = keyword.len() > 3 && one_edit_apart(key.as_bytes(), keyword.as_bytes());
        constrains && (is_typo || folded().eq(keyword.bytes().map(|b| b.to_ascii_lowercase())))
    })
}

/// One letter added, dropped, changed, or swapped with the next.
fn one_edit_apart(a: &[u8], b: &[u8]) -> bool {
    let prefix = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    let (a, b) = (&a[prefix..], &b[prefix..]);
    let suffix = a.iter().rev().zip(b.iter().rev()).take_while(|(x, y)| x == y).count();
    match (&a[..a.len() - suffix], &b[..b.len() - suffix]) {
        ([] | [_], [] | [_]) => true,
        ([a0, a1], [b0, b1]) => a0 == b1 && a1 == b0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::limits::Limits;
    use crate::tools::envelope::single_schema;

    fn lint(source: &str) -> Vec<Diagnostic> {
        let document = Document::parse(source, &Limits::default()).unwrap();
        warnings(single_schema(document.root()).unwrap().schema.unwrap())
    }

    #[test]
    fn points_at_each_slip() {
        for (source, pointer, remedy) in [
            (r#"{"items":{"type":"string","nullable":true}}"#, "/items/nullable", "\"null\""),
            (r#"{"type":["string","null"],"enum":["F"]}"#, "/enum", "add null"),
            (r#"{"type":"object","requried":[]}"#, "/requried", "`required`"),
            (r#"{"anyOf":[{"ref":"a"}]}"#, "/anyOf/0/ref", "`$ref`"),
            (
                r#"{"type":"null","$defs":{"a":{"max_length":1}}}"#,
                "/$defs/a/max_length",
                "`maxLength`",
            ),
            (r#"{"name":"f","parameters":{},"required":[]}"#, "/required", "move it"),
            (
                r#"{"type":"function","name":"f","parameters":true,"required":[]}"#,
                "/required",
                "move",
            ),
        ] {
            let [warning] = &lint(source)[..] else { panic!("{source}: {:?}", lint(source)) };
            assert_eq!(warning.pointer.as_deref(), Some(pointer));
            assert!(warning.remedy.as_ref().unwrap().contains(remedy), "{warning}");
        }
    }

    #[test]
    fn leaves_honest_schemas_alone() {
        for source in [
            "{}",
            r#"{"description":"anything"}"#,
            r#"{"properties":{"nullable":true,"typo":{"note":1}},"default":{"requried":1}}"#,
            r#"{"type":["string","null"],"enum":["F",null],"nullable":true}"#,
            r#"{"name":"f","parameters":{"type":"OBJECT","nullable":true}}"#,
        ] {
            assert_eq!(lint(source), [], "{source}");
        }
    }

    #[test]
    fn recognises_a_document_that_is_no_schema() {
        for source in
            [r#"{"city":"Oslo"}"#, r#"{"name":"f","description":"d"}"#, r#"{"$id":"a","city":1}"#]
        {
            assert!(lint(source)[0].message.contains("no schema keyword"), "{source}");
        }
        assert!(lint(r#"{"$defs":{"a":{"type":"null"}}}"#)[0].message.contains("only definitions"));
    }

    #[test]
    fn counts_the_warnings_it_does_not_list() {
        let source = format!(r#"{{"anyOf":[{}true]}}"#, r#"{"nullable":true},"#.repeat(1500));
        assert_eq!(lint(&source).last().unwrap().message, "500 more are not listed");
    }
}
