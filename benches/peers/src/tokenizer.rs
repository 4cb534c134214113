//! Llama 3: its vocabulary for each engine, and the tokenizer that splits the texts.

use std::path::Path;
use std::sync::Arc;

use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use maskwright::{Vocabulary, VocabularyOptions};
use tiktoken_rs::CoreBPE;

use crate::Result;

const STOP_TOKEN: u32 = 128_009;
const SPLIT_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub struct Llama3 {
    pub vocabulary: Vocabulary,
    merges: Arc<CoreBPE>,
}

impl Llama3 {
    pub fn load(folder: &Path) -> Result<Self> {
        let vocabulary = Self::load_vocabulary(folder)?;
        let ids = 0..vocabulary.size() as u32;
        let ranks = ids.filter_map(|id| Some((vocabulary.text(id)?.to_vec(), id))).collect();
        let merges = Arc::new(CoreBPE::new(ranks, Default::default(), SPLIT_PATTERN)?);
        Ok(Self { vocabulary, merges })
    }

    pub fn load_vocabulary(folder: &Path) -> Result<Vocabulary> {
        let options =
            VocabularyOptions { stop_tokens: Some(vec![STOP_TOKEN]), ..Default::default() };
        Ok(Vocabulary::load(folder.join("llama3.tiktoken"), &options)?)
    }

    pub fn split(&self, text: &str) -> Vec<u32> {
        self.merges.encode_ordinary(text)
    }

    /// Builds llguidance's trie. It gets the real tokenizer too, with which it forces tokens.
    pub fn for_llguidance(&self) -> TokEnv {
        let size = self.vocabulary.size() as u32;
        let spell = |id| match self.vocabulary.text(id) {
            Some(text) => text.to_vec(),
            None => [&[TokTrie::SPECIAL_TOKEN_MARKER], self.vocabulary.token_bytes(id)].concat(),
        };
        let words: Vec<_> = (0..size).map(spell).collect();
        let trie = TokTrie::from(&TokRxInfo::new(size, STOP_TOKEN), &words);
        Arc::new(Environment { trie, merges: self.merges.clone() })
    }
}

struct Environment {
    trie: TokTrie,
    merges: Arc<CoreBPE>,
}

impl TokenizerEnv for Environment {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.merges.encode_ordinary(text))
    }
}
