//! Tells from a JSON text what kind of position each of its masks is made at.

use std::collections::HashSet;

use maskwright::Vocabulary;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Key,
    String,
    Pattern,
    Number,
    Structure,
}

impl Position {
    pub const ALL: [Self; 5] =
        [Self::Key, Self::String, Self::Pattern, Self::Number, Self::Structure];

    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "Key",
            Self::String => "String or enum",
            Self::Pattern => "Pattern or format",
            Self::Number => "Number",
            Self::Structure => "Structure",
        }
    }
}

/// The keys that a schema declares, anywhere, with a pattern or a format. Going by name alone
/// files a few strings wrongly, which a split of time can bear.
pub struct PatternKeys(HashSet<Vec<u8>>);

impl PatternKeys {
    pub fn of(schema: &str) -> Self {
        let root = serde_json::from_str(schema).unwrap_or(Value::Null);
        // The document itself stands under the empty key.
        let mut keys = HashSet::from_iter(has_pattern(&root, &root, 4).then(Vec::new));
        let mut pending = vec![&root];
        while let Some(value) = pending.pop() {
            let declared = value["properties"].as_object().into_iter().flatten();
            let patterned = declared.filter(|(_, schema)| has_pattern(&root, schema, 4));
            keys.extend(patterned.map(|(key, _)| key.clone().into_bytes()));
            pending.extend(value.as_array().into_iter().flatten());
            pending.extend(value.as_object().into_iter().flat_map(|members| members.values()));
        }
        Self(keys)
    }

    /// The position before each token.
    pub fn positions(&self, text: &[u32], vocabulary: &Vocabulary) -> Vec<Position> {
        // The latest key, and whether it is an object's own, of each open container.
        let mut open = vec![(Vec::new(), false)];
        let (mut position, mut key_is_next, mut is_escaped) = (Position::Structure, false, false);
        let mut positions = Vec::with_capacity(text.len());
        for &token in text {
            positions.push(position);
            for &byte in vocabulary.token_bytes(token) {
                let Some((key, is_object)) = open.last_mut() else { break };
                if !matches!(position, Position::Number | Position::Structure) {
                    if byte == b'"' && !is_escaped {
                        position = Position::Structure;
                    } else if position == Position::Key {
                        key.push(byte);
                    }
                    is_escaped = byte == b'\\' && !is_escaped;
                    continue;
                }
                position = match byte {
                    b'"' if std::mem::take(&mut key_is_next) => {
                        key.clear();
                        Position::Key
                    }
                    b'"' if self.0.contains(key) => Position::Pattern,
                    b'"' => Position::String,
                    b'0'..=b'9' | b'-' => Position::Number,
                    b'.' | b'e' | b'E' | b'+' => position,
                    _ => Position::Structure,
                };
                match byte {
                    b'{' | b'[' => {
                        key_is_next = byte == b'{';
                        let inherited = key.clone();
                        open.push((inherited, key_is_next));
                    }
                    b'}' | b']' => drop(open.pop()),
                    b',' => key_is_next = *is_object,
                    _ => {}
                }
            }
        }
        positions
    }
}

fn has_pattern(root: &Value, schema: &Value, depth: u32) -> bool {
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    let lists = ["allOf", "anyOf", "oneOf"].map(|keyword| schema[keyword].as_array());
    let mut parts =
        lists.into_iter().flatten().flatten().chain(referred).chain(schema.get("items"));
    schema["pattern"].is_string()
        || schema["format"].is_string()
        || depth > 0 && parts.any(|part| has_pattern(root, part, depth - 1))
}
