//! A server's decode loop, with a batch of requests, speculative drafts and forced bytes.
//!
//! Run it with `cargo run --example server`. Its two models are stand-ins that know their replies.

use std::error::Error;

use maskwright::{
    Compiler, JsonOptions, MatchError, Matcher, Vocabulary, VocabularyOptions, apply_mask,
};

/// A schema, and what the model would write if it were left alone.
const REQUESTS: [(&str, &str); 3] = [
    (
        r#"{"type": "object", "required": ["city", "temperature_in_celsius"], "properties":
            {"city": {"type": "string"}, "temperature_in_celsius": {"type": "integer"}}}"#,
        r#"{"city":"Port Louis","temperature_in_celsius":27.5}"#,
    ),
    (
        r#"{"type": "array", "items": {"enum": ["red", "green", "blue"]}, "maxItems": 2}"#,
        r#"["green","blue","red"]"#,
    ),
    (r#"{"type": "string", "format": "date"}"#, r#""2024-02-30""#),
];

const DRAFT_LENGTH: usize = 3;

/// Favours the tokens that go on with its reply, and after them those that close something.
struct Model<'a> {
    vocabulary: &'a Vocabulary,
    reply: &'a str,
}

impl Model<'_> {
    fn logits(&self, tokens: &[u32]) -> Vec<f32> {
        let written = tokens.iter().map(|&token| self.vocabulary.token_bytes(token).len()).sum();
        let rest = self.reply.as_bytes().get(written..).unwrap_or_default();
        let logit = |token| match self.vocabulary.text(token) {
            Some(text) if rest.starts_with(text) => text.len() as f32,
            Some(b"}" | b"]" | b"\"") => 0.5,
            Some(text) => -(text.len() as f32),
            None => 0.75,
        };
        (0..self.vocabulary.size() as u32).map(logit).collect()
    }

    /// A cheap guess at the next tokens, which knows nothing of the grammar.
    fn draft(&self, tokens: &[u32]) -> Vec<u32> {
        let mut all = tokens.to_vec();
        for _ in 0..DRAFT_LENGTH {
            all.push(sample(&self.logits(&all)));
        }
        all.split_off(tokens.len())
    }
}

fn sample(logits: &[f32]) -> u32 {
    (0..).zip(logits).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token)
}

/// Takes the tokens that the grammar leaves no choice about, without asking the model.
fn jump_forward(matcher: &mut Matcher, vocabulary: &Vocabulary) -> Result<(), MatchError> {
    // A real server splits the bytes with the model's own tokenizer.
    let mut tokens = vocabulary.tokenize(&matcher.forced_bytes()?).unwrap_or_default();
    // The model may want to join the last piece with what follows it.
    tokens.pop();
    for token in tokens {
        if !matcher.accept(token)? {
            break;
        }
    }
    Ok(())
}

/// One pass of the model for one request. `first_row` is the mask where the request stands.
fn decode_step(matcher: &mut Matcher, model: &Model, first_row: &[u32]) -> Result<(), MatchError> {
    let mut draft = model.draft(matcher.tokens());
    draft.truncate(matcher.validate(&draft)?);

    // One more row of the mask after each drafted token, and then back.
    let mut rows = first_row.repeat(1 + draft.len());
    for (&token, row) in draft.iter().zip(rows.chunks_mut(first_row.len()).skip(1)) {
        matcher.accept(token)?;
        matcher.fill_mask(row)?;
    }
    matcher.rollback(draft.len())?;

    // A real model gives the logits of all these positions at once.
    for (position, row) in rows.chunks(first_row.len()).enumerate() {
        let mut logits = model.logits(matcher.tokens());
        apply_mask(&mut logits, row)?;
        let token = sample(&logits);
        assert!(matcher.accept(token)?, "a token in the mask is always accepted");
        if matcher.is_stopped() || draft.get(position) != Some(&token) {
            break;
        }
    }
    Ok(())
}

/// The tokens of cl100k and a stop token. A server would call `Vocabulary::load`.
fn vocabulary() -> Result<Vocabulary, Box<dyn Error>> {
    const STOP: u32 = 100_256;
    let tokenizer = tiktoken_rs::cl100k_base()?;
    let tokens = (0..STOP).map(|token| tokenizer.decode_bytes(&[token]).unwrap_or_default());
    let options = VocabularyOptions {
        special_tokens: vec![("<|end|>".into(), STOP)],
        stop_tokens: Some(vec![STOP]),
        size: None,
    };
    Ok(Vocabulary::new(tokens, &options)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let vocabulary = &vocabulary()?;
    let compiler = Compiler::new(vocabulary.clone());
    // White space is a choice, so without it more bytes are forced.
    let options = JsonOptions { max_whitespace: 0, extra_keys: false, ..JsonOptions::default() };
    let mut batch = Vec::new();
    for (schema, reply) in REQUESTS {
        batch
            .push((compiler.json_schema(schema, &options)?.matcher(), Model { vocabulary, reply }));
    }

    let words = vocabulary.mask_words();
    let mut mask = vec![0; batch.len() * words];
    for pass in 1.. {
        let mut matchers: Vec<_> = batch.iter_mut().map(|(matcher, _)| matcher).collect();
        matchers.iter_mut().try_for_each(|matcher| jump_forward(matcher, vocabulary))?;
        compiler.fill_masks(&mut matchers, &mut mask)?;
        for ((matcher, model), row) in batch.iter_mut().zip(mask.chunks(words)) {
            decode_step(matcher, model, row)?;
        }
        for (matcher, _) in batch.extract_if(.., |(matcher, _)| matcher.is_stopped()) {
            let pieces: Vec<_> =
                matcher.tokens().iter().flat_map(|&id| vocabulary.text(id)).collect();
            let text = String::from_utf8(pieces.concat())?;
            println!("{text} ({} tokens in {pass} passes)", matcher.tokens().len());
        }
        if batch.is_empty() {
            break;
        }
    }
    Ok(())
}
