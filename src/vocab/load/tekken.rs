//! Mistral's `tekken.json`: a block of special tokens, then as many ranks as fit the logits.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::draft::Draft;
use super::families::TEKKEN_SPECIAL_TOKENS;
use crate::vocab::error::VocabularyError;
use crate::vocab::vocabulary::check_size;

#[derive(Deserialize)]
struct Tekken {
    config: Config,
    vocab: Vec<Token>,
    special_tokens: Option<Vec<SpecialToken>>,
}

#[derive(Deserialize)]
struct Config {
    default_vocab_size: u32,
    default_num_special_tokens: u32,
}

#[derive(Deserialize)]
struct Token {
    rank: u32,
    token_bytes: String,
}

#[derive(Deserialize)]
struct SpecialToken {
    rank: u32,
    token_str: String,
}

pub(super) fn read(content: &[u8]) -> Result<Draft, VocabularyError> {
    let tekken: Tekken = super::parse_json(content, "as a Tekken file")?;
    let (size, reserved) =
        (tekken.config.default_vocab_size, tekken.config.default_num_special_tokens);
    check_size(size as usize)?;
    // Mistral reserves 1,000 ids. Their names are not in the file, so its length is no bound.
    let ranks = size.checked_sub(reserved).filter(|_| reserved <= 1 << 16);
    let ranks = ranks.filter(|&ranks| ranks as usize <= tekken.vocab.len()).ok_or_else(|| {
        VocabularyError::corrupt(format!(
            "{reserved} special tokens and {} others do not make a vocabulary of {size}",
            tekken.vocab.len()
        ))
    })?;

    let mut draft = Draft::default();
    for id in 0..reserved {
        match TEKKEN_SPECIAL_TOKENS.get(id as usize) {
            Some(name) if tekken.special_tokens.is_none() => draft.special(id, name)?,
            _ => draft.special(id, &format!("<SPECIAL_{id}>"))?,
        }
    }
    for token in tekken.vocab.iter().filter(|token| token.rank < ranks) {
        let text = BASE64_STANDARD.decode(&token.token_bytes).map_err(|_| {
            VocabularyError::corrupt(format!("the bytes of rank {} are not base64", token.rank))
        })?;
        draft.ordinary(reserved + token.rank, &text)?;
    }
    for token in tekken.special_tokens.iter().flatten() {
        draft.special(token.rank, &token.token_str)?;
    }
    Ok(draft)
}
