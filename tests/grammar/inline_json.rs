//! `%json` inside Lark, with tokens that run into and out of the documents.

use fastrand::Rng;
use maskwright::{Compiler, ErrorKind, JsonOptions};

use crate::{assert_language, checked_mask, compiler_with};

const PIECES: [&str; 16] =
    ["{", "}", "[", "]", "\"", "\"", ":", ",", "a", "b", "1", "0", " ", "<", ">", "\"a\""];

const SCHEMAS: [&str; 6] = [
    r#"{"type": "integer", "maximum": 100}"#,
    r#"{"type": "string", "maxLength": 3}"#,
    r#"{"type": "object", "additionalProperties": {"enum": [1, "a"]}}"#,
    r#"{"properties": {"a": {"const": 0}}, "required": ["a"], "additionalProperties": false, "type": "object"}"#,
    r#"{"type": "array", "uniqueItems": true, "items": {"type": ["string", "integer"]}}"#,
    r#"{"enum": [1, 10, "a", [1]]}"#,
];

fn compiler(random: &mut Rng) -> Compiler {
    let mut word = || {
        (0..random.usize(2..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>()
    };
    compiler_with(&(0..1500).map(|_| word()).collect::<Vec<_>>())
}

/// A token of `mask`, mostly one that is made of the pieces.
fn draw(mask: &[u32], random: &mut Rng) -> u32 {
    let is_likely = |&&token: &&u32| {
        token > 258 || PIECES.iter().any(|piece| piece.as_bytes() == [token as u8])
    };
    let likely: Vec<_> = mask.iter().filter(is_likely).collect();
    *random.choice(likely).unwrap_or(&mask[0])
}

#[test]
fn a_lone_document_has_the_masks_of_its_schema() {
    let random = &mut Rng::with_seed(1);
    let compiler = compiler(random);
    for schema in SCHEMAS.repeat(4) {
        let bare = compiler.json_schema(schema, &JsonOptions::default()).unwrap();
        let inline = compiler.lark(&format!("start: %json {schema}")).unwrap();
        let mut matchers = [bare.matcher(), inline.matcher()];
        for _ in 0..10 {
            let [bare, inline] = matchers.each_mut().map(checked_mask);
            assert_eq!(bare, inline, "{schema}");
            let token = draw(&bare, random);
            assert!(matchers.iter_mut().all(|matcher| matcher.accept(token).unwrap()));
        }
    }
}

#[test]
fn masks_equal_the_reference_with_several_documents_live() {
    let random = &mut Rng::with_seed(2);
    let compiler = compiler(random);
    let shapes = [
        r#""<" (x ">" | y "b")+"#,
        "(x | y)+",
        r#"/[ab<{"]*/ x ">" | y"#,
        r#"x "0" y | "\"" y"#,
        r#"(x | y | /[a-z"{:]+/ ">"? | /[0-9"\[,]+/ | /[a-z0-9]{1,9}/ start)+"#,
    ];
    for shape in shapes.repeat(15) {
        let [x, y] = [(); 2].map(|()| SCHEMAS[random.usize(..SCHEMAS.len())]);
        let mut matcher = compiler
            .lark(&format!("start: {shape}\nx: %json {x}\ny: %json {y}"))
            .unwrap()
            .matcher();
        for _ in 0..14 {
            let token = draw(&checked_mask(&mut matcher), random);
            assert!(matcher.accept(token).unwrap());
        }
    }
}

#[test]
fn a_document_stands_among_other_terminals() {
    let compiler = compiler(&mut Rng::with_seed(3));
    let source = r#"
        start: call (";" call)*
        call: NAME "(" %json {"type": "array", "items": {"type": "integer"}} ")"
            | "stop"i
        NAME: CNAME & ~("if" | "else")
        %import common (CNAME, WS)
        %ignore WS
    "#;
    assert_language(
        &compiler.lark(source).unwrap(),
        &["f([1, 2] ); STOP"],
        &["f([1.5])", "if([])", "f([)"],
    );
}

#[test]
fn a_fault_in_a_schema_is_placed_in_the_grammar() {
    let compiler = compiler_with::<&str>(&[]);
    for (schema, kind, column) in
        [("\"minLength\": -1}", ErrorKind::Invalid, 3), ("\"type\" 1}", ErrorKind::Syntax, 10)]
    {
        let error = compiler.lark(&format!("start: \"a\" %json {{\n  {schema}")).unwrap_err();
        let position = error.fault().position.unwrap();
        assert_eq!((error.kind(), position.line), (kind, 2), "{error}");
        assert!(position.column >= column, "{error}");
    }
}
