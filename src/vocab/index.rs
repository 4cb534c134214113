//! Bitmaps that pick out, with no walk, all tokens made of given symbols.
//!
//! Nearly every token is an optional space, one character of any kind, and then a word. So a token
//! is indexed by its *head*, the first character after that space, and its *body*, the rest. A head
//! beyond ASCII is also part of the body, since it is no single step of a walk over bytes.

use std::ops::Range;

use super::symbols::{GROUPS, NON_ASCII, SymbolTable, Symbols, members};
use super::trie::{NodeId, Trie};
use crate::bits::set_bit;
use crate::simd::{clear_from, or_into};

/// The highest limit on a token's characters that [`Index::select`] can apply.
pub(crate) const MAX_LENGTH_LIMIT: u32 = 128;

/// Tokens by head, body and length.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    /// The heads allowed at a token's start, and those allowed after its leading space.
    pub heads: [Symbols; 2],
    pub body: Symbols,
    /// The most characters in the whole token.
    pub max_length: Option<u32>,
}

/// What holds for the tokens at or under a node of the trie.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// The symbols in their bodies.
    pub bodies: Symbols,
    /// The characters of the longest.
    pub length: u32,
}

/// For each symbol, the tokens that have it in some role.
struct Family {
    /// Each bitmap holds the tokens that have any of its symbols. Groups come first.
    bitmaps: Vec<(Symbols, Box<[u32]>)>,
    counts: [u32; 128],
    /// The symbols whose count is not zero.
    used: Symbols,
}

impl Family {
    /// Few bitmaps whose union is the tokens that have any of `symbols`.
    fn cover(&self, symbols: Symbols) -> impl Iterator<Item = &[u32]> {
        let mut missing = symbols & self.used;
        self.bitmaps.iter().filter_map(move |(held, bitmap)| {
            let helps = held & !symbols == 0 && held & missing != 0;
            helps.then(|| {
                missing &= !held;
                &**bitmap
            })
        })
    }

    fn count(&self, symbols: Symbols) -> u32 {
        members(symbols).map(|symbol| self.counts[symbol]).sum()
    }
}

struct FamilyBuilder {
    /// Empty until a token has the symbol.
    bitmaps: Vec<Vec<u32>>,
    counts: [u32; 128],
    words: usize,
}

impl FamilyBuilder {
    fn new(words: usize) -> Self {
        Self { bitmaps: vec![Vec::new(); 128], counts: [0; 128], words }
    }

    fn add(&mut self, symbol: usize, token: u32) {
        self.bitmaps[symbol].resize(self.words, 0);
        set_bit(&mut self.bitmaps[symbol], token, true);
        self.counts[symbol] += 1;
    }

    fn finish(self) -> Family {
        let used = members(!0).filter(|&s| self.counts[s] > 0).fold(0, |used, s| used | 1 << s);
        let union = |group: Symbols| {
            let mut union = vec![0; self.words];
            members(group).for_each(|symbol| or_into(&mut union, &self.bitmaps[symbol]));
            (group, union.into())
        };
        let groups = GROUPS.iter().map(|group| group & used).filter(|group| group.count_ones() > 1);
        let mut bitmaps: Vec<_> = groups.map(union).collect();
        let singles = (0..).zip(self.bitmaps).filter(|(_, bitmap)| !bitmap.is_empty());
        bitmaps.extend(singles.map(|(symbol, bitmap)| (1 << symbol, bitmap.into())));
        Family { bitmaps, counts: self.counts, used }
    }
}

pub(crate) struct Index {
    pub symbols: SymbolTable,
    /// Without a leading space, and with one.
    heads: [Family; 2],
    bodies: Family,
    /// Entry `n` holds the tokens of more than `n` characters, up to `MAX_LENGTH_LIMIT`.
    longer: Vec<Box<[u32]>>,
    /// How many tokens have more than `n` characters, as long as some have.
    longer_counts: Vec<u32>,
    /// The two fields of each node's [`Summary`], apart so that they need no padding.
    bodies_under: Vec<Symbols>,
    length_under: Vec<u16>,
}

impl Index {
    pub(super) fn new<'a>(trie: &Trie, text: impl Fn(u32) -> &'a [u8], words: usize) -> Self {
        let symbols = SymbolTable::new();
        let mut heads = [FamilyBuilder::new(words), FamilyBuilder::new(words)];
        let mut bodies = FamilyBuilder::new(words);
        let mut by_length: Vec<Vec<u32>> = Vec::new();
        let mut bodies_under = vec![0; trie.node_count()];
        let mut length_under = vec![0; trie.node_count()];
        let mut token_symbols = Vec::new();
        // Children have higher ids than their parents.
        for node in (0..trie.node_count()).rev() {
            let (mut under, mut length) = (0, 0);
            for &token in trie.tokens_at(node as NodeId) {
                token_symbols.clear();
                symbols.read(text(token), &mut token_symbols);
                let spaced = usize::from(token_symbols[0] == b' ');
                if let Some((&head, body)) = token_symbols[spaced..].split_first() {
                    heads[spaced].add(head.into(), token);
                    under =
                        body.iter().fold(NON_ASCII & 1 << head, |all, symbol| all | 1 << symbol);
                    members(under).for_each(|symbol| bodies.add(symbol, token));
                }
                length = token_symbols.len();
                by_length.resize(by_length.len().max(length), Vec::new());
                by_length[length - 1].push(token);
            }
            let children = trie.children(node as NodeId);
            let children = children.start as usize..children.end as usize;
            bodies_under[node] = bodies_under[children.clone()].iter().fold(under, |a, b| a | b);
            length_under[node] =
                length_under[children].iter().fold(length as u16, |a, &b| a.max(b));
        }

        let (mut longer, mut longer_counts) = (Vec::new(), vec![0; by_length.len()]);
        let (mut bitmap, mut count) = (vec![0; words], 0);
        for (limit, tokens) in by_length.iter().enumerate().rev() {
            tokens.iter().for_each(|&token| set_bit(&mut bitmap, token, true));
            count += tokens.len() as u32;
            longer_counts[limit] = count;
            if limit <= MAX_LENGTH_LIMIT as usize {
                longer.push(bitmap.as_slice().into());
            }
        }
        longer.reverse();
        let (heads, bodies) = (heads.map(FamilyBuilder::finish), bodies.finish());
        Self { symbols, heads, bodies, longer, longer_counts, bodies_under, length_under }
    }

    /// Sets the selected tokens in `row`, which must be all zeros.
    pub fn select(&self, selection: &Selection, row: &mut [u32]) {
        for (family, heads) in self.heads.iter().zip(selection.heads) {
            family.cover(heads).for_each(|bitmap| or_into(row, bitmap));
        }
        let too_long = selection.max_length.and_then(|limit| {
            debug_assert!(limit <= MAX_LENGTH_LIMIT);
            self.longer.get(limit as usize).map(|bitmap| &**bitmap)
        });
        self.bodies
            .cover(!selection.body)
            .chain(too_long)
            .for_each(|bitmap| clear_from(row, bitmap));
    }

    /// How many tokens have one of these heads.
    pub fn count_heads(&self, spaced: bool, heads: Symbols) -> u32 {
        self.heads[usize::from(spaced)].count(heads)
    }

    /// The sum, over `symbols`, of how many tokens have each in their body.
    pub fn weight(&self, symbols: Symbols) -> u32 {
        self.bodies.count(symbols)
    }

    /// How many tokens have more than `length` characters.
    #[inline]
    pub fn count_longer(&self, length: u32) -> u32 {
        self.longer_counts.get(length as usize).copied().unwrap_or(0)
    }

    /// Describes the tokens at or under each of some nodes of the vocabulary's trie.
    #[inline]
    pub fn summaries(&self, nodes: Range<NodeId>) -> impl Iterator<Item = Summary> {
        let nodes = nodes.start as usize..nodes.end as usize;
        let both = self.bodies_under[nodes.clone()].iter().zip(&self.length_under[nodes]);
        both.map(|(&bodies, &length)| Summary { bodies, length: length.into() })
    }
}
