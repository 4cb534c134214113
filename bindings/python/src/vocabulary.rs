//! The `Vocabulary` class.

use std::path::PathBuf;

use maskwright::{VocabularyError, VocabularyOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use crate::arguments::{items, refusal, value};

/// The bytes of every token of a model.
///
/// `tokens` is a list of bytes, indexed by id; an empty entry is a hole. `special_tokens` maps
/// names to ids that are never text. `stop_tokens` end the output. `size` is the width of the logits.
#[pyclass(module = "maskwright", frozen, from_py_object)]
#[derive(Clone)]
pub struct Vocabulary(pub maskwright::Vocabulary);

impl Vocabulary {
    fn build(
        py: Python<'_>,
        build: impl Send + FnOnce() -> Result<maskwright::Vocabulary, VocabularyError>,
    ) -> PyResult<Self> {
        py.detach(build).map(Self).map_err(refusal)
    }
}

#[pymethods]
impl Vocabulary {
    #[new]
    #[pyo3(signature = (tokens, special_tokens=None, stop_tokens=None, size=None))]
    fn new(
        py: Python<'_>,
        #[pyo3(from_py_with = value)] tokens: Vec<PyBackedBytes>,
        special_tokens: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = value)] stop_tokens: Option<Vec<u32>>,
        #[pyo3(from_py_with = value)] size: Option<usize>,
    ) -> PyResult<Self> {
        let options =
            VocabularyOptions { special_tokens: items(special_tokens)?, stop_tokens, size };
        Self::build(py, || maskwright::Vocabulary::new(&tokens, &options))
    }

    /// Reads a model folder, or a tokenizer.json, GGUF, tiktoken, Tekken or SentencePiece file.
    ///
    /// The kind is found from the content. `stop_tokens` and `size` replace what the files say, and
    /// `special_tokens` adds to it.
    #[staticmethod]
    #[pyo3(signature = (path, stop_tokens=None, size=None, *, special_tokens=None))]
    fn load(
        py: Python<'_>,
        #[pyo3(from_py_with = value)] path: PathBuf,
        #[pyo3(from_py_with = value)] stop_tokens: Option<Vec<u32>>,
        #[pyo3(from_py_with = value)] size: Option<usize>,
        special_tokens: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let options =
            VocabularyOptions { special_tokens: items(special_tokens)?, stop_tokens, size };
        Self::build(py, || maskwright::Vocabulary::load(path, &options))
    }

    /// Like `load`, from the content of a tokenizer file.
    #[staticmethod]
    #[pyo3(signature = (content, stop_tokens=None, size=None, *, special_tokens=None))]
    fn from_bytes(
        py: Python<'_>,
        #[pyo3(from_py_with = value)] content: PyBackedBytes,
        #[pyo3(from_py_with = value)] stop_tokens: Option<Vec<u32>>,
        #[pyo3(from_py_with = value)] size: Option<usize>,
        special_tokens: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let options =
            VocabularyOptions { special_tokens: items(special_tokens)?, stop_tokens, size };
        Self::build(py, || maskwright::Vocabulary::from_bytes(&content, &options))
    }

    /// The vocabulary of a transformers tokenizer.
    ///
    /// `model` gives the width of the logits and every stop token; `size` and `stop_tokens` replace
    /// them.
    #[staticmethod]
    #[pyo3(signature = (tokenizer, model=None, *, stop_tokens=None, size=None))]
    fn from_transformers<'py>(
        tokenizer: &Bound<'py, PyAny>,
        model: Option<&Bound<'py, PyAny>>,
        #[pyo3(from_py_with = value)] stop_tokens: Option<Vec<u32>>,
        #[pyo3(from_py_with = value)] size: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let module = tokenizer.py().import("maskwright._tokenizers")?;
        module.call_method1("from_transformers", (tokenizer, model, stop_tokens, size))
    }

    /// The vocabulary of a model on the Hugging Face Hub, or at a path. No weights are fetched.
    #[staticmethod]
    #[pyo3(signature = (name, *, revision=None))]
    fn from_pretrained<'py>(
        name: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = value)] revision: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let module = name.py().import("maskwright._tokenizers")?;
        module.call_method1("from_pretrained", (name, revision))
    }

    /// The number of ids, holes and padding included: the width of the logits.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// The tokens that end the output, in ascending order.
    #[getter]
    fn stop_tokens(&self) -> &[u32] {
        self.0.stop_tokens()
    }

    /// The ids of the special tokens, by name.
    #[getter]
    fn special_tokens<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.special_tokens().into_py_dict(py)
    }

    /// The bytes that a token adds to the output, or None if it is never text.
    fn text(&self, #[pyo3(from_py_with = value)] token: u32) -> Option<&[u8]> {
        self.0.text(token)
    }

    /// A token's text, or the name of a special or stop token. Empty for any other id.
    fn token_bytes(&self, #[pyo3(from_py_with = value)] token: u32) -> &[u8] {
        self.0.token_bytes(token)
    }

    /// The fewest text tokens that spell these bytes, or None if none do.
    ///
    /// The model's own tokenizer may split them otherwise.
    fn tokenize(&self, #[pyo3(from_py_with = value)] text: &[u8]) -> Option<Vec<u32>> {
        self.0.tokenize(text)
    }

    fn __repr__(&self) -> String {
        format!("<Vocabulary size={} stop_tokens={:?}>", self.size(), self.stop_tokens())
    }
}
