//! Splits the allowed tokens into classes: two are of one class if they are in all the same sets.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::classes::Classes;
use crate::bits::get_bit;
use crate::mask::token_set::TokenSet;
use crate::simd::clear_from;

/// The tokens that take one way through a machine's parts.
#[derive(Clone, Copy, Default)]
pub(super) struct Way {
    /// It passes a text that will be taken, so its tokens may leave different fillers free.
    pub takes_text: bool,
    /// That text may stand for a filler in other bytes, as `1.0` does for `1`.
    pub may_respell: bool,
}

/// What the tokens of a wide class have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// They are in no set.
    None,
    /// They end in the same lexemes, which are not all sorted.
    Lexemes,
    /// They end in one lexeme, so their completions differ only in the text that finishes it.
    Lexeme,
    Completion,
}

#[derive(Clone, Copy, Default)]
struct Class {
    way: Way,
    /// The last set that split it, and the class that its tokens there went to.
    split: (u32, u32),
}

/// Sets of which some are bitmaps.
struct Wide {
    classes: Arc<Classes>,
    /// These sets, or others with them, sort the tokens.
    is_sorted: bool,
    way: Way,
}

pub(super) struct Partition<'a> {
    row: &'a [u32],
    /// The tokens of small sets, each with its class.
    listed: Vec<(u32, u32)>,
    places: FxHashMap<u32, u32>,
    classes: Vec<Class>,
    set_count: u32,
    lexemes: Vec<Wide>,
    named: Vec<TokenSet>,
}

fn bitmaps(sets: &[TokenSet]) -> impl Iterator<Item = &[u32]> {
    sets.iter().filter_map(|set| match set {
        TokenSet::Dense(bits) => Some(&**bits),
        TokenSet::Sparse(_) => None,
    })
}

/// Each with whether it is sorted. A token can be in several sets of one lexeme: a trie of tails
/// holds it once for each exit.
fn wide_sets<'a>(
    lexemes: &'a [Wide],
    named: &'a [TokenSet],
) -> impl Iterator<Item = (&'a [u32], bool, Way)> {
    let lexemes = lexemes.iter().flat_map(|Wide { classes, is_sorted, way }| {
        bitmaps(&classes.inside).map(|set| (set, *is_sorted, *way))
    });
    lexemes.chain(bitmaps(named).map(|set| (set, true, Way::default())))
}

impl<'a> Partition<'a> {
    /// Of the tokens in `row`, with no sets yet.
    pub fn new(row: &'a [u32]) -> Self {
        Self {
            row,
            listed: Vec::with_capacity(256),
            places: FxHashMap::with_capacity_and_hasher(512, Default::default()),
            classes: vec![Class::default()],
            set_count: 0,
            lexemes: Vec::new(),
            named: Vec::new(),
        }
    }

    pub fn add_set(&mut self, tokens: &[u32], way: Way) {
        self.set_count += 1;
        for &token in tokens.iter().filter(|&&token| get_bit(self.row, token)) {
            let index = *self.places.entry(token).or_insert_with(|| {
                self.listed.push((token, 0));
                self.listed.len() as u32 - 1
            });
            self.split(index as usize, way);
        }
    }

    pub fn add_singly(&mut self, tokens: &[u32]) {
        let row = self.row;
        for &token in tokens.iter().filter(|&&token| get_bit(row, token)) {
            self.add_set(&[token], Way::default());
        }
    }

    pub fn add_lexeme(&mut self, classes: &Arc<Classes>, is_sorted: bool, way: Way) {
        for set in &classes.inside {
            if let TokenSet::Sparse(tokens) = set {
                self.add_set(tokens, way);
            }
        }
        if bitmaps(&classes.inside).next().is_some() {
            self.lexemes.push(Wide { classes: classes.clone(), is_sorted, way });
        }
    }

    pub fn add_named(&mut self, tokens: Vec<u32>) {
        match TokenSet::new(tokens, self.row.len()) {
            TokenSet::Sparse(tokens) => self.add_set(&tokens, Way::default()),
            set => self.named.push(set),
        }
    }

    /// Splits the listed tokens by the bitmaps, once all sets are there.
    pub fn finish(&mut self) {
        let (lexemes, named) = (std::mem::take(&mut self.lexemes), std::mem::take(&mut self.named));
        for (bits, is_sorted, way) in wide_sets(&lexemes, &named) {
            self.set_count += 1;
            for index in 0..self.listed.len() {
                if get_bit(bits, self.listed[index].0) {
                    // An unsorted set tells of no two tokens that they are alike.
                    self.set_count += u32::from(!is_sorted);
                    self.split(index, way);
                }
            }
        }
        (self.lexemes, self.named) = (lexemes, named);
    }

    /// Moves a listed token to the part of its class that lies in the newest set.
    fn split(&mut self, index: usize, way: Way) {
        let class = self.listed[index].1 as usize;
        if self.classes[class].split.0 != self.set_count {
            self.classes[class].split = (self.set_count, self.classes.len() as u32);
            self.classes.push(Class { way: self.classes[class].way.and(way), split: (0, 0) });
        }
        self.listed[index].1 = self.classes[class].split.1;
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The tokens that are in some small set, each with its class.
    pub fn listed(&self) -> impl Iterator<Item = (u32, usize, Way)> {
        let listed = self.listed.iter().map(|&(token, class)| (token, class as usize));
        listed.map(|(token, class)| (token, class, self.classes[class].way))
    }

    /// Moves from `rest`, where no token is listed, to `class` those in the same sets as `token`.
    pub fn take_class(
        &self,
        token: u32,
        rest: &mut [u32],
        class: &mut Vec<u32>,
    ) -> (Likeness, Way) {
        (*rest).clone_into(class);
        let (mut count, mut are_sorted, mut ways) = (0, true, Way::default());
        for (set, is_sorted, way) in wide_sets(&self.lexemes, &self.named) {
            if get_bit(set, token) {
                keep_only(class, set);
                (count, are_sorted, ways) = (count + 1, are_sorted && is_sorted, ways.and(way));
            } else {
                clear_from(class, set);
            }
        }
        clear_from(rest, class);
        let likeness = match count {
            0 => Likeness::None,
            _ if are_sorted => Likeness::Completion,
            1 => Likeness::Lexeme,
            _ => Likeness::Lexemes,
        };
        (likeness, ways)
    }
}

impl Way {
    pub fn and(self, other: Self) -> Self {
        Self {
            takes_text: self.takes_text || other.takes_text,
            may_respell: self.may_respell || other.may_respell,
        }
    }
}

fn keep_only(row: &mut [u32], set: &[u32]) {
    row.iter_mut().zip(set).for_each(|(word, set)| *word &= set);
}
