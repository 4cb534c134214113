//! Vocabularies from raw tokens and from small files of each kind, whole and damaged.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use maskwright::{Vocabulary, VocabularyErrorKind as Kind, VocabularyOptions};
use serde_json::{Value, json};

fn read(content: impl AsRef<[u8]>) -> Vocabulary {
    Vocabulary::from_bytes(content, &VocabularyOptions::default()).unwrap()
}

fn refusal(content: impl AsRef<[u8]>) -> Kind {
    Vocabulary::from_bytes(content, &VocabularyOptions::default()).unwrap_err().kind()
}

/// Each id as its escaped text, as `!` and its name, or as an empty string.
fn listing(vocabulary: &Vocabulary) -> Vec<String> {
    let entry = |id| match (vocabulary.text(id), vocabulary.token_bytes(id)) {
        (Some(text), _) => text.escape_ascii().to_string(),
        (None, []) => String::new(),
        (None, name) => format!("!{}", String::from_utf8_lossy(name)),
    };
    (0..vocabulary.size() as u32).map(entry).collect()
}

fn folder(name: &str, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vocabulary").join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.join(name), content).unwrap());
    folder
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn byte_level_json() -> String {
    json!({
        "added_tokens": [
            {"id": 4, "content": "<|im_end|>", "special": true},
            {"id": 5, "content": "<tool_call>", "special": false},
            {"id": 7, "content": "é  ", "special": false},
        ],
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteLevel"}]},
        "model": {"vocab": {"Ġa": 0, "é": 1, "ĀġłŃĊ": 2, "</s>": 3}, "merges": []},
    })
    .to_string()
}

fn gguf(model: &str, tokens: &[(&str, u32)]) -> Vec<u8> {
    let string = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let key = |key: &str, kind: u8| [string(key), vec![kind, 0, 0, 0]].concat();
    let array = |kind: u8| [&[kind, 0, 0, 0][..], &(tokens.len() as u64).to_le_bytes()].concat();
    let texts: Vec<u8> = tokens.iter().flat_map(|token| string(token.0)).collect();
    let types: Vec<u8> = tokens.iter().flat_map(|token| token.1.to_le_bytes()).collect();
    [
        [b"GGUF\x03\0\0\0".to_vec(), 9_u64.to_le_bytes().to_vec(), 6_u64.to_le_bytes().to_vec()],
        [key("tokenizer.ggml.tokens", 9), array(8), texts.clone()],
        [key("tokenizer.ggml.merges", 9), array(8), texts],
        [key("tokenizer.ggml.scores", 9), array(6), types.clone()],
        [key("tokenizer.ggml.token_type", 9), array(5), types],
        [key("tokenizer.ggml.model", 8), string(model), vec![]],
        [key("tokenizer.ggml.eos_token_id", 4), vec![0; 4], vec![]],
    ]
    .concat()
    .concat()
}

const PIECES: [(&str, u32); 8] = [
    ("<stop>", 3),
    ("</s>", 4),
    ("<0x61>", 6),
    ("a", 1),
    ("▁a", 1),
    ("  ", 4),
    ("unused", 5),
    ("<unk>", 2),
];
const PIECES_LISTED: [&str; 8] = ["!<stop>", "!</s>", "a", "a", " a", "  ", "", "!<unk>"];

fn sentencepiece() -> Vec<u8> {
    let field = |tag: &[u8], bytes: &[u8]| [tag, &[bytes.len() as u8], bytes].concat();
    let piece = |&(text, kind): &(&str, u32)| {
        let score_and_type = vec![0x15, 0, 0, 0, 0, 0x18, kind as u8];
        field(b"\x0a", &[field(b"\x0a", text.as_bytes()), score_and_type].concat())
    };
    PIECES.iter().flat_map(piece).chain(field(b"\x12", &field(b"\xfa\x02", b"<stop>"))).collect()
}

fn tekken(special_tokens: Value) -> String {
    let token =
        |rank: u8| json!({"rank": rank, "token_bytes": BASE64_STANDARD.encode([b'a' + rank])});
    json!({
        "config": {"default_vocab_size": 5, "default_num_special_tokens": 3},
        "vocab": [token(0), token(1), token(2)],
        "special_tokens": special_tokens,
    })
    .to_string()
}

#[test]
fn special_tokens_stop_tokens_holes_and_padding_are_never_text() {
    let options = VocabularyOptions {
        special_tokens: vec![("<late>".into(), 5), ("<s>".into(), 1)],
        stop_tokens: Some(vec![5, 3, 5]),
        size: Some(7),
    };
    let vocabulary = Vocabulary::new(["a", "b", "", "c"], &options).unwrap();
    assert_eq!(listing(&vocabulary), ["a", "!<s>", "", "!c", "", "!<late>", ""]);
    assert_eq!(vocabulary.stop_tokens(), [3, 5]);
    assert_eq!(vocabulary.special_token("<late>"), Some(5));
    assert_eq!([7, 8, u32::MAX].map(|id| vocabulary.text(id)), [None; 3]);
    assert_eq!(vocabulary.tokenize(b"c"), None);
}

#[test]
fn contradictions_and_absurd_sizes_are_refused() {
    let kind = |token: &str, options| Vocabulary::new([token, token], &options).unwrap_err().kind();
    let none = VocabularyOptions::default;
    assert_eq!(kind("", none()), Kind::Invalid);
    assert_eq!(kind(&"a".repeat(1025), none()), Kind::Limit);
    assert_eq!(kind("a", VocabularyOptions { size: Some(1), ..none() }), Kind::Invalid);
    assert_eq!(kind("a", VocabularyOptions { size: Some(usize::MAX), ..none() }), Kind::Limit);
    assert_eq!(
        kind("a", VocabularyOptions { stop_tokens: Some(vec![2]), ..none() }),
        Kind::Invalid
    );
    let special_tokens = vec![("<s>".into(), u32::MAX)];
    assert_eq!(kind("a", VocabularyOptions { special_tokens, ..none() }), Kind::Limit);
    assert_eq!(Vocabulary::new(std::iter::repeat(""), &none()).unwrap_err().kind(), Kind::Limit);
}

#[test]
fn tokenize_finds_the_fewest_tokens() {
    let tokens = ["a", "ab", "bcd", "c", "d", "abx"];
    let vocabulary = Vocabulary::new(tokens, &VocabularyOptions::default()).unwrap();
    assert_eq!(vocabulary.tokenize(b"abcd"), Some(vec![0, 2]));
    assert_eq!(vocabulary.tokenize(b"abxab"), Some(vec![5, 1]));
    assert_eq!(vocabulary.tokenize(b""), Some(vec![]));
    assert_eq!(vocabulary.tokenize(b"abb"), None);
}

#[test]
fn byte_level_tokens_are_decoded_and_added_ones_are_literal() {
    let marked = format!("\u{feff}\r\n{}", byte_level_json());
    for content in [byte_level_json().into_bytes(), utf16(&marked), marked.into_bytes()] {
        let vocabulary = read(content);
        let expected = [
            " a",
            r"\xe9",
            r"\x00\x7f\xa0\xad\n",
            "</s>",
            "!<|im_end|>",
            "!<tool_call>",
            "",
            r"\xc3\xa9  ",
        ];
        assert_eq!(listing(&vocabulary), expected);
        assert_eq!(vocabulary.stop_tokens(), [4]);
    }
}

#[test]
fn ranks_and_configs_may_be_saved_in_utf16() {
    let ranks = utf16("\u{feff}YQ== 0\r\nYg== 1\r\n");
    let config = utf16("\u{feff}{\"eos_token_id\": 1}\r\n");
    let folder = folder("utf16", &[("a.tiktoken", &ranks), ("config.json", &config)]);
    let vocabulary = Vocabulary::load(folder, &VocabularyOptions::default()).unwrap();
    assert_eq!(listing(&vocabulary), ["a", "!b"]);
    assert_eq!(refusal(&ranks[..ranks.len() - 1]), Kind::Corrupt);
}

#[test]
fn byte_fallback_and_unigram_tokenizers_are_decoded() {
    let replace = json!({"type": "Replace", "pattern": {"String": "▁"}, "content": " "});
    let steps = json!([replace, {"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip"}]);
    let bpe = json!({
        "added_tokens": [{"id": 3, "content": "▁▁"}],
        "decoder": {"type": "Sequence", "decoders": steps},
        "model": {"vocab": {"<unk>": 0, "<0xFF>": 1, "▁a": 2}, "unk_token": "<unk>"},
    });
    assert_eq!(listing(&read(bpe.to_string())), ["!<unk>", r"\xff", " a", "  "]);
    let unigram = json!({
        "decoder": {"type": "Metaspace", "replacement": "▁"},
        "model": {"vocab": [["<unk>", 0.0], ["<0xFF>", -1.5], ["▁a", -2.0]], "unk_id": 0},
    });
    assert_eq!(listing(&read(unigram.to_string())), ["!<unk>", "<0xFF>", " a"]);
}

#[test]
fn tokenizers_without_fixed_bytes_and_other_files_are_refused() {
    let file = |decoder: &str, key: &str| {
        json!({"decoder": {"type": decoder}, "model": {"vocab": {"a": 0}, key: "##"}}).to_string()
    };
    for content in [
        file("WordPiece", "continuing_subword_prefix"),
        file("ByteLevel", "end_of_word_suffix"),
        file("CTC", "other"),
        file("Strip", "other"),
        r#"{"type": "object"}"#.into(),
        "[PAD]\n[UNK]\n".into(),
    ] {
        assert_eq!(refusal(&content), Kind::Unsupported, "{content}");
    }
    assert_eq!(refusal(gguf("bert", &PIECES)), Kind::Unsupported);
    let missing = Vocabulary::load("no such file", &VocabularyOptions::default()).unwrap_err();
    assert_eq!(missing.kind(), Kind::Io(std::io::ErrorKind::NotFound));
    assert!(missing.to_string().starts_with("no such file: "));
}

#[test]
fn gguf_and_sentencepiece_types_are_honoured() {
    for vocabulary in [read(gguf("llama", &PIECES)), read(sentencepiece())] {
        assert_eq!(listing(&vocabulary), PIECES_LISTED);
        assert_eq!(vocabulary.stop_tokens(), [0, 1]);
    }
    let tokens = [("<e>", 3), ("Ġ", 1), ("Ġ", 4), ("[PAD3]", 4), ("[PAD4]", 2), ("<|im_end|>", 1)];
    let vocabulary = read(gguf("gpt2", &tokens));
    assert_eq!(listing(&vocabulary), ["!<e>", " ", r"\xc4\xa0", "", "", "!<|im_end|>"]);
    assert_eq!(vocabulary.stop_tokens(), [0, 5]);
}

#[test]
fn some_names_stop_only_in_some_families() {
    let stops = |first, second| {
        read(gguf("llama", &[("<e>", 3), (first, 3), (second, 3), ("a", 1)])).stop_tokens().to_vec()
    };
    assert_eq!(stops("<|end|>", "<|user|>"), [0, 1]);
    assert_eq!(stops("<|end|>", "<|return|>"), [0, 2]);
    assert_eq!(stops("</s>", "<eos>"), [0, 2]);
}

#[test]
fn tekken_ids_follow_the_special_tokens() {
    assert_eq!(listing(&read(tekken(Value::Null))), ["!<unk>", "!<s>", "!</s>", "a", "b"]);
    let listed = read(tekken(json!([{"rank": 0, "token_str": "</s>"}])));
    assert_eq!(listing(&listed), ["!</s>", "!<SPECIAL_1>", "!<SPECIAL_2>", "a", "b"]);
    assert_eq!(listed.stop_tokens(), [0]);
}

#[test]
fn an_unknown_tiktoken_file_takes_its_special_tokens_from_the_caller() {
    let content = "YQ== 0\r\n/w== 2\r\n";
    assert_eq!(listing(&read(content)), ["a", "", r"\xff"]);
    assert!(read(content).stop_tokens().is_empty());
    let special_tokens = vec![("<|im_end|>".into(), 3)];
    let options = VocabularyOptions { special_tokens, ..Default::default() };
    assert_eq!(Vocabulary::from_bytes(content, &options).unwrap().stop_tokens(), [3]);
    assert_eq!(refusal("YQ== 0\nYg== 0\n"), Kind::Corrupt);
    assert_eq!(refusal("YQ== 0\nYg== 4000000000\n"), Kind::Limit);
}

#[test]
fn openai_files_get_their_special_tokens() {
    let cases = [
        (tiktoken_rs::cl100k_base().unwrap(), 100_256, 100_277, &[100_257][..]),
        (tiktoken_rs::o200k_harmony().unwrap(), 199_998, 201_088, &[199_999, 200_002, 200_012]),
    ];
    for (encoding, ranks, size, stop_tokens) in cases {
        let bytes = |id| encoding.decode_bytes(&[id]).unwrap();
        let line = |id| format!("{} {id}\n", BASE64_STANDARD.encode(bytes(id)));
        let lines: Vec<String> = (0..ranks).map(line).collect();
        let vocabulary = read(lines.concat());
        assert_eq!((vocabulary.size(), vocabulary.stop_tokens()), (size, stop_tokens));
        for (name, id) in vocabulary.special_tokens() {
            assert!(name == "<|endofprompt|>" || name.as_bytes() == bytes(*id), "{name}");
        }
        assert_eq!(refusal(lines[..5000].concat()), Kind::Corrupt);
    }
}

#[test]
fn config_files_give_added_tokens_stop_tokens_and_the_width() {
    let tokenizer = byte_level_json();
    let files: [(&str, &[u8]); 4] = [
        ("tokenizer.json", tokenizer.as_bytes()),
        ("config.json", br#"{"x": [Infinity], "eos_token_id": 0, "text_config": {"vocab_size": 40}}"#),
        ("generation_config.json", br#"{"eos_token_id": [5, -1]}"#),
        (
            "tokenizer_config.json",
            br#"{"model_max_length": 1000000000000000019884624838656, "eos_token": {"content": "<x>"},
                "added_tokens_decoder": {"9": {"content": "<x>"}, "40": {"content": "<image>"}}}"#,
        ),
    ];
    let model = folder("model", &files);
    for path in [model.clone(), model.join("tokenizer.json")] {
        let vocabulary = Vocabulary::load(path, &VocabularyOptions::default()).unwrap();
        assert_eq!((vocabulary.size(), vocabulary.stop_tokens()), (40, &[4, 5, 9][..]));
        assert_eq!(vocabulary.special_token("<image>"), None);
    }
    let options =
        VocabularyOptions { stop_tokens: Some(vec![]), size: Some(64), ..Default::default() };
    let vocabulary = Vocabulary::load(&model, &options).unwrap();
    assert_eq!((vocabulary.size(), vocabulary.stop_tokens()), (64, &[][..]));

    fs::write(model.join("config.json"), r#"{"vocab_size": 2}"#).unwrap();
    let error = Vocabulary::load(&model, &VocabularyOptions::default()).unwrap_err();
    assert_eq!(error.kind(), Kind::Invalid);
    fs::write(model.join("config.json"), r#"{"vocab_size": "#).unwrap();
    let error = Vocabulary::load(&model, &options).unwrap_err();
    assert_eq!((error.kind(), error.path()), (Kind::Corrupt, Some(&*model.join("config.json"))));
}

#[test]
fn a_folder_needs_exactly_one_tokenizer() {
    let load = |name, files| Vocabulary::load(folder(name, files), &VocabularyOptions::default());
    let file = gguf("llama", &PIECES);
    let files = [("a.gguf", &file[..]), ("b.gguf", &file[..])];
    assert_eq!(listing(&load("one", &files[..1]).unwrap()), PIECES_LISTED);
    assert_eq!(load("none", &[]).unwrap_err().kind(), Kind::Unsupported);
    assert_eq!(load("two", &files).unwrap_err().kind(), Kind::Unsupported);
}

fn whole_files() -> [Vec<u8>; 4] {
    [byte_level_json().into(), tekken(Value::Null).into(), gguf("llama", &PIECES), sentencepiece()]
}

#[test]
fn every_truncation_is_refused() {
    for file in whole_files() {
        for length in 0..file.len() {
            let kind = refusal(&file[..length]);
            assert!(kind == Kind::Corrupt || length < 20 && kind == Kind::Unsupported, "{length}");
        }
    }
}

#[test]
fn a_gguf_file_that_lies_about_a_length_is_refused() {
    let file = gguf("llama", &PIECES);
    let is_length = |at: &usize| (1..64).contains(&file[*at]) && file[at + 1..at + 8] == [0; 7];
    // The tensor count, before byte 16, is never used.
    let lengths: Vec<usize> = (16..file.len() - 12).filter(is_length).collect();
    assert!(lengths.len() > 20);
    for at in lengths {
        for lie in [1 << 20, 1 << 40, u64::MAX] {
            let mut file = file.clone();
            file[at..at + 8].copy_from_slice(&lie.to_le_bytes());
            assert!(matches!(refusal(file), Kind::Corrupt | Kind::Limit), "{at}");
        }
    }
}

#[test]
fn damaged_files_give_an_error_or_a_usable_vocabulary() {
    let mut random = fastrand::Rng::with_seed(1);
    for file in whole_files().into_iter().chain([b"YQ== 0\nYg== 1\nYWI= 2\n".to_vec()]) {
        for _ in 0..300 {
            let mut file = file.clone();
            let at = random.usize(..file.len());
            file[at] = random.u8(..);
            match Vocabulary::from_bytes(file, &VocabularyOptions::default()) {
                Ok(vocabulary) => {
                    let mut texts =
                        (0..vocabulary.size() as u32).filter_map(|id| vocabulary.text(id));
                    assert!(texts.all(|text| vocabulary.tokenize(text).unwrap().len() == 1));
                }
                Err(error) => assert!(!matches!(error.kind(), Kind::Io(_)), "{error}"),
            }
        }
    }
}
