//! The scan of a text that a whole machine reads.

use std::cell::RefCell;

use super::walk::{Live, Selective, Walk};
use super::{Region, Scan};
use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::mask::machine::Machine;

/// A set of texts that no one automaton reads.
pub(crate) trait Nested {
    /// Two sets with one name are equal, whatever grammars they come from.
    fn name(&self) -> u32;

    fn scan(&self, region: Region<'_>, follow: &ByteSet, words: usize) -> Scan;
}

/// Scans the texts with which `machine` can end from `start`.
pub(crate) fn scan_machine<M: Machine>(
    machine: &M,
    store: M::Store,
    start: M::Cursor,
    region: Region<'_>,
    follow: &ByteSet,
    words: usize,
) -> Scan {
    let reader = Reader { machine, store: RefCell::new(store) };
    let mut walk = Walk::new(region.trie, &reader, follow, usize::MAX);
    walk.visit(region.node, &start);
    walk.finish(words)
}

struct Reader<'a, M: Machine> {
    machine: &'a M,
    store: RefCell<M::Store>,
}

impl<M: Machine> Scanner for Reader<'_, M> {
    type State = M::Cursor;

    fn step(&self, at: M::Cursor, byte: u8) -> Option<M::Cursor> {
        self.machine.step(&mut self.store.borrow_mut(), at, byte)
    }

    fn is_final(&self, at: M::Cursor) -> bool {
        self.machine.can_end(&mut self.store.borrow_mut(), at)
    }

    fn next_bytes(&self, at: M::Cursor) -> ByteSet {
        self.machine.next_bytes(&mut self.store.borrow_mut(), at)
    }
}

impl<M: Machine> Selective for Reader<'_, M> {
    fn live(&self, at: M::Cursor) -> Live {
        Live::of(self.next_bytes(at))
    }
}
