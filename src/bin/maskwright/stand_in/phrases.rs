//! What the stand-in would like to write. Each phrase is only a guess, which the matcher judges.

use fastrand::Rng;
use maskwright::ToolFormat;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::args::Syntax;
use crate::source::Source;

const WORDS: [&str; 32] = [
    "amber", "apple", "bridge", "cedar", "cloud", "coral", "delta", "ember", "fern", "field",
    "garden", "harbor", "island", "jade", "lake", "lemon", "maple", "meadow", "north", "oak",
    "olive", "pearl", "quiet", "river", "silver", "stone", "summer", "tide", "valley", "violet",
    "willow", "winter",
];
/// What ends a thinking section or a raw string in the tool formats.
const END_TAGS: [&str; 10] = [
    "</think>",
    "[/THINK]",
    "<|end|>",
    "<channel|>",
    "<|\"|>",
    "\n</parameter>",
    "</parameter>",
    "</arg_value>",
    "</｜DSML｜parameter>",
    "</｜DSML｜ parameter>",
];
/// Bounds on the work for one string.
const MOST_GUESSES: usize = 2000;
const LONGEST_GUESS: usize = 4096;

/// The patterns and literals of a constraint, which a model would have read in its prompt.
/// Nothing in a mask shows the way to the end of `.*needle`.
pub struct Phrases {
    hints: Vec<Hir>,
    syntax: Syntax,
    pub end_tags: Vec<&'static str>,
    /// Whether the format's templates start a line after each tag.
    pub breaks_lines: bool,
}

impl Phrases {
    pub fn new(source: &Source) -> Self {
        let mut hints = Vec::new();
        match source.syntax {
            Syntax::Regex => hints.extend(parse(&source.text)),
            Syntax::Json => collect_patterns(
                &serde_json::from_str(&source.text).unwrap_or_default(),
                &mut hints,
            ),
            Syntax::Gbnf | Syntax::Lark => {
                for (start, _) in source.text.match_indices('"') {
                    let rest = serde_json::Deserializer::from_str(&source.text[start..]);
                    let literal = rest.into_iter::<String>().next().and_then(Result::ok);
                    hints.extend(literal.map(|literal| Hir::literal(literal.into_bytes())));
                }
                let lines = source.text.lines();
                hints.extend(
                    lines.filter_map(|line| parse(line.split_once('/')?.1.rsplit_once('/')?.0)),
                );
            }
        }
        let mut end_tags = source.calls.as_ref().map_or(Vec::new(), |_| END_TAGS.to_vec());
        let format = source.calls.as_ref().map(|calls| calls.format);
        let breaks_lines = matches!(format, Some(ToolFormat::Hermes | ToolFormat::Qwen3Coder));
        // Elsewhere the line break would be the string's own.
        end_tags.retain(|tag| breaks_lines || !tag.starts_with('\n'));
        Self { hints, syntax: source.syntax, end_tags, breaks_lines }
    }

    pub fn word(random: &mut Rng) -> &'static str {
        WORDS[random.usize(..WORDS.len())]
    }

    /// The rest of a JSON string, with its closing quote; the most readable come first.
    pub fn strings(&self, is_key: bool, random: &mut Rng) -> impl Iterator<Item = String> {
        let count = if is_key { 1 } else { random.usize(1..=3) };
        let words: Vec<_> = (0..count).map(|_| Self::word(random)).collect();
        let (word, small) = (Self::word(random), random.u8(1..=12));
        let date = format!("20{}-{small:02}-{:02}", random.u8(10..40), random.u8(1..=28));
        let time = format!("{:02}:{:02}:00Z", random.u8(..24), random.u8(..60));
        let plain = [
            words.join(" "),
            format!("{date}T{time}"),
            date,
            time,
            format!("https://example.com/{word}"),
            word.to_owned(),
            format!("{word}@example.com"),
            format!("192.0.2.{small}"),
            format!("2001:db8::{small}"),
            format!("P{small}D"),
        ];
        let first = random.usize(..self.hints.len().max(1));
        let hints =
            self.hints.iter().cycle().skip(first).take(MOST_GUESSES.min(self.hints.len() * 8));
        let guesses = plain.into_iter().chain(hints.map(|hint| example(hint, random)));
        guesses.map(|guess| serde_json::Value::from(guess).to_string().split_off(1))
    }

    /// Guesses at a whole output.
    pub fn wholes(&self, random: &mut Rng) -> Option<String> {
        self.hint(random).filter(|_| self.syntax == Syntax::Regex)
    }

    pub fn hint(&self, random: &mut Rng) -> Option<String> {
        Some(example(random.choice(&self.hints)?, random))
    }
}

fn collect_patterns(value: &serde_json::Value, patterns: &mut Vec<Hir>) {
    patterns.extend(value["pattern"].as_str().and_then(parse));
    let keys = value["patternProperties"].as_object().into_iter().flat_map(|map| map.keys());
    patterns.extend(keys.filter_map(|key| parse(key)));
    let members = value.as_object().into_iter().flat_map(|map| map.values());
    for inner in members.chain(value.as_array().into_iter().flatten()) {
        collect_patterns(inner, patterns);
    }
}

/// The dialect is not quite ECMA-262, which only costs a guess now and then.
fn parse(pattern: &str) -> Option<Hir> {
    ParserBuilder::new().build().parse(pattern).ok()
}

fn example(pattern: &Hir, random: &mut Rng) -> String {
    let (mut text, mut pending) = (String::new(), vec![pattern]);
    for _ in 0..LONGEST_GUESS {
        let Some(part) = pending.pop() else { break };
        match part.kind() {
            HirKind::Literal(literal) => text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(Class::Unicode(class)) => text.extend(plainest(class, random)),
            HirKind::Repetition(repeat) => {
                let count =
                    repeat.min.saturating_add(random.u32(..5)).min(repeat.max.unwrap_or(u32::MAX));
                pending
                    .extend(std::iter::repeat_n(&*repeat.sub, LONGEST_GUESS.min(count as usize)));
            }
            HirKind::Capture(group) => pending.push(&group.sub),
            HirKind::Concat(parts) => pending.extend(parts.iter().rev()),
            HirKind::Alternation(branches) => pending.extend(random.choice(branches)),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        }
    }
    text
}

/// A character of the class, from the most readable range that it meets.
fn plainest(class: &ClassUnicode, random: &mut Rng) -> Option<char> {
    let ranges = [('a', 'z'), ('A', 'Z'), ('0', '9'), (' ', '~'), ('\0', char::MAX)];
    ranges.into_iter().find_map(|(first, last)| {
        let mut common = ClassUnicode::new([ClassUnicodeRange::new(first, last)]);
        common.intersect(class);
        let range = random.choice(common.ranges())?;
        Some(random.char(range.start()..=range.end()))
    })
}
