//! The shortest value of every case and node.

use std::ops::Range;
use std::sync::OnceLock;

use super::rest::{Pieces, Progress, Rest};
use super::sizes::{longest_part, widest_child};
use crate::json::nodes::{Case, CaseId, NodeId, Nodes};
use crate::mask::completion::MAX_COMPLETION;
use crate::mask::words::{BARE_END, Words};

/// The length of a value that there is not, or that is too long to count.
pub(super) const ENDLESS: u64 = u64::MAX;

/// The texts of longer scalars are made again when they are needed.
const KEPT_BYTES: usize = 256;

pub(super) struct Shortest {
    /// In bytes, by case.
    pub lengths: Vec<u64>,
    /// For each node, the length of its shortest case, and that case.
    best: Vec<(u64, CaseId)>,
    /// The cases in use, children before parents as far as recursion allows.
    pub order: Vec<CaseId>,
    texts: Vec<u8>,
    spans: Vec<Range<u32>>,
    leeway: OnceLock<u64>,
}

/// The shortest of some words, from `depth` on.
pub(super) fn shortest_word(words: &Words, range: Range<u32>, depth: u32) -> &[u8] {
    let word = range.map(|index| words.word(index)).min_by_key(|word| word.len());
    let rest = &word.unwrap_or_default()[depth as usize..];
    rest.strip_suffix(&[BARE_END]).unwrap_or(rest)
}

/// Appends the shortest value of a case that is no container. It stops once `out` is past `limit`.
fn spell_scalar(nodes: &Nodes, id: CaseId, limit: usize, out: &mut Vec<u8>) {
    match nodes.case(id) {
        Case::Strings(words) => {
            out.push(b'"');
            out.extend_from_slice(shortest_word(words, 0..words.len(), 0));
        }
        Case::Literals(words) => out.extend_from_slice(shortest_word(words, 0..words.len(), 0)),
        Case::Text(..) => {
            let (text, start) = nodes.text(id);
            out.push(b'"');
            text.finish(start, limit, out);
            out.push(b'"');
        }
        Case::Number(numbers) => numbers.shortest_finish(numbers.start(), out),
        Case::Array(_) | Case::Object(_) => {}
    }
}

/// The nodes that `root` leads to, in the order in which a depth-first search leaves them.
fn nodes_in_use(nodes: &Nodes, root: NodeId) -> Vec<NodeId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; nodes.nodes.len()]);
    let mut seen_cases = vec![false; nodes.cases.len()];
    let mut pending = vec![(root, false)];
    while let Some((node, is_done)) = pending.pop() {
        if is_done {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node as usize], true) {
            pending.push((node, true));
            for &id in &nodes.node(node).cases {
                if !std::mem::replace(&mut seen_cases[id as usize], true) {
                    nodes.case(id).for_each_child(|child| pending.push((child, false)));
                }
            }
        }
    }
    order
}

impl Shortest {
    pub fn new(nodes: &Nodes, root: NodeId) -> Self {
        let mut this = Self {
            lengths: vec![ENDLESS; nodes.cases.len()],
            best: vec![(ENDLESS, 0); nodes.nodes.len()],
            order: Vec::new(),
            texts: Vec::new(),
            spans: vec![0..0; nodes.cases.len()],
            leeway: OnceLock::new(),
        };
        let in_use = nodes_in_use(nodes, root);
        let mut is_listed = vec![false; nodes.cases.len()];
        for &id in in_use.iter().flat_map(|&node| &nodes.node(node).cases) {
            let classes = match nodes.case(id) {
                Case::Object(object) => &object.classes[..],
                _ => &[],
            };
            for id in classes.iter().map(|class| class.key).chain([id]) {
                if !std::mem::replace(&mut is_listed[id as usize], true) {
                    this.order.push(id);
                    this.measure_scalar(nodes, id);
                }
            }
        }
        while this.shorten(nodes, &in_use) {}
        this
    }

    fn measure_scalar(&mut self, nodes: &Nodes, id: CaseId) {
        let start = self.texts.len();
        spell_scalar(nodes, id, start + MAX_COMPLETION, &mut self.texts);
        let length = self.texts.len() - start;
        if length > KEPT_BYTES {
            self.texts.truncate(start);
        }
        self.spans[id as usize] = start as u32..self.texts.len() as u32;
        self.lengths[id as usize] = if length == 0 { ENDLESS } else { length as u64 };
    }

    /// One round towards the least fixed point. Gives whether any node got shorter.
    fn shorten(&mut self, nodes: &Nodes, in_use: &[NodeId]) -> bool {
        let (mut has_changed, mut rest) = (false, Rest::default());
        for &node in in_use {
            for &id in &nodes.node(node).cases {
                if nodes.case(id).is_container() {
                    rest.pieces.clear();
                    let length = rest.add(nodes, self, id, Progress::default()).saturating_add(1);
                    self.lengths[id as usize] = self.lengths[id as usize].min(length);
                }
                if self.lengths[id as usize] < self.best[node as usize].0 {
                    self.best[node as usize] = (self.lengths[id as usize], id);
                    has_changed = true;
                }
            }
        }
        has_changed
    }

    pub fn length(&self, node: NodeId) -> u64 {
        self.best[node as usize].0
    }

    pub fn best_case(&self, node: NodeId) -> CaseId {
        self.best[node as usize].1
    }

    /// The members of a case's shortest value.
    pub fn pieces(&self, nodes: &Nodes, id: CaseId) -> Pieces {
        let mut rest = Rest::default();
        if nodes.case(id).is_container() {
            rest.add(nodes, self, id, Progress::default());
        }
        rest.pieces
    }

    pub fn write_scalar(&self, nodes: &Nodes, id: CaseId, limit: usize, out: &mut Vec<u8>) {
        match self.kept_scalar(id) {
            [] => spell_scalar(nodes, id, limit, out),
            text => out.extend_from_slice(text),
        }
    }

    fn kept_scalar(&self, id: CaseId) -> &[u8] {
        let Range { start, end } = self.spans[id as usize];
        &self.texts[start as usize..end as usize]
    }

    /// How much longer a filler can get when its first choice is taken: by a member or a scalar.
    pub fn leeway(&self, nodes: &Nodes) -> u64 {
        *self.leeway.get_or_init(|| {
            let children = self.order.iter().map(|&id| {
                let part = match nodes.case(id) {
                    Case::Number(numbers) => numbers.longest_text(),
                    _ => longest_part(nodes, id, &|text| text.finishes()) + 1,
                };
                widest_child(nodes, &self.lengths, id).saturating_add(part)
            });
            children.max().unwrap_or(0)
        })
    }
}
