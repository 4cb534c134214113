// A llama.cpp sampler that keeps the output within a maskwright grammar.
// Compile maskwright_llama.c with your program, against the llama.h of your llama.cpp.

#ifndef MASKWRIGHT_LLAMA_H
#define MASKWRIGHT_LLAMA_H

#include "llama.h"
#include "maskwright.h"

#ifdef __cplusplus
extern "C" {
#endif

// Reads the vocabulary of the GGUF file at `path`, with the size and stop tokens of `vocab`.
mw_error *mw_llama_vocabulary(const char *path, const struct llama_vocab *vocab,
                              mw_vocabulary **vocabulary);

// A sampler for one sequence. `options` may be NULL. Give it generated tokens only, not the prompt.
// It goes first in a chain, or to mw_llama_sample. Free it with llama_sampler_free.
mw_error *mw_llama_sampler_init(const struct llama_vocab *vocab, const mw_grammar *grammar,
                                const mw_matcher_options *options, struct llama_sampler **sampler);

// NULL, or the sampler's first error, which it owns. After one, the sampler refuses every token
// until it is reset. A chain picks a token even then, so check this before you use that token.
const mw_error *mw_llama_sampler_error(const struct llama_sampler *sampler);

// Samples with `chain`, which must not hold `constraint`, and builds a mask only if `constraint`
// refuses that token. Both samplers accept the result. `logits` and the scratch array `candidates`
// have `count` elements. Gives LLAMA_TOKEN_NULL if no token is allowed.
llama_token mw_llama_sample(struct llama_sampler *constraint, struct llama_sampler *chain,
                            const float *logits, llama_token_data *candidates, size_t count);

#ifdef __cplusplus
}
#endif

#endif
