//! GBNF and Lark to rules, and the parser that runs them.
