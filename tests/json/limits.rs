//! Schemas and outputs that are large or hostile, on a small stack.

use maskwright::{Compiler, CompilerOptions, ErrorKind, Grammar, JsonOptions, Limits};

use crate::support::*;

fn on_small_stack(work: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap());
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// `$defs` named 0 to `count`, each made of the next. The last is `null`.
fn chain(count: usize, link: impl Fn(String) -> String) -> String {
    let links = list(count, |n| {
        format!(r#""{n}": {}"#, link(format!(r##"{{"$ref": "#/$defs/{}"}}"##, n + 1)))
    });
    format!(r##"{{"$ref": "#/$defs/0", "$defs": {{{links}, "{count}": {{"type": "null"}}}}}}"##)
}

/// Compiles within a share of the default work, which stands in for time.
fn compile_within(percent: u64, schema: &str) -> Grammar {
    let limits = Limits {
        compile_work: Limits::default().compile_work / 100 * percent,
        ..Default::default()
    };
    let compiler = Compiler::with_options(
        byte_vocabulary([]),
        CompilerOptions { limits, ..Default::default() },
    );
    compiler
        .json_schema(schema, &JsonOptions::default())
        .unwrap_or_else(|error| panic!("{schema:.200}: {error}"))
}

#[test]
fn independent_conditionals_do_not_multiply() {
    let all = list(40, |n| {
        format!(
            r#"{{"if": {{"properties": {{"a{n}": {{"const": 1}}}}, "required": ["a{n}"]}}, "then": {{"required": ["b{n}"]}}, "else": {{"properties": {{"b{n}": false}}}}}}"#
        )
    });
    let grammar = compile_within(1, &format!(r#"{{"type": "object", "allOf": [{all}]}}"#));
    assert!(accepts(&grammar, r#"{"a7":1,"b39":0,"a8":2,"a39":1,"b7":0}"#));
    assert!(!accepts(&grammar, r#"{"a7":1}"#) && after(&grammar, r#"{"b7":0,"a7":2"#).is_none());

    let shared = list(40, |n| {
        format!(r#"{{"if": {{"required": ["a{n}"]}}, "then": {{"required": ["z"]}}}}"#)
    });
    let grammar = compile_within(1, &format!(r#"{{"type": "object", "allOf": [{shared}]}}"#));
    assert!(accepts(&grammar, r#"{"a3":1,"z":1,"a9":1}"#) && !accepts(&grammar, r#"{"a39":1}"#));

    let by_kind = list(40, |n| {
        format!(
            r#"{{"if": {{"properties": {{"kind": {{"const": {n}}}}}}}, "then": {{"required": ["b{n}"]}}}}"#
        )
    });
    let grammar = compile_within(
        2,
        &format!(r#"{{"type": "object", "required": ["kind"], "allOf": [{by_kind}]}}"#),
    );
    assert!(
        accepts(&grammar, r#"{"kind":9,"b9":1}"#) && !accepts(&grammar, r#"{"kind":9,"b8":1}"#)
    );
}

#[test]
fn a_wide_one_of_is_cheap() {
    let branches = list(200, |n| {
        format!(
            r#"{{"type": "object", "properties": {{"kind": {{"const": "k{n}"}}, "a": {{"maximum": {n}}}}}, "required": ["kind", "a"]}}"#
        )
    });
    let grammar = compile_within(4, &format!(r#"{{"oneOf": [{branches}]}}"#));
    assert!(
        accepts(&grammar, r#"{"kind":"k19","a":19}"#)
            && !accepts(&grammar, r#"{"kind":"k19","a":20}"#)
    );
}

#[test]
fn what_is_merely_large_compiles() {
    on_small_stack(|| {
        let names = list(100_000, |n| format!(r#""name{n}""#));
        let properties = list(100_000, |n| format!(r#""name{n}": {{"type": "integer"}}"#));
        let nested = |depth| format!("{}null{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
        for (schema, text) in [
            (format!(r#"{{"enum": [{names}]}}"#), r#""name99999""#.to_owned()),
            (format!(r#"{{"enum": [{}]}}"#, list(100_000, |n| n.to_string())), "99999".to_owned()),
            (format!(r#"{{"properties": {{{properties}}}, "additionalProperties": false}}"#), r#"{"name99999":1,"name0":2}"#.to_owned()),
            (chain(200, |next| format!(r#"{{"allOf": [{next}, {next}]}}"#)), "null".to_owned()),
            (chain(200, |next| format!(r#"{{"anyOf": [{next}, {{"allOf": [{next}], "minLength": 1}}]}}"#)), "null".to_owned()),
            (chain(200, |next| format!(r#"{{"properties": {{"a": {next}, "b": {next}}}}}"#)), nested(200)),
            (chain(20_000, |next| next), "null".to_owned()),
            (chain(20_000, |next| format!(r#"{{"type": "object", "required": ["a"], "properties": {{"a": {next}}}}}"#)), nested(20_000)),
            (format!("{}{{}}{}", r#"{"not":"#.repeat(254), "}".repeat(254)), "null".to_owned()),
            (format!(r#"{{"const": {}}}"#, nested(250)), nested(250)),
            (r#"{"maxLength": 1e30, "minItems": 1e9, "maximum": 1e999999999, "multipleOf": 1e-300}"#.to_owned(), "1".to_owned()),
            (r#"{"pattern": "^(a{1000}){1000000}$"}"#.to_owned(), "1".to_owned()),
        ] {
            let grammar = compile_within(100, &schema);
            assert!(accepts(&grammar, &text), "{schema:.200}");
            checked_mask(&mut after(&grammar, &text[..text.len() / 2]).unwrap(), &String::new);
        }
    });
}

#[test]
fn what_explodes_is_refused_by_name() {
    on_small_stack(|| {
        let pair = |a: usize, b: usize| format!(r#"{{"not": {{"required": ["k{a}", "k{b}"]}}}}"#);
        let tangle = list(300, |n| pair(n % 100, (n * 7 + n / 100 + 1) % 100));
        let patterns = list(30, |n| format!(r#""x{n}y": {{"minimum": {n}}}"#));
        for (schema, limit) in [
            (format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000)), "`depth`"),
            (format!(r#"{{"title": "{}"}}"#, "x".repeat(17 << 20)), "`source_bytes`"),
            (r#"{"pattern": "^[ab]*a[ab]{40}$"}"#.to_owned(), "limit `"),
            (format!(r#"{{"type": "object", "allOf": [{tangle}]}}"#), "limit `"),
            (format!(r#"{{"patternProperties": {{{patterns}}}}}"#), "limit `"),
            (r#"{"contains": {"type": "null"}, "minContains": 1000000000}"#.to_owned(), "limit `"),
        ] {
            let error = BYTES.json_schema(&schema, &JsonOptions::default()).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Limit && error.to_string().contains(limit),
                "{schema:.100}: {error}"
            );
        }
        for schema in
            [r##"{"$ref": "#"}"##, r##"{"anyOf": [{"type": "null"}, {"not": {"$ref": "#"}}]}"##]
        {
            assert_eq!(
                BYTES.json_schema(schema, &JsonOptions::default()).unwrap_err().kind(),
                ErrorKind::Reference
            );
        }
    });
}

#[test]
fn output_may_nest_and_grow_without_bound() {
    on_small_stack(|| {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        let map = format!("{{{}}}", list(10_000, |n| format!(r#""k{n}":0"#)));
        let items = format!("[{}]", list(10_000, |n| format!(r#"{{"id":{n}}}"#)));
        for text in [deep, map, items] {
            let mut matcher = after(&compile(r#"{"uniqueItems": true}"#), &text[..text.len() / 2])
                .unwrap()
                .fork();
            checked_mask(&mut matcher, &String::new);
            assert!(
                text[text.len() / 2..].bytes().all(|byte| matcher.accept(byte.into()).unwrap())
                    && matcher.is_complete()
            );
        }
    });
}
