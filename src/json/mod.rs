//! The pushdown machine that runs schema nodes on JSON text.
