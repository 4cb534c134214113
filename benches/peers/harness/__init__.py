"""Times maskwright beside its peers, and writes docs/performance.md."""
