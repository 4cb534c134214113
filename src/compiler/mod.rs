//! The public compiler, its grammars and their matchers.
