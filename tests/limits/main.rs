//! Large and hostile inputs on a small stack, and stopping a compile.

mod inputs;

use inputs::{DEEP, HOSTILE, Input, Kind, LARGE, Outcome, byte_compiler, on_small_stack, takes};
use maskwright::{Cancel, Compiler, CompilerOptions, ErrorKind, JsonOptions, Limits};

fn check(inputs: &[Input]) {
    let mut wrong = Vec::new();
    for Input { name, kind, size, make } in inputs {
        let (text, expected) = make(*size);
        on_small_stack(|| match (kind.compile(&byte_compiler(), &text), expected) {
            (Ok(grammar), Outcome::Takes(output)) if takes(&grammar, &output) => {}
            (Err(error), Outcome::Refused(cause)) if error.to_string().contains(cause) => {}
            (result, _) => wrong.push(format!("{name}: {:.300}", format!("{result:?}"))),
        });
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    check(DEEP);
}

#[test]
fn what_is_merely_large_compiles() {
    check(LARGE);
}

#[test]
fn what_explodes_is_refused_by_name() {
    check(HOSTILE);
}

#[test]
fn every_kind_of_compile_can_be_cancelled_and_that_is_not_remembered() {
    let (compiler, cancel) = (byte_compiler(), Cancel::default());
    let stoppable = compiler.with_cancel(cancel.clone());
    cancel.cancel();
    for (kind, text) in [
        (Kind::Schema, r#"{"type": "null"}"#),
        (Kind::Relaxed, r#"{"type": "null"}"#),
        (Kind::Regex, "null"),
        (Kind::Choice, "null"),
        (Kind::Gbnf, r#"root ::= "null""#),
        (Kind::Lark, r#"start: "null""#),
        (Kind::Tag, r#"{"type": "const_string", "value": "null"}"#),
    ] {
        assert_eq!(kind.compile(&stoppable, text).unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(takes(&kind.compile(&compiler, text).unwrap(), "null"), "{text}");
    }
    let tools = stoppable.tools(r#"[{"name": "a", "parameters": {}}]"#, &Default::default());
    assert_eq!(tools.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_compile_that_would_never_end_stops_when_cancelled() {
    let limits =
        Limits { automaton_states: usize::MAX, compile_work: u64::MAX, ..Limits::default() };
    let options = CompilerOptions { limits, ..CompilerOptions::default() };
    let compiler = Compiler::with_options(byte_compiler().vocabulary().clone(), options);
    for (kind, text) in [
        (Kind::Schema, r#"{"pattern": "^[ab]*a[ab]{60}$"}"#),
        (Kind::Regex, r"[ab]*a[ab]{60}(?-u:\b)"),
        (Kind::Lark, "start: A\nA: ~/[ab]*a[ab]{60}/"),
    ] {
        let cancel = Cancel::default();
        let stoppable = compiler.with_cancel(cancel.clone());
        let compiling = std::thread::spawn(move || kind.compile(&stoppable, text));
        std::thread::sleep(std::time::Duration::from_millis(20));
        cancel.cancel();
        assert_eq!(compiling.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn threads_share_one_compile_and_one_refusal() {
    let tag = |schema| format!(r#"{{"type": "json_schema", "json_schema": {schema}}}"#);
    for (schema, is_taken) in
        [(r#"{"pattern": "a.{9}$"}"#, true), (r#"{"pattern": "a.{9}$", "type": 1}"#, false)]
    {
        let (compiler, options) = (byte_compiler(), JsonOptions::default());
        let compile = || compiler.structural_tag(&tag(schema), &options).is_ok();
        std::thread::scope(|scope| {
            let threads = [(); 8].map(|()| scope.spawn(compile));
            assert!(threads.into_iter().all(|thread| thread.join().unwrap() == is_taken));
        });
        assert_eq!(compiler.cache_stats().tool_compiles, 1);
    }
}
