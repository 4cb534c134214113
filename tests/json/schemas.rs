//! Options, dialects and errors.

use maskwright::{CompileError, ErrorKind, JsonOptions};

use crate::support::*;

#[track_caller]
fn check(schema: &str, options: &JsonOptions, accepted: &[&str], refused: &[&str]) {
    let grammar = BYTES.json_schema(schema, options).unwrap();
    accepted.iter().for_each(|text| assert!(accepts(&grammar, text), "refuses {text}"));
    refused.iter().for_each(|text| assert!(!accepts(&grammar, text), "accepts {text}"));
}

#[track_caller]
fn check_dead(schema: &str, live: &[&str], dead: &[&str]) {
    let grammar = compile(schema);
    live.iter().for_each(|text| assert!(after(&grammar, text).is_some(), "refuses {text}"));
    dead.iter().for_each(|text| assert!(after(&grammar, text).is_none(), "accepts {text}"));
}

fn refusal(schema: &str) -> CompileError {
    BYTES.json_schema(schema, &JsonOptions::default()).unwrap_err()
}

#[test]
fn required_keys_keep_the_order_of_first_declaration() {
    let schema = r##"{"allOf": [{"$ref": "#/$defs/base"}], "required": ["a", "z", "m"],
        "properties": {"a": {}, "o": {}, "z": {}}, "$defs": {"base": {"properties": {"z": {}}}}}"##;
    let early_extra = r#"{"z":1,"x":1,"a":1,"m":1}"#;
    let refused = [r#"{"a":1,"z":1,"m":1}"#, r#"{"z":1,"m":1,"a":1}"#, early_extra];
    check(schema, &JsonOptions::default(), &[r#"{"o":1,"z":1,"a":1,"m":1,"x":1}"#], &refused);
    check(schema, &any_order(), &refused, &[r#"{"z":1,"a":1}"#]);
}

#[test]
fn each_branch_has_its_own_key_order() {
    let schema = r#"{"anyOf": [
        {"properties": {"a": {"const": 1}, "b": {}}, "required": ["a", "b"]},
        {"properties": {"b": {}, "a": {"const": 2}}, "required": ["a", "b"]}]}"#;
    let accepted = [r#"{"a":1,"b":0}"#, r#"{"b":0,"a":2}"#];
    check(schema, &JsonOptions::default(), &accepted, &[r#"{"a":2,"b":0}"#, r#"{"b":0,"a":1}"#]);
}

#[test]
fn without_extra_keys_only_silent_objects_close() {
    let closed = JsonOptions { extra_keys: false, ..Default::default() };
    let schema = r#"{"properties": {"free": {"properties": {}}, "map": {"properties": {"a": {}}, "additionalProperties": true}},
        "required": ["id"], "patternProperties": {"^x-": {}}}"#;
    let accepted = [r#"{"id":1,"free":{"k":1},"map":{"k":1},"x-y":1}"#];
    check(schema, &closed, &accepted, &[r#"{"id":1,"other":1}"#]);
    check(r#"{"properties": {}}"#, &closed, &["{}"], &[r#"{"a":1}"#]);
}

#[test]
fn closing_an_object_does_not_widen_its_negation() {
    let closed = JsonOptions { extra_keys: false, ..Default::default() };
    let schema =
        r#"{"properties": {"a": {}, "b": {}}, "not": {"properties": {"a": {"type": "integer"}}}}"#;
    check(schema, &closed, &[r#"{"a":"x"}"#], &[r#"{"a":1,"b":1}"#, r#"{"b":1}"#]);
}

#[test]
fn a_formats_subset_does_not_widen_its_negation() {
    let valid_but_not_offered = r#""(?<name>a)\\k<name>""#;
    for schema in [
        r#"{"type": "string", "not": {"format": "regex"}}"#,
        r#"{"oneOf": [{"type": "string"}, {"format": "regex"}, {"type": "null"}]}"#,
        r#"{"enum": ["(?<name>a)\\k<name>", 1], "if": {"type": "string", "format": "regex"}, "then": false}"#,
    ] {
        let grammar = BYTES.json_schema(schema, &JsonOptions::default());
        assert!(!grammar.is_ok_and(|grammar| accepts(&grammar, valid_but_not_offered)), "{schema}");
    }
}

#[test]
fn white_space_is_bounded_in_each_gap() {
    let options = JsonOptions { max_whitespace: 2, ..Default::default() };
    check("true", &options, &["  [\r\n1\t ,  2]"], &["   1", "[1   ]", "[] ", "1 "]);
}

#[test]
fn a_prefix_is_dead_once_all_its_completions_are_taken() {
    let unique = |items| format!(r#"{{"type": "array", "uniqueItems": true, "items": {items}}}"#);
    check_dead(
        &unique(r#"{"type": "integer", "minimum": 1, "maximum": 12}"#),
        &["[1,10,11,1"],
        &["[1,10,11,12,1", "[2,2"],
    );
    check_dead(&unique(r#"{"type": "number"}"#), &["[1,1.0"], &["[1,1.0]", "[10,1e1,", "[0,-0 "]);
    check_dead(
        &unique(r#"{"type": "string", "pattern": "^é[ab]$"}"#),
        &[r#"["éa","\u00e9"#],
        &[r#"["éa","\u00e9a"#, r#"["éa","éb","#],
    );
    let pair = r#"{"properties": {"a": {"type": "boolean"}, "b": {"const": 1}}, "type": "object", "required": ["a"], "additionalProperties": false}"#;
    check_dead(
        &unique(pair),
        &[r#"[{"a":true},{"a":true"#],
        &[
            r#"[{"a":true},{"a":true}"#,
            r#"[{"a":true},{"a":true,"b":1},{"a":t"#,
            r#"[{"a":true,"b":1},{"b":1,"a":t"#,
        ],
    );
    let keys = r#"{"propertyNames": {"pattern": "^[ab]c$"}}"#;
    check_dead(keys, &[r#"{"ac":1,"b"#], &[r#"{"ac":1,"a"#, r#"{"ac":1,"bc":1,"#]);
}

#[test]
fn values_of_different_types_are_no_repeats() {
    let distinct = r#"[0,[0],{"":0},{},[],"",null,false,"0",[[]],[{}],[0,0]]"#;
    check(
        r#"{"uniqueItems": true}"#,
        &any_order(),
        &[distinct],
        &[r#"[{"a":1,"b":[2]},{"b":[2.0],"a":1}]"#],
    );
}

#[test]
fn a_number_that_has_run_past_doubles_can_still_differ_by_its_exponent() {
    let long = format!("[1,1.{}", "0".repeat(30));
    check_dead(
        r#"{"uniqueItems": true}"#,
        &[&long, &format!("{long}7e1]")],
        &[&format!("{long}7]"), "[0,0.0e"],
    );
}

#[test]
fn a_fraction_of_zeros_can_still_differ_by_its_exponent() {
    let items = r#"{"type": "number", "multipleOf": 1, "minimum": 1, "maximum": 10}"#;
    let schema = format!(r#"{{"uniqueItems": true, "items": {items}}}"#);
    check_dead(&schema, &["[1,1.0e1]", "[1,1.000e1]"], &["[1,10,1", "[1,1.0]"]);
    let listed = r#"{"uniqueItems": true, "items": {"enum": [1, 1.000e1]}}"#;
    check_dead(listed, &["[1,1.000e1]"], &["[10,1.000"]);
}

#[test]
fn the_search_for_a_new_item_ends_where_an_array_cannot_close_yet() {
    let repeating = r#"{"contains": {"type": "array"}, "items": {"not": {"type": "string"}}, "not": {"uniqueItems": true}}"#;
    check(repeating, &any_order(), &["[{},1,1,[]]"], &["[{},1,[]]"]);
    let nested = r#"{"uniqueItems": true, "items": {"type": "array", "items": {"enum": [1, 2]}, "contains": {"const": 2}}}"#;
    check(nested, &any_order(), &["[[1,2],[1,1,2],[2]]"], &["[[1,2],[1,2]]"]);
}

#[test]
fn another_spelling_cannot_use_up_the_item_that_a_unique_array_must_contain() {
    for (contains, live, dead) in [
        (r#"{"const": 1}"#, "[2,1e1,1]", &["[1.0,", "[1e-000,", "[1.00000000000000000001,"][..]),
        (r#"{"const": "a"}"#, r#"["ab","a"]"#, &[r#"["\u0061""#]),
        (r#"{"type": "string", "pattern": "^a$"}"#, r#"["b","a"]"#, &[r#"["\u0061""#]),
        (r#"{"const": [1]}"#, "[[1.0,2],[1]]", &["[[1.0]"]),
        (r#"{"const": {"a": 1}}"#, r#"[{"a":2},{"a":1}]"#, &[r#"[{"a":1.0}"#]),
        (r#"{"type": "integer", "minimum": 1, "maximum": 2}"#, "[1.5,3,2]", &["[1.0,", "[2e0,"]),
        (
            r#"{"type": "integer", "multipleOf": 5, "minimum": 1, "maximum": 6}"#,
            "[5.5,5]",
            &["[5.00000000000000000001,"],
        ),
        (
            r#"{"type": "number", "multipleOf": 0.5, "minimum": 0.1, "maximum": 0.6}"#,
            "[0.4,0.5]",
            &["[0.50000000000000001,"],
        ),
    ] {
        check_dead(&format!(r#"{{"uniqueItems": true, "contains": {contains}}}"#), &[live], dead);
    }
}

#[test]
fn a_unique_array_can_be_filled_with_the_items_that_it_must_contain() {
    let schema = r#"{"uniqueItems": true, "minItems": 2, "items": {"enum": ["a", "b", "c"]}, "contains": {"enum": ["a", "b"]}}"#;
    check(schema, &any_order(), &[r#"["c","a"]"#, r#"["a","b"]"#], &[r#"["c","c"]"#, r#"["a"]"#]);
}

#[test]
fn a_number_that_reads_as_a_multiple_does_not_pass_for_none() {
    let (near, too_near) = ("5.000000000000001", "5.0000000000000001");
    check(r#"{"not": {"multipleOf": 5}}"#, &any_order(), &[near, "7"], &[too_near, "5"]);
}

#[test]
fn too_few_distinct_items_is_unsatisfiable() {
    let error = refusal(
        r#"{"type": "array", "items": {"type": "boolean"}, "uniqueItems": true, "minItems": 3}"#,
    );
    assert_eq!(error.kind(), ErrorKind::Unsatisfiable);
}

#[test]
fn errors_name_their_place() {
    for (schema, kind, pointer) in [
        (
            r#"{"properties": {"a/b": {"pattern": "(a)\\1"}}}"#,
            ErrorKind::Unsupported,
            "/properties/a~1b/pattern",
        ),
        (r#"{"items": {"minLength": -1}}"#, ErrorKind::Invalid, "/items/minLength"),
        (r#"{"type": "str"}"#, ErrorKind::Invalid, "/type"),
        (r##"{"anyOf": [{"$ref": "#/missing"}]}"##, ErrorKind::Reference, "/anyOf/0/$ref"),
        (r#"{"$ref": "https://example.org/a.json"}"#, ErrorKind::Reference, "/$ref"),
        (
            r#"{"type": "object", "required": ["a"], "properties": {"a": {"type": "integer", "minimum": 2, "maximum": 1}}}"#,
            ErrorKind::Unsatisfiable,
            "/properties/a",
        ),
        (
            r##"{"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#"}}}"##,
            ErrorKind::Unsatisfiable,
            "",
        ),
    ] {
        let error = refusal(schema);
        assert_eq!(
            (error.kind(), error.fault().pointer.as_deref()),
            (kind, Some(pointer)),
            "{error}"
        );
    }
    let both = refusal(r#"{"maximum": "9", "required": true}"#);
    let keywords: Vec<_> = both.faults().iter().map(|fault| fault.keyword.as_deref()).collect();
    assert_eq!(keywords, [Some("maximum"), Some("required")]);
}

#[test]
fn references_reach_documents_that_are_handed_in() {
    let documents = [
        ("https://example.org/a/b.json", r##"{"$defs": {"n": {"$ref": "c.json"}}}"##),
        ("https://example.org/a/c.json", r#"{"type": "null"}"#),
    ];
    let options = JsonOptions {
        documents: documents.map(|(uri, text)| (uri.into(), text.into())).into(),
        ..Default::default()
    };
    check(
        r#"{"$id": "https://example.org/", "$ref": "a/b.json#/$defs/n"}"#,
        &options,
        &["null"],
        &["1"],
    );
}

#[test]
fn recursive_references_follow_the_dynamic_scope() {
    let schema = r##"{"$schema": "https://json-schema.org/draft/2019-09/schema", "$id": "https://example.org/strict",
        "$recursiveAnchor": true, "$ref": "tree", "maxItems": 1,
        "$defs": {"tree": {"$id": "tree", "$recursiveAnchor": true, "type": "array", "items": {"$recursiveRef": "#"}}}}"##;
    check(schema, &JsonOptions::default(), &["[[[]]]"], &["[[[],[]]]"]);
}

#[test]
fn relax_lists_what_it_leaves_out_and_only_widens() {
    let contains = (0..9)
        .map(|n| format!(r#"{{"contains": {{"minimum": {n}, "maximum": {n}}}}}"#))
        .collect::<Vec<_>>()
        .join(",");
    let schema = format!(
        r#"{{"properties": {{"a": {{"type": "string", "not": {{"pattern": "(a)\\1"}}}}, "b": {{"allOf": [{contains}]}}}}}}"#
    );
    let grammar =
        BYTES.json_schema(&schema, &JsonOptions { relax: true, ..Default::default() }).unwrap();
    let pointers: Vec<_> =
        grammar.relaxed().iter().map(|fault| fault.pointer.as_deref().unwrap()).collect();
    assert_eq!(pointers, ["/properties/a/not/pattern", "/properties/b/allOf/8/contains"]);
    assert!(
        accepts(&grammar, r#"{"a":"b","b":[0,1,2,3,4,5,6,7,8]}"#)
            && accepts(&grammar, r#"{"a":"aa"}"#)
    );
    assert!(!accepts(&grammar, r#"{"a":1}"#) && !accepts(&grammar, r#"{"b":[0]}"#));
    assert_eq!(refusal(&schema).kind(), ErrorKind::Unsupported);
}

#[test]
fn a_closed_object_does_not_prove_a_negation_true() {
    let schema = r#"{
        "properties": {"x": {"type": "object", "properties": {"a": {}}}},
        "patternProperties": {"^x$": {"properties": {"b": {}}}},
        "not": {"required": ["x"], "properties": {"x": {"not": {"propertyNames": {"const": "a"}}}}}
    }"#;
    let options = JsonOptions { extra_keys: false, ..Default::default() };
    let grammar = BYTES.json_schema(schema, &options).unwrap();
    assert!(accepts(&grammar, r#"{"x":{"a":1}}"#) && !accepts(&grammar, r#"{"x":{"b":1}}"#));
}

#[test]
fn a_broken_document_is_named_with_its_line() {
    let documents = vec![("other".into(), "{\n  'a': 1}".into())];
    let error = BYTES.json_schema("{}", &JsonOptions { documents, ..Default::default() });
    assert!(
        error.unwrap_err().to_string().starts_with(r#"in "other", line 2, column 3: not valid"#)
    );
}
