//! Structural tags, and requests in any tool format: no dead end, and outputs that read back.

#![no_main]

use libfuzzer_sys::fuzz_target;
use maskwright::{JsonOptions, Reasoning, ToolFormat, ToolOptions};
use maskwright_fuzz::{compile_and_walk, random_for};

fuzz_target!(|text: &str| {
    let random = &mut random_for(text);
    let json = JsonOptions { max_whitespace: 1, ..JsonOptions::default() };
    compile_and_walk(text, |compiler, text| compiler.structural_tag(text, &json));
    let options = ToolOptions {
        format: *random.choice(ToolFormat::ALL).unwrap(),
        reasoning: *random.choice(Reasoning::ALL).unwrap(),
        json,
        ..ToolOptions::default()
    };
    compile_and_walk(text, |compiler, text| compiler.request(text, &options));
});
