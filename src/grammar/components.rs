//! The strongly connected components of a graph, by Kosaraju's algorithm.

use crate::rows::Rows;

/// The sets of the nodes `0..count` that lead to each other. An edge never leads to an earlier set.
pub(super) fn components(count: usize, edges: &[(u32, u32)]) -> Vec<Vec<u32>> {
    let sources = Rows::group(count, || edges.iter().map(|&(from, to)| (to, from)));
    let (mut components, mut pending, mut seen) = (Vec::new(), Vec::new(), vec![false; count]);
    for first in finishing_order(&Rows::group(count, || edges.iter().copied())).into_iter().rev() {
        let mut component = Vec::new();
        pending.push(first);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut seen[node as usize], true) {
                component.push(node);
                pending.extend(sources.row(node));
            }
        }
        components.extend((!component.is_empty()).then_some(component));
    }
    components
}

/// The nodes in the order in which a depth-first search leaves them.
fn finishing_order(targets: &Rows<u32>) -> Vec<u32> {
    let mut seen = vec![false; targets.len()];
    let (mut order, mut roots) = (Vec::with_capacity(targets.len()), 0..targets.len() as u32);
    // Each node with the edges that are still to be followed from it.
    let mut path: Vec<(u32, &[u32])> = Vec::new();
    loop {
        match path.last_mut().map_or_else(|| roots.next(), |last| last.1.split_off_last().copied())
        {
            Some(node) if std::mem::replace(&mut seen[node as usize], true) => {}
            Some(node) => path.push((node, targets.row(node))),
            None if path.is_empty() => return order,
            None => order.extend(path.pop().map(|(node, _)| node)),
        }
    }
}
