//! Follows a JSON text just far enough to say what kind of place it is at.

#[derive(Clone, Default)]
pub struct JsonCursor {
    /// The bracket of each open container.
    open: Vec<u8>,
    /// The bytes so far of the string that the cursor is in.
    string_length: Option<usize>,
    is_escaped: bool,
    /// The last byte outside strings that is not white space.
    last_mark: u8,
}

impl JsonCursor {
    pub fn push(&mut self, byte: u8) {
        match (self.string_length, byte) {
            (Some(_), b'"') if !self.is_escaped => {
                (self.string_length, self.last_mark) = (None, byte)
            }
            (Some(length), _) => {
                self.is_escaped = byte == b'\\' && !self.is_escaped;
                self.string_length = Some(length + 1);
            }
            (None, b'"') => self.string_length = Some(0),
            (None, _) if byte.is_ascii_whitespace() => {}
            (None, _) => {
                self.last_mark = byte;
                match byte {
                    b'{' | b'[' => self.open.push(byte),
                    b'}' | b']' => drop(self.open.pop()),
                    _ => {}
                }
            }
        }
    }

    pub fn string_length(&self) -> Option<usize> {
        self.string_length
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn in_key(&self) -> bool {
        self.string_length.is_some() && self.open.last() == Some(&b'{') && self.last_mark != b':'
    }

    pub fn in_number(&self) -> bool {
        self.string_length.is_none() && matches!(self.last_mark, b'0'..=b'9' | b'-' | b'+' | b'.')
    }
}
