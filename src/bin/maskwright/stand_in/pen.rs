//! One attempt at writing an output, a byte at a time.

use fastrand::Rng;
use maskwright::{MatchError, Matcher, Vocabulary};

use super::phrases::Phrases;
use crate::json_cursor::JsonCursor;
use crate::tokenizer::{allowed, is_allowed};

/// The lengths from which the pen heads for the end.
const LONG_JSON: usize = 400;
const LONG_TEXT: usize = 60;
const LONG_STRING: usize = 24;

pub struct Pen<'a> {
    matcher: Matcher,
    vocabulary: Vocabulary,
    /// The token that is each single byte.
    singles: [Option<u32>; 256],
    phrases: &'a Phrases,
    is_json: bool,
    random: Rng,
    /// After a failed attempt, the seed of a fixed liking for some bytes over others. Only a
    /// steady choice ends a recursion in which most branches recur.
    liking: Option<u64>,
    tokens: Vec<u32>,
    text: Vec<u8>,
    /// Where the last whole word ends.
    word_end: Option<usize>,
    cursor: JsonCursor,
}

impl<'a> Pen<'a> {
    pub fn new(
        matcher: Matcher,
        written: &[u32],
        phrases: &'a Phrases,
        is_json: bool,
        mut random: Rng,
        attempt: u32,
    ) -> Self {
        let vocabulary = matcher.grammar().compiler().vocabulary().clone();
        let mut pen = Self {
            singles: std::array::from_fn(|byte| Some(vocabulary.tokenize(&[byte as u8])?[0])),
            liking: (attempt > 0).then(|| random.u64(..)),
            matcher,
            vocabulary,
            phrases,
            is_json,
            random,
            tokens: Vec::new(),
            text: Vec::new(),
            word_end: None,
            cursor: JsonCursor::default(),
        };
        written.iter().for_each(|&token| pen.note(token));
        pen
    }

    /// Gives up when the output is not complete within `room` tokens.
    pub fn write(mut self, room: usize) -> Result<Option<Vec<u32>>, MatchError> {
        let mut mask = vec![0; self.vocabulary.mask_words()];
        while self.tokens.len() < room {
            if self.matcher.is_complete() && self.wants_to_end() {
                return Ok(Some(self.tokens));
            }
            self.matcher.fill_mask(&mut mask)?;
            let is_offered =
                |byte: &u8| self.singles[*byte as usize].is_some_and(|id| is_allowed(&mask, id));
            let bytes: Vec<u8> = (0..=u8::MAX).filter(is_offered).collect();
            if bytes.len() > 1 && self.write_phrase(&bytes)? {
                continue;
            }
            match self.choose(&bytes, &mask)? {
                Some(token) => self.take(token)?,
                None => return Ok(self.matcher.is_complete().then_some(self.tokens)),
            }
        }
        Ok(None)
    }

    fn wants_to_end(&mut self) -> bool {
        self.is_late()
            || self.random.usize(..if self.is_json { 3 } else { 24 }) < self.text.len().min(8)
    }

    fn is_late(&self) -> bool {
        let length = self.text.len() * if self.liking.is_some() { 8 } else { 1 };
        length > if self.is_json { LONG_JSON } else { LONG_TEXT }
    }

    /// Writes a whole string, word or literal, if one fits here.
    fn write_phrase(&mut self, bytes: &[u8]) -> Result<bool, MatchError> {
        let phrases = self.phrases;
        let mut random = self.random.fork();
        let in_string = self.cursor.string_length();
        if in_string == Some(0) {
            let is_key = self.cursor.in_key();
            return self.write_first(phrases.strings(is_key, &mut random));
        }
        if self.text.is_empty() && self.write_first(phrases.wholes(&mut random))? {
            return Ok(true);
        }
        let is_outside = in_string.is_none() && self.cursor.depth() == 0;
        if phrases.breaks_lines
            && is_outside
            && matches!(self.text.last(), Some(b'>' | b'}'))
            && self.write_first(["\n".to_owned()])?
        {
            return Ok(true);
        }
        let is_after_word = self.text.last().is_some_and(u8::is_ascii_alphanumeric);
        if in_string.is_none()
            && is_after_word
            && let Some(tag) = self.end_tag()?
        {
            let word = format!(" {}", Phrases::word(&mut random));
            if self.write_first([if random.bool() { tag.to_owned() } else { word }])? {
                return Ok(true);
            }
        }
        let is_stuck = match in_string {
            Some(length) => length > LONG_STRING && !bytes.contains(&b'"'),
            None => !self.is_json && self.is_late(),
        };
        if is_stuck && self.random.u8(..4) == 0 && self.write_first(phrases.hint(&mut random))? {
            return Ok(true);
        }
        let takes_words = (b'a'..=b'z').all(|letter| bytes.contains(&letter));
        let wants_word = match self.text.last() {
            Some(last) if last.is_ascii_alphabetic() => !self.is_late() && self.random.bool(),
            _ => !self.is_late() || self.random.bool(),
        };
        let gap = if self.text.last().is_some_and(u8::is_ascii_alphabetic) { " " } else { "" };
        let word = format!("{gap}{}", Phrases::word(&mut random));
        let is_written = takes_words && wants_word && self.write_first([word])?;
        if is_written {
            self.word_end = Some(self.text.len());
        }
        Ok(is_written)
    }

    /// Any tag passes as free text, so the right one is that after which no more text does.
    fn end_tag(&mut self) -> Result<Option<&'static str>, MatchError> {
        for &tag in &self.phrases.end_tags {
            let probe = tag.bytes().chain([1]);
            let tokens: Vec<_> = probe.map_while(|byte| self.singles[byte as usize]).collect();
            if self.matcher.validate(&tokens)? == tag.len() {
                return Ok(Some(tag));
            }
        }
        Ok(None)
    }

    fn write_first(
        &mut self,
        phrases: impl IntoIterator<Item = String>,
    ) -> Result<bool, MatchError> {
        for phrase in phrases {
            let tokens: Option<Vec<u32>> =
                phrase.bytes().map(|byte| self.singles[byte as usize]).collect();
            if let Some(tokens) = tokens.filter(|tokens| !tokens.is_empty())
                && self.matcher.validate(&tokens)? == tokens.len()
            {
                tokens.into_iter().try_for_each(|token| self.take(token))?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// None if only a stop token can follow.
    fn choose(&mut self, bytes: &[u8], mask: &[u32]) -> Result<Option<u32>, MatchError> {
        let is_special =
            |id: &u32| is_allowed(mask, *id) && !self.vocabulary.stop_tokens().contains(id);
        let specials =
            self.vocabulary.special_tokens().iter().map(|&(_, id)| id).filter(is_special);
        let specials: Vec<u32> = specials.collect();
        if !specials.is_empty() && (bytes.is_empty() || self.random.u8(..4) == 0) {
            return Ok(self.random.choice(specials));
        }
        let mut best = (f64::NEG_INFINITY, None);
        for &byte in bytes {
            let token = self.singles[byte as usize];
            // The largest of these quotients picks each byte in proportion to its weight.
            let mut score = self.weight(byte) / -self.random.f64().ln();
            if !self.is_json && self.is_late() && self.completes(token)? {
                score = f64::INFINITY;
            }
            if score > best.0 {
                best = (score, token);
            }
        }
        let is_complete = self.matcher.is_complete();
        let goes_on = |id: &u32| !(is_complete && self.vocabulary.stop_tokens().contains(id));
        Ok(best.1.or_else(|| self.random.choice(allowed(mask).filter(goes_on).collect::<Vec<_>>())))
    }

    fn completes(&mut self, token: Option<u32>) -> Result<bool, MatchError> {
        let Some(token) = token else { return Ok(false) };
        self.matcher.accept(token)?;
        let is_complete = self.matcher.is_complete();
        self.matcher.rollback(1).map(|()| is_complete)
    }

    fn weight(&self, byte: u8) -> f64 {
        let (last, is_late) = (self.text.last().copied().unwrap_or(0), self.is_late());
        let is_crowded = is_late || self.cursor.depth() > 4;
        let urge = if is_crowded { 1e4 } else { 1.0 };
        let weight = match (self.cursor.string_length(), byte) {
            (Some(length), b'"') => urge * (length * length) as f64 + 0.5,
            (Some(_), b'@' | b'.' | b':' | b'-' | b'/' | b'_') => 1.0,
            (None, b' ') if self.is_json => return if b":,".contains(&last) { 1e12 } else { 0.0 },
            (None, b'\t' | b'\n' | b'\r') if self.is_json => return 0.0,
            (None, b' ' | b'\t' | b'\n') if last.is_ascii_whitespace() => 0.01,
            (None, b'}' | b']') if b"{[".contains(&last) => urge * 0.2,
            (None, b'}' | b']' | b')' | b';') => urge * 8.0,
            (None, b',') if self.text.len() < LONG_JSON / 4 => 24.0,
            (None, b',') => 10.0,
            (None, b'"') => 8.0,
            (None, b'{' | b'[' | b'(') => 4.0 / urge,
            (None, b'\n') if is_late => 8.0,
            (None, b'\n') => 0.5,
            (None, b' ' | b'.' | b':' | b'=') => 1.0,
            (None, b'e' | b'E' | b'-') if self.is_json => 0.01,
            _ if byte.is_ascii_alphanumeric() && self.word_end == Some(self.text.len()) => 1e-3,
            (_, b'0'..=b'9' | b'a'..=b'z') => 1.0,
            (_, b'A'..=b'Z') => 0.3,
            (_, b'\\') => 1e-4,
            (_, b' '..=b'~') if is_late => 0.3,
            (_, b' '..=b'~') => 0.03,
            _ if self.liking.is_some() => 0.01,
            _ => 1e-6,
        };
        let liking =
            |seed: u64| Rng::with_seed(seed ^ (u64::from(last) << 8 | u64::from(byte))).f64();
        weight * self.liking.map_or(1.0, |seed| 1e3f64.powf(liking(seed)))
    }

    fn take(&mut self, token: u32) -> Result<(), MatchError> {
        self.matcher.accept(token)?;
        self.tokens.push(token);
        self.note(token);
        Ok(())
    }

    fn note(&mut self, token: u32) {
        for &byte in self.vocabulary.token_bytes(token) {
            // The quote in Gemma's marker opens no JSON string.
            if !(byte == b'"' && self.text.ends_with(b"<|")) {
                self.cursor.push(byte);
            }
            self.text.push(byte);
        }
    }
}
