//! Exact decimal numbers, sets of them, and the reader of their JSON spellings.
