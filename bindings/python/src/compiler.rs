//! The `Compiler` class.

use std::borrow::Cow;

use maskwright::{CompileError, CompilerOptions, JsonOptions, ToolOptions};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::arguments::{self, named, refusal, value};
use crate::buffer::MaskOpener;
use crate::errors::{Origin, compile_error, match_error};
use crate::grammar::Grammar;
use crate::limits::{Cancel, Limits};
use crate::matcher::Matcher;
use crate::vocabulary::Vocabulary;
use crate::{json, options};

/// Compiles constraints for one vocabulary, and owns every cache. Threads share it.
///
/// `threads` serve batches and `Grammar.prepare`; the default is one for each core. `cache_bytes`
/// bounds all caches together; the default is 256 MiB.
#[pyclass(module = "maskwright", frozen)]
pub struct Compiler {
    inner: maskwright::Compiler,
    limits: maskwright::Limits,
}

#[pymethods]
impl Compiler {
    #[new]
    #[pyo3(signature = (vocabulary, threads=None, cache_bytes=None, *, limits=None))]
    fn new(
        #[pyo3(from_py_with = value)] vocabulary: Vocabulary,
        #[pyo3(from_py_with = value)] threads: Option<usize>,
        #[pyo3(from_py_with = value)] cache_bytes: Option<usize>,
        #[pyo3(from_py_with = value)] limits: Option<Limits>,
    ) -> Self {
        let limits = limits.map(maskwright::Limits::from).unwrap_or_default();
        let cache_bytes = cache_bytes.unwrap_or(CompilerOptions::default().cache_bytes);
        let options = CompilerOptions { threads, cache_bytes, limits: limits.clone() };
        Self { inner: maskwright::Compiler::with_options(vocabulary.0, options), limits }
    }

    /// The same compiler, caches and all, whose compiles fail soon after `cancel` is set.
    fn with_cancel(&self, #[pyo3(from_py_with = value)] cancel: Cancel) -> Self {
        Self { inner: self.inner.with_cancel(cancel.0), limits: self.limits.clone() }
    }

    /// Compiles a JSON Schema: text, a dict or a pydantic model, bare or in a provider's envelope.
    ///
    /// `key_order` is "ordered" or "any". `max_whitespace` bounds each gap, in bytes. Without
    /// `extra_keys`, an object that declares keys takes no others. `profile` names a provider's
    /// rules to check first. `relax` leaves out what cannot be enforced, and lists it in
    /// `Grammar.relaxed`. `documents` maps URIs to the schemas that references may lead to.
    #[pyo3(signature = (schema, key_order="ordered", max_whitespace=40, extra_keys=true,
        profile=None, *, relax=false, documents=None))]
    #[allow(clippy::too_many_arguments)]
    fn json_schema(
        this: &Bound<'_, Self>,
        schema: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = value)] key_order: &str,
        #[pyo3(from_py_with = value)] max_whitespace: u32,
        #[pyo3(from_py_with = value)] extra_keys: bool,
        #[pyo3(from_py_with = value)] profile: Option<&str>,
        #[pyo3(from_py_with = value)] relax: bool,
        documents: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Grammar> {
        let options = JsonOptions {
            key_order: named(key_order)?,
            max_whitespace,
            extra_keys,
            profile: profile.map(named).transpose()?,
            relax,
            documents: options::documents(documents, &this.get().limits)?,
        };
        let (text, origin) = json::text(schema, &this.get().limits)?;
        compile(this, origin, |compiler| compiler.json_schema(&text, &options))
    }

    /// Compiles a list of tools in the envelopes of OpenAI, Anthropic, Gemini or MCP.
    ///
    /// `format` is the model's way to write calls. `tool_choice` is "auto", "required", "none", a
    /// tool's name or a provider's choice. `reasoning` is "none", "open" if the prompt has opened a
    /// thinking section, or "optional". `options` are those of `json_schema`.
    #[pyo3(
        signature = (tools, format="json", tool_choice=None, parallel=true, *, reasoning="none",
            **options),
        text_signature = "($self, tools, format='json', tool_choice='auto', parallel=True, *, \
            reasoning='none', **options)"
    )]
    fn tools(
        this: &Bound<'_, Self>,
        tools: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = value)] format: &str,
        tool_choice: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = value)] parallel: bool,
        #[pyo3(from_py_with = value)] reasoning: &str,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Grammar> {
        let limits = &this.get().limits;
        let mut options =
            ToolOptions { parallel, ..options::tool(format, reasoning, options, limits)? };
        if let Some(choice) = tool_choice {
            let (text, origin) = json::text(choice, limits)?;
            options
                .set_tool_choice(&text)
                .map_err(|error| compile_error(this.py(), &error, origin))?;
        }
        let (text, origin) = json::text(tools, limits)?;
        compile(this, origin, |compiler| compiler.tools(&text, &options))
    }

    /// Compiles a whole API request: its tools, its tool choice and its response format.
    ///
    /// The other arguments are those of `tools`.
    #[pyo3(signature = (body, format="json", *, reasoning="none", **options))]
    fn request(
        this: &Bound<'_, Self>,
        body: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = value)] format: &str,
        #[pyo3(from_py_with = value)] reasoning: &str,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Grammar> {
        let options = options::tool(format, reasoning, options, &this.get().limits)?;
        let (text, origin) = json::text(body, &this.get().limits)?;
        compile(this, origin, |compiler| compiler.request(&text, &options))
    }

    /// Compiles a structural tag in XGrammar's JSON. `options` are those of `json_schema`.
    #[pyo3(signature = (tag, **options))]
    fn structural_tag(
        this: &Bound<'_, Self>,
        tag: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Grammar> {
        let options = options::json(options, &this.get().limits)?;
        let (text, origin) = json::text(tag, &this.get().limits)?;
        compile(this, origin, |compiler| compiler.structural_tag(&text, &options))
    }

    /// Compiles a regex that the whole output must match, in the syntax of Rust's `regex` crate.
    fn regex(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = arguments::text)] pattern: Cow<'_, str>,
    ) -> PyResult<Grammar> {
        compile(this, Origin::Text, |compiler| compiler.regex(&pattern))
    }

    /// Compiles a list of strings, one of which is the output.
    fn choice(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = value)] options: Vec<String>,
    ) -> PyResult<Grammar> {
        compile(this, Origin::Object, |compiler| compiler.choice(&options))
    }

    /// Compiles llama.cpp's GBNF, or the EBNF that XGrammar takes. The rule `root` is the output.
    fn gbnf(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = arguments::text)] text: Cow<'_, str>,
    ) -> PyResult<Grammar> {
        compile(this, Origin::Text, |compiler| compiler.gbnf(&text))
    }

    /// Compiles Lark, with llguidance's tokens and inline `%json`. The rule `start` is the output.
    fn lark(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = arguments::text)] text: Cow<'_, str>,
    ) -> PyResult<Grammar> {
        compile(this, Origin::Text, |compiler| compiler.lark(&text))
    }

    /// Fills row `i` of `mask` from `matchers[i]`, in parallel and without the GIL.
    fn fill_masks(
        &self,
        #[pyo3(from_py_with = value)] matchers: Vec<Bound<'_, Matcher>>,
        mask: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let held = matchers.iter().map(Bound::try_borrow_mut).collect::<Result<Vec<_>, _>>();
        let mut held = held.map_err(|_| refusal("a matcher is listed twice, or is in use"))?;
        let py = mask.py();
        MaskOpener::default().open(mask, |mut mask| {
            mask.check_mask(self.inner.vocabulary().mask_words())?;
            let (rows, count) = (mask.rows(), held.len());
            if rows < count {
                return Err(refusal(format!("mask has {rows} rows for {count} matchers")));
            }
            let matchers = held.iter_mut().map(|matcher| &mut matcher.inner);
            let rows = matchers.zip(mask.rows_mut()).map(|(matcher, row)| Ok((matcher, row?)));
            let rows = rows.collect::<PyResult<Vec<_>>>()?;
            py.detach(|| self.inner.fill_rows(rows)).map_err(match_error)
        })
    }

    /// "mask_lookups" by dropped matchers, "mask_misses", "tool_compiles", and "bytes" held.
    fn cache_stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stats = self.inner.cache_stats();
        let counts = [
            ("mask_lookups", stats.mask_lookups),
            ("mask_misses", stats.mask_misses),
            ("tool_compiles", stats.tool_compiles),
            ("bytes", stats.bytes as u64),
        ];
        counts.into_py_dict(py)
    }

    /// The vocabulary that masks are made for.
    #[getter]
    fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.inner.vocabulary().clone())
    }
}

/// Runs a compile without the GIL.
fn compile(
    compiler: &Bound<'_, Compiler>,
    origin: Origin,
    work: impl Send + FnOnce(&maskwright::Compiler) -> Result<maskwright::Grammar, CompileError>,
) -> PyResult<Grammar> {
    let (py, inner) = (compiler.py(), &compiler.get().inner);
    let inner = py.detach(|| work(inner)).map_err(|error| compile_error(py, &error, origin))?;
    if inner.missing_schema().is_some() {
        let message = c"the schema has no keyword, so it allows any JSON; see `Grammar.warnings`";
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), message, 1)?;
    }
    Ok(Grammar { inner, origin, compiler: compiler.clone().unbind() })
}
