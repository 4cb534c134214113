//! The parser's stacks, shared as a graph.
//!
//! This is Earley's algorithm with each item set split by callee. A *frame* holds all the ways to
//! go on once one rule, or one terminal, has matched. It does not say where in the text it was
//! made, and equal frames are one frame. So a grammar that loops comes back to frames it has seen,
//! whose [`Expansion`] is known, and readings that differ only in their past become one.
//!
//! A call at the end of a rule takes over that rule's ways on, which does for right recursion what
//! Leo's items do. Left recursion is kept out of frames, in [`Groups`], so they have no cycles.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::analysis::{Groups, Position};
use super::network::{Callee, Network, RuleId, START, State, Terminal, TerminalId};
use crate::byte_set::ByteSet;

pub(super) type FrameId = u32;

/// Frames that a mask or a rollback has left unused are kept for later, while the chart has no
/// more entries than the first of these, or they add no more than the second to a step's own.
const KEPT_IN_ALL: usize = 1 << 17;
const KEPT_BY_STEP: usize = 1 << 10;
/// Scratch space is freed once it has grown past this.
const KEPT_SCRATCH: usize = 1 << 10;

/// Every matcher copies the opening chart, so it is kept this small.
const OPENING_BYTES: usize = 2560;
const OPENING_WORK: u64 = 1000;

const NONE: u32 = u32::MAX;

/// A place in a rule, and the frame that the rule returns to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Item {
    frame: FrameId,
    at: Position,
}

/// An item that waits for a rule, or with [`NONE`] for the terminal that the frame belongs to.
type Waiting = (RuleId, Item);

#[derive(Clone)]
struct Frame {
    items: Range<u32>,
    expansion: u32,
}

/// A terminal that may come next, and the frame that it returns to.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub terminal: TerminalId,
    pub then: FrameId,
}

/// What may come once a frame's terminal has matched.
#[derive(Clone)]
pub(super) struct Expansion {
    frame: FrameId,
    /// Spans of [`Chart::start`]: the terminals that are `Words`, and before them all others.
    pub others: Range<u32>,
    pub words: Range<u32>,
    /// The first bytes of all of them, and of the words.
    pub bytes: ByteSet,
    pub word_bytes: ByteSet,
    pub can_end: bool,
}

/// What a chart is built from.
pub(super) struct Tables {
    pub network: Network,
    pub groups: Groups,
    /// The bytes that each terminal may start with.
    pub firsts: Vec<ByteSet>,
    pub step_work: u64,
}

#[derive(Clone, Copy)]
pub(super) struct ChartMark {
    frames: u32,
    expansions: u32,
    entries: u32,
}

#[derive(Clone, Default)]
pub(super) struct Chart {
    items: Vec<Waiting>,
    frames: Vec<Frame>,
    ids: HashTable<FrameId>,
    expansions: Vec<Expansion>,
    starts: Vec<Start>,
    /// The items that were looked at since the last step or mask ended.
    pub work: u64,
    pending: Vec<Item>,
    seen: FxHashSet<Item>,
    /// By the callee's group, with the terminals after all groups.
    calls: BinaryHeap<Reverse<(u32, Waiting)>>,
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Chart {
    /// A chart with the frames nearest to the start expanded, for every matcher to begin with.
    pub fn opening(tables: &Tables) -> Self {
        let work = tables.step_work.saturating_sub(OPENING_WORK);
        let mut chart = Self { work, ..Self::default() };
        chart.first_frame(tables);
        let mut frame = Some(0);
        for next in 0.. {
            let (Some(current), mark) = (frame, chart.mark()) else { break };
            if chart.expansion(tables, current).is_none() || chart.memory_bytes() > OPENING_BYTES {
                chart.truncate(mark);
                break;
            }
            frame = chart.starts.get(next).map(|start| start.then);
        }
        let Self { items, frames, mut ids, expansions, starts, .. } = chart;
        ids.shrink_to_fit(|&id| FxBuildHasher.hash_one(&items[span(&frames[id as usize].items)]));
        // A clone has no spare capacity.
        Self { items, frames, ids, expansions, starts, ..Self::default() }.clone()
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.items)
            + size_of_val(&*self.frames)
            + size_of_val(&*self.expansions)
            + size_of_val(&*self.starts)
    }

    /// The frame before any text.
    pub fn first_frame(&mut self, tables: &Tables) -> FrameId {
        self.items.push((NONE, Item { frame: NONE, at: (START, 0) }));
        self.intern(tables)
    }

    /// The frame with the ways on of two frames of terminals.
    pub fn union(&mut self, tables: &Tables, a: FrameId, b: FrameId) -> FrameId {
        if a == b {
            return a;
        }
        for frame in [a, b] {
            let items = span(&self.frames[frame as usize].items);
            self.work += items.len() as u64 - 1;
            self.items.extend_from_within(items);
        }
        self.intern(tables)
    }

    #[inline]
    pub fn start(&self, index: u32) -> Start {
        self.starts[index as usize]
    }

    /// `None` if the work runs out.
    #[inline]
    pub fn expansion(&mut self, tables: &Tables, frame: FrameId) -> Option<&Expansion> {
        if self.frames[frame as usize].expansion == NONE {
            self.expand(tables, frame);
        }
        self.expansions.get(self.frames[frame as usize].expansion as usize)
    }

    /// The places that go on, each with its frame, once `rule` has matched, or else the terminal.
    pub fn ways_on(
        &self,
        frame: FrameId,
        rule: Option<RuleId>,
    ) -> impl Iterator<Item = (FrameId, Position)> {
        let waiting = &self.items[self.waiting(frame, rule.unwrap_or(NONE))];
        waiting.iter().map(|(_, item)| (item.frame, item.at))
    }

    /// The frames that the items of `frame` return to.
    pub fn frames_below(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        let items = &self.items[span(&self.frames[frame as usize].items)];
        items.iter().map(|(_, item)| item.frame).filter(|&below| below != NONE)
    }

    pub fn mark(&self) -> ChartMark {
        ChartMark {
            frames: self.frames.len() as u32,
            expansions: self.expansions.len() as u32,
            entries: self.entries() as u32,
        }
    }

    fn entries(&self) -> usize {
        self.items.len() + self.starts.len()
    }

    #[inline]
    pub fn release(&mut self, mark: ChartMark) {
        if self.entries() > KEPT_IN_ALL.max(mark.entries as usize + KEPT_BY_STEP) {
            self.truncate(mark);
        }
    }

    fn truncate(&mut self, mark: ChartMark) {
        for expansion in self.expansions.drain(mark.expansions as usize..).rev() {
            self.frames[expansion.frame as usize].expansion = NONE;
            self.starts.truncate(expansion.others.start as usize);
        }
        for (id, frame) in (mark.frames..self.frames.len() as u32)
            .zip(self.frames.drain(mark.frames as usize..))
            .rev()
        {
            let hash = FxBuildHasher.hash_one(&self.items[span(&frame.items)]);
            if let Ok(entry) = self.ids.find_entry(hash, |&other| other == id) {
                entry.remove();
            }
            self.items.truncate(frame.items.start as usize);
        }
    }

    /// Makes a frame of the items that were pushed since the last one.
    fn intern(&mut self, tables: &Tables) -> FrameId {
        let start = self.frames.last().map_or(0, |frame| frame.items.end as usize);
        self.items[start..].sort_unstable();
        let mut end = start + 1;
        for index in start + 1..self.items.len() {
            if !covers(&tables.network, self.items[end - 1], self.items[index]) {
                self.items[end] = self.items[index];
                end += 1;
            }
        }
        let items_of = |&id: &FrameId| &self.items[span(&self.frames[id as usize].items)];
        let new = &self.items[start..end];
        let hash = FxBuildHasher.hash_one(new);
        if let Some(&id) = self.ids.find(hash, |id| items_of(id) == new) {
            self.items.truncate(start);
            return id;
        }
        let id = self.frames.len() as FrameId;
        self.ids.insert_unique(hash, id, |id| FxBuildHasher.hash_one(items_of(id)));
        self.items.truncate(end);
        self.frames.push(Frame { items: start as u32..end as u32, expansion: NONE });
        id
    }

    /// The items of `frame` that wait for `rule`.
    fn waiting(&self, frame: FrameId, rule: RuleId) -> Range<usize> {
        let all = span(&self.frames[frame as usize].items);
        let items = &self.items[all.clone()];
        let (first, end) =
            (items.partition_point(|w| w.0 < rule), items.partition_point(|w| w.0 <= rule));
        all.start + first..all.start + end
    }

    #[inline(never)]
    fn expand(&mut self, tables: &Tables, frame: FrameId) {
        let first = self.starts.len();
        let can_end = self.find_starts(tables, frame);
        if self.seen.capacity().max(self.calls.capacity()) > KEPT_SCRATCH {
            (self.pending, self.seen, self.calls) = Default::default();
        }
        self.pending.clear();
        self.seen.clear();
        self.calls.clear();
        let Some(can_end) = can_end else { return self.starts.truncate(first) };

        let is_words = |start: &Start| {
            matches!(tables.network.terminals[start.terminal as usize], Terminal::Words(_))
        };
        let starts = &mut self.starts[first..];
        starts.sort_by_key(is_words);
        let (others, words) = starts.split_at(starts.partition_point(|start| !is_words(start)));
        let bytes_of = |starts: &[Start]| {
            starts
                .iter()
                .fold(ByteSet::EMPTY, |all, start| all | tables.firsts[start.terminal as usize])
        };
        let (word_bytes, middle) = (bytes_of(words), (first + others.len()) as u32);
        let bytes = word_bytes | bytes_of(others);
        let (others, words) = (first as u32..middle, middle..self.starts.len() as u32);
        self.frames[frame as usize].expansion = self.expansions.len() as u32;
        self.expansions.push(Expansion { frame, others, words, bytes, word_bytes, can_end });
    }

    /// Pushes the starts that follow `frame`, and gives whether the text may end there.
    fn find_starts(&mut self, tables: &Tables, frame: FrameId) -> Option<bool> {
        let items = &self.items[span(&self.frames[frame as usize].items)];
        self.pending.extend(items.iter().map(|&(_, item)| item));
        let can_end = self.advance(tables, None)?;
        while let Some(&Reverse((group, _))) = self.calls.peek() {
            while let Some(&Reverse((_, waiting))) =
                self.calls.peek().filter(|call| call.0.0 == group)
            {
                self.items.push(waiting);
                self.calls.pop();
            }
            let frame = self.intern(tables);
            if let Some(starts) = tables.groups.starts.get(group as usize) {
                self.pending.extend(starts.iter().map(|&start| Item { frame, at: (start, 0) }));
                self.advance(tables, Some(group))?;
            } else {
                self.starts.push(Start {
                    terminal: group - tables.groups.starts.len() as u32,
                    then: frame,
                });
            }
        }
        Some(can_end)
    }

    /// Runs the pending items up to their calls, and gives whether one reached the end. Those of a
    /// group that is being `entered` have matched nothing, so they do not return.
    fn advance(&mut self, tables: &Tables, entered: Option<u32>) -> Option<bool> {
        let Tables { network, groups, .. } = tables;
        let mut can_end = false;
        while let Some(item @ Item { frame, at }) = self.pending.pop() {
            self.work += 1;
            if self.work > tables.step_work {
                return None;
            }
            let state = &network.states[at.0 as usize];
            if !matches!(state, State::Call { .. }) && !self.seen.insert(item) {
                continue;
            }
            self.pending
                .extend(state.skips(at.1).iter().map(|&next| Item { frame, at: (next, 0) }));
            match *state {
                State::Accept => can_end = true,
                State::Return(rule) if entered.is_none() => {
                    let waiting = &self.items[self.waiting(frame, rule)];
                    self.pending.extend(waiting.iter().map(|&(_, item)| item));
                    let left_callers = &groups.left_callers[rule as usize];
                    self.pending.extend(left_callers.iter().map(|&at| Item { frame, at }));
                }
                _ => {}
            }
            let Some((callee, next)) = state.call(at) else { continue };
            let (group, callee) = match callee {
                Callee::Rule(rule) => (groups.of_rule[rule as usize], rule),
                Callee::Terminal(terminal) => (groups.starts.len() as u32 + terminal, NONE),
            };
            match network.states[next.0 as usize] {
                _ if entered == Some(group) => {}
                State::Return(rule) if groups.left_callers[rule as usize].is_empty() => {
                    let waiting = &self.items[self.waiting(frame, rule)];
                    self.work += waiting.len() as u64;
                    self.calls
                        .extend(waiting.iter().map(|&(_, item)| Reverse((group, (callee, item)))));
                }
                _ => self.calls.push(Reverse((group, (callee, Item { frame, at: next })))),
            }
        }
        Some(can_end)
    }
}

/// Whether `later`, which sorts right after `kept`, adds nothing to it: it is the same, or has
/// used up more of a count whose minimum both have reached.
fn covers(network: &Network, kept: Waiting, later: Waiting) -> bool {
    let (state, count) = kept.1.at;
    (kept.0, kept.1.frame, state) == (later.0, later.1.frame, later.1.at.0)
        && (count == later.1.at.1
            || matches!(network.states[state as usize], State::Count { min, .. } if count >= min))
}
