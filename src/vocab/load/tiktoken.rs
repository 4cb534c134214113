//! tiktoken files: a line for each token, with its bytes in base64 and its rank.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::draft::Draft;
use super::families::TIKTOKEN_FAMILIES;
use crate::vocab::error::VocabularyError;

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

fn parse(line: &[u8]) -> Option<(Vec<u8>, u32)> {
    let (token, rank) = str::from_utf8(line).ok()?.split_once(' ')?;
    // Whisper writes its empty token as a lone `=`.
    let token = if token == "=" { Vec::new() } else { BASE64_STANDARD.decode(token).ok()? };
    Some((token, rank.parse().ok()?))
}

pub(super) fn starts(head: &[u8]) -> bool {
    lines(head).next().and_then(parse).is_some()
}

pub(super) fn read(content: &[u8]) -> Result<Draft, VocabularyError> {
    let mut draft = Draft::default();
    for (number, line) in (1..).zip(lines(content)).filter(|(_, line)| !line.is_empty()) {
        let (token, rank) = parse(line).ok_or_else(|| {
            VocabularyError::corrupt(format!("line {number} is not base64, a space and a rank"))
        })?;
        draft.ordinary(rank, &token)?;
    }
    add_special_tokens(&mut draft)?;
    Ok(draft)
}

fn add_special_tokens(draft: &mut Draft) -> Result<(), VocabularyError> {
    let ranks = draft.len();
    let family = TIKTOKEN_FAMILIES.iter().find(|f| draft.text(f.early.0) == f.early.1.as_bytes());
    let Some(family) = family else { return Ok(()) };
    if ranks < family.ranks {
        return Err(VocabularyError::corrupt(format!(
            "the file starts like {}'s, but is cut short: it has {ranks} of {} tokens",
            family.name, family.ranks
        )));
    }
    if ranks == family.ranks && draft.text(ranks as u32 - 1) == family.last.as_bytes() {
        for (id, name) in (ranks as u32..).zip((family.special_tokens)()) {
            if !name.is_empty() {
                draft.special(id, &name)?;
            }
        }
    }
    Ok(())
}
