//! Generators that the tests of this folder share.

use std::io::{BufRead, BufReader};

use fastrand::Rng;
use serde_json::Value;

use super::language::Language;
use super::text::UNBOUNDED;
use crate::limits::Fuel;

/// Every text of up to `most` of these characters.
pub fn all_texts(chars: &str, most: usize) -> Vec<String> {
    let mut texts = vec![String::new()];
    let mut from = 0;
    for _ in 0..most {
        let longer =
            texts[from..].iter().flat_map(|text| chars.chars().map(move |c| format!("{text}{c}")));
        let longer: Vec<String> = longer.collect();
        from = texts.len();
        texts.extend(longer);
    }
    texts
}

/// A random pattern from the given atoms, assertions, group openers and quantifiers.
pub fn random_pattern(rng: &mut Rng, pieces: [&[&str]; 4], depth: usize) -> String {
    let [atoms, assertions, openers, quantifiers] = pieces;
    let pick = |rng: &mut Rng, from: &[&str]| from[rng.usize(..from.len())].to_owned();
    let mut pattern = String::new();
    for _ in 0..rng.usize(1..=4) {
        let term = match rng.usize(..10) {
            0 => "|".to_owned(),
            1 => pick(rng, assertions),
            2..5 if depth > 0 => pick(rng, openers) + &random_pattern(rng, pieces, depth - 1) + ")",
            _ => pick(rng, atoms),
        };
        let is_look = ["(?=", "(?!", "(?<"].iter().any(|opener| term.starts_with(opener));
        // The backtracker that serves as the oracle never returns from some loops nested three deep.
        let holds_loops = [")*", ")+", "){", ")?"].iter().any(|end| term.contains(end));
        pattern += &term;
        if term != "|" && !is_look && !holds_loops && !assertions.contains(&&term[..]) && rng.bool()
        {
            pattern += &pick(rng, quantifiers);
        }
    }
    pattern
}

/// A random text of a language that is not empty, aiming at up to `aim` characters.
pub fn random_text(language: &Language, aim: u32, rng: &mut Rng) -> String {
    let Language { dfa, mut min, mut max } =
        language.clone().prepared(&mut Fuel::default()).unwrap();
    let (mut text, mut state, mut left) = (String::new(), dfa.start(), rng.u32(..=aim));
    let mut favourite = None;
    loop {
        if min == 0 && dfa.is_accepting(state) && (left == 0 || max == 0) {
            return text;
        }
        (min, max) = (min.saturating_sub(1), if max == UNBOUNDED { max } else { max - 1 });
        let mut edges = dfa.edges(state).to_vec();
        edges.retain(|edge| dfa.can_finish(edge.target, min, max));
        rng.shuffle(&mut edges);
        // Runs of one class reach the limits on the length of a part.
        let repeated =
            edges.iter().find(|edge| Some(edge.class) == favourite && aim > 64 && rng.u8(..32) > 0);
        let edge = match left {
            0 => edges.iter().min_by_key(|edge| dfa.shortest(edge.target)),
            _ => repeated.or(edges.first()),
        };
        let Some(edge) = edge else { return text };
        let (low, high) = rng.choice(Vec::from_iter(dfa.class_ranges(edge.class))).unwrap();
        text.push(rng.char(low..=high));
        (state, left, favourite) = (edge.target, left.saturating_sub(1), Some(edge.class));
    }
}

/// The cases of a gzipped case file in the folder that `MASKWRIGHT_DATA` names.
pub fn cases(file: &str) -> impl Iterator<Item = Value> {
    let folder = std::env::var("MASKWRIGHT_DATA").expect("MASKWRIGHT_DATA is not set");
    let file = std::fs::File::open(std::path::Path::new(&folder).join(file)).unwrap();
    let lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines();
    lines.filter_map(|line| serde_json::from_str(&line.unwrap()).ok())
}
