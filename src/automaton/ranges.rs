//! Sets of characters as lists of ranges.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

/// The characters from the first to the second, inclusive.
pub(crate) type CharRange = (char, char);

pub(crate) const EVERY_CHAR: CharRange = ('\0', char::MAX);

pub(super) fn char_after(c: char) -> Option<char> {
    if c == '\u{d7ff}' { Some('\u{e000}') } else { char::from_u32(c as u32 + 1) }
}

pub(super) fn char_before(c: char) -> Option<char> {
    if c == '\u{e000}' { Some('\u{d7ff}') } else { char::from_u32((c as u32).checked_sub(1)?) }
}

/// The characters among the code points `low..=high`, if there are any. Surrogates are none.
pub(crate) fn of_code_points(low: u32, high: u32) -> Option<CharRange> {
    let is_surrogate = |code| (0xd800..0xe000).contains(&code);
    let low = char::from_u32(if is_surrogate(low) { 0xe000 } else { low })?;
    let high = char::from_u32(if is_surrogate(high) { 0xd7ff } else { high }).unwrap_or(char::MAX);
    (low <= high).then_some((low, high))
}

pub(crate) fn of_class(class: &ClassUnicode) -> Vec<CharRange> {
    class.iter().map(|range| (range.start(), range.end())).collect()
}

pub(crate) fn to_class(ranges: impl IntoIterator<Item = CharRange>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().map(|(low, high)| ClassUnicodeRange::new(low, high)))
}

/// Sorts ranges and joins those that touch.
pub(crate) fn normalize(ranges: &mut Vec<CharRange>) {
    ranges.retain(|range| range.0 <= range.1);
    ranges.sort_unstable();
    ranges.dedup_by(|later, kept| {
        let touches = char_after(kept.1).is_none_or(|after| later.0 <= after);
        if touches {
            kept.1 = kept.1.max(later.1);
        }
        touches
    });
}

/// The characters outside sorted, disjoint ranges.
pub(crate) fn gaps(ranges: &[CharRange]) -> impl Iterator<Item = CharRange> {
    let lows = [Some('\0')].into_iter().chain(ranges.iter().map(|range| char_after(range.1)));
    let highs = ranges.iter().map(|range| char_before(range.0)).chain([Some(char::MAX)]);
    lows.zip(highs).filter_map(|(low, high)| low.zip(high)).filter(|(low, high)| low <= high)
}
