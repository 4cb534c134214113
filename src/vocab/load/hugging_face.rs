//! Hugging Face's `tokenizer.json`. Its decoder says which bytes a token stands for.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::draft::{Draft, byte_level, fallback_byte};
use crate::vocab::error::VocabularyError;

#[derive(Deserialize)]
struct Tokenizer {
    model: Model,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    decoder: Value,
}

#[derive(Deserialize)]
struct Model {
    vocab: Tokens,
    unk_token: Option<String>,
    unk_id: Option<u32>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    #[serde(default)]
    special: bool,
}

/// BPE's map from token to id, or Unigram's list of tokens and scores.
struct Tokens(Vec<(String, u32)>);

impl<'de> Deserialize<'de> for Tokens {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Tokens(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Tokens {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map from tokens to ids, or a list of tokens with scores")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some((token, IgnoredAny)) = list.next_element()? {
            self.0.push((token, self.0.len() as u32));
        }
        Ok(self)
    }
}

/// What the steps of a decoder do to one token.
#[derive(Default)]
struct Decoder<'a> {
    byte_level: bool,
    byte_fallback: bool,
    /// The text that stands for a space.
    space_mark: Option<&'a str>,
    /// The tokens have been joined, so a later step sees only the ends of the whole output.
    fused: bool,
}

impl<'a> Decoder<'a> {
    /// The parser bounds the depth of `step`.
    fn add(&mut self, step: &'a Value) -> Result<(), VocabularyError> {
        let mark = match step["type"].as_str() {
            Some("Metaspace") => step["replacement"].as_str(),
            Some("Replace") if step["content"] == " " => step["pattern"]["String"].as_str(),
            _ => None,
        };
        match step["type"].as_str() {
            _ if mark.is_some_and(|mark| !mark.is_empty()) => self.space_mark = mark,
            Some("Sequence") => {
                let mut steps = step["decoders"].as_array().into_iter().flatten();
                steps.try_for_each(|step| self.add(step))?;
            }
            Some("ByteLevel") => (self.byte_level, self.fused) = (true, true),
            Some("ByteFallback") => self.byte_fallback = true,
            Some("Fuse") => self.fused = true,
            Some("Strip") if self.fused => {}
            Some(other) => {
                return Err(VocabularyError::unmaskable(&format!("the decoder {other:?}")));
            }
            None => return Err(VocabularyError::unmaskable("a tokenizer with no decoder")),
        }
        Ok(())
    }

    fn with_spaces(&self, token: &str) -> String {
        self.space_mark.map_or_else(|| token.to_owned(), |mark| token.replace(mark, " "))
    }

    fn byte(&self, token: &str) -> Option<u8> {
        fallback_byte(token).filter(|_| self.byte_fallback)
    }

    fn ordinary(&self, token: &str) -> Vec<u8> {
        match self.byte(token) {
            Some(byte) => vec![byte],
            None if self.byte_level => byte_level(&self.with_spaces(token)),
            None => self.with_spaces(token).into(),
        }
    }
}

pub(super) fn read(content: &[u8]) -> Result<Draft, VocabularyError> {
    let Tokenizer { model, added_tokens, decoder: steps } =
        super::parse_json(content, "as a tokenizer.json")?;
    let is_set = |affix: &Option<String>| affix.as_ref().is_some_and(|affix| !affix.is_empty());
    if is_set(&model.continuing_subword_prefix) {
        return Err(VocabularyError::unmaskable("WordPiece"));
    }
    if is_set(&model.end_of_word_suffix) {
        return Err(VocabularyError::unmaskable("BPE that marks the ends of words"));
    }
    let mut decoder = Decoder::default();
    decoder.add(&steps)?;

    let mut draft = Draft::default();
    for (token, id) in &model.vocab.0 {
        if model.unk_id == Some(*id) || model.unk_token.as_ref() == Some(token) {
            draft.special(*id, token)?;
        } else {
            draft.ordinary(*id, &decoder.ordinary(token))?;
        }
    }
    for AddedToken { id, content, special } in &added_tokens {
        match decoder.byte(content) {
            _ if *special => draft.special(*id, content)?,
            Some(byte) => draft.added(*id, "", &[byte])?,
            None => draft.added(*id, content, decoder.with_spaces(content).as_bytes())?,
        }
    }
    Ok(draft)
}
