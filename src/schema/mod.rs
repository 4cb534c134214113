//! JSON Schema to nodes.
