//! A trie over the bytes of tokens, or over what is left of them after a lexeme.

use std::ops::Range;

use crate::byte_set::ByteSet;

pub(crate) type NodeId = u32;

/// A node with more children than this finds one by a table.
const INLINE_LABELS: usize = 4;

/// What a walk reads at every node. The children of a node are neighbours, sorted by byte.
#[derive(Clone, Copy, Default)]
struct Node {
    first_child: NodeId,
    child_count: u16,
    /// How many tokens end here, saturated. Nearly always 0 or 1.
    token_count: u16,
    /// The token, when exactly one ends here: reading it from `tokens` would be a cache miss.
    token: u32,
    /// The labels of a few children, or else an index into `Trie::offsets`.
    lookup: u32,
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
    /// For a node with many children, the place among them of the child for each byte. A byte with
    /// no child has the place 255, which only a node with every byte has filled.
    offsets: Vec<[u8; 256]>,
    extents: Vec<Extent>,
    /// Token ids in the order of their bytes.
    tokens: Vec<u32>,
}

impl Trie {
    pub const ROOT: NodeId = 0;

    /// Several tokens may have the same bytes.
    pub fn new(mut entries: Vec<(&[u8], u32)>) -> Self {
        entries.sort_unstable();
        let all = (&entries[..], 0);
        Self::build(entries.len(), all, |(entries, depth), tokens, children| {
            let own = entries.iter().take_while(|entry| entry.0.len() == depth).count();
            tokens.extend(entries[..own].iter().map(|entry| entry.1));
            let runs = entries[own..].chunk_by(|a, b| a.0[depth] == b.0[depth]);
            children.extend(runs.map(|run| (run[0].0[depth], run.len(), (run, depth + 1))));
        })
    }

    /// The exits from which more than `most` tokens go on with a byte of `follow`, and the others.
    pub fn large_and_small(
        &self,
        exits: &[NodeId],
        follow: &ByteSet,
        most: usize,
    ) -> (Vec<NodeId>, Vec<NodeId>) {
        exits.iter().partition(|&&exit| {
            let sizes = self.children_in(exit, follow).map(|child| self.tokens_under(child).len());
            sizes.sum::<usize>() > most
        })
    }

    /// The trie of what is left of the tokens that go on from `exits` with a byte of `follow`.
    pub fn tails(&self, exits: &[NodeId], follow: &ByteSet) -> Self {
        let size = |nodes: &[NodeId]| nodes.iter().map(|&node| self.tokens_under(node).len()).sum();
        // A node of the result stands for a run of these.
        let mut sources = Vec::new();
        sources.extend(exits.iter().flat_map(|&exit| self.children_in(exit, follow)));
        Self::build(size(&sources), None, |run: Option<Range<usize>>, tokens, children| {
            let first = if run.is_some() { sources.len() } else { 0 };
            for index in run.unwrap_or_default() {
                tokens.extend_from_slice(self.tokens_at(sources[index]));
                sources.extend(self.children(sources[index]));
            }
            sources[first..].sort_by_key(|&node| self.label(node));
            let mut end = first;
            for run in sources[first..].chunk_by(|&a, &b| self.label(a) == self.label(b)) {
                end += run.len();
                children.push((self.label(run[0]), size(run), Some(end - run.len()..end)));
            }
        })
    }

    /// `expand` appends a node's own tokens, and its children: each with its label, in order, and
    /// with the number of tokens at or under it.
    fn build<S>(
        token_count: usize,
        root: S,
        mut expand: impl FnMut(S, &mut Vec<u32>, &mut Vec<(u8, usize, S)>),
    ) -> Self {
        let mut trie = Self {
            nodes: vec![Node::default()],
            labels: vec![0],
            offsets: Vec::new(),
            extents: vec![Extent { start: 0, own_end: 0, end: token_count as u32 }],
            tokens: Vec::with_capacity(token_count),
        };
        // Depth first, so that a walk down one word stays within a few cache lines.
        let (mut pending, mut children) = (vec![(0, root)], Vec::new());
        while let Some((node, source)) = pending.pop() {
            let (start, first_child) = (trie.tokens.len(), trie.nodes.len());
            expand(source, &mut trie.tokens, &mut children);
            let mut next = trie.tokens.len() as u32;
            trie.extents[node].own_end = next;
            for &(label, size, _) in &children {
                trie.nodes.push(Node::default());
                trie.labels.push(label);
                trie.extents.push(Extent { start: next, own_end: 0, end: next + size as u32 });
                next += size as u32;
            }
            trie.nodes[node] = Node {
                first_child: first_child as NodeId,
                child_count: children.len() as u16,
                token_count: (trie.tokens.len() - start).min(u16::MAX.into()) as u16,
                token: trie.tokens.get(start).copied().unwrap_or(0),
                lookup: trie.add_lookup(first_child),
            };
            let ids = first_child..trie.nodes.len();
            pending.extend(ids.zip(children.drain(..).map(|child| child.2)).rev());
        }
        trie
    }

    /// The lookup of the node whose children are the last ones.
    fn add_lookup(&mut self, first_child: usize) -> u32 {
        let labels = &self.labels[first_child..];
        if labels.len() <= INLINE_LABELS {
            return labels.iter().rfold(0, |packed, &label| packed << 8 | u32::from(label));
        }
        let mut offsets = [u8::MAX; 256];
        (0..=u8::MAX).zip(labels).for_each(|(offset, &label)| offsets[usize::from(label)] = offset);
        self.offsets.push(offsets);
        self.offsets.len() as u32 - 1
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn children(&self, node: NodeId) -> Range<NodeId> {
        let node = &self.nodes[node as usize];
        node.first_child..node.first_child + NodeId::from(node.child_count)
    }

    /// The children whose label is one of `bytes`.
    #[inline]
    pub fn children_in(&self, node: NodeId, bytes: &ByteSet) -> impl Iterator<Item = NodeId> {
        let children = self.children(node).zip(self.child_labels(node));
        children.filter(|(_, label)| bytes.contains(**label)).map(|(child, _)| child)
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
        let Node { first_child, child_count, lookup, .. } = self.nodes[node as usize];
        let offset = if usize::from(child_count) <= INLINE_LABELS {
            // The lowest byte that is zero, found for all four at once.
            let differences = lookup ^ u32::from_ne_bytes([byte; 4]);
            (differences.wrapping_sub(0x0101_0101) & !differences & 0x8080_8080).trailing_zeros()
                / 8
        } else {
            self.offsets[lookup as usize][usize::from(byte)].into()
        };
        (offset < child_count.into()).then_some(first_child + offset)
    }

    /// The nodes that the first byte of `text` leads to from the root, its first two, and so on.
    #[inline]
    pub fn path(&self, text: &[u8]) -> impl Iterator<Item = NodeId> {
        text.iter().scan(Self::ROOT, |node, &byte| {
            *node = self.child(*node, byte)?;
            Some(*node)
        })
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
            + size_of_val(&*self.offsets)
            + self.tokens.capacity() * size_of::<u32>()
    }
}
