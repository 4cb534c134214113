//! Shows errors and warnings under the line they point at.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use maskwright::{Diagnostic, Position};
use serde_json::{Value, json};

use crate::source::{Refusal, Source};
use crate::terminal::{counted, is_active, note, printable, shortened};

/// How many characters of a long line are shown on each side of the place.
const CONTEXT: usize = 48;

pub fn show_errors(source: &Source, refusal: &Refusal) {
    for fault in &refusal.faults {
        show(source, Level::ERROR, Some(refusal.kind.name()), fault);
    }
    let count = counted(refusal.faults.len(), "fault");
    note(format_args!("{}: refused, {count}", printable(&source.name)));
}

pub fn show_warning(source: &Source, warning: &Diagnostic) {
    show(source, Level::WARNING, None, warning);
}

pub fn to_json<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Value {
    let describe = |diagnostic: &Diagnostic| {
        json!({
            "message": diagnostic.message,
            "remedy": diagnostic.remedy,
            "pointer": diagnostic.pointer,
            "keyword": diagnostic.keyword,
            "tool": diagnostic.tool,
            "line": diagnostic.position.map(|position| position.line),
            "column": diagnostic.position.map(|position| position.column),
        })
    };
    diagnostics.into_iter().map(describe).collect()
}

fn show(source: &Source, level: Level<'static>, kind: Option<&str>, diagnostic: &Diagnostic) {
    let clean = |text: &str| printable(shortened(text, 400));
    let mut title = level.primary_title(clean(&diagnostic.message));
    if let Some(kind) = kind {
        title = title.id(kind);
    }
    let mut group = Group::with_title(title);
    let (path, mut place) = (printable(&source.name), None);
    group = match diagnostic.position {
        None => group.element(Origin::path(path)),
        Some(position @ Position { line, column, .. }) => {
            let (excerpt, span) = excerpt(&source.text, position);
            let snippet = Snippet::source(excerpt).line_start(line);
            // The renderer would count the column from the start of the excerpt.
            place = (column > CONTEXT + 1).then(|| format!("{path}:{line}:{column}"));
            let snippet = snippet.path(place.is_none().then_some(path));
            group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
        }
    };
    let pointer = diagnostic.pointer.as_ref().map(|pointer| format!("#{pointer}"));
    let Diagnostic { tool, remedy, .. } = diagnostic;
    for (label, text) in [("in", &place), ("tool", tool), ("at", &pointer), ("help", remedy)] {
        let message = |text| Level::NOTE.with_name(label).message(clean(text));
        group = group.elements(text.as_deref().map(message));
    }
    note(format_args!("{}\n", Renderer::styled().render(&[group])));
}

/// The characters of the line around a position, and the span of the word or string there.
fn excerpt(text: &str, position: Position) -> (String, std::ops::Range<usize>) {
    let (before, after) = text.split_at_checked(position.offset).unwrap_or((text, ""));
    let side = |characters: &mut dyn Iterator<Item = char>| {
        let inert = |character| {
            if is_active(character) && character != '\t' { '\u{fffd}' } else { character }
        };
        let mut side: Vec<char> =
            characters.take_while(|&c| c != '\n').take(CONTEXT + 1).map(inert).collect();
        if let Some(last) = side.get_mut(CONTEXT) {
            *last = '…';
        }
        side.into_iter()
    };
    let before: String = side(&mut before.chars().rev()).rev().collect();
    let after: String = side(&mut after.chars()).collect();
    let length = match after.strip_prefix('"') {
        Some(rest) => rest.find('"').map_or(1, |end| end + 2),
        None => after.find(|c: char| !c.is_alphanumeric()).unwrap_or(after.len()),
    };
    let length = length.max(after.chars().next().map_or(0, char::len_utf8));
    let span = before.len()..before.len() + length;
    (before + &after, span)
}
