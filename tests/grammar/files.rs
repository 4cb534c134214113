//! The grammars in `grammars/`, and llama.cpp's, with a real vocabulary.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use maskwright::{Compiler, Grammar};

use crate::{byte_compiler, checked_mask, compiler_with, takes};

/// A fifth of cl100k, with all its first tokens, which hold most of the punctuation.
static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let encoding = tiktoken_rs::cl100k_base().unwrap();
    let ids = (256..8000).chain((8000..100_000).step_by(8));
    compiler_with(&ids.map(|id| encoding.decode_bytes(&[id]).unwrap()).collect::<Vec<_>>())
});

fn grammar_files(folder: &Path) -> Vec<PathBuf> {
    let is_grammar = |kind: &OsStr| kind == "gbnf" || kind == "lark" || kind == "regex";
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(is_grammar)).collect();
    paths.sort();
    assert!(paths.len() >= 7);
    paths
}

fn own_files() -> Vec<PathBuf> {
    grammar_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("grammars"))
}

fn compile(compiler: &Compiler, path: &Path) -> Grammar {
    let text = fs::read_to_string(path).unwrap();
    let grammar = match path.extension().and_then(|kind| kind.to_str()) {
        Some("gbnf") => compiler.gbnf(&text),
        Some("lark") => compiler.lark(&text),
        _ => compiler.regex(text.trim_end()),
    };
    grammar.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn samples(path: &Path, key: &str) -> Vec<String> {
    let samples =
        path.with_file_name("samples").join(path.file_name().unwrap()).with_extension("json");
    let samples: serde_json::Value = serde_json::from_slice(&fs::read(samples).unwrap()).unwrap();
    serde_json::from_value(samples[key].clone()).unwrap()
}

#[test]
fn own_grammars_judge_their_samples() {
    let compiler = byte_compiler();
    for path in own_files() {
        let grammar = compile(&compiler, &path);
        for (key, expected) in [("accept", true), ("reject", false)] {
            for text in samples(&path, key) {
                assert_eq!(takes(&grammar, &text), expected, "{}: {text:?}", path.display());
            }
        }
    }
}

#[test]
fn masks_of_own_grammars_equal_the_reference() {
    for path in own_files() {
        let grammar = compile(&COMPILER, &path);
        grammar.prepare();
        let mut matcher = grammar.matcher();
        let text = samples(&path, "accept").pop().unwrap();
        for token in COMPILER.vocabulary().tokenize(text.as_bytes()).unwrap() {
            assert!(checked_mask(&mut matcher).contains(&token), "{}", path.display());
            assert!(matcher.accept(token).unwrap());
        }
        assert!(matcher.is_complete());
    }
}

#[test]
fn characters_and_terminals_give_the_same_masks() {
    let random = &mut fastrand::Rng::with_seed(1);
    let twins =
        own_files().into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "lark"));
    for lark in twins.filter(|path| path.with_extension("gbnf").exists()) {
        let mut matchers =
            [lark.with_extension("gbnf"), lark].map(|path| compile(&COMPILER, &path).matcher());
        for _ in 0..40 {
            let [a, b] = matchers.each_mut().map(checked_mask);
            assert_eq!(a, b);
            let token = a[random.usize(..a.len().min(40))];
            assert!(matchers.iter_mut().all(|matcher| matcher.accept(token).unwrap()));
        }
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn the_sample_grammars_of_llama_cpp_compile_and_sample() {
    let folder = PathBuf::from(std::env::var_os("MASKWRIGHT_VOCABULARIES").unwrap());
    let random = &mut fastrand::Rng::with_seed(1);
    for path in grammar_files(&folder.join("grammars")) {
        let mut matcher = compile(&COMPILER, &path).matcher();
        for _ in 0..30 {
            let token = random.choice(checked_mask(&mut matcher)).unwrap();
            assert!(matcher.accept(token).unwrap());
        }
        // Single bytes close whatever is open soon enough, if they are drawn evenly.
        let is_finished = (0..200).any(|_| {
            let mut matcher = matcher.fork();
            (0..500).any(|_| {
                let mut bytes = matcher.expected_bytes().unwrap();
                let closers: Vec<_> =
                    bytes.iter().copied().filter(|byte| b"\"]});=*/\n".contains(byte)).collect();
                if !closers.is_empty() && random.u32(..4) > 0 {
                    bytes = closers;
                }
                matcher.is_complete()
                    || !matcher.accept(random.choice(bytes).unwrap().into()).unwrap()
            }) && matcher.is_complete()
        });
        assert!(is_finished, "{}", path.display());
    }
}

#[test]
fn the_grammars_in_the_manual_work() {
    let manual = include_str!("../../docs/grammars.md");
    let block = |kind| manual.split(kind).nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    assert!(takes(&byte_compiler().gbnf(block("```gbnf")).unwrap(), "[1, [-20, []]]"));
    assert!(takes(&byte_compiler().lark(block("```lark")).unwrap(), "f([1, 2]); Stop"));
}
