//! Tool calls.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use maskwright::ToolOptions;

use crate::arguments::{give, mw_bytes, named, required, source};
use crate::compiler::{compile, mw_compiler};
use crate::error::{Failure, mw_error};
use crate::grammar::mw_grammar;
use crate::matcher::mw_matcher;
use crate::options::{mw_json_options, mw_json_options_default};
use crate::view;

/// How calls are written, and which may be made. Start from mw_tool_options_default(), or pass
/// NULL. A request's own choice and `parallel` come first.
#[repr(C)]
pub struct mw_tool_options {
    /// The model's way to write calls, such as "hermes". NULL is "json".
    pub format: *const c_char,
    /// "auto" (or NULL), "required", "none", a tool's name, or the JSON text of a provider's choice.
    pub tool_choice: *const c_char,
    /// Whether one output may hold several calls.
    pub parallel: bool,
    /// A thinking section first: "none" (or NULL), "open" if the prompt opened it, or "optional".
    pub reasoning: *const c_char,
    pub json: mw_json_options,
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_tool_options_default() -> mw_tool_options {
    mw_tool_options {
        format: ptr::null(),
        tool_choice: ptr::null(),
        parallel: ToolOptions::default().parallel,
        reasoning: ptr::null(),
        json: mw_json_options_default(),
    }
}

unsafe fn read_options(options: Option<&mw_tool_options>) -> Result<ToolOptions, Failure> {
    let Some(options) = options else { return Ok(ToolOptions::default()) };
    // SAFETY: by the header's contract, the pointers in the options are valid.
    unsafe {
        let mut read = ToolOptions {
            format: named(options.format, "format")?.unwrap_or_default(),
            parallel: options.parallel,
            reasoning: named(options.reasoning, "reasoning")?.unwrap_or_default(),
            json: options.json.read()?,
            ..ToolOptions::default()
        };
        if let Some(choice) = named::<String>(options.tool_choice, "tool_choice")? {
            read.set_tool_choice(&choice)?;
        }
        Ok(read)
    }
}

/// Compiles a JSON list of tools, in the envelopes of OpenAI, Anthropic, Gemini or MCP.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_tools(
    compiler: Option<&mw_compiler>,
    tools: *const c_char,
    length: usize,
    options: Option<&mw_tool_options>,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `tools` has `length` bytes, and the options are valid.
    compile(compiler, grammar, |compiler| unsafe {
        Ok(compiler.tools(&source(tools, length, "tools")?, &read_options(options)?)?)
    })
}

/// Compiles a whole API request: its tools, its tool choice and its response format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_request(
    compiler: Option<&mw_compiler>,
    body: *const c_char,
    length: usize,
    options: Option<&mw_tool_options>,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `body` has `length` bytes, and the options are valid.
    compile(compiler, grammar, |compiler| unsafe {
        Ok(compiler.request(&source(body, length, "body")?, &read_options(options)?)?)
    })
}

/// Compiles a structural tag in XGrammar's JSON, current or legacy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_structural_tag(
    compiler: Option<&mw_compiler>,
    tag: *const c_char,
    length: usize,
    options: Option<&mw_json_options>,
    grammar: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `tag` has `length` bytes, and the options are valid.
    compile(compiler, grammar, |compiler| unsafe {
        Ok(compiler.structural_tag(
            &source(tag, length, "tag")?,
            &mw_json_options::read_or_default(options)?,
        )?)
    })
}

/// One call of a tool.
#[repr(C)]
pub struct mw_tool_call {
    /// The tool's name. Under a structural tag, it is the tag's `begin`.
    pub name: mw_bytes,
    /// JSON text, however the format writes the arguments.
    pub arguments: mw_bytes,
}

/// What a matcher has read so far. Each text is UTF-8, with a NUL after it that is not counted.
#[repr(C)]
pub struct mw_output {
    /// All that is neither reasoning, a call nor the format's markup.
    pub text: mw_bytes,
    pub reasoning: mw_bytes,
    /// The calls that are finished.
    pub calls: *const mw_tool_call,
    pub call_count: usize,
}

/// Reads the tokens so far as text, reasoning and calls. Free the result with mw_output_free.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_output(
    matcher: Option<&mw_matcher>,
    output: Option<&mut MaybeUninit<*mut mw_output>>,
) -> *mut mw_error {
    give(output, "output", || {
        let output = required(matcher, "matcher")?.matcher.output()?;
        Ok(view::new(|storage| {
            let calls = output.calls.iter().map(|call| mw_tool_call {
                name: storage.bytes(&call.name),
                arguments: storage.bytes(&call.arguments),
            });
            let calls = calls.collect();
            mw_output {
                text: storage.bytes(&output.text),
                reasoning: storage.bytes(&output.reasoning),
                calls: storage.array(calls),
                call_count: output.calls.len(),
            }
        }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_output_free(output: *mut mw_output) {
    // SAFETY: by the header's contract it is null, or comes from the function above.
    unsafe { view::free(output) }
}
