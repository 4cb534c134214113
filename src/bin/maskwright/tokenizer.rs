//! The vocabulary in use, and how texts are split into its tokens.

use std::cell::OnceCell;
use std::path::Path;

use fancy_regex::Regex;
use maskwright::{Grammar, Vocabulary, VocabularyOptions};
use rustc_hash::FxHashMap;
use tiktoken_rs::{O200K_BASE_PAT_STR, byte_pair_split};

use crate::failure::Failure;
use crate::terminal::{quoted, shortened};

const O200K: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k"));
const O200K_TEXTS: usize = 199_998;
/// `<|endoftext|>`, `<|return|>` and `<|call|>`.
const O200K_STOP_TOKENS: [u32; 3] = [199_999, 200_002, 200_012];
const CL100K_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const GPT2_PATTERN: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LONGEST_MARKER: usize = 64;
/// Merging takes quadratic time in the length of a word.
const LONGEST_WORD: usize = 4096;

pub struct Tokenizer {
    pub name: String,
    pub vocabulary: Vocabulary,
    merges: OnceCell<Option<Merges>>,
}

impl Tokenizer {
    pub fn load(path: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = path else { return Self::o200k() };
        let vocabulary = Vocabulary::load(path, &VocabularyOptions::default())?;
        Ok(Self { name: path.display().to_string(), vocabulary, merges: OnceCell::new() })
    }

    fn o200k() -> Result<Self, Failure> {
        let mut rest = O200K;
        let tokens: Vec<&[u8]> = std::iter::from_fn(|| {
            let length = *rest.split_off_first()?;
            rest.split_off(..usize::from(length))
        })
        .collect();
        let names = tokens[O200K_TEXTS..].iter().map(|name| String::from_utf8_lossy(name).into());
        let options = VocabularyOptions {
            special_tokens: names.zip(O200K_TEXTS as u32..).collect(),
            stop_tokens: Some(O200K_STOP_TOKENS.into()),
            size: None,
        };
        let vocabulary = Vocabulary::new(tokens, &options)?;
        Ok(Self { name: "o200k".into(), vocabulary, merges: OnceCell::new() })
    }

    /// Splits as the model's own tokenizer does where that is known, else into the fewest tokens.
    pub fn split(&self, text: &[u8]) -> Result<Vec<u32>, Failure> {
        let merges = self.merges.get_or_init(|| Merges::find(&self.vocabulary));
        let merged = merges.as_ref().and_then(|merges| merges.split(str::from_utf8(text).ok()?));
        merged.or_else(|| self.vocabulary.tokenize(text)).ok_or_else(|| {
            let text = quoted(shortened(&String::from_utf8_lossy(text), 60).as_bytes());
            Failure::Invalid(format!("the vocabulary has no tokens that spell {text}"))
        })
    }

    /// Like [`split`](Self::split), but the name of a special token stands for that token wherever
    /// the grammar takes it.
    pub fn split_for(&self, grammar: &Grammar, text: &[u8]) -> Result<Vec<u32>, Failure> {
        let (mut tokens, mut done) = (Vec::new(), 0);
        for start in 0..text.len() {
            let Some((marker, length)) = self.marker_at(&text[start..]).filter(|_| start >= done)
            else {
                continue;
            };
            let longer = [&tokens[..], &self.split(&text[done..start])?, &[marker]].concat();
            if grammar.matcher().validate(&longer)? == longer.len() {
                (tokens, done) = (longer, start + length);
            }
        }
        tokens.extend(self.split(&text[done..])?);
        Ok(tokens)
    }

    fn marker_at(&self, text: &[u8]) -> Option<(u32, usize)> {
        let [b'<' | b'[', ..] = text else { return None };
        let length = text.iter().take(LONGEST_MARKER).position(|byte| b">]".contains(byte))? + 1;
        Some((self.vocabulary.special_token(str::from_utf8(&text[..length]).ok()?)?, length))
    }
}

/// One token for each byte, whose id is the byte, and a stop token.
pub fn byte_vocabulary() -> Vocabulary {
    let options = VocabularyOptions {
        stop_tokens: Some(vec![256]),
        size: Some(257),
        special_tokens: Vec::new(),
    };
    Vocabulary::new((0..=u8::MAX).map(|byte| [byte]), &options).expect("the options fit the tokens")
}

/// The tokens that a mask allows, in ascending order.
pub fn allowed(mask: &[u32]) -> impl Iterator<Item = u32> {
    let bits = |(index, &word): (usize, &u32)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|&rest| rest != 0)
            .map(move |rest| index as u32 * 32 + rest.trailing_zeros())
    };
    mask.iter().enumerate().flat_map(bits)
}

pub fn is_allowed(mask: &[u32], token: u32) -> bool {
    mask[token as usize >> 5] >> (token & 31) & 1 == 1
}

pub fn count_allowed(mask: &[u32]) -> usize {
    mask.iter().map(|word| word.count_ones() as usize).sum()
}

/// A tokenizer in the manner of tiktoken: it cuts a text into words, and merges each word's bytes
/// in the order of the tokens' ids.
struct Merges {
    words: Regex,
    ranks: FxHashMap<Vec<u8>, u32>,
}

impl Merges {
    /// A tiktoken file does not give its pattern for words. The number of tokens tells the
    /// families apart: GPT-2; cl100k and Llama 3; o200k and Llama 4.
    fn find(vocabulary: &Vocabulary) -> Option<Self> {
        let texts = (0..).map_while(|id| Some((vocabulary.text(id)?, id)));
        let count = texts.clone().count();
        let pattern = match count {
            50_256 => GPT2_PATTERN,
            100_256 | 128_000 => CL100K_PATTERN,
            O200K_TEXTS | 200_000 => O200K_BASE_PAT_STR,
            _ => return None,
        };
        let mut ranks = FxHashMap::with_capacity_and_hasher(count, Default::default());
        ranks.extend(texts.map(|(text, id)| (text.to_vec(), id)));
        Some(Self { words: Regex::new(pattern).ok()?, ranks })
    }

    fn split(&self, text: &str) -> Option<Vec<u32>> {
        let mut tokens = Vec::new();
        for word in self.words.find_iter(text) {
            let word = word.ok()?.as_str().as_bytes();
            match self.ranks.get(word) {
                Some(&token) => tokens.push(token),
                None if (2..=LONGEST_WORD).contains(&word.len()) => {
                    for piece in byte_pair_split(word, &self.ranks) {
                        tokens.push(*self.ranks.get(piece)?);
                    }
                }
                None => return None,
            }
        }
        Some(tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_vocabulary_splits_as_tiktoken_does() {
        let Ok(ours) = Tokenizer::load(None) else { panic!("o200k loads") };
        let theirs = tiktoken_rs::o200k_harmony().unwrap();
        let text =
            [include_str!("tokenizer.rs"), "城市名 مرحبا 🦀🦀 I'LL <|end|>\r\n\t  x"].concat();
        assert_eq!(ours.split(text.as_bytes()).ok(), Some(theirs.encode_ordinary(&text)));
        assert_eq!(ours.vocabulary.special_token("<|call|>"), Some(200_012));
        assert_eq!(ours.vocabulary.size(), 201_088);
    }
}
