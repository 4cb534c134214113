//! Visits each kind of place in a schema's documents once, to build its masks ahead of time.
//!
//! The tour goes on from a value as if it had satisfied all that was asked of it. So it reaches
//! every member without writing any, and at worst builds a mask that no document needs.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::machine::JsonMachine;
use super::nodes::CaseId;
use super::store::{Cursor, Mode, Span, Store, Thread};
use crate::mask::machine::Machine;
use crate::mask::prepare::Rehearsal;

struct Tour<'a, 'c> {
    machine: &'a JsonMachine,
    store: Store,
    rehearsal: &'a mut Rehearsal<'c>,
    /// The frames whose current member's value is still to be visited.
    values: VecDeque<u32>,
    containers: FxHashSet<CaseId>,
    names: FxHashSet<(CaseId, u32)>,
}

impl JsonMachine {
    pub(super) fn tour(&self, rehearsal: &mut Rehearsal<'_>) {
        let mut store = Store::default();
        let values = [self.start(&mut store).frame].into();
        let (containers, names) = Default::default();
        let mut tour = Tour { machine: self, store, rehearsal, values, containers, names };
        while let Some(frame) = tour.values.pop_front().filter(|_| !tour.rehearsal.is_over()) {
            tour.value(frame);
        }
    }
}

impl Tour<'_, '_> {
    fn fill(&mut self, at: Cursor) -> Cursor {
        self.rehearsal.fill(self.machine, &mut self.store, at);
        at
    }

    /// Steps, and builds the mask there.
    fn visit(&mut self, at: Cursor, text: &[u8]) -> Option<Cursor> {
        self.machine.step_text(&mut self.store, at, text).map(|next| self.fill(next))
    }

    fn value(&mut self, frame: u32) {
        let at = self.fill(self.machine.cursor(&self.store, frame, Mode::Value));
        self.visit(at, b"\"");
        for opener in *b"[{" {
            let Some(inside) = self.machine.step(&mut self.store, at, opener) else { continue };
            let known = self.containers.len();
            self.containers.extend(self.store.entries_of(inside.frame).iter().map(|it| it.case));
            if self.containers.len() > known {
                self.fill(inside);
                if opener == b'[' { self.items(inside.frame) } else { self.members(inside) }
            }
        }
    }

    fn items(&mut self, mut frame: u32) {
        let cases = self.store.entries_of(frame).iter().map(|entry| entry.case);
        let slots = cases.map(|case| self.machine.nodes.array(case).slots.len()).max();
        for _ in 0..slots.unwrap_or(0) {
            let Some(next) = self.machine.next_item(&mut self.store, frame) else { break };
            frame = next;
            self.values.push_back(frame);
            // Where items are compared, there is no going on without one.
            if self.store.frame(frame).watch.is_some() {
                break;
            }
            self.fill(self.machine.cursor(&self.store, frame, Mode::After));
        }
    }

    /// Visits the names on offer, and goes on after one of them for as long as that brings new ones.
    fn members(&mut self, mut at: Cursor) {
        while let Some(key) = self.visit(at, b"\"")
            && let Some(frame) = self.new_members(key)
            && let after = self.fill(self.machine.cursor(&self.store, frame, Mode::After))
            && let Some(next) = self.visit(after, b",")
        {
            at = next;
        }
    }

    /// Gives the frame after a new name: the one whose turn it is, if that was new.
    fn new_members(&mut self, key: Cursor) -> Option<u32> {
        let mut onward: Option<(u32, u32)> = None;
        for index in key.threads.range() {
            let Thread::Words { case, end, offer, .. } = self.store.threads[index] else {
                let threads = Span::new(index, index + 1);
                let end = Cursor { mode: Mode::EndOfKey, threads, ..key };
                let colon = self.machine.close_unknown(&mut self.store, end);
                self.values.extend(colon.map(|at| at.frame));
                continue;
            };
            for member in 0..end {
                if self.rehearsal.is_over() {
                    return None;
                }
                if self.machine.is_offered(&self.store, offer, member)
                    && self.names.insert((case, member))
                    && let Some(frame) = self.member(key, case, member)
                {
                    let turns = self.store.entries_of(frame).iter().map(|it| it.ordered_done);
                    onward = onward.max(Some((turns.sum(), frame)));
                }
            }
        }
        onward.map(|(_, frame)| frame)
    }

    fn member(&mut self, key: Cursor, case: CaseId, member: u32) -> Option<u32> {
        let name = self.machine.nodes.words(case).word(member).strip_suffix(b"\"")?;
        let end = self.visit(key, name)?;
        let frame = self.machine.step(&mut self.store, end, b'"')?.frame;
        self.values.push_back(frame);
        Some(frame)
    }
}
