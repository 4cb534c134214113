//! Envelopes, provider profiles, structural tags and model formats.
