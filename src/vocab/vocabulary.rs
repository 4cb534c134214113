//! The tokens of a model, and what each may be used for.

use std::fmt;
use std::sync::Arc;

use hashbrown::HashMap;

use super::error::VocabularyError;
use super::index::Index;
use super::trie::Trie;

/// The longest token, in bytes. The longest in use has 512.
const MAX_TOKEN_BYTES: usize = 1024;
/// The most ids: 8 times those of the largest vocabulary in use.
const MAX_SIZE: usize = 1 << 21;
/// The most bytes of all tokens together. The trie and the index may take about 50 bytes for each.
const MAX_TOTAL_BYTES: usize = 1 << 24;

/// What a list of tokens or a tokenizer file does not say, or says wrongly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VocabularyOptions {
    /// Tokens that are never text, by name and id. They are added to those that a file names.
    pub special_tokens: Vec<(String, u32)>,
    /// The tokens that end the output. They replace those that a file names.
    pub stop_tokens: Option<Vec<u32>>,
    /// The width of the model's logits. The default is one more than the highest id.
    pub size: Option<usize>,
}

/// The bytes of every token of a model, with an index over them. Clones share the data.
///
/// ```
/// use maskwright::{Vocabulary, VocabularyOptions};
///
/// let options = VocabularyOptions {
///     special_tokens: vec![("<end>".into(), 3)],
///     stop_tokens: Some(vec![3]),
///     size: Some(64),
/// };
/// let vocabulary = Vocabulary::new(["a", "b", "ab"], &options)?;
/// assert_eq!(vocabulary.text(2), Some(&b"ab"[..]));
/// assert_eq!(vocabulary.text(3), None);
/// assert_eq!(vocabulary.mask_words(), 2);
/// # Ok::<(), maskwright::VocabularyError>(())
/// ```
#[derive(Clone)]
pub struct Vocabulary(Arc<Shared>);

struct Shared {
    texts: Texts,
    /// The bytes of the special and stop tokens.
    names: HashMap<u32, Box<[u8]>>,
    /// Sorted by id. An id may have several names.
    special_tokens: Vec<(String, u32)>,
    special_ids: HashMap<String, u32>,
    stop_tokens: Vec<u32>,
    longest_token: u32,
    trie: Trie,
    index: Index,
}

/// The text of each id, end to end. An id that is not text has none.
struct Texts {
    bytes: Vec<u8>,
    /// Where each id's text starts, and where the last one ends.
    offsets: Vec<u32>,
}

impl Texts {
    fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn get(&self, id: u32) -> Option<&[u8]> {
        let &[start, end, ..] = self.offsets.get(id as usize..)? else { return None };
        (start < end).then(|| &self.bytes[start as usize..end as usize])
    }

    fn iter(&self) -> impl Iterator<Item = (&[u8], u32)> {
        (0..self.len() as u32).filter_map(|id| Some((self.get(id)?, id)))
    }

    fn push(&mut self, text: &[u8]) -> Result<(), VocabularyError> {
        let id = self.len();
        check_size(id + 1)?;
        if text.len() > MAX_TOKEN_BYTES {
            let length = text.len();
            return Err(VocabularyError::limit(
                &format!("token {id} has {length} bytes"),
                MAX_TOKEN_BYTES,
            ));
        }
        if self.bytes.len() + text.len() > MAX_TOTAL_BYTES {
            return Err(VocabularyError::limit(
                "the tokens have too many bytes in all",
                MAX_TOTAL_BYTES,
            ));
        }
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len() as u32);
        Ok(())
    }
}

pub(super) fn check_size(size: usize) -> Result<(), VocabularyError> {
    if size > MAX_SIZE {
        return Err(VocabularyError::limit(
            &format!("the vocabulary would have {size} ids"),
            MAX_SIZE,
        ));
    }
    Ok(())
}

impl Vocabulary {
    /// Builds a vocabulary from the bytes of each token, in the order of their ids.
    ///
    /// An empty entry is a hole. Special tokens may lie inside the list or after its end.
    pub fn new(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        options: &VocabularyOptions,
    ) -> Result<Self, VocabularyError> {
        let mut special_tokens = options.special_tokens.clone();
        let mut stop_tokens = options.stop_tokens.clone().unwrap_or_default();
        stop_tokens.sort_unstable();
        stop_tokens.dedup();

        let mut names = HashMap::<u32, Box<[u8]>>::new();
        let mut special_ids = HashMap::new();
        special_tokens.retain(|(name, id)| {
            names.entry(*id).or_insert_with(|| name.as_bytes().into());
            special_ids.try_insert(name.clone(), *id).is_ok()
        });
        special_tokens.sort_by_key(|&(_, id)| id);

        let mut texts = Texts { bytes: Vec::new(), offsets: vec![0] };
        for (id, token) in (0..).zip(tokens) {
            let token = token.as_ref();
            if stop_tokens.binary_search(&id).is_ok() {
                names.entry(id).or_insert_with(|| token.into());
            }
            texts.push(if names.contains_key(&id) { &[] } else { token })?;
        }

        let needed = names.keys().fold(texts.len(), |most, &id| most.max(id as usize + 1));
        let size = options.size.unwrap_or(needed);
        check_size(size)?;
        if size < needed {
            return Err(VocabularyError::invalid(format!(
                "the size is {size}, but token {} exists",
                needed - 1
            )));
        }
        if let Some(id) = stop_tokens.last().filter(|&&id| id as usize >= size) {
            return Err(VocabularyError::invalid(format!(
                "stop token {id} is not below the size, {size}"
            )));
        }
        if texts.bytes.is_empty() {
            return Err(VocabularyError::invalid("the vocabulary has no text token"));
        }

        let longest_token = texts.iter().map(|(text, _)| text.len() as u32).max().unwrap_or(0);
        let trie = Trie::new(texts.iter().collect());
        let text_words = texts.iter().last().map_or(0, |(_, id)| id as usize / 32 + 1);
        let index = Index::new(&trie, |id| texts.get(id).unwrap_or_default(), text_words);
        texts.offsets.resize(size + 1, texts.bytes.len() as u32);
        Ok(Self(Arc::new(Shared {
            texts,
            names,
            special_tokens,
            special_ids,
            stop_tokens,
            longest_token,
            trie,
            index,
        })))
    }

    /// The number of ids, holes and padding included: the width of the logits.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.texts.len()
    }

    /// The number of 32-bit words in one row of a mask.
    #[inline]
    pub fn mask_words(&self) -> usize {
        self.size().div_ceil(32)
    }

    /// The tokens that end the output, in ascending order.
    #[inline]
    pub fn stop_tokens(&self) -> &[u32] {
        &self.0.stop_tokens
    }

    /// The bytes that a token adds to the output. Special tokens, stop tokens, holes, padding and
    /// ids out of range are never text, and give `None`.
    #[inline]
    pub fn text(&self, id: u32) -> Option<&[u8]> {
        self.0.texts.get(id)
    }

    /// A token's text, or the name of a special or stop token. Empty for any other id.
    pub fn token_bytes(&self, id: u32) -> &[u8] {
        self.text(id).or_else(|| self.0.names.get(&id).map(|name| &**name)).unwrap_or_default()
    }

    /// The id of the special token with this name.
    pub fn special_token(&self, name: &str) -> Option<u32> {
        self.0.special_ids.get(name).copied()
    }

    /// The names and ids of the special tokens, in the order of their ids.
    pub fn special_tokens(&self) -> &[(String, u32)] {
        &self.0.special_tokens
    }

    /// Splits a text into the fewest text tokens, or gives `None` if no tokens spell it.
    ///
    /// The model's own tokenizer may split it otherwise. Among equal splits, earlier tokens are
    /// the longer ones; among tokens with the same bytes, the highest id wins, since byte-fallback
    /// tokens come first in a vocabulary and models seldom use them.
    pub fn tokenize(&self, text: &[u8]) -> Option<Vec<u32>> {
        #[derive(Clone, Copy)]
        struct Split {
            count: usize,
            first: u32,
            rest: usize,
        }
        let trie = self.trie();
        let mut best: Vec<Option<Split>> = vec![None; text.len()];
        best.push(Some(Split { count: 0, first: 0, rest: 0 }));
        for start in (0..text.len()).rev() {
            for (rest, node) in (start + 1..).zip(trie.path(&text[start..])) {
                if let (Some(&first), Some(after)) = (trie.tokens_at(node).last(), best[rest])
                    && best[start].is_none_or(|known| after.count < known.count)
                {
                    best[start] = Some(Split { count: after.count + 1, first, rest });
                }
            }
        }
        let splits = std::iter::successors(Some(best[0]?), |split| best[split.rest]);
        Some(splits.take_while(|split| split.count > 0).map(|split| split.first).collect())
    }

    /// The trie of all text tokens.
    #[inline]
    pub(crate) fn trie(&self) -> &Trie {
        &self.0.trie
    }

    #[inline]
    pub(crate) fn index(&self) -> &Index {
        &self.0.index
    }

    /// The length of the longest text token, in bytes.
    #[inline]
    pub(crate) fn longest_token(&self) -> u32 {
        self.0.longest_token
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary")
            .field("size", &self.size())
            .field("stop_tokens", &self.stop_tokens())
            .finish_non_exhaustive()
    }
}
