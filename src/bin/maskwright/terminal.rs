//! Writes text that came from outside so that it stays text.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use serde::Serialize;

/// Writes a line to standard error. Nothing can be done if that is closed.
pub fn note(line: impl fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Whether a character moves the cursor, starts a terminal command or turns the text round.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with active characters and broken UTF-8 as escapes.
pub fn printable(text: impl AsRef<[u8]>) -> String {
    let mut line = String::new();
    for chunk in text.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_active(character) {
                true => line.extend(character.escape_default()),
                false => line.push(character),
            }
        }
        let _ = write!(line, "{}", chunk.invalid().escape_ascii());
    }
    line
}

/// A token between backticks, which JSON, unlike quotes, seldom holds.
pub fn quoted(token: &[u8]) -> String {
    format!("`{}`", printable(token))
}

/// The text's first `most` characters, and an ellipsis if there are more.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A count with its noun, such as "1 token" or "2 tokens".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Rows under a header, as both the terminal and the page show them.
pub struct Table {
    pub header: &'static [&'static str],
    /// The first column that holds figures, which are set to the right.
    pub first_figure: usize,
    pub rows: Vec<Vec<String>>,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<Vec<String>> = vec![self.header.iter().map(printable).collect()];
        lines.extend(self.rows.iter().map(|row| row.iter().map(printable).collect()));
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.header.len()).filter_map(width).collect();
        for cells in &lines {
            let mut line = String::new();
            for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
                match column < self.first_figure {
                    true => write!(line, "{cell:<width$}  ")?,
                    false => write!(line, "{cell:>width$}  ")?,
                }
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
