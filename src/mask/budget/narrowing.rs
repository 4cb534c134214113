//! Finds the tokens of a mask that do not fit, by trying one of each class.

use super::classes::{VOCABULARY_TRIE, has_sharp_end};
use super::partition::{Likeness, Way};
use super::ways::partition;
use super::{Place, Reckoner};
use crate::bits::{ones_in, set_bit};
use crate::byte_set::ByteSet;
use crate::error::MatchError;
use crate::mask::completion::MAX_COMPLETION;
use crate::mask::machine::{Exceptions, Machine, Part, Parts};
use crate::mask::scan::Region;

use crate::simd::or_into;

/// With one of these a token may end a string or a key, or spell a filler in another way.
const QUOTING: ByteSet = ByteSet::of(b"\"\\<>");
/// What may stand around a value.
const PUNCTUATION: ByteSet = ByteSet::of(b",:[]{} \t\r\n");

/// What is known of the tokens of one class.
#[derive(Clone)]
enum Verdict {
    Untried,
    All(bool),
    /// The completion has fillers that a token may take the place of. Holds the last byte of
    /// the token that was tried last, and its completion.
    Mixed(Option<(u8, Vec<u8>)>),
    /// Two tokens that end differently have had this completion, so neither took a filler's place.
    /// Nor does any other whose text is not in it, and those fit alike.
    Others {
        completion: Vec<u8>,
        bytes: ByteSet,
        fit: bool,
    },
}

/// A place whose only part is a string that nothing else depends on.
#[derive(Clone, Copy)]
struct InString {
    exit_name: u128,
    /// The id of the tails, if any token leaves the string.
    tails: Option<u64>,
    longest_finish: u64,
}

/// What one step found for the rest of a string: no token costs more than `ceiling`.
#[derive(Clone, Copy)]
pub(super) struct Calm {
    string: InString,
    ceiling: u64,
    /// The tokens that were left at that step.
    left: usize,
}

impl InString {
    fn of<M: Machine>(place: &mut Place<'_, M>) -> Option<Self> {
        let Place { cache, machine, at, .. } = *place;
        let mut parts = Parts::new();
        machine.parts(place.store, at, &mut parts);
        let [Part::Lexeme { lexeme, follow, exit, exceptions: Exceptions::None }] = parts[..]
        else {
            return None;
        };
        let exit_name = machine.exit_name(place.store, exit)?;
        if !has_sharp_end(lexeme, follow) || machine.names_tokens(place.store, at) {
            return None;
        }
        let region = Region::whole(cache.vocabulary.trie());
        let classes = cache.classes(VOCABULARY_TRIE, region, lexeme, follow);
        classes.large_exits.is_empty().then(|| Self {
            exit_name,
            tails: classes.tails.as_ref().map(|tails| tails.id),
            longest_finish: cache.longest_finish(lexeme),
        })
    }
}

impl Calm {
    fn holds_for(&self, string: InString, left: usize) -> bool {
        self.string.exit_name == string.exit_name
            && string.tails.is_none_or(|tails| self.string.tails == Some(tails))
            && self.ceiling.saturating_add(string.longest_finish) < left as u64
    }
}

impl Reckoner {
    /// Must be called when accepted tokens are undone, so that `left` are to go.
    pub fn go_back(&mut self, left: usize) {
        self.calm.take_if(|calm| calm.left < left);
    }

    /// The tokens of `row`, the machine's mask, that do not fit, as a row. `None` if all fit. Stop
    /// tokens do.
    pub fn unfit<M: Machine>(
        &mut self,
        mut place: Place<'_, M>,
        row: &[u32],
    ) -> Result<Option<Vec<u32>>, MatchError> {
        let left = place.left;
        if left == 0 {
            return Ok(Some(row.to_vec()));
        }
        let string = InString::of(&mut place);
        if self.calm.zip(string).is_some_and(|(calm, string)| calm.holds_for(string, left)) {
            return Ok(None);
        }
        let margin = string.map_or(0, |string| string.longest_finish);
        let mut sorts_all = !self.has_every_byte;
        loop {
            let (reckoner, place) = (&mut *self, &mut place);
            let mut trial = Trial { reckoner, place, margin, ceiling: 0, unfit: None };
            if trial.run(row, sorts_all)? {
                let Trial { ceiling, unfit, .. } = trial;
                self.calm = string.map(|string| Calm { string, ceiling, left });
                return Ok(unfit);
            }
            sorts_all = true;
        }
    }
}

/// The runs of a token between its punctuation.
fn words_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| PUNCTUATION.contains(byte)).filter(|word| !word.is_empty())
}

/// Whether a token is certainly no part of any filler in a completion, which is made of `bytes`.
fn is_foreign(text: &[u8], completion: &[u8], bytes: &ByteSet) -> bool {
    let is_absent = |word: &[u8]| {
        !word.iter().all(|&byte| bytes.contains(byte))
            || completion.windows(word.len()).all(|part| part != word)
    };
    words_of(text).next().is_some() && words_of(text).all(is_absent)
}

/// One pass over the classes of a mask.
struct Trial<'a, 'p, M: Machine> {
    reckoner: &'a mut Reckoner,
    place: &'a mut Place<'p, M>,
    /// A ceiling is of use only if it leaves this many tokens to spare.
    margin: u64,
    /// The most that any token so far costs.
    ceiling: u64,
    unfit: Option<Vec<u32>>,
}

/// The first token of `row`, which has none before `from`.
fn first_token(row: &[u32], from: u32) -> Option<u32> {
    const EMPTY: [u32; 64] = [0; 64];
    let chunks = row[from as usize / 32..].chunks(EMPTY.len());
    let skipped = chunks.take_while(|chunk| **chunk == EMPTY[..chunk.len()]).count();
    let start = from as usize / 32 + skipped * EMPTY.len();
    Some(32 * start as u32 + ones_in(row.get(start..)?).next()?)
}

impl<M: Machine> Trial<'_, '_, M> {
    /// Gives false if it gives up, since an unsorted lexeme may hold tokens that do not fit.
    fn run(&mut self, row: &[u32], sorts_all: bool) -> Result<bool, MatchError> {
        let (partition, spread) = partition(self.place, row, sorts_all);
        self.place.machine.take_error(self.place.store)?;
        self.margin = self.margin.max(spread);

        let (mut rest, stops) = (row.to_vec(), self.reckoner.completion.stop_tokens.clone());
        let listed = partition.listed().map(|(token, ..)| token);
        listed.chain(stops.iter().copied()).for_each(|token| set_bit(&mut rest, token, false));
        let (mut class, mut from) = (Vec::new(), 0);
        while let Some(first) = first_token(&rest, from) {
            from = first;
            match partition.take_class(first, &mut rest, &mut class) {
                (Likeness::Completion, way) => self.judge_wide(&class, first, way)?,
                (Likeness::None, way) => {
                    for token in ones_in(&class) {
                        self.judge(token, way, &mut Verdict::Untried)?;
                    }
                }
                (Likeness::Lexeme, way) if self.all_fit(first, way, spread)? => {}
                _ => return Ok(false),
            }
        }
        let mut verdicts = vec![Verdict::Untried; partition.class_count()];
        for (token, class, way) in partition.listed().filter(|(token, ..)| !stops.contains(token)) {
            self.judge(token, way, &mut verdicts[class])?;
        }
        Ok(true)
    }

    fn unfit(&mut self) -> &mut [u32] {
        self.unfit.get_or_insert_with(|| vec![0; self.place.cache.vocabulary.mask_words()])
    }

    /// Whether `token` fits with so much to spare that any other text would finish its lexeme.
    fn all_fit(&mut self, token: u32, way: Way, spread: u64) -> Result<bool, MatchError> {
        Ok(self.try_token(token)? && self.has_room(way, spread))
    }

    /// Whether the last token's completion would fit with `more` bytes at its start, and with the
    /// fillers that another token of its way may call for.
    fn has_room(&mut self, way: Way, more: u64) -> bool {
        let completion = &self.reckoner.completion;
        let ceiling = match completion.leeway {
            _ if !self.reckoner.has_every_byte => u64::MAX,
            leeway @ 1.. if way.takes_text => {
                leeway.saturating_add(completion.bytes.len() as u64 + 1)
            }
            _ => self.reckoner.ceiling(),
        };
        self.ceiling = self.ceiling.max(ceiling);
        let room = (self.place.left - 1).min(MAX_COMPLETION) as u64;
        ceiling.saturating_add(more) <= room
            && (completion.bytes.len() as u64).saturating_add(more) <= completion.limit as u64
    }

    fn judge_wide(&mut self, class: &[u32], first: u32, way: Way) -> Result<(), MatchError> {
        let mut verdict = Verdict::Untried;
        self.judge(first, way, &mut verdict)?;
        match verdict {
            Verdict::All(true) => {}
            Verdict::All(false) => or_into(self.unfit(), class),
            _ => {
                for token in ones_in(class).skip(1) {
                    self.judge(token, way, &mut verdict)?;
                }
            }
        }
        Ok(())
    }

    /// Notes `token` if it does not fit. It is tried only if the `verdict` on its class does not tell.
    #[inline]
    fn judge(&mut self, token: u32, way: Way, verdict: &mut Verdict) -> Result<(), MatchError> {
        let text = self.place.cache.vocabulary.text(token).unwrap_or_default();
        let is_plain = || !way.may_respell && !text.iter().any(|&byte| QUOTING.contains(byte));
        let fits = match verdict {
            Verdict::All(fit) => *fit,
            Verdict::Untried => {
                let fit = self.try_token(token)?;
                let is_alike = !way.takes_text || self.reckoner.completion.leeway == 0;
                *verdict = if is_alike || fit && self.has_room(way, 0) {
                    Verdict::All(fit)
                } else {
                    Verdict::Mixed(None)
                };
                fit
            }
            Verdict::Mixed(before) if is_plain() => {
                let (fit, completion) =
                    (self.try_token(token)?, self.reckoner.completion.bytes.clone());
                let last = words_of(text).last().and_then(<[u8]>::last).copied();
                match (last, &*before) {
                    (Some(last), Some(before)) if last != before.0 && completion == before.1 => {
                        let bytes = completion.iter().copied().collect();
                        *verdict = Verdict::Others { completion, bytes, fit };
                    }
                    _ => *before = last.zip(Some(completion)),
                }
                fit
            }
            Verdict::Others { completion, bytes, fit }
                if is_plain() && is_foreign(text, completion, bytes) =>
            {
                *fit
            }
            Verdict::Mixed(_) | Verdict::Others { .. } => self.try_token(token)?,
        };
        if !fits {
            set_bit(self.unfit(), token, true);
        }
        Ok(())
    }

    fn try_token(&mut self, token: u32) -> Result<bool, MatchError> {
        let Place { cache, machine, at, left, .. } = *self.place;
        let (store, reckoner) = (&mut *self.place.store, &mut *self.reckoner);
        let mark = M::mark(store);
        let after = machine.step_token(store, at, token, cache.vocabulary.text(token));
        let fits =
            after.and_then(|at| reckoner.write(cache, machine, store, at, left - 1)).is_some()
                && reckoner.is_within(cache, left - 1, self.margin);
        M::release(store, mark);
        self.ceiling = self.ceiling.max(if fits { reckoner.ceiling() } else { u64::MAX });
        machine.take_error(store)?;
        reckoner.check_work(cache).map(|()| fits)
    }
}
