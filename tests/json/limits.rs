//! Schemas that would explode if their combinators were multiplied out.

use maskwright::{Compiler, CompilerOptions, Grammar, JsonOptions, Limits};

use crate::support::*;

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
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
