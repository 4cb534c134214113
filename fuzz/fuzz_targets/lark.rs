//! Lark grammars: no panic, no dead end, and masks that agree with `allows`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use maskwright::Compiler;

fuzz_target!(|text: &str| maskwright_fuzz::compile_and_walk(text, Compiler::lark));
