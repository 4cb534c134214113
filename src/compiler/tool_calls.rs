//! Compiling tools, requests and structural tags, and reading calls back.
