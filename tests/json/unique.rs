//! Arrays of unique items, with so many taken that the quick ways to a mask must give way.

use std::sync::LazyLock;

use fastrand::Rng;
use maskwright::{Compiler, Grammar, JsonOptions};

use crate::support::*;

/// Runs of digits, and tokens that hold the end of one item and more.
static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let numbers = (0..100).map(|n| format!("{n:02}")).chain((100..130).map(|n| n.to_string()));
    #[rustfmt::skip]
    let others = [
        "1,", "2]", "0,0", "7,7]", "12,1", "1 ,", " 1", ",3", ",10", "-1", "-0", ".0", ".5", "0.5,",
        "e0", "e00", "e000", "1e1", "0e1]", "00000000", "w1", "w12\"", "\"w1", "\",\"", "\",\"w",
        "\",\"\"", "a\",\"a", "a\",\"a\"", "a\",\"b\"]", "\"]", "\\u0061", "true", "1}", "1],[1",
    ];
    Compiler::new(byte_vocabulary(numbers.map(Vec::from).chain(others.map(Vec::from))))
});

fn unique(items: &str) -> (Grammar, String) {
    let schema = format!(r#"{{"type":"array","uniqueItems":true,"items":{items}}}"#);
    (COMPILER.json_schema(&schema, &JsonOptions::default()).unwrap(), schema)
}

fn words(count: usize) -> Vec<String> {
    (0..count).map(|n| format!(r#""w{n}""#)).collect()
}

#[test]
fn masks_equal_the_reference() {
    let list = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
    let count = |range: std::ops::Range<i32>| Vec::from_iter(range.map(|n| n.to_string()));
    let cases = [
        (r#"{"type":"integer"}"#.to_owned(), count(-3..14)),
        (r#"{"type":"integer","minimum":-2,"maximum":125}"#.into(), count(-2..126)),
        (
            r#"{"type":"integer","multipleOf":5,"minimum":0,"maximum":20}"#.into(),
            list("0 5 10 15 20"),
        ),
        (r#"{"type":"number"}"#.into(), list("0 1 0.5 1e1 12.0 -1 7e000 1.0000000000000002 2")),
        (r#"{"type":"number","minimum":0,"maximum":1}"#.into(), list("0.0 1 0.5 1e-1")),
        (
            r#"{"type":"integer","minimum":9007199254740990,"maximum":9007199254741000}"#.into(),
            list("9007199254740990 9007199254740993 9007199254740996 9007199254741000"),
        ),
        ("true".into(), list(r#"[1] 1 true "1" "" "a" {"a":1} [1,2] 2 null {"a":2}"#)),
        (
            r#"{"anyOf":[{"type":"integer","minimum":0,"maximum":11},{"const":1.5}]}"#.into(),
            list("1.5 10 11 1"),
        ),
        (r#"{"type":"string"}"#.into(), list(r#""a" "" "b" "aa" "w1" "w12""#)),
        (r#"{"type":"string","maxLength":3}"#.into(), list(r#""a" "" "w12" "w1""#)),
        (format!(r#"{{"enum":[{}]}}"#, words(5).join(",")), words(5)),
        (format!(r#"{{"enum":[{}]}}"#, words(70).join(",")), words(70)),
        (format!(r#"{{"enum":[{}]}}"#, count(-2..126).join(",")), count(-2..126)),
        (
            r#"{"enum":[1.0,1e1,12,0.5,true,null,"1","w1"]}"#.into(),
            list(r#"1.0 10 12 0.5 true null "1" "w1""#),
        ),
        (
            r#"{"enum":[1,10,12,true,false,"1","w1"]}"#.into(),
            list(r#"1 10 12 true false "1" "w1""#),
        ),
        (r#"{"enum":[0.5,0.50000000000000000001,7]}"#.into(), list("0.5 7")),
        (
            format!(
                r#"{{"anyOf":[{{"enum":[{},7,-1]}},{{"type":"string","maxLength":2}},{{"type":"integer","minimum":0}}]}}"#,
                words(70).join(",")
            ),
            [words(70), list(r#""a" "" 7 12 -1"#)].concat(),
        ),
        (
            format!(
                r#"{{"type":"array","uniqueItems":true,"items":{{"enum":[{}]}}}}"#,
                words(2).join(",")
            ),
            list(r#"["w0","w1"] ["w0"] ["w1","w0"] [] ["w1"]"#),
        ),
    ];
    for (items, mut values) in cases {
        let (grammar, schema) = unique(&items);
        Rng::with_seed(1).shuffle(&mut values);
        let text = format!("[{}]", values.join(","));
        let mut matcher = grammar.matcher();
        for (index, byte) in text.bytes().enumerate() {
            if index < 30 || index + 60 > text.len() {
                checked_mask(&mut matcher, &|| format!("{schema}\n{}", &text[..index]));
            }
            assert!(matcher.accept(byte.into()).unwrap(), "{schema}\n{}", &text[..=index]);
        }
        for value in &values {
            let again = format!("[{},{value}]", values.join(","));
            assert!(!accepts(&grammar, &again), "{schema}\n{again}");
        }
    }
}

#[test]
fn a_number_repeats_in_any_spelling() {
    let (grammar, _) = unique(r#"{"type":"number"}"#);
    #[rustfmt::skip]
    let repeats = [
        "0,-0", "0,0.0e5", "10,1e1", "-7.0,-7", "1,1.00000000000000001", "0.5,5e-1",
        "999999999999999,9.99999999999999e14", "-999999999999999,-999999999999999.0", "1e15,1000000000000000",
    ];
    for pair in repeats {
        assert!(!accepts(&grammar, &format!("[{pair}]")), "{pair}");
    }
    assert!(accepts(&grammar, "[1,-1,10,0.1,1e15,999999999999999,1.0000000000000002]"));
}

#[test]
fn no_comma_follows_the_last_value() {
    let list = words(70).join(",");
    let (grammar, _) = unique(&format!(r#"{{"enum":[{list}]}}"#));
    assert!(after(&grammar, &format!("[{list}")).is_some());
    assert!(after(&grammar, &format!("[{list},")).is_none());
    let (grammar, _) = unique(r#"{"type":"integer","minimum":1,"maximum":10}"#);
    assert!(after(&grammar, "[1,2,3,4,5,6,7,8,9,1").is_some());
    assert!(after(&grammar, "[10,1,2,3,4,5,6,7,8,1").is_none());
    assert!(after(&grammar, "[10,1,2,3,4,5,6,7,8,9,").is_none());
}
