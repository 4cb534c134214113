//! Turns the bytes of a file into text. The Python and C bindings compile this file too.

use std::borrow::Cow;

/// Reads UTF-8, or UTF-16 with a byte order mark. An error names the line at fault.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, encoding, is_broken) = encoding_rs::UTF_8.decode(bytes);
    if !is_broken {
        return Ok(text);
    }
    // The file may hold replacement characters of its own, so they do not mark the place.
    let mut sound = String::with_capacity(text.len());
    _ = encoding.new_decoder().decode_to_string_without_replacement(bytes, &mut sound, true);
    Err(format!("line {} is not valid {}", sound.split('\n').count(), encoding.name()))
}
