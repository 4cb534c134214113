//! Random grammars against a parser that is too plain to be wrong.

use fastrand::Rng;
use maskwright::{Compiler, ErrorKind, Grammar};

use crate::{checked_mask, compiler_with};

const LETTERS: [char; 5] = ['a', 'b', 'c', ' ', 'é'];
/// Narrow and wide classes, with those of `LETTERS` that each holds.
const CLASSES: [(&str, &str); 5] =
    [("[ab]", "ab"), ("[a-z]", "abc"), ("[^a]", "bc é"), ("[b-zé]", "bcé"), ("[ \\t]", " ")];

#[derive(Clone)]
enum Node {
    Literal(String),
    Class(usize),
    Rule(usize),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat(Box<Node>, u32, Option<u32>),
}

fn word(random: &mut Rng, longest: usize) -> String {
    (0..random.usize(..=longest)).map(|_| LETTERS[random.usize(..LETTERS.len())]).collect()
}

impl Node {
    fn random(random: &mut Rng, rules: usize, depth: u32) -> Self {
        let parts = |random: &mut Rng| {
            (0..random.usize(2..4)).map(|_| Self::random(random, rules, depth - 1)).collect()
        };
        match random.u32(if depth == 0 { 0..6 } else { 2..14 }) {
            0 | 2 => Self::Literal(word(random, 2)),
            1 | 3 => Self::Class(random.usize(..CLASSES.len())),
            4 | 5 if rules == 0 => Self::Class(1),
            4 | 5 => Self::Rule(random.usize(..rules)),
            6..9 => Self::Sequence(parts(random)),
            9..12 => Self::Choice(parts(random)),
            _ => {
                let min = [0, 0, 0, 1, 1, 2, 3][random.usize(..7)];
                let max =
                    [None, None, Some(0), Some(1), Some(1), Some(2), Some(9)][random.usize(..7)];
                Self::Repeat(
                    Self::random(random, rules, depth - 1).into(),
                    min,
                    max.map(|more| min + more),
                )
            }
        }
    }

    /// GBNF and Lark differ only in that Lark puts a class between slashes.
    fn print(&self, slash: &str) -> String {
        let all = |parts: &[Self], between| {
            parts.iter().map(|part| part.print(slash)).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Literal(text) => format!("{text:?}"),
            Self::Class(index) => format!("{slash}{}{slash}", CLASSES[*index].0),
            Self::Rule(index) => format!("r{index}"),
            Self::Sequence(parts) => format!("({})", all(parts, " ")),
            Self::Choice(options) => format!("({})", all(options, " | ")),
            Self::Repeat(body, min, max) => {
                let max = max.map_or(String::new(), |max| max.to_string());
                format!("{}{{{min},{max}}}", body.print(slash))
            }
        }
    }
}

/// Finds every end of every rule from every start, by trying until nothing changes. Places are
/// bits, and the one after the text's last stands for "somewhere in what may come later".
struct Reference<'a> {
    text: Vec<char>,
    ignores_spaces: bool,
    rules: &'a [Node],
    ends: Vec<Vec<u64>>,
}

impl Reference<'_> {
    /// Whether `text` is in the language, and whether it starts a text that is.
    fn judge(rules: &[Node], ignores_spaces: bool, text: &str) -> (bool, bool) {
        let text: Vec<_> = text.chars().collect();
        let (length, ends) = (text.len(), vec![vec![0; text.len() + 2]; rules.len()]);
        let mut reference = Reference { text, ignores_spaces, rules, ends };
        loop {
            let before = reference.ends.clone();
            for (rule, start) in
                (0..rules.len()).flat_map(|rule| (0..length + 2).map(move |at| (rule, at)))
            {
                reference.ends[rule][start] = reference.after(&reference.rules[rule], 1 << start);
            }
            if reference.ends == before {
                let ends = reference.after(&Node::Rule(0), reference.after_gap(1));
                return (ends >> length & 1 == 1, ends >> length != 0);
            }
        }
    }

    fn after_char(&self, starts: u64, holds: impl Fn(char) -> bool) -> u64 {
        let matches =
            |&at: &usize| starts >> at & 1 == 1 && self.text.get(at).is_none_or(|&c| holds(c));
        (0..self.text.len() + 2)
            .filter(matches)
            .fold(0, |ends, at| ends | 2 << at.min(self.text.len()))
    }

    fn after_gap(&self, starts: u64) -> u64 {
        let more = starts | self.after_char(starts, |c| c == ' ');
        if self.ignores_spaces && more != starts { self.after_gap(more) } else { starts }
    }

    fn after(&self, node: &Node, starts: u64) -> u64 {
        match node {
            _ if starts == 0 => 0,
            Node::Literal(text) => self.after_gap(
                text.chars().fold(starts, |at, next| self.after_char(at, |c| c == next)),
            ),
            Node::Class(index) => {
                self.after_gap(self.after_char(starts, |c| CLASSES[*index].1.contains(c)))
            }
            Node::Rule(index) => {
                let ends = self.ends[*index].iter().enumerate();
                ends.filter(|(at, _)| starts >> at & 1 == 1).fold(0, |all, (_, ends)| all | ends)
            }
            Node::Sequence(parts) => parts.iter().fold(starts, |at, part| self.after(part, at)),
            Node::Choice(options) => {
                options.iter().fold(0, |all, option| all | self.after(option, starts))
            }
            Node::Repeat(body, min, max) => {
                let mut all = (0..*min).fold(starts, |at, _| self.after(body, at));
                for _ in *min..max.unwrap_or(u32::MAX) {
                    let more = all | self.after(body, all);
                    if std::mem::replace(&mut all, more) == more {
                        break;
                    }
                }
                all
            }
        }
    }
}

fn random_compiler(random: &mut Rng) -> Compiler {
    let mut words: Vec<_> = (0..60).map(|_| word(random, 5).into_bytes()).collect();
    words.extend([b"a\xc3".to_vec(), b"\xa9b".to_vec()]);
    words.retain(|word| word.len() > 1);
    compiler_with(&words)
}

/// Walks through the masks at random, forwards and back, and compares all that the matcher says.
fn compare(
    grammar: &Grammar,
    rules: &[Node],
    ignores_spaces: bool,
    random: &mut Rng,
    source: &str,
) {
    let vocabulary = grammar.compiler().vocabulary();
    let spelled = |token| {
        str::from_utf8(vocabulary.text(token)?)
            .ok()
            .filter(|text| text.chars().all(|c| LETTERS.contains(&c)))
    };
    let words: Vec<_> =
        (0..vocabulary.size() as u32).filter_map(|token| Some((token, spelled(token)?))).collect();
    let (mut matcher, mut pieces) = (grammar.matcher(), Vec::<&str>::new());
    for _ in 0..8 {
        let (text, mask) = (pieces.concat(), checked_mask(&mut matcher));
        let judge = |text: &str| Reference::judge(rules, ignores_spaces, text);
        assert_eq!(matcher.is_complete(), judge(&text).0, "{text:?} as a whole in\n{source}");
        let longer = (0..4).map(|_| words[random.usize(..words.len())]);
        for (token, word) in words.iter().copied().filter(|(_, word)| word.len() == 1).chain(longer)
        {
            let text = text.clone() + word;
            assert_eq!(mask.contains(&token), judge(&text).1, "{text:?} as a start in\n{source}");
        }
        let allowed: Vec<_> = words.iter().filter(|(token, _)| mask.contains(token)).collect();
        match random.choice(allowed) {
            Some(&(token, word)) if random.u32(..8) > 0 => {
                assert!(matcher.accept(token).unwrap());
                pieces.push(word);
            }
            _ => {
                let count = random.usize(..=pieces.len());
                matcher = matcher.fork();
                matcher.rollback(count).unwrap();
                pieces.truncate(pieces.len() - count);
            }
        }
    }
}

fn check_grammars(seed: u64, count: usize, is_lark: bool, make: impl Fn(&mut Rng) -> Vec<Node>) {
    let random = &mut Rng::with_seed(seed);
    let compiler = random_compiler(random);
    let mut compiled = 0;
    for _ in 0..count {
        let rules = make(random);
        let ignores_spaces = is_lark && random.bool();
        let (root, is, slash) = if is_lark { ("start", ":", "/") } else { ("root", "::=", "") };
        let mut source =
            format!("{root} {is} r0\n{}", if ignores_spaces { "%ignore \" \"\n" } else { "" });
        source.extend(
            rules
                .iter()
                .enumerate()
                .map(|(index, rule)| format!("r{index} {is} {}\n", rule.print(slash))),
        );
        match if is_lark { compiler.lark(&source) } else { compiler.gbnf(&source) } {
            Ok(grammar) => {
                compare(&grammar, &rules, ignores_spaces, random, &source);
                compiled += 1;
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{error} in\n{source}");
                assert!(!Reference::judge(&rules, ignores_spaces, "").1, "{error} in\n{source}");
            }
        }
    }
    assert!(compiled > count / 2);
}

fn nested_rules(random: &mut Rng) -> Vec<Node> {
    let count = random.usize(1..5);
    (0..count).map(|_| Node::random(random, count, 3)).collect()
}

#[test]
fn gbnf_agrees_with_the_reference() {
    check_grammars(1, 400, false, nested_rules);
}

#[test]
fn lark_agrees_with_the_reference() {
    check_grammars(2, 300, true, nested_rules);
}

#[test]
fn regular_grammars_agree_with_the_reference() {
    check_grammars(3, 300, false, |random| vec![Node::random(random, 0, 4)]);
}

/// Plain productions make every kind of recursion likely, and rules that can become loops.
#[test]
fn recursive_grammars_agree_with_the_reference() {
    check_grammars(4, 500, false, |random| {
        let (count, style) = (random.usize(1..5), random.u32(..4));
        let mut production = || {
            let rule = Node::Rule(random.usize(..count));
            let mut leaf = |rules| Node::random(random, rules, 0);
            Node::Sequence(match style {
                0 => vec![leaf(0), rule],
                1 => vec![rule, leaf(0)],
                _ => vec![leaf(count), leaf(count), leaf(count)][..style as usize].to_vec(),
            })
        };
        let mut rules: Vec<_> = (0..count).map(|_| vec![production(), production()]).collect();
        rules.iter_mut().for_each(|options| options.push(Node::random(random, count, 0)));
        rules.into_iter().map(Node::Choice).collect()
    });
}
