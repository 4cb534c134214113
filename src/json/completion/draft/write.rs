//! Writes the way out that was chosen.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Draft, Drafter};
use crate::json::completion::rest::{Key, Progress};
use crate::json::nodes::{Case, CaseId, NodeId, Repeats};

/// A container that is being written.
struct Open {
    case: CaseId,
    pieces: Range<usize>,
    is_first: bool,
    /// How often the first of `pieces` has come.
    written: u32,
}

type Stack = SmallVec<[Open; 8]>;

impl Drafter<'_> {
    pub(super) fn write(&mut self, limit: usize, out: &mut Vec<u8>, draft: &mut Draft) {
        out.extend_from_slice(&self.best.bytes);
        let mut way = self.ways[self.best.way].clone();
        let (mut open, mut is_in_doubt) = (SmallVec::new(), self.best.is_key_in_doubt);
        if self.best.has_value {
            self.write_value(way.node, limit, out, &mut open);
            is_in_doubt |= self.write_members(limit, out, &mut open);
        }
        loop {
            if let Some(case) = way.case {
                let needs_fresh = self.needs_fresh(case, &way.pieces);
                draft.depends_on_text |= needs_fresh;
                open.push(Open { case, pieces: way.pieces, is_first: way.is_first, written: 0 });
                is_in_doubt |=
                    needs_fresh | way.may_repeat | self.write_members(limit, out, &mut open);
            }
            if is_in_doubt {
                draft.doubt_end = out.len();
            }
            if way.case.is_none() {
                return;
            }
            way = self.ways[way.outer].clone();
            // A rival may have taken what was in doubt, and may refuse the rest.
            is_in_doubt &= way.has_rivals;
        }
    }

    /// Whether one of `pieces` must differ from the other members of its container, or equal one.
    fn needs_fresh(&self, case: CaseId, pieces: &Range<usize>) -> bool {
        match self.nodes.case(case) {
            Case::Array(array) if array.repeats == Repeats::Required => true,
            Case::Array(array) => array.repeats == Repeats::Forbidden && !pieces.is_empty(),
            _ => self.rest.pieces[pieces.clone()]
                .iter()
                .any(|piece| matches!(piece.key, Key::Fresh(_))),
        }
    }

    /// Writes the shortest scalar of `node`, or opens its shortest container.
    fn write_value(&mut self, node: NodeId, limit: usize, out: &mut Vec<u8>, open: &mut Stack) {
        let case = self.shortest.best_case(node);
        match self.nodes.case(case) {
            Case::Array(_) => out.push(b'['),
            Case::Object(_) => out.push(b'{'),
            _ => return self.shortest.write_scalar(self.nodes, case, limit, out),
        }
        let start = self.rest.pieces.len();
        self.rest.add(self.nodes, self.shortest, case, Progress::default());
        open.push(Open { case, pieces: start..self.rest.pieces.len(), is_first: true, written: 0 });
    }

    /// Writes the rest of the `open` containers. Gives whether a new one has fillers that may collide.
    fn write_members(&mut self, limit: usize, out: &mut Vec<u8>, open: &mut Stack) -> bool {
        let mut may_collide = false;
        while let Some(top) = open.last_mut().filter(|_| out.len() <= limit) {
            may_collide |= top.is_first && self.needs_fresh(top.case, &top.pieces);
            if top.pieces.is_empty() {
                out.push(if let Case::Array(_) = self.nodes.case(top.case) { b']' } else { b'}' });
                open.pop();
                continue;
            }
            let piece = self.rest.pieces[top.pieces.start];
            top.written += 1;
            if top.written == piece.times {
                (top.pieces.start, top.written) = (top.pieces.start + 1, 0);
            }
            if !std::mem::take(&mut top.is_first) {
                out.push(b',');
            }
            match piece.key {
                Key::None => {}
                Key::Declared(member) => {
                    out.push(b'"');
                    out.extend_from_slice(self.nodes.words(top.case).word(member));
                    out.push(b':');
                }
                Key::Fresh(case) => {
                    self.shortest.write_scalar(self.nodes, case, limit, out);
                    out.push(b':');
                }
            }
            self.write_value(piece.node, limit, out, open);
        }
        may_collide
    }
}
