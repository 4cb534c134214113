//! GGUF files: typed keys and values, then tensors, which are never read.
//!
//! No length in the file sizes an allocation: buffers grow only as bytes arrive.

use std::io::{self, BufRead, Read};

use super::draft::{Draft, SPACE_MARK, TokenType, byte_level};
use crate::vocab::error::VocabularyError;
use crate::vocab::vocabulary::check_size;

pub(super) const MAGIC: &[u8] = b"GGUF";

const STRING: u64 = 8;
const ARRAY: u64 = 9;

/// The longest key that the format allows. No token comes near it.
const MAX_STRING_BYTES: u64 = 65_535;

#[derive(Default)]
struct Metadata {
    model: Option<String>,
    tokens: Vec<String>,
    token_types: Option<Vec<u64>>,
    stop_tokens: Vec<u32>,
}

struct Reader<R>(R);

fn corrupt(message: impl std::fmt::Display) -> VocabularyError {
    VocabularyError::corrupt(format!("the GGUF metadata {message}"))
}

fn cut_short() -> VocabularyError {
    corrupt("is cut short, or gives a wrong length")
}

/// The bytes of a value of a type that has a fixed size.
fn width(value_type: u64) -> Result<usize, VocabularyError> {
    match value_type {
        0 | 1 | 7 => Ok(1),
        2 | 3 => Ok(2),
        4..=6 => Ok(4),
        10..=12 => Ok(8),
        _ => Err(corrupt(format_args!("has the value type {value_type} where it cannot be"))),
    }
}

impl<R: BufRead> Reader<R> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<(), VocabularyError> {
        self.0.read_exact(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => error.into(),
        })
    }

    fn number(&mut self, width: usize) -> Result<u64, VocabularyError> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes[..width])?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn string(&mut self) -> Result<String, VocabularyError> {
        let length = self.number(8)?;
        if length > MAX_STRING_BYTES {
            return Err(corrupt(format_args!("claims a key or token of {length} bytes")));
        }
        let mut bytes = vec![0; length as usize];
        self.fill(&mut bytes)?;
        String::from_utf8(bytes).map_err(|_| corrupt("has a key or token that is not UTF-8"))
    }

    fn skip_bytes(&mut self, length: u64) -> Result<(), VocabularyError> {
        let mut rest = self.0.by_ref().take(length);
        while rest.limit() > 0 {
            match rest.fill_buf()?.len() {
                0 => return Err(cut_short()),
                available => rest.consume(available),
            }
        }
        Ok(())
    }

    fn skip(&mut self, value_type: u64) -> Result<(), VocabularyError> {
        let (item_type, count) =
            if value_type == ARRAY { (self.number(4)?, self.number(8)?) } else { (value_type, 1) };
        if item_type != STRING {
            return self.skip_bytes(count.saturating_mul(width(item_type)? as u64));
        }
        (0..count).try_for_each(|_| self.number(8).and_then(|length| self.skip_bytes(length)))
    }

    /// Reads an array with an item for each token.
    fn per_token<T>(
        &mut self,
        item: impl Fn(&mut Self, u64) -> Result<T, VocabularyError>,
    ) -> Result<Vec<T>, VocabularyError> {
        let (item_type, count) = (self.number(4)?, self.number(8)?);
        check_size(usize::try_from(count).unwrap_or(usize::MAX))?;
        (0..count).map(|_| item(self, item_type)).collect()
    }

    fn metadata(&mut self) -> Result<Metadata, VocabularyError> {
        self.skip_bytes(MAGIC.len() as u64)?;
        let version = self.number(4)?;
        if !(2..=3).contains(&version) {
            return Err(VocabularyError::unsupported(format!(
                "this is GGUF version {version}; only little-endian versions 2 and 3 are read"
            )));
        }
        let (_tensors, entries) = (self.number(8)?, self.number(8)?);
        let mut metadata = Metadata::default();
        for _ in 0..entries {
            let (key, value_type) = (self.string()?, self.number(4)?);
            match (key.strip_prefix("tokenizer.ggml."), value_type) {
                (Some("model"), STRING) => metadata.model = Some(self.string()?),
                (Some("tokens"), ARRAY) => {
                    metadata.tokens = self.per_token(|reader, item_type| match item_type {
                        STRING => reader.string(),
                        _ => Err(corrupt("has tokens that are not strings")),
                    })?;
                }
                (Some("token_type"), ARRAY) => {
                    let types =
                        self.per_token(|reader, item_type| reader.number(width(item_type)?));
                    metadata.token_types = Some(types?);
                }
                (Some("eos_token_id" | "eot_token_id" | "eom_token_id"), _) => {
                    let id = u32::try_from(self.number(width(value_type)?)?);
                    // llama.cpp's -1 stands for no token.
                    metadata.stop_tokens.extend(id.ok().filter(|&id| id != u32::MAX));
                }
                _ => self.skip(value_type)?,
            }
        }
        Ok(metadata)
    }
}

/// Converters fill the ids that no token uses with `[PAD<id>]`, under any type.
fn is_padding(id: u32, token: &str) -> bool {
    let number = token.strip_prefix("[PAD").and_then(|rest| rest.strip_suffix(']'));
    number.is_some_and(|number| number.parse() == Ok(id))
}

pub(super) fn read(source: impl BufRead) -> Result<Draft, VocabularyError> {
    let Metadata { model, tokens, token_types, stop_tokens } = Reader(source).metadata()?;
    let decode: fn(&str) -> Vec<u8> = match model.as_deref() {
        Some("gpt2") => byte_level,
        Some("llama" | "gemma4" | "t5") => |token| token.replace(SPACE_MARK, " ").into(),
        Some("bert") => return Err(VocabularyError::unmaskable("WordPiece")),
        None | Some("none" | "no_vocab") => {
            return Err(VocabularyError::unsupported("the GGUF file has no tokenizer"));
        }
        Some(other) => {
            let message = format!("GGUF tokenizers of the kind {other:?} are not supported");
            return Err(VocabularyError::unsupported(message));
        }
    };
    let types = token_types.unwrap_or_else(|| vec![1; tokens.len()]);
    if types.len() != tokens.len() {
        return Err(corrupt(format_args!("has {} tokens and {} types", tokens.len(), types.len())));
    }
    let mut draft = Draft::default();
    draft.stop_tokens = stop_tokens;
    for ((id, token), token_type) in (0..).zip(&tokens).zip(types) {
        match TokenType::new(token_type, id, token)? {
            _ if is_padding(id, token) => draft.hole(id),
            TokenType::Normal => draft.ordinary(id, &decode(token)),
            TokenType::Byte(byte) => draft.ordinary(id, &[byte]),
            TokenType::Control => draft.special(id, token),
            TokenType::UserDefined => draft.added(id, token, token.as_bytes()),
            TokenType::Unused => draft.hole(id),
        }?;
    }
    Ok(draft)
}
