//! A trie over the bytes of tokens, or over what is left of them after a lexeme.

use std::ops::Range;

use crate::byte_set::ByteSet;

pub(crate) type NodeId = u32;

/// What a walk reads at every node. The children of a node are neighbours, sorted by byte.
#[derive(Clone, Copy, Default)]
struct Node {
    first_child: NodeId,
    child_count: u16,
    /// How many tokens end here, saturated. Nearly always 0 or 1.
    token_count: u16,
    /// The token, when exactly one ends here: reading it from `tokens` would be a cache miss.
    token: u32,
}

/// A node's share of `Trie::tokens`: its own, then those of its descendants.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: u32,
    own_end: u32,
    end: u32,
}

pub(crate) struct Trie {
    nodes: Vec<Node>,
    /// The byte that leads to each node.
    labels: Vec<u8>,
    extents: Vec<Extent>,
    /// Token ids in the order of their bytes.
    tokens: Vec<u32>,
}

impl Trie {
    pub const ROOT: NodeId = 0;

    /// Several tokens may have the same bytes.
    pub fn new(mut entries: Vec<(&[u8], u32)>) -> Self {
        entries.sort_unstable();
        let mut trie = Self {
            nodes: vec![Node::default()],
            labels: vec![0],
            extents: vec![Extent { start: 0, own_end: 0, end: entries.len() as u32 }],
            tokens: entries.iter().map(|&(_, token)| token).collect(),
        };
        // Depth first, so that a walk down one word stays within a few cache lines.
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            let Extent { start, end, .. } = trie.extents[node];
            let (start, end) = (start as usize, end as usize);
            let own = entries[start..end].iter().take_while(|entry| entry.0.len() == depth).count();
            let first_child = trie.nodes.len();
            let mut next = (start + own) as u32;
            trie.extents[node].own_end = next;
            for run in entries[start + own..end].chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                trie.nodes.push(Node::default());
                trie.labels.push(run[0].0[depth]);
                trie.extents.push(Extent { start: next, own_end: 0, end: next + run.len() as u32 });
                next += run.len() as u32;
            }
            trie.nodes[node] = Node {
                first_child: first_child as NodeId,
                child_count: (trie.nodes.len() - first_child) as u16,
                token_count: own.min(u16::MAX as usize) as u16,
                token: if own == 1 { entries[start].1 } else { 0 },
            };
            pending.extend((first_child..trie.nodes.len()).rev().map(|child| (child, depth + 1)));
        }
        trie
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn children(&self, node: NodeId) -> Range<NodeId> {
        let node = &self.nodes[node as usize];
        node.first_child..node.first_child + NodeId::from(node.child_count)
    }

    /// The byte that leads to `node`.
    #[inline]
    pub fn label(&self, node: NodeId) -> u8 {
        self.labels[node as usize]
    }

    #[inline]
    pub fn child_labels(&self, node: NodeId) -> &[u8] {
        let children = self.children(node);
        &self.labels[children.start as usize..children.end as usize]
    }

    #[inline]
    pub fn child(&self, node: NodeId, byte: u8) -> Option<NodeId> {
        let offset = self.child_labels(node).binary_search(&byte).ok()?;
        Some(self.children(node).start + offset as NodeId)
    }

    /// A superset of the bytes that lead on from `node`; exact where they are few.
    #[inline]
    pub fn next_bytes(&self, node: NodeId) -> ByteSet {
        let children = self.children(node);
        if children.len() > 8 {
            return ByteSet::ALL;
        }
        children.map(|child| self.label(child)).collect()
    }

    /// The tokens that end at `node`.
    #[inline]
    pub fn tokens_at(&self, node: NodeId) -> &[u32] {
        let entry = &self.nodes[node as usize];
        if entry.token_count <= 1 {
            return &std::slice::from_ref(&entry.token)[..entry.token_count as usize];
        }
        let Extent { start, own_end, .. } = self.extents[node as usize];
        &self.tokens[start as usize..own_end as usize]
    }

    /// The tokens that end at `node` or below it.
    pub fn tokens_under(&self, node: NodeId) -> &[u32] {
        let Extent { start, end, .. } = self.extents[node as usize];
        &self.tokens[start as usize..end as usize]
    }

    pub fn memory_bytes(&self) -> usize {
        self.nodes.capacity() * (size_of::<Node>() + size_of::<Extent>() + 1)
            + self.tokens.capacity() * size_of::<u32>()
    }
}
