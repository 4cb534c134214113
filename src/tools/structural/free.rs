//! Free text and free tokens, and the triggers that lead out of them.

use super::{Branch, Built, Later, Marker, Scope, bound, excludes, flag, optional_items, word};
use crate::automaton::text::UNBOUNDED;
use crate::byte_set::ByteSet;
use crate::document::Value;
use crate::error::CompileError;
use crate::grammar::rules::ExprId;
use crate::grammar::tokens::TokenRanges;
use crate::tools::builder::Builder;
use crate::tools::fields::{field, invalid, items, member};
use crate::tools::output::Mark;

/// Free text with branches in it.
struct Triggered<'d> {
    /// Each trigger, with the branches that start with it.
    groups: Vec<(Marker<'d>, Vec<Branch<'d>>)>,
    by_token: bool,
    at_least_one: bool,
    stop_after_first: bool,
}

impl Builder<'_> {
    fn trigger<'d>(&self, value: Value<'d>, by_token: bool) -> Result<Marker<'d>, CompileError> {
        if by_token {
            self.token_id(value).map(Marker::Token)
        } else {
            word(value).map(Marker::Text)
        }
    }

    pub(super) fn triggered_tags<'d>(
        &mut self,
        element: Value<'d>,
        by_token: bool,
        scope: &Scope<'d>,
        later: &mut Later<'d>,
    ) -> Built {
        let mut groups = Vec::new();
        let triggers = field(element, if by_token { "trigger_tokens" } else { "triggers" })?;
        for trigger in items(triggers)? {
            groups.push((self.trigger(trigger, by_token)?, Vec::new()));
        }
        let tags = member(element, &["structures"]).map_or_else(|| field(element, "tags"), Ok)?;
        for tag in items(tags)? {
            self.fuel.spend(groups.len())?;
            let branch = self.tag(tag, later)?;
            let group = groups.iter_mut().find(|group| match (group.0, branch.0) {
                (Marker::Text(trigger), Marker::Text(begin)) => begin.starts_with(trigger),
                (trigger, begin) => trigger == begin,
            });
            group
                .ok_or_else(|| invalid(tag, "the tag begins with none of the triggers"))?
                .1
                .push(branch);
        }
        let at_least_one = flag(element, "at_least_one")? == Some(true);
        let stop_after_first = flag(element, "stop_after_first")? == Some(true);
        self.triggered(
            element,
            Triggered { groups, by_token, at_least_one, stop_after_first },
            scope,
        )
    }

    pub(super) fn dispatch_rules<'d>(
        &mut self,
        element: Value<'d>,
        by_token: bool,
        scope: &Scope<'d>,
        later: &mut Later<'d>,
    ) -> Built {
        let mut groups = Vec::new();
        for rule in items(field(element, "rules")?)? {
            let [trigger, content] = items(rule)?.collect::<Vec<_>>()[..] else {
                return Err(invalid(rule, "a rule is a pair of a trigger and a format"));
            };
            let trigger = self.trigger(trigger, by_token)?;
            groups.push((trigger, vec![(trigger, self.element(content, scope, later)?)]));
        }
        let stop_after_first = flag(element, "loop")? == Some(false);
        let triggered = Triggered { groups, by_token, at_least_one: false, stop_after_first };
        self.triggered(element, triggered, scope)
    }

    #[inline(never)]
    fn triggered<'d>(
        &mut self,
        element: Value<'d>,
        shape: Triggered<'d>,
        scope: &Scope<'d>,
    ) -> Built {
        let triggers: Vec<_> = shape.groups.iter().map(|group| group.0).collect();
        let free = |builder: &mut Self, followers: &[Marker<'d>]| match shape.by_token {
            true => builder.free_tokens(element, &triggers, scope),
            false => builder.free_text(element, &triggers, followers, scope),
        };
        // Only a trigger that may begin inside another word needs a text of its own. The others
        // share one, and so one trie.
        let words = self.stop_words(element, &triggers, scope)?;
        let inner: ByteSet = words.iter().flat_map(|word| word.bytes().skip(1)).collect();
        let common = free(self, &[])?;
        let mut by_text: Vec<(ExprId, Vec<Branch>)> = Vec::new();
        for (trigger, branches) in shape.groups {
            let text = match trigger {
                Marker::Text(text) if inner.contains(text.as_bytes()[0]) => free(self, &[trigger])?,
                _ => common,
            };
            match by_text.last_mut() {
                Some(last) if last.0 == text => last.1.extend(branches),
                _ => by_text.push((text, branches)),
            }
        }
        let (mut bare, mut after_text) = (Vec::new(), Vec::new());
        for (text, branches) in by_text {
            let branches = self.branches(branches);
            bare.push(branches);
            after_text.push(self.rules.sequence([text, branches]));
        }
        let last = free(self, &scope.ends)?;
        let rules = &mut self.rules;
        let first = if shape.at_least_one { rules.choice(bare) } else { ExprId::EMPTY };
        let next = rules.choice(after_text);
        Ok(match (shape.stop_after_first, shape.at_least_one) {
            (true, true) => first,
            (true, false) => rules.choice([next, last]),
            (false, _) => {
                let more = rules.repeat(next, 0, UNBOUNDED);
                rules.sequence([first, more, last])
            }
        })
    }

    /// Text that holds no trigger, end or excluded string, and that one of `followers` comes after.
    pub(super) fn free_text(
        &mut self,
        element: Value<'_>,
        triggers: &[Marker<'_>],
        followers: &[Marker<'_>],
        scope: &Scope,
    ) -> Built {
        let words = self.stop_words(element, triggers, scope)?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        // Which of several will come is not known, and each may follow some text.
        let follower = &if let [only] = followers { self.spelling(*only) } else { String::new() };
        let dfa = self.avoiding(&words, follower).map_err(|error| element.blame(error))?;
        Ok(self.text(dfa, bound(element, "max_chars")?.unwrap_or(UNBOUNDED), Mark::Text))
    }

    fn stop_words(
        &self,
        element: Value,
        triggers: &[Marker],
        scope: &Scope,
    ) -> Result<Vec<String>, CompileError> {
        let stops = triggers.iter().chain(&scope.ends).map(|&marker| self.spelling(marker));
        let excludes = excludes(element)?.into_iter().map(str::to_owned);
        Ok(excludes.chain(stops).filter(|word| !word.is_empty()).collect())
    }

    pub(super) fn free_tokens(
        &mut self,
        element: Value<'_>,
        triggers: &[Marker<'_>],
        scope: &Scope,
    ) -> Built {
        let tokens = self.other_tokens(element, &[triggers, &scope.ends].concat())?;
        let token = self.rules.tokens(tokens);
        let tokens =
            self.rules.repeat(token, 0, bound(element, "max_tokens")?.unwrap_or(UNBOUNDED));
        Ok(self.marked(Mark::Text, tokens))
    }

    /// The text tokens that are neither excluded nor among `stops`.
    pub(super) fn other_tokens(
        &mut self,
        element: Value,
        stops: &[Marker],
    ) -> Result<TokenRanges, CompileError> {
        let excluded = optional_items(element, "exclude_tokens")?;
        self.fuel.spend(10 * (excluded.len() + stops.len()))?;
        let stops = stops.iter().filter_map(|&stop| match stop {
            Marker::Token(id) => Some(Ok(id)),
            Marker::Text(_) => None,
        });
        let excluded = excluded.into_iter().map(|token| self.token_id(token)).chain(stops);
        Ok(self.host.text_tokens().without(&excluded.collect::<Result<_, _>>()?))
    }
}
