//! A short way to end arguments in tags: the JSON machine's completion, translated.

use std::ops::Range;

use super::step::PYTHON;
use super::style::Head;
use super::{Cursor, Phase, Store, Tagged};
use crate::automaton::spelling::{Decoded, Pending, Spelling};
use crate::json::completion::fresh_members;
use crate::json::nodes::Case;
use crate::json::store::{self, Mode};
use crate::mask::budget::BudgetCache;
use crate::mask::completion::{Bound, Completion};
use crate::mask::machine::Machine;

#[derive(Default)]
struct Draft {
    text: Vec<u8>,
    /// The parts of the text that are tags.
    markup: Vec<Range<usize>>,
    /// A value has begun, and its end tag is due.
    is_in_value: bool,
    /// It has a raw string that is not empty, which might be read as JSON or as an end tag.
    has_raw_text: bool,
}

impl Draft {
    fn push_markup(&mut self, text: &str, from: u8) {
        let start = self.text.len();
        self.text.extend_from_slice(&text.as_bytes()[from.into()..]);
        self.markup.push(start..self.text.len());
    }
}

impl Head {
    fn takes(&self, first: u8) -> bool {
        if first == b'"' { self.is_raw } else { self.json.contains(first) }
    }
}

impl Tagged<'_> {
    pub(super) fn complete(self, store: &mut Store, at: Cursor, out: &mut Completion) -> bool {
        let mut drafts = Vec::new();
        for index in 0..at.count() {
            self.add_drafts(store, at.reading(store, index), out, &mut drafts);
        }
        drafts.sort_by_key(|draft| draft.text.len());
        let is_taken = |draft: &Draft| {
            if at.count() == 1 && !draft.has_raw_text {
                return true;
            }
            let end = draft.text.iter().try_fold(at, |at, &byte| self.step(store, at, byte, false));
            end.is_some_and(|end| self.can_end(store, end))
        };
        drafts.into_iter().find(is_taken).is_some_and(|draft| self.write(&draft, out))
    }

    /// Appends a draft, with its markers as tokens.
    fn write(self, draft: &Draft, out: &mut Completion) -> bool {
        let mut done = 0;
        for tag in draft.markup.iter().filter(|_| !self.tags.markers.is_empty()) {
            for start in tag.clone() {
                let mut markers = self.tags.markers.iter();
                let marker = markers
                    .find(|marker| draft.text[start..tag.end].starts_with(marker.0.as_bytes()));
                if let Some((name, token)) = marker.filter(|_| start >= done) {
                    out.bytes.extend_from_slice(&draft.text[done..start]);
                    out.push_named(std::iter::once(*token));
                    done = start + name.len();
                }
            }
        }
        out.bytes.extend_from_slice(&draft.text[done..]);
        out.is_within_limit()
    }

    /// The JSON machine's completion. `out` lends its space, and keeps the leeway.
    fn json_rest(
        self,
        store: &mut Store,
        at: store::Cursor,
        out: &mut Completion,
    ) -> Option<Vec<u8>> {
        let start = out.bytes.len();
        let is_written = self.json.write_completion(&mut store.json, at, out);
        Some(out.bytes.split_off(start)).filter(|_| is_written)
    }

    /// Adds the drafts of one reading.
    fn add_drafts(
        self,
        store: &mut Store,
        at: Cursor,
        out: &mut Completion,
        drafts: &mut Vec<Draft>,
    ) {
        let (style, mut draft) = (self.style, Draft::default());
        match at.phase {
            Phase::Between { .. } | Phase::Key => {}
            Phase::Open { read } => draft.push_markup(style.open, read),
            Phase::Close { read, .. } => draft.push_markup(style.close, read),
            Phase::Json | Phase::Raw(_) => draft.is_in_value = true,
            Phase::Python { word, read } => {
                draft.text.extend_from_slice(&PYTHON[word as usize].0.as_bytes()[read.into()..]);
                draft.is_in_value = true;
            }
            Phase::Head { live, read } => {
                for (_, head) in
                    style.heads.iter().enumerate().filter(|head| live >> head.0 & 1 == 1)
                {
                    drafts.extend(self.draft_value(store, at.json, head, read, out));
                }
                return;
            }
            Phase::Pad { head } | Phase::Start { head } => {
                let head = &style.heads[head as usize];
                let is_raw = head.is_raw && matches!(at.phase, Phase::Pad { .. });
                let read = head.text.len() as u8;
                return drafts.extend(self.draft_value(
                    store,
                    at.json,
                    &Head { is_raw, ..*head },
                    read,
                    out,
                ));
            }
            Phase::Plain
            | Phase::RawEnd(_)
            | Phase::UnknownClose
            | Phase::Unsure
            | Phase::Several { .. } => return,
        }
        let json = self.json_rest(store, at.json, out);
        drafts.extend(json.and_then(|json| self.translate(store, at.json, &json, draft)));
    }

    /// The draft from inside `head`, with the shortest value that may follow it.
    fn draft_value(
        self,
        store: &mut Store,
        at: store::Cursor,
        head: &Head,
        read: u8,
        out: &mut Completion,
    ) -> Option<Draft> {
        let mut json = self.json_rest(store, at, out)?;
        if !head.takes(json[0]) {
            let firsts =
                self.json.next_bytes(&mut store.json, at).iter().filter(|&b| head.takes(b));
            let rests = firsts.filter_map(|first| {
                let after = self.feed(store, at, &[first])?;
                Some([vec![first], self.json_rest(store, after, out)?].concat())
            });
            json = rests.min_by_key(Vec::len)?;
        }
        let mut draft = Draft { is_in_value: true, ..Draft::default() };
        draft.push_markup(head.text, read);
        self.translate(store, at, &json, draft)
    }

    /// Appends what stands for `json`, which follows `at`.
    fn translate(
        self,
        store: &mut Store,
        mut at: store::Cursor,
        json: &[u8],
        mut draft: Draft,
    ) -> Option<Draft> {
        let (style, mut escape) = (self.style, Pending::None);
        for (index, &byte) in json.iter().enumerate() {
            let next = self.json.step(&mut store.json, at, byte)?;
            match (at.mode, byte) {
                (Mode::FirstKey | Mode::Key | Mode::InKey, b'"') if style.is_nested => {}
                (_, b'"') if style.is_nested && at.mode != next.mode => {
                    draft.push_markup(style.open, 0);
                }
                _ if style.is_nested && at.mode != Mode::InString => draft.text.push(byte),
                _ if !style.is_nested && !Self::is_at_top(store, at) => draft.text.push(byte),
                (Mode::FirstKey | Mode::Key, b'"') => draft.push_markup(style.open, 0),
                (Mode::FirstKey | Mode::Colon, _) | (Mode::InKey, b'"') => {}
                (Mode::Value, _) => {
                    if !std::mem::replace(&mut draft.is_in_value, true) {
                        draft
                            .push_markup(style.heads.iter().find(|head| head.takes(byte))?.text, 0);
                    }
                    if byte != b'"' {
                        draft.text.push(byte);
                    } else if style.is_padded && json[index + 1..].starts_with(b"\\n") {
                        draft.text.push(b'\n');
                    }
                }
                // The padding is written whether or not the string ends in a line break, so that
                // the cost does not depend on that.
                (Mode::InString, _) if next.mode != Mode::InString => {
                    draft.text.extend(style.is_padded.then_some(b'\n'));
                }
                (Mode::InString, _) => {
                    draft.has_raw_text = true;
                    match Spelling::FreeJson.decode(escape, byte).filter(|_| byte.is_ascii()) {
                        None => draft.text.push(byte),
                        Some(Decoded::Partial(pending)) => escape = pending,
                        Some(Decoded::Char(c)) => {
                            draft.text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
                            escape = Pending::None;
                        }
                    }
                }
                (Mode::After | Mode::InBare, b',' | b'}') => {
                    if std::mem::take(&mut draft.is_in_value) {
                        draft.push_markup(style.close, 0);
                    }
                }
                _ => draft.text.push(byte),
            }
            at = next;
        }
        Some(draft)
    }

    /// The JSON machine's bound, and the tags of the members that it may have to write.
    pub(super) fn bound(self, store: &mut Store, at: Cursor, cache: &BudgetCache) -> Bound {
        let (nodes, style) = (&self.json.nodes, self.style);
        let members = nodes.node(self.json.root).cases.iter().map(|&id| match nodes.case(id) {
            Case::Object(object) => {
                let asked = object.factors.iter().map(|factor| factor.members.len() as u64);
                asked.sum::<u64>()
                    + u64::from(object.required_count)
                    + fresh_members(nodes.case(id))
            }
            _ => 0,
        });
        let head = style.heads.iter().map(|head| head.text.len()).max().unwrap_or(0);
        let tags = (style.open.len() + head + style.close.len() + 2) as u64;
        let readings = at.readings(store).map(|at| self.json.bound(&store.json, at.json, cache));
        let json = readings.max_by_key(|bound| bound.base).unwrap_or(Bound::NONE);
        let markup =
            [style.open, style.close].into_iter().chain(style.heads.iter().map(|it| it.text));
        // A raw string holds the characters that JSON escapes.
        let bytes = json.bytes | markup.flat_map(str::bytes).chain(0..b' ').collect();
        if style.is_nested {
            // At worst every byte is a quote, and one more has been begun.
            let widen = |bytes: u64| bytes.saturating_mul(style.open.len() as u64);
            let base = widen(json.base.saturating_add(1));
            return Bound { base, per_token: widen(json.per_token), bytes };
        }
        let base = json.base.saturating_add(tags.saturating_mul(members.max().unwrap_or(0) + 1));
        Bound { base, bytes, ..json }
    }
}
