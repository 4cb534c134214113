//! Finds the cheapest way out through the open containers.

mod write;

use std::ops::Range;

use smallvec::SmallVec;

use super::rest::{Key, Piece, Progress, Rest};
use super::shortest::{ENDLESS, Shortest, shortest_word};
use crate::automaton::spelling::Pending;
use crate::json::machine::JsonMachine;
use crate::json::nodes::{CaseId, NodeId, Nodes};
use crate::json::store::{Container, Cursor, Frame, Mode, Span, Store, Thread};
use crate::json::taken::Taken;
use crate::mask::completion::MAX_COMPLETION;

/// As long as `false`, and too short to hold a key.
const SHORT_VALUE: u64 = 5;

#[derive(Default)]
pub(super) struct Draft {
    /// The bytes of all of it, written or not.
    pub length: u64,
    /// Those that come after the scalar that it starts in.
    pub tail: u64,
    /// What it took to find, as `Limits::step_work` counts.
    pub work: u64,
    /// The machine takes all of it if it takes the output up to here, past the last key or item
    /// that may be taken.
    pub doubt_end: usize,
    /// It has fillers that must differ from what came before.
    pub depends_on_text: bool,
    /// If it starts before a value, the one entry that it goes on with.
    pub entry: Span,
}

/// One way to end the document from a member of an open container.
#[derive(Clone)]
struct Way {
    /// The container's case, unless this is the root.
    case: Option<CaseId>,
    /// An index into `Store::entries`.
    entry: usize,
    /// What the member's value must satisfy.
    node: NodeId,
    /// The members that follow it here, and whether they are the first.
    pieces: Range<usize>,
    is_first: bool,
    /// Whether the member may be, or be part of, a repeat.
    may_repeat: bool,
    /// Whether the machine would also take a value that this way does not.
    has_rivals: bool,
    /// The way on from the container's end.
    outer: usize,
    /// The bytes from the member's end to the document's.
    length: u64,
}

/// The shortest start that was found: bytes, perhaps a whole value, and the way on from there.
#[derive(Default)]
struct Start {
    length: u64,
    bytes: Vec<u8>,
    has_value: bool,
    way: usize,
    is_fresh_key: bool,
    /// It is a fresh key, and starts as one that was used or is declared.
    is_key_in_doubt: bool,
}

struct Drafter<'a> {
    machine: &'a JsonMachine,
    nodes: &'a Nodes,
    shortest: &'a Shortest,
    rest: Rest,
    ways: SmallVec<[Way; 8]>,
    best: Start,
}

impl JsonMachine {
    /// Appends a draft, but stops once `out` is past `limit`. `None` if there is no way out that
    /// can be counted.
    pub(super) fn draft(
        &self,
        store: &mut Store,
        at: Cursor,
        limit: usize,
        out: &mut Vec<u8>,
    ) -> Option<Draft> {
        if at.mode == Mode::Done {
            return Some(Draft::default());
        }
        let best = Start { length: ENDLESS, ..Start::default() };
        let (nodes, shortest) = (&self.nodes, self.shortest());
        let mut drafter = Drafter {
            machine: self,
            nodes,
            shortest,
            rest: Rest::default(),
            ways: SmallVec::new(),
            best,
        };
        let mark = store.mark();
        drafter.choose(store, at);
        store.release(mark);
        let frame = store.frame(at.frame);
        let follows_fresh_key = at.mode == Mode::Key && frame.taken != Taken::default();
        let length = Some(drafter.best.length).filter(|&length| length != ENDLESS)?;
        let entry = drafter.ways[drafter.best.way].entry;
        let mut draft = Draft {
            length,
            work: (2 + drafter.ways.len() + drafter.rest.pieces.len()) as u64,
            tail: length - drafter.best.bytes.len() as u64,
            doubt_end: 0,
            depends_on_text: frame.may_repeat_member() && !at.mode.is_in_scalar()
                || follows_fresh_key && drafter.best.is_fresh_key,
            entry: Span::new(entry, entry + 1),
        };
        drafter.write(limit, out, &mut draft);
        Some(draft)
    }
}

impl Drafter<'_> {
    fn choose(&mut self, store: &mut Store, at: Cursor) {
        let mut path = SmallVec::<[u32; 16]>::new();
        let mut id = at.frame;
        while store.frame(id).container != Container::Root {
            id = store.frame(id).parent;
            path.push(id);
        }
        let outer = path.iter().rfold(0..0, |outer, &id| self.add_ways(store, id, outer, true));
        match at.mode {
            Mode::Value => self.offer_value(store, at.frame, outer, b"", false),
            Mode::Colon => self.offer_value(store, at.frame, outer, b":", false),
            Mode::FirstItem | Mode::FirstKey | Mode::After => {
                for way in self.add_ways(store, at.frame, outer, false) {
                    self.offer(b"", false, way);
                }
            }
            Mode::Key => {
                if let Some(at) = self.machine.open_key(store, at.frame) {
                    self.offer_keys(store, at, outer, b"\"");
                }
            }
            Mode::InKey => self.offer_keys(store, at, outer, b""),
            Mode::InString | Mode::InBare => {
                let ways = self.add_ways(store, at.frame, outer, true);
                let mut bytes = Vec::new();
                for &thread in &store.threads[at.threads.range()] {
                    bytes.clear();
                    let case = self.finish_thread(thread, &mut bytes);
                    if let Some(way) = self.way_for(case, ways.clone()) {
                        self.offer(&bytes, false, way);
                    }
                }
            }
            Mode::EndOfKey | Mode::EndOfString | Mode::Done | Mode::Unsure => {}
        }
    }

    /// Adds the ways of a frame, given those of its parent. With `in_value`, its current member's
    /// value is yet to end.
    fn add_ways(
        &mut self,
        store: &Store,
        id: u32,
        outer: Range<usize>,
        in_value: bool,
    ) -> Range<usize> {
        let (frame, first) = (store.frame(id), self.ways.len());
        // A node with a way that only closes the container needs no other to the same outer way.
        let mut closing = SmallVec::<[(NodeId, usize); 4]>::new();
        for (index, entry) in frame.entries.range().zip(store.entries_of(id)) {
            let root = Way {
                case: None,
                entry: index,
                node: entry.child,
                pieces: 0..0,
                is_first: false,
                may_repeat: false,
                has_rivals: false,
                outer: 0,
                length: 0,
            };
            if frame.container == Container::Root {
                self.ways.push(root);
                continue;
            }
            let Some(outer) = self.way_for(entry.case, outer.clone()) else { continue };
            let mut add = |option, node| {
                let key = (if in_value { node } else { 0 }, outer);
                if closing.contains(&key) {
                    return;
                }
                let progress =
                    Progress { count: frame.count, entry: Some((entry, &store.bits)), option };
                let start = self.rest.pieces.len();
                let length = self.rest.add(self.nodes, self.shortest, entry.case, progress);
                closing.extend((length == 1).then_some(key));
                self.ways.push(Way {
                    case: Some(entry.case),
                    entry: index,
                    node,
                    pieces: start..self.rest.pieces.len(),
                    is_first: frame.count == 0,
                    may_repeat: frame.may_repeat_member(),
                    has_rivals: store.has_rivals(id),
                    outer,
                    length: length.saturating_add(self.ways[outer].length),
                });
            };
            if in_value && entry.factor_member != 0 {
                let demands = self.machine.factor_demands(&store.bits, entry);
                demands.for_each(|(bit, node)| add(Some(bit), node));
            } else {
                add(None, entry.child);
            }
        }
        first..self.ways.len()
    }

    /// The shortest of `ways` that a value of `case` can take.
    fn way_for(&self, case: CaseId, ways: Range<usize>) -> Option<usize> {
        let is_only = ways.len() == 1;
        ways.filter(|&way| is_only || self.nodes.node(self.ways[way].node).cases.contains(&case))
            .min_by_key(|&way| self.ways[way].length)
    }

    /// Gives whether this start is the shortest so far.
    fn offer(&mut self, bytes: &[u8], has_value: bool, way: usize) -> bool {
        let Way { node, length, .. } = self.ways[way];
        let value = if has_value { self.shortest.length(node) } else { 0 };
        let length = length.saturating_add(value).saturating_add(bytes.len() as u64);
        let is_shorter = length < self.best.length;
        if is_shorter {
            bytes.clone_into(&mut self.best.bytes);
            (self.best.length, self.best.has_value, self.best.way) = (length, has_value, way);
        }
        is_shorter
    }

    fn offer_value(
        &mut self,
        store: &Store,
        frame: u32,
        outer: Range<usize>,
        bytes: &[u8],
        is_fresh_key: bool,
    ) {
        for way in self.add_ways(store, frame, outer, true) {
            if self.offer(bytes, true, way) {
                self.best.is_fresh_key = is_fresh_key;
            }
        }
    }

    fn offer_keys(&mut self, store: &mut Store, at: Cursor, outer: Range<usize>, opening: &[u8]) {
        let (mut bytes, frame) = (Vec::new(), *store.frame(at.frame));
        // After a key come at least a value, the object's end and the shortest way on.
        let least = outer.clone().map(|way| self.ways[way].length).min().unwrap_or(ENDLESS);
        let (least, mut own) = (least.saturating_add(2), frame.entries);
        for index in at.threads.range() {
            let thread = store.threads[index];
            let Thread::Words { case, depth, .. } = thread else {
                // The key is a declared name as it stands. A letter more would free it, but costs a
                // token, and the name's value may take no more tokens than a digit does.
                if self.best.bytes == b"\":"
                    && self.best.length < least.saturating_add(2 + SHORT_VALUE)
                {
                    continue;
                }
                opening.clone_into(&mut bytes);
                let class = self.finish_thread(thread, &mut bytes);
                bytes.push(b':');
                if let Some(after) = self.machine.close_key(store, at.frame, None, &[class]) {
                    self.offer_value(store, after.frame, outer.clone(), &bytes, true);
                }
                continue;
            };
            // Each case offers its own names, and threads come in the order of their entries.
            let entries = &store.entries[own.start as usize..frame.entries.end as usize];
            let skipped = entries.iter().take_while(|entry| entry.case != case).count();
            let count = entries[skipped..].iter().take_while(|entry| entry.case == case).count();
            own = Span::new(own.start as usize + skipped, own.start as usize + skipped + count);
            let alone = store.push_frame(Frame { entries: own, ..frame });
            for member in self.promising_names(store, thread) {
                let name = self.nodes.words(case).word(member);
                opening.clone_into(&mut bytes);
                bytes.extend_from_slice(&name[depth as usize..]);
                bytes.push(b':');
                if least.saturating_add(bytes.len() as u64) < self.best.length
                    && let Some(after) = self.machine.close_key(store, alone, Some(name), &[])
                {
                    self.offer_value(store, after.frame, outer.clone(), &bytes, false);
                }
            }
        }
        if self.best.is_fresh_key {
            let taken = self.machine.taken_bytes(store, at);
            self.best.is_key_in_doubt = match JsonMachine::pending(store, at) {
                Some(Pending::None) => taken.contains(self.best.bytes[opening.len()]),
                _ => !taken.is_empty(),
            };
        }
    }

    /// Of the names that a thread can still spell: one that is required, the cheapest that is
    /// optional, and those whose cost depends on a factor.
    fn promising_names(&self, store: &Store, thread: Thread) -> SmallVec<[u32; 4]> {
        let mut names = SmallVec::new();
        let Thread::Words { case, first, end, offer, .. } = thread else {
            return names;
        };
        let object = self.nodes.object(case);
        let (mut required, mut optional) = (None, None::<(u64, u32)>);
        for index in self.machine.all_offered(store, offer, first..end) {
            let member = object.members[index as usize];
            let piece = Piece { key: Key::Declared(index), node: member.node, times: 1 };
            let cost = piece.length(self.nodes, self.shortest, case);
            if member.factor.is_some() {
                names.push(index);
            } else if member.is_required {
                required.get_or_insert(index);
            } else if optional.is_none_or(|(least, _)| cost < least) {
                optional = Some((cost, index));
            }
        }
        names.extend(required.into_iter().chain(optional.map(|(_, index)| index)));
        names
    }

    /// Appends the rest of a thread's scalar, with the closing quote. Gives the thread's case.
    fn finish_thread(&self, thread: Thread, out: &mut Vec<u8>) -> CaseId {
        match thread {
            Thread::Words { case, first, end, depth, .. } => {
                out.extend_from_slice(shortest_word(self.nodes.words(case), first..end, depth));
                case
            }
            Thread::Text { case, state } => {
                self.nodes.text(case).0.finish(state, MAX_COMPLETION, out);
                out.push(b'"');
                case
            }
            Thread::Number { case, state } => {
                self.nodes.numbers(case).shortest_finish(state, out);
                case
            }
        }
    }
}
