//! Readers for tokenizer files. The kind of a file is found from its content.

mod config;
mod draft;
mod families;
mod gguf;
mod hugging_face;
mod sentencepiece;
mod tekken;
mod tiktoken;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde::de::IgnoredAny;

use self::draft::Draft;
use super::error::VocabularyError;
use super::vocabulary::{Vocabulary, VocabularyOptions};

/// The most that is read of any file. The largest tokenizers take about 35 MB.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// What a model folder may call its tokenizer, the most complete first.
const FILE_NAMES: [&str; 5] =
    ["tokenizer.json", "tekken.json", "tokenizer.model", "tiktoken.model", "spiece.model"];

impl Vocabulary {
    /// Reads a model folder or a tokenizer file: a Hugging Face `tokenizer.json`, GGUF, tiktoken,
    /// Tekken or SentencePiece.
    ///
    /// Hugging Face config files in the same folder supply added tokens, stop tokens and the width
    /// of the logits. Of a GGUF file only the metadata is read.
    pub fn load(
        path: impl AsRef<Path>,
        options: &VocabularyOptions,
    ) -> Result<Self, VocabularyError> {
        let path = path.as_ref();
        let file = if path.is_dir() { find_in_folder(path)? } else { path.to_owned() };
        let load = || {
            let (kind, mut draft) = read(File::open(&file)?)?;
            if let Some(folder) = file.parent().filter(|_| kind != Kind::Gguf) {
                config::apply(folder, &mut draft)?;
            }
            draft.finish(options)
        };
        load().map_err(|error| error.in_file(&file))
    }

    /// Reads the content of a tokenizer file, of any kind that [`load`](Self::load) takes.
    pub fn from_bytes(
        content: impl AsRef<[u8]>,
        options: &VocabularyOptions,
    ) -> Result<Self, VocabularyError> {
        read(content.as_ref())?.1.finish(options)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Gguf,
    Json,
    Tiktoken,
    SentencePiece,
}

impl Kind {
    fn of(head: &[u8]) -> Result<Self, VocabularyError> {
        let text = UTF_8.decode(head).0;
        let text = text.as_bytes().trim_ascii_start();
        match head {
            [] => Err(VocabularyError::corrupt("the file is empty")),
            _ if head.starts_with(gguf::MAGIC) => Ok(Self::Gguf),
            _ if text.starts_with(b"{") => Ok(Self::Json),
            _ if tiktoken::starts(text) => Ok(Self::Tiktoken),
            _ if sentencepiece::starts(head) => Ok(Self::SentencePiece),
            _ if text.starts_with(b"version https://git-lfs") => Err(VocabularyError::corrupt(
                "this is a Git LFS pointer; run `git lfs pull` to get the file itself",
            )),
            _ => Err(unknown_kind()),
        }
    }
}

fn unknown_kind() -> VocabularyError {
    VocabularyError::unsupported(
        "this is not a tokenizer.json, GGUF, tiktoken, Tekken or SentencePiece file",
    )
}

fn read(mut source: impl Read) -> Result<(Kind, Draft), VocabularyError> {
    let mut head = Vec::new();
    source.by_ref().take(4096).read_to_end(&mut head)?;
    let kind = Kind::of(&head)?;
    let source = head.as_slice().chain(source);
    let draft = match kind {
        Kind::Gguf => gguf::read(BufReader::new(source.take(MAX_FILE_BYTES))),
        Kind::Json => read_json(text_of(&read_whole(source)?)?.as_bytes()),
        Kind::Tiktoken => tiktoken::read(text_of(&read_whole(source)?)?.as_bytes()),
        Kind::SentencePiece => sentencepiece::read(&read_whole(source)?),
    };
    Ok((kind, draft?))
}

fn read_whole(source: impl Read) -> Result<Vec<u8>, VocabularyError> {
    let mut content = Vec::new();
    if source.take(MAX_FILE_BYTES).read_to_end(&mut content)? as u64 == MAX_FILE_BYTES {
        return Err(VocabularyError::limit("the file has too many bytes", MAX_FILE_BYTES as usize));
    }
    Ok(content)
}

fn text_of(content: &[u8]) -> Result<Cow<'_, str>, VocabularyError> {
    match UTF_8.decode(content) {
        (_, encoding, true) => {
            Err(VocabularyError::corrupt(format!("the file is not valid {}", encoding.name())))
        }
        (text, ..) => Ok(text),
    }
}

fn read_json(content: &[u8]) -> Result<Draft, VocabularyError> {
    #[derive(Deserialize)]
    struct Keys {
        model: Option<IgnoredAny>,
        config: Option<IgnoredAny>,
        vocab: Option<IgnoredAny>,
    }
    match parse_json(content, "as JSON")? {
        Keys { model: Some(_), .. } => hugging_face::read(content),
        Keys { config: Some(_), vocab: Some(_), .. } => tekken::read(content),
        _ => Err(unknown_kind()),
    }
}

fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8], what: &str) -> Result<T, VocabularyError> {
    serde_json::from_slice(json)
        .map_err(|error| VocabularyError::corrupt(format!("not valid {what}: {error}")))
}

fn find_in_folder(folder: &Path) -> Result<PathBuf, VocabularyError> {
    if let Some(path) = FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
    {
        return Ok(path);
    }
    let find_only = || {
        let mut paths = Vec::new();
        for entry in folder.read_dir()? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".gguf") || name.ends_with(".tiktoken") || name.contains(".model.v") {
                paths.push(path);
            }
        }
        let message = match <[PathBuf; 1]>::try_from(paths) {
            Ok([path]) => return Ok(path),
            Err(paths) if paths.is_empty() => {
                format!("the folder has no {}, and no GGUF file", FILE_NAMES.join(", "))
            }
            Err(paths) => format!("the folder has {} tokenizer files; name one", paths.len()),
        };
        Err(VocabularyError::unsupported(message))
    };
    find_only().map_err(|error| error.in_file(folder))
}
