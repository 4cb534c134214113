//! Real tokenizer files of every kind load with no option.

use std::path::Path;

use maskwright::{Vocabulary, VocabularyOptions};

/// The file, its size, its text tokens, their checksum and the stop tokens. The checksums come from
/// the makers' Python tokenizers, and for GGUF from a separate reader in Python.
const FILES: [(&str, usize, usize, u32, &[u32]); 12] = [
    ("llama3.tiktoken", 128_256, 128_000, 0x4813d4f1, &[128001, 128008, 128009]),
    ("llama4.tiktoken", 202_048, 200_000, 0x70b47aad, &[200001, 200007, 200008]),
    ("tekken.json", 131_072, 130_072, 0x4611d3d3, &[2]),
    ("mistral-v3.model", 32_768, 31_997, 0x1ee32929, &[2]),
    ("gpt2.tokenizer.json", 50_257, 50_256, 0x6fd7d453, &[50256]),
    ("smollm2.tokenizer.json", 49_152, 49_135, 0xaba8bd11, &[0, 2]),
    ("llama-bpe.gguf", 128_256, 128_000, 0x4813d4f1, &[128001, 128009]),
    ("llama-spm.gguf", 32_000, 31_997, 0x334aea25, &[2]),
    ("qwen2.gguf", 151_936, 151_643, 0xf1262e9b, &[151643, 151645]),
    ("gemma-4.gguf", 262_144, 262_120, 0xe6e943fe, &[1, 50, 106]),
    ("phi-3.gguf", 32_064, 31_997, 0x1255cc77, &[2, 32000, 32007]),
    ("gpt-neox.gguf", 50_432, 50_275, 0x0191b758, &[0]),
];

/// The CRC-32 of every id's text, each followed by the byte 0xff.
fn checksum(vocabulary: &Vocabulary) -> u32 {
    let mut crc = flate2::Crc::new();
    for id in 0..vocabulary.size() as u32 {
        crc.update(vocabulary.text(id).unwrap_or_default());
        crc.update(&[0xff]);
    }
    crc.sum()
}

fn load(name: &str) -> Vocabulary {
    let folder = std::env::var("MASKWRIGHT_VOCABULARIES").unwrap();
    Vocabulary::load(Path::new(&folder).join(name), &VocabularyOptions::default()).unwrap()
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn every_file_gives_its_makers_tokens() {
    for (name, size, texts, sum, stop_tokens) in FILES {
        let vocabulary = load(name);
        let found = (0..size as u32).filter_map(|id| vocabulary.text(id)).count();
        let actual = (vocabulary.size(), found, checksum(&vocabulary), vocabulary.stop_tokens());
        assert_eq!(actual, (size, texts, sum, stop_tokens), "{name}");
    }
}

#[test]
#[ignore = "needs MASKWRIGHT_VOCABULARIES"]
fn files_that_list_no_special_tokens_get_their_makers_names() {
    for (name, sum) in [
        ("llama3.tiktoken", 0x1e254f2f),
        ("llama4.tiktoken", 0x10070785),
        ("tekken.json", 0x3b07c74e),
    ] {
        let mut crc = flate2::Crc::new();
        for (token, id) in load(name).special_tokens() {
            crc.update(format!("{id}{token}").as_bytes());
        }
        assert_eq!(crc.sum(), sum, "{name}");
    }
}
