//! The one mask builder and its cache.
