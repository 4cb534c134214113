//! Writes arguments in tags out as JSON.

use super::step::PYTHON;
use super::{Phase, Store, Tagged};
use crate::automaton::spelling::push_plain_str;

impl Tagged<'_> {
    /// `text` must be a whole text of the machine.
    pub(super) fn to_json(self, text: &str) -> String {
        if self.style.is_nested {
            return self.nested_to_json(text);
        }
        let store = &mut Store::default();
        let (mut at, mut json) = (self.start(store), vec![b'{']);
        // Where the key or the value began.
        let mut start = 0;
        for (offset, byte) in text.bytes().enumerate() {
            let Some(next) = self.step(store, at, byte, false) else { break };
            let is_in_head = |phase| matches!(phase, Phase::Key | Phase::Head { .. });
            if at.phase == Phase::Key && next.phase != Phase::Key {
                json.extend(if json.len() > 1 { &b",\""[..] } else { b"\"" });
                json.extend(text[start..offset].bytes().chain(*b"\":"));
            }
            if matches!(at.phase, Phase::Open { .. })
                || is_in_head(at.phase) && !is_in_head(next.phase)
            {
                start = offset + 1;
            }
            let closing = at.readings(store).find_map(|at| match at.phase {
                Phase::Close { is_raw, .. } => Some(is_raw),
                _ => None,
            });
            if let (Some(is_raw), Phase::Between { .. }) = (closing, next.phase) {
                self.push_value(
                    &mut json,
                    &text[start..offset + 1 - self.style.close.len()],
                    is_raw,
                );
            }
            at = next;
        }
        json.push(b'}');
        String::from_utf8_lossy(&json).into_owned()
    }

    /// Quotes take turns to open and close, and a key holds no brace, comma or colon.
    fn nested_to_json(self, text: &str) -> String {
        let mut json = Vec::new();
        for (index, piece) in text.split(self.style.open).enumerate() {
            if index % 2 == 1 {
                self.push_value(&mut json, piece, true);
                continue;
            }
            for mut member in piece.split_inclusive(['{', ',']) {
                if let Some((key, value)) = member.split_once(':') {
                    self.push_value(&mut json, key, true);
                    json.push(b':');
                    member = value;
                }
                json.extend(member.replace(PYTHON[2].0, PYTHON[2].1).bytes());
            }
        }
        String::from_utf8_lossy(&json).into_owned()
    }

    fn push_value(self, json: &mut Vec<u8>, mut value: &str, is_raw: bool) {
        if self.style.is_padded {
            value = value.strip_prefix('\n').unwrap_or(value);
            value = value.strip_suffix('\n').unwrap_or(value);
        }
        if is_raw {
            json.push(b'"');
            push_plain_str(json, value);
            json.push(b'"');
        } else {
            json.extend(
                PYTHON.iter().find(|word| word.0 == value).map_or(value, |word| word.1).bytes(),
            );
        }
    }
}
