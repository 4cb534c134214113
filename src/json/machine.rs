//! The structure of a document: which byte opens, separates and closes values.

use smallvec::SmallVec;

use super::completion::Tables;
use super::nodes::{Case, CaseId, NodeId, Nodes, Repeats};
use super::store::{Container, Cursor, Entry, Frame, Mark, Mode, Span, Store, Thread};
use super::unique::Finished;
use crate::byte_set::ByteSet;
use crate::mask::budget::BudgetCache;
use crate::mask::completion::{Bound, Completion};
use crate::mask::machine::{Lexeme, Machine, Parts, Shortcut};
use crate::mask::prepare::Rehearsal;
use crate::mask::words::WordChoice;

pub(super) const WHITESPACE: ByteSet = ByteSet::of(b" \t\r\n");

pub(super) type Cases = SmallVec<[CaseId; 8]>;

pub(crate) struct JsonMachine {
    pub(super) nodes: Nodes,
    pub(super) root: NodeId,
    pub(super) max_whitespace: u32,
    pub(super) tables: Tables,
}

impl JsonMachine {
    /// `nodes` must be pruned, and `root` satisfiable.
    pub fn new(nodes: Nodes, root: NodeId, max_whitespace: u32) -> Self {
        Self { nodes, root, max_whitespace, tables: Tables::default() }
    }

    #[inline]
    pub(super) fn cursor(&self, store: &Store, frame: u32, mode: Mode) -> Cursor {
        let is_risky = match mode {
            Mode::Value | Mode::InString | Mode::InBare => store.frame(frame).may_repeat_member(),
            _ => store.frame(frame).may_repeat(),
        };
        let (gap, threads, text) = (self.max_whitespace, Span::default(), Span::default());
        Cursor { frame, mode, is_risky, is_shadowed: false, gap, threads, text }
    }

    /// The cursor before a whole document that satisfies `node`.
    pub(super) fn start_at(&self, store: &mut Store, node: NodeId) -> Cursor {
        store.entries.push(Entry { child: node, ..Entry::default() });
        let entries = Span::new(store.entries.len() - 1, store.entries.len());
        let frame = store.push_frame(Frame::new(Container::Root, 0, entries));
        self.cursor(store, frame, Mode::Value)
    }

    /// One byte, with no regard for whether the ways to finish are all taken.
    #[inline]
    pub(super) fn read(&self, store: &mut Store, at: Cursor, byte: u8) -> Option<Cursor> {
        let frame = at.frame;
        match (at.mode, byte) {
            (Mode::InKey | Mode::InString, _) => self.read_quoted(store, at, byte),
            (Mode::InBare, _) => self.read_bare(store, at, byte),
            (Mode::EndOfKey | Mode::EndOfString, b'"') => self.close_unknown(store, at),
            (Mode::EndOfKey | Mode::EndOfString | Mode::Done, _) => None,
            (Mode::Unsure, _) => Some(at),
            (_, b' ' | b'\t' | b'\r' | b'\n') => Some(Cursor { gap: at.gap.checked_sub(1)?, ..at }),
            (Mode::Value, _) => self.open_value(store, frame, byte),
            (Mode::FirstItem, b']') | (Mode::FirstKey, b'}') => self.close(store, frame),
            (Mode::FirstItem, _) => {
                let frame = self.next_item(store, frame)?;
                self.open_value(store, frame, byte)
            }
            (Mode::FirstKey | Mode::Key, b'"') => self.open_key(store, frame),
            (Mode::Colon, b':') => Some(self.cursor(store, frame, Mode::Value)),
            (Mode::After, _) => match (store.frame(frame).container, byte) {
                (Container::Array, b']') | (Container::Object, b'}') => self.close(store, frame),
                (Container::Object, b',') => self.next_key(store, frame),
                (Container::Array, b',') => {
                    let frame = self.next_item(store, frame)?;
                    Some(self.cursor(store, frame, Mode::Value))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Calls `visit` with every node that a live case asks of the current member's value.
    #[inline]
    pub(super) fn for_each_child(&self, store: &Store, frame: u32, mut visit: impl FnMut(NodeId)) {
        for entry in store.entries_of(frame) {
            match entry.factor_member {
                0 => visit(entry.child),
                _ => self.factor_demands(&store.bits, entry).for_each(|(_, node)| visit(node)),
            }
        }
    }

    /// The distinct cases of the current member's value that pass `keep`.
    #[inline]
    pub(super) fn child_cases(
        &self,
        store: &Store,
        frame: u32,
        keep: impl Fn(&Case) -> bool,
    ) -> Cases {
        let mut nodes = SmallVec::<[NodeId; 8]>::new();
        self.for_each_child(store, frame, |node| nodes.push(node));
        if nodes.len() > 1 {
            nodes.sort_unstable();
            nodes.dedup();
        }
        let mut cases = Cases::new();
        for &id in nodes.iter().flat_map(|&node| &self.nodes.node(node).cases) {
            if keep(self.nodes.case(id)) {
                cases.push(id);
            }
        }
        if nodes.len() > 1 {
            cases.sort_unstable();
            cases.dedup();
        }
        cases
    }

    fn open_value(&self, store: &mut Store, frame: u32, byte: u8) -> Option<Cursor> {
        match byte {
            b'"' => self.open_scalar(store, frame, Mode::InString),
            b'[' => self.open_container(store, frame, Container::Array),
            b'{' => self.open_container(store, frame, Container::Object),
            _ => {
                let at = self.open_scalar(store, frame, Mode::InBare)?;
                self.read_bare(store, at, byte)
            }
        }
    }

    fn open_container(
        &self,
        store: &mut Store,
        parent: u32,
        container: Container,
    ) -> Option<Cursor> {
        let cases = self.child_cases(store, parent, |case| match case {
            Case::Array(_) => container == Container::Array,
            Case::Object(_) => container == Container::Object,
            _ => false,
        });
        let (start, mut compares_items) = (store.entries.len(), false);
        for &case in &cases {
            let mut entry = Entry { case, ..Entry::default() };
            if container == Container::Array {
                let repeats = self.nodes.array(case).repeats;
                entry.required_left = u32::from(repeats == Repeats::Required);
                compares_items |= repeats != Repeats::Allowed;
            } else {
                entry.required_left = self.nodes.object(case).required_count;
            }
            store.entries.push(entry);
        }
        let entries = Span::since(start, &store.entries)?;
        let mut frame = Frame::new(container, parent, entries);
        if compares_items || store.frame(parent).watch.is_some() {
            frame.start_watch(store, compares_items);
        }
        let frame = store.push_frame(frame);
        let mode = if container == Container::Array { Mode::FirstItem } else { Mode::FirstKey };
        Some(self.cursor(store, frame, mode))
    }

    fn close(&self, store: &mut Store, id: u32) -> Option<Cursor> {
        let frame = store.frame(id);
        let entries = store.entries_of(id).iter().filter(|entry| match frame.container {
            Container::Array => self.can_close_array(frame, entry),
            _ => self.can_close_object(&store.bits, frame, entry),
        });
        let satisfied: Cases = entries.map(|entry| entry.case).collect();
        if satisfied.is_empty() {
            return None;
        }
        self.finish_value(store, frame.parent, &satisfied, Finished::Container(id))
    }

    /// Keeps the cases of frame `id` whose demand the value has met: it satisfies `satisfied`.
    pub(super) fn finish_value(
        &self,
        store: &mut Store,
        id: u32,
        satisfied: &[CaseId],
        value: Finished<'_>,
    ) -> Option<Cursor> {
        let frame = store.frame(id);
        if frame.container == Container::Root {
            return Some(self.cursor(store, id, Mode::Done));
        }
        // The value's cases all came from the one entry, so it stands.
        if frame.watch.is_none() && !store.has_rivals(id) {
            return Some(self.cursor(store, id, Mode::After));
        }
        let mut frame = *frame;
        let Some(repeat) = frame.watch_value(store, value) else {
            return Some(self.cursor(store, id, Mode::Unsure));
        };
        let mut sorted = Cases::from_slice(satisfied);
        sorted.sort_unstable();
        let is_met =
            |node| self.nodes.node(node).cases.iter().any(|id| sorted.binary_search(id).is_ok());
        let start = store.entries.len();
        for index in frame.entries.range() {
            let entry = store.entries[index];
            let kept = match frame.container {
                Container::Object if entry.factor_member != 0 => {
                    self.narrow_factor(store, entry, is_met)
                }
                _ if !is_met(entry.child) => None,
                Container::Array => self.note_item(store, entry, value, repeat),
                _ => Some(entry),
            };
            store.entries.extend(kept);
        }
        frame.entries = Span::since(start, &store.entries)?;
        let id = store.push_frame(frame);
        Some(self.cursor(store, id, Mode::After))
    }

    /// In a mode that waits for a token, a superset of the bytes that it starts with.
    #[inline]
    pub(super) fn token_starts(&self, store: &Store, at: Cursor) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        match at.mode {
            Mode::Value => {
                self.for_each_child(store, at.frame, |node| bytes |= self.nodes.node(node).first)
            }
            Mode::FirstItem => {
                bytes.insert(b']');
                let slots = store
                    .entries_of(at.frame)
                    .iter()
                    .map(|entry| self.nodes.array(entry.case).slot(0));
                slots.flatten().for_each(|variant| bytes |= self.nodes.node(variant.node).first);
            }
            Mode::FirstKey => bytes = const { ByteSet::of(b"\"}") },
            Mode::Colon => bytes = const { ByteSet::of(b":") },
            Mode::After => bytes = after_value(store.frame(at.frame).container),
            _ => bytes = ByteSet::QUOTE,
        }
        bytes
    }
}

fn after_value(container: Container) -> ByteSet {
    match container {
        Container::Root => ByteSet::EMPTY,
        Container::Array => const { ByteSet::of(b",]") },
        Container::Object => const { ByteSet::of(b",}") },
    }
}

impl Frame {
    fn new(container: Container, parent: u32, entries: Span) -> Self {
        let taken = Default::default();
        Self { container, parent, entries, count: 0, taken, is_blind: false, watch: None }
    }
}

impl Machine for JsonMachine {
    type Store = Store;
    type Cursor = Cursor;
    type Mark = Mark;

    fn start(&self, store: &mut Store) -> Cursor {
        self.start_at(store, self.root)
    }

    #[inline]
    fn mark(store: &Store) -> Mark {
        store.mark()
    }

    #[inline]
    fn release(store: &mut Store, mark: Mark) {
        store.release(mark);
    }

    #[inline]
    fn step(&self, store: &mut Store, at: Cursor, byte: u8) -> Option<Cursor> {
        let next = self.read(store, at, byte)?;
        if next.is_risky { self.search(store, next) } else { Some(next) }
    }

    #[inline]
    fn step_run<'b>(
        &self,
        store: &mut Store,
        at: Cursor,
        bytes: &'b [u8],
    ) -> Option<(Cursor, &'b [u8])> {
        let run = Self::plain_run(store, at, bytes);
        if run.is_empty() {
            return Some((self.step(store, at, bytes[0])?, &bytes[1..]));
        }
        // If a text can be completed, so can each start of it.
        let next = self.read_plain(store, at, run)?;
        Some((if next.is_risky { self.search(store, next)? } else { next }, &bytes[run.len()..]))
    }

    #[inline]
    fn can_end(&self, store: &mut Store, at: Cursor) -> bool {
        at.mode == Mode::Done
            || at.mode == Mode::InBare
                && store.frame(at.frame).container == Container::Root
                && !self.final_cases(store, at).is_empty()
    }

    fn next_bytes(&self, store: &mut Store, at: Cursor) -> ByteSet {
        match at.mode {
            Mode::Done => ByteSet::EMPTY,
            Mode::Unsure => ByteSet::ALL,
            Mode::InKey | Mode::InString => self.thread_bytes(store, at.threads),
            Mode::InBare => {
                let ends = after_value(store.frame(at.frame).container);
                self.thread_bytes(store, at.threads) | ends | WHITESPACE
            }
            _ => self.token_starts(store, at) | WHITESPACE,
        }
    }

    #[inline]
    fn parts<'a>(&'a self, store: &mut Store, at: Cursor, out: &mut Parts<'a, Cursor>) {
        self.push_parts(store, at, out);
    }

    #[inline]
    fn shortcut(&self, store: &Store, at: Cursor) -> Option<Shortcut<'_, Cursor>> {
        (at.mode == Mode::Value && at.gap == 0).then(|| self.any_value(store, at.frame))?
    }

    #[inline]
    fn word_choices(&self, store: &Store, from: Cursor, visit: impl FnMut(WordChoice<'_>)) -> bool {
        self.visit_words(store, from, visit)
    }

    #[inline]
    fn leave(&self, store: &mut Store, exit: Cursor) -> Option<Cursor> {
        if exit.mode == Mode::InBare { self.close_unknown(store, exit) } else { Some(exit) }
    }

    #[inline]
    fn exit_name(&self, store: &Store, exit: Cursor) -> Option<u128> {
        let is_key = exit.mode == Mode::EndOfKey;
        match store.threads[exit.threads.range()] {
            [Thread::Text { case, .. }] if is_key || exit.mode == Mode::EndOfString => {
                Some(u128::from(exit.frame) << 33 | u128::from(case) << 1 | u128::from(is_key))
            }
            _ => None,
        }
    }

    #[inline]
    fn is_unsure(&self, _: &Store, at: Cursor) -> bool {
        at.mode == Mode::Unsure
    }

    fn exception_bytes(&self, store: &mut Store, at: Cursor) -> Option<ByteSet> {
        (at.mode.is_quoted() || at.mode == Mode::InBare && at.is_risky)
            .then(|| self.bytes_toward_taken(store, at))
    }

    fn write_completion(&self, store: &mut Store, at: Cursor, out: &mut Completion) -> bool {
        self.complete(store, at, out)
    }

    fn completion_bound(&self, store: &mut Store, at: Cursor, cache: &BudgetCache) -> Bound {
        self.bound(store, at, cache)
    }

    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        self.first_lexemes()
    }

    fn rehearse(&self, rehearsal: &mut Rehearsal<'_>) {
        self.tour(rehearsal);
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.nodes.memory_bytes()
    }
}
