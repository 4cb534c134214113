//! The Hugging Face config files that lie beside a tokenizer.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use jiter::{Jiter, JiterError};
use serde::Deserialize;
use serde_json::Value;

use super::draft::Draft;
use crate::vocab::error::VocabularyError;

/// The sections in which multimodal models keep the config of their language model.
const TEXT_SECTIONS: [&str; 3] = ["text_config", "llm_config", "language_config"];

/// The members of a JSON object, each still as text. Python writes `Infinity` and `NaN` into
/// configs, so only the members that matter here go to a strict parser.
#[derive(Default)]
struct Members(BTreeMap<String, Vec<u8>>);

impl Members {
    fn parse(json: &[u8]) -> Result<Self, VocabularyError> {
        let mut parser = Jiter::new(json).with_allow_inf_nan();
        let mut parse = || -> Result<Self, JiterError> {
            let mut members = BTreeMap::new();
            let mut key = parser.next_object()?.map(str::to_owned);
            while let Some(name) = key {
                let start = parser.current_index();
                parser.next_skip()?;
                members.insert(name, parser.slice_to_current(start).trim_ascii().to_vec());
                key = parser.next_key()?.map(str::to_owned);
            }
            parser.finish()?;
            Ok(Self(members))
        };
        parse().map_err(|error| {
            VocabularyError::corrupt(format!("not valid JSON: {}", error.description(&parser)))
        })
    }

    /// A missing member and `null` both give `None`.
    fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<Option<T>, VocabularyError> {
        self.0.get(key).map_or(Ok(None), |json| super::parse_json(json, &format!("as `{key}`")))
    }

    fn eos_token_ids(&self) -> Result<Vec<u32>, VocabularyError> {
        let value: Value = self.get("eos_token_id")?.unwrap_or_default();
        let ids = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        Ok(ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect())
    }
}

/// Runs `apply` on the members of a config file, if the file exists.
fn with_file(
    folder: &Path,
    name: &str,
    apply: impl FnOnce(Members) -> Result<(), VocabularyError>,
) -> Result<(), VocabularyError> {
    let path = folder.join(name);
    let read = || match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        file => apply(Members::parse(super::text_of(&super::read_whole(file?)?)?.as_bytes())?),
    };
    read().map_err(|error| error.in_file(&path))
}

#[derive(Deserialize)]
struct AddedToken {
    content: String,
    #[serde(default)]
    special: bool,
}

pub(super) fn apply(folder: &Path, draft: &mut Draft) -> Result<(), VocabularyError> {
    // As in transformers, the generation config's stop tokens replace the model config's.
    let mut stop_tokens = Vec::new();
    with_file(folder, "generation_config.json", |config| {
        stop_tokens = config.eos_token_ids()?;
        Ok(())
    })?;
    with_file(folder, "config.json", |config| {
        let mut sections = TEXT_SECTIONS.iter().filter_map(|&name| config.0.get(name));
        let text = sections.find(|json| json.starts_with(b"{"));
        let text = text.map_or(Ok(Members::default()), |json| Members::parse(json))?;
        draft.size = text.get("vocab_size")?.or(config.get("vocab_size")?);
        if stop_tokens.is_empty() {
            stop_tokens = [config.eos_token_ids()?, text.eos_token_ids()?].concat();
        }
        Ok(())
    })?;
    with_file(folder, "added_tokens.json", |tokens| {
        for name in tokens.0.keys() {
            if let Some(id) = tokens.get(name)? {
                add_token(draft, id, name, false)?;
            }
        }
        Ok(())
    })?;
    for name in ["tokenizer_config.json", "special_tokens_map.json"] {
        with_file(folder, name, |config| {
            let added = config.get::<BTreeMap<u32, AddedToken>>("added_tokens_decoder")?;
            for (&id, token) in added.iter().flatten() {
                add_token(draft, id, &token.content, token.special)?;
            }
            let eos: Value = config.get("eos_token")?.unwrap_or_default();
            let name = eos.as_str().or(eos["content"].as_str()).filter(|name| !name.is_empty());
            stop_tokens.extend(name.and_then(|name| draft.find(name)));
            Ok(())
        })?;
    }
    draft.stop_tokens.extend(stop_tokens);
    Ok(())
}

/// A text token that the tokenizer file has already keeps the bytes that its decoder gave it.
fn add_token(draft: &mut Draft, id: u32, name: &str, special: bool) -> Result<(), VocabularyError> {
    match draft.text(id) {
        _ if special => draft.special(id, name),
        known if known.is_empty() || known == name.as_bytes() => {
            draft.added(id, name, name.as_bytes())
        }
        _ => Ok(()),
    }
}
