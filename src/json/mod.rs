//! The pushdown machine that runs schema nodes on JSON text.
//!
//! All alternatives of a schema open and close at the same bytes, so one stack is enough. A frame
//! holds the cases of its container that are still live, and every live case can be completed.

mod arrays;
mod bit_tree;
mod completion;
mod machine;
pub(crate) mod nodes;
mod objects;
mod offer;
mod parts;
mod prune;
pub(crate) mod quota;
mod scalars;
mod search;
mod store;
pub(crate) mod tagged;
mod taken;
mod tour;
mod unique;

pub(crate) use machine::JsonMachine;

/// The order in which an object's keys may come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KeyOrder {
    /// Required keys in their declared order, optional declared keys anywhere, and undeclared
    /// keys after the required ones.
    #[default]
    Ordered,
    /// Any order.
    Any,
}

crate::names::names!(KeyOrder, "key order": Ordered = "ordered", Any = "any");
