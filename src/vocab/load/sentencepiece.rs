//! SentencePiece models: a protocol buffer, of which only the pieces matter here.

use super::draft::{Draft, SPACE_MARK, TokenType};
use crate::vocab::error::VocabularyError;

// Field numbers of `ModelProto`, of its `SentencePiece` and of its `TrainerSpec`.
const PIECES: u64 = 1;
const TRAINER_SPEC: u64 = 2;
const PIECE_TEXT: u64 = 1;
const PIECE_TYPE: u64 = 3;
const EOS_PIECE: u64 = 47;

enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The rest of a message.
struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    fn varint(&mut self) -> Option<u64> {
        let length = self.0.iter().take(10).position(|&byte| byte < 0x80)? + 1;
        let bytes = self.0.split_off(..length)?;
        Some(bytes.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }

    fn field(&mut self) -> Option<(u64, Value<'a>)> {
        let tag = self.varint()?;
        let length = match tag & 7 {
            0 => return Some((tag >> 3, Value::Number(self.varint()?))),
            1 => 8,
            2 => usize::try_from(self.varint()?).ok()?,
            5 => 4,
            _ => return None,
        };
        Some((tag >> 3, Value::Bytes(self.0.split_off(..length)?)))
    }

    fn next(&mut self) -> Result<Option<(u64, Value<'a>)>, VocabularyError> {
        if self.0.is_empty() {
            return Ok(None);
        }
        self.field().map(Some).ok_or_else(damaged)
    }
}

fn damaged() -> VocabularyError {
    VocabularyError::corrupt("the SentencePiece model is cut short or damaged")
}

pub(super) fn starts(head: &[u8]) -> bool {
    let Some((PIECES, Value::Bytes(piece))) = Message(head).field() else { return false };
    matches!(Message(piece).field(), Some((PIECE_TEXT, Value::Bytes(_))))
}

pub(super) fn read(content: &[u8]) -> Result<Draft, VocabularyError> {
    let mut draft = Draft::default();
    let mut model = Message(content);
    let mut trainer_spec = None;
    while let Some(field) = model.next()? {
        match field {
            (PIECES, Value::Bytes(piece)) => read_piece(Message(piece), &mut draft)?,
            (TRAINER_SPEC, Value::Bytes(spec)) => trainer_spec = Some(Message(spec)),
            _ => {}
        }
    }
    // It follows the pieces, so a file without it has lost some.
    let mut trainer_spec = trainer_spec.ok_or_else(damaged)?;
    let mut eos_piece = None;
    while let Some(field) = trainer_spec.next()? {
        if let (EOS_PIECE, Value::Bytes(name)) = field {
            eos_piece = Some(name);
        }
    }
    let eos = eos_piece.and_then(|name| draft.find(&String::from_utf8_lossy(name)));
    draft.stop_tokens.extend(eos);
    Ok(draft)
}

fn read_piece(mut piece: Message, draft: &mut Draft) -> Result<(), VocabularyError> {
    let id = draft.len() as u32;
    let (mut name, mut token_type) = ("", 1);
    while let Some(field) = piece.next()? {
        match field {
            (PIECE_TEXT, Value::Bytes(text)) => {
                name = str::from_utf8(text).map_err(|_| damaged())?
            }
            (PIECE_TYPE, Value::Number(number)) => token_type = number,
            _ => {}
        }
    }
    let text = name.replace(SPACE_MARK, " ");
    match TokenType::new(token_type, id, name)? {
        TokenType::Normal => draft.ordinary(id, text.as_bytes()),
        TokenType::Byte(byte) => draft.ordinary(id, &[byte]),
        TokenType::Control => draft.special(id, name),
        TokenType::UserDefined => draft.added(id, name, text.as_bytes()),
        TokenType::Unused => draft.hole(id),
    }
}
