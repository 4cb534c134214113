//! Each feature of each syntax, and each kind of error.

use maskwright::{CompileError, ErrorKind, Grammar};

use crate::{
    END_THINK, THINK, assert_language, byte_compiler, bytes_of, checked_mask, compiler_with,
    takes_tokens,
};

fn gbnf(source: &str) -> Grammar {
    byte_compiler().gbnf(source).unwrap()
}

fn lark(source: &str) -> Grammar {
    byte_compiler().lark(source).unwrap()
}

#[track_caller]
fn assert_error(
    result: Result<Grammar, CompileError>,
    kind: ErrorKind,
    place: (usize, usize),
    words: &str,
) {
    let error = result.unwrap_err();
    let position = error.fault().position.map(|position| (position.line, position.column));
    assert_eq!((error.kind(), position), (kind, Some(place)), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_regex_matches_the_whole_text() {
    let regex = |pattern| byte_compiler().regex(pattern).unwrap();
    assert_language(&regex("a|ab"), &["a", "ab"], &["", "abb", "ba"]);
    assert_language(&regex(r"^\d{3}-\w+?$|^$"), &["", "123-aé_"], &["12-a", "123-", "123-a b"]);
    assert_language(&regex(r"(?i)yes(?P<rest>.{,2})"), &["YeS", "yes🙂!"], &["yes\n", "yesabc"]);
    assert_language(&regex(r"[a-z ]*\bcat\b.*"), &["cat", "a cat!"], &["scat", "cats"]);
    assert_language(&regex(r"(^a|b)+"), &["a", "abb"], &["aa", "ba"]);
    assert_language(&regex(""), &[""], &["a"]);
}

#[test]
fn a_choice_is_literal() {
    let compiler = byte_compiler();
    let grammar = compiler.choice(&["", "a.*", "a", "né", "a", "<think>"]).unwrap();
    assert_language(&grammar, &["", "a", "a.*", "né", "<think>"], &["ab", "a.", "n"]);
    assert_language(&compiler.choice(&["a", "b"]).unwrap(), &["a"], &["ab"]);
    assert_language(&compiler.choice(&["ab"]).unwrap(), &["ab"], &["a"]);
    assert_eq!(compiler.choice::<&str>(&[]).unwrap_err().kind(), ErrorKind::Unsatisfiable);
}

#[test]
fn gbnf_reads_strings_classes_and_counts() {
    let escapes = gbnf(
        r#"root ::= "\x41\u00e9\U0001F642\ud83d\ude42\n\"\\#" [\]\-^a-c] [^\x00-\uD900] . [+-]"#,
    );
    assert_language(
        &escapes,
        &["Aé🙂🙂\n\"\\#]🙂\n-"],
        &["Aé🙂🙂\n\"\\#d🙂\n-", "Aé🙂🙂\n\"\\#]é\n-"],
    );
    let counts = gbnf(r#"root ::= "a"{2} "b"{ 1 , } "c"{,2} ("d" "e"){1,2}? "f"{0}"#);
    assert_language(&counts, &["aab", "aabbbccdede"], &["ab", "aa", "aabccc", "aabdedede", "aabf"]);
}

#[test]
fn gbnf_reads_either_layout() {
    let source = "\u{feff}# comment\r\nroot ::= (\r\n a # comment\r\n) |\r\n b-2\r\n | c_3 \"!\" (= \"\")\r\na ::=\r\nb-2 ::= | \"b\"\r\nc_3\r\n::= \"c\"\r\n\"c\"";
    assert_language(&gbnf(source), &["", "b", "cc!"], &["c!", "bb"]);
}

#[test]
fn greedy_lexing_loses_no_text() {
    assert_language(
        &lark("start: /a+/ \"ab\" /[0-9]*/ /[0-9]/"),
        &["aab1", "aaaab123"],
        &["ab1", "aab"],
    );
    assert_language(&gbnf("root ::= [a-z]+ \"ing\" [a-z]"), &["singings"], &["sing"]);
}

#[test]
fn useless_rules_are_never_offered() {
    let mut matcher =
        gbnf(r#"root ::= "a" endless | "b" [] | "c"  endless ::= "x" endless"#).matcher();
    assert_eq!(checked_mask(&mut matcher), bytes_of("c"));
    let error = byte_compiler().gbnf("root ::= \"a\" root").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsatisfiable);
}

#[test]
fn tokens_are_named_by_text_or_id() {
    let thought = [&[THINK][..], &bytes_of("hm"), &[END_THINK], &bytes_of("!")].concat();
    for grammar in [
        gbnf(r#"root ::= <think> !</think>* </think> "!""#),
        gbnf(r#"root ::= <[256]> !<[33,257-300]>{2} <[257-257]> <[33]>"#),
        lark(r#"start: <think> <[^33]>+ </think> <[*]>"#),
        lark(r#"start: <[256,400-500]> /[a-z]*/ </think> "!""#),
    ] {
        assert!(takes_tokens(&grammar, &thought));
        assert!(!takes_tokens(&grammar, &[&bytes_of("<think>"), &thought[1..]].concat()));
        assert!(!takes_tokens(&grammar, &[&[THINK], &thought[..]].concat()));
        assert_eq!(grammar.matcher().forced_bytes().unwrap(), b"");
    }
}

#[test]
fn a_text_token_is_read_both_by_id_and_by_its_bytes() {
    let grammar =
        compiler_with(&["<b>", "a<b>"]).gbnf(r#"root ::= "a"? (<b> "1" | "<b>2")"#).unwrap();
    let takes = |first: &[u32], rest| takes_tokens(&grammar, &[first, &bytes_of(rest)].concat());
    assert!(takes(&[259], "1") && takes(&[259], "2") && takes(&[260], "2"));
    assert!(!takes(&[260], "1") && !takes(&[], "<b>1"));
}

#[test]
fn lark_reads_its_operators() {
    let source = r#"
        %llguidance {"no_forcing": true}
        // A comment, and another: # so
        ?start: item ~ 2 [TAIL] -> pair
              # between options
              | "x"~1..2 ("a".."c"){2}
        !item.2[capture]: "élan"i | /b.c/s | _HEX
        _HEX.1: "0x" (DIGIT | H)+
        TAIL: "!" "?"
        %import common.HEXDIGIT -> H
        %import common (DIGIT, WS)
        %ignore WS
    "#;
    let accepted = ["ÉLan élaN", " b\nc 0x1f !? ", "0x10x2", "x x a c"];
    assert_language(&lark(source), &accepted, &["élan", "0x 1 0x1", "0x1 0x1! ?", "xxxab", "xad"]);
    let once = lark("%llguidance {\"ignore_once\": true}\nstart: \"a\" \"b\"\n%ignore / {1,2}/");
    assert_language(&once, &["ab", "a  b"], &["a   b"]);
}

#[test]
fn common_terminals_match_their_kind() {
    for (name, accepted, refused) in [
        ("SIGNED_INT", "-12", "1.0"),
        ("DECIMAL", ".5", "5"),
        ("SIGNED_FLOAT", "+1e-5", "15"),
        ("SIGNED_NUMBER", "-1.E5", "."),
        ("ESCAPED_STRING", r#""a\"\\""#, r#""a"b""#),
        ("CNAME", "_a1", "1a"),
        ("WORD", "Ab", "a1"),
        ("NEWLINE", "\r\n\n", "\r"),
        ("WS_INLINE", " \t", "\n"),
        ("SQL_COMMENT", "-- a", "-- a\n"),
        ("C_COMMENT", "/* * / **/", "/**/*/"),
    ] {
        assert_language(
            &lark(&format!("start: {name}\n%import common.{name}")),
            &[accepted],
            &[refused],
        );
    }
}

#[test]
fn lazy_terminals_end_at_their_first_match() {
    for source in [
        "start: head \"!\"\nhead[lazy]: TEXT \"<f\"\nTEXT: /(.|\\n)*/",
        "start: head \"!\"\nhead[capture=\"x\", suffix=\"<f\"]: /.*/",
        "start: /.*?<f/ \"!\"",
    ] {
        assert_language(&lark(source), &["<f!", "a<<f!"], &["<f<f!", "a!"]);
    }
}

#[test]
fn terminals_intersect_and_complement() {
    let grammar =
        lark("start: NAME\nNAME: /[a-z]+/ & ~KEYWORD | \"0\"\nKEYWORD: /i[a-z]/ & ~\"it\"");
    assert_language(&grammar, &["i", "it", "iff", "0"], &["if", "in", "", "A"]);
}

#[test]
fn errors_give_the_place_and_show_the_line() {
    use ErrorKind::{Invalid, Reference, Syntax, Unsupported};
    let compiler = byte_compiler();
    for (source, kind, place, words) in [
        (
            "root ::= a\na ::= \"é\" b c",
            Reference,
            (2, 11),
            "`b` is not defined in `a ::= \"é\" b c`",
        ),
        ("start ::= \"a\"", Reference, (1, 1), "no rule `root`"),
        ("root = \"a\"", Syntax, (1, 6), "expected `::=`, found '='"),
        ("root ::= (\"a\"", Syntax, (1, 14), "expected `)`, found the end"),
        ("root ::= \"a", Syntax, (1, 10), "not closed"),
        ("root ::= [a", Syntax, (1, 10), "not closed"),
        ("root ::= \"\\q\"", Syntax, (1, 11), "unknown escape"),
        ("root ::= \"\\ud800\"", Invalid, (1, 11), "not a Unicode character"),
        ("root ::= [z-a]", Invalid, (1, 11), "ends before"),
        ("root ::= \"a\"{3,2}", Invalid, (1, 13), "ends before"),
        ("root ::= \"a\"\nroot ::= \"b\"", Invalid, (2, 1), "twice"),
        ("root ::= <none>", Reference, (1, 10), "no token \"<none>\""),
        ("root ::= <[999]>", Reference, (1, 12), "no token 999"),
        ("root ::= TagDispatch((\"a\", b))", Unsupported, (1, 10), "`TagDispatch`"),
    ] {
        assert_error(compiler.gbnf(source), kind, place, words);
    }
    for (source, kind, place, words) in [
        ("start: A\nA: b\nb: \"b\"", Invalid, (2, 4), "cannot hold the rule `b`"),
        ("start: A\nA: <think>", Invalid, (2, 4), "cannot hold a token"),
        ("start: \"a\" & \"b\"", Invalid, (1, 12), "upper case"),
        ("start: A\nA: ~(\"a\" A)", Invalid, (2, 4), "by itself"),
        ("start: \"a\" /b(/", Syntax, (1, 14), "unclosed group"),
        ("start: /(?=a)a/", Unsupported, (1, 9), "look-around"),
        ("start: /\\ba/", Unsupported, (1, 9), "assertion"),
        ("start: \"a\")", Syntax, (1, 11), "the end of the line"),
        ("start[max_tokens=3]: /a/", Unsupported, (1, 7), "`max_tokens`"),
        ("start[stop=\"b\"]: /a/", Unsupported, (1, 7), "`stop`"),
        ("start: pair{a, b}", Unsupported, (1, 8), "template"),
        ("start: a::0", Unsupported, (1, 8), "parametric"),
        ("start: @other", Unsupported, (1, 8), "`@`"),
        ("start: %regex {}", Unsupported, (1, 8), "`%regex`"),
        ("%declare A", Unsupported, (1, 1), "`%declare`"),
        ("%import python.NAME", Unsupported, (1, 9), "`common`"),
        ("%import common.NONE", Reference, (1, 16), "`NONE`"),
        ("%llguidance {\"allow_invalid_utf8\": true}", Unsupported, (1, 13), "allow_invalid_utf8"),
    ] {
        assert_error(compiler.lark(source), kind, place, words);
    }
    assert_error(compiler.regex("a(b"), Syntax, (1, 2), "in `a(b`");
    assert_error(compiler.regex(r"(a)\1"), Unsupported, (1, 4), "backreferences");
}

#[test]
fn no_cut_or_damaged_source_panics() {
    let compiler = byte_compiler();
    let random = &mut fastrand::Rng::with_seed(1);
    let pieces = [
        "\"", "\\", "[", "]", "(", ")", "{", "<", ">", "/", "~", "&", "%json", "é", "\n", "..",
        "->", "9",
    ];
    let mut refused = 0;
    for source in
        [include_str!("../../grammars/json.gbnf"), include_str!("../../grammars/json.lark")]
    {
        for at in 0..source.len() {
            let damaged =
                [&source[..at], pieces[random.usize(..pieces.len())], &source[at..]].concat();
            for text in [&damaged, &source[..at]] {
                refused +=
                    usize::from(compiler.gbnf(text).is_err() && compiler.lark(text).is_err());
            }
        }
    }
    assert!(refused > 1000);
}

#[test]
fn a_negated_class_leaves_out_both_ends_of_the_surrogates() {
    for class in
        [r"[^\x80-\U0010FFFF]", r"[^\x80-\uD7FF\uE000-\uFFFF]", r"[^\u00e9-\uDC00\uDBFF-\uE000]"]
    {
        let grammar = byte_compiler().gbnf(&format!("root ::= {class}")).unwrap();
        assert_language(&grammar, &["a"], &["é", "\u{d7ff}", "\u{e000}"]);
    }
}

#[test]
fn a_line_break_inside_a_terminal_reads_alike_in_any_file() {
    let compiler = crate::compiler_with(&["ab"]);
    let grammars = [
        compiler.gbnf("root ::= \"a\r\n\" [\r\n] \"b\"\r\n"),
        compiler.lark("start: \"a\r\n\" /\r\nb/\r\n"),
    ];
    for grammar in grammars {
        assert_eq!(grammar.unwrap().matcher().forced_bytes().unwrap(), b"a\n\nb");
    }
}
