//! Compiling regexes, choices, GBNF and Lark.
