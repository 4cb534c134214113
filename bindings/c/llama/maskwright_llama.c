#include "maskwright_llama.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    mw_matcher *matcher;
    mw_error *error;
    size_t words;
    uint32_t mask[];
} constraint_state;

// The sampler's own errors. They are never freed.
static mw_error refused = {MW_ERROR_ARGUMENT, "a token that is not allowed was accepted", {0}};
static mw_error failed_copy = {MW_ERROR_ARGUMENT, "the sampler is a copy of a failed one", {0}};

static struct llama_sampler *new_sampler(mw_matcher *matcher, size_t words, mw_error *error);

static const char *sampler_name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "maskwright";
}

static void sampler_accept(struct llama_sampler *sampler, llama_token token) {
    constraint_state *state = sampler->ctx;
    bool accepted = false;
    if (!state->error) state->error = mw_matcher_accept(state->matcher, (uint32_t)token, &accepted);
    if (!state->error && !accepted) state->error = &refused;
}

static void sampler_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    constraint_state *state = sampler->ctx;
    llama_token_data *data = candidates->data;
    if (candidates->size == 1) {
        bool allowed = false;
        if (!state->error) {
            state->error = mw_matcher_allows(state->matcher, (uint32_t)data->id, &allowed);
        }
        if (!allowed) data->logit = -INFINITY;
        return;
    }
    if (!state->error) {
        state->error = mw_matcher_fill_mask(state->matcher, state->mask, state->words);
    }
    const size_t words = state->error ? 0 : state->words;
    for (size_t index = 0; index < candidates->size; index++) {
        const uint32_t id = (uint32_t)data[index].id;
        if (id >> 5 >= words || !(state->mask[id >> 5] >> (id & 31) & 1)) {
            data[index].logit = -INFINITY;
        }
    }
    candidates->sorted = false;
}

static void clear_error(constraint_state *state) {
    if (state->error != &refused && state->error != &failed_copy) mw_error_free(state->error);
    state->error = NULL;
}

static void sampler_reset(struct llama_sampler *sampler) {
    constraint_state *state = sampler->ctx;
    clear_error(state);
    state->error = mw_matcher_reset(state->matcher);
}

static struct llama_sampler *sampler_clone(const struct llama_sampler *sampler) {
    const constraint_state *state = sampler->ctx;
    mw_matcher *copy = NULL;
    mw_error *error = mw_matcher_fork(state->matcher, &copy);
    return new_sampler(copy, state->words, !error && state->error ? &failed_copy : error);
}

static void sampler_free(struct llama_sampler *sampler) {
    constraint_state *state = sampler->ctx;
    clear_error(state);
    mw_matcher_free(state->matcher);
    free(state);
}

// The slots that llama.cpp adds from one version to the next stay NULL.
static struct llama_sampler_i interface = {
    .name = sampler_name,
    .accept = sampler_accept,
    .apply = sampler_apply,
    .reset = sampler_reset,
    .clone = sampler_clone,
    .free = sampler_free,
};

// Like llama.cpp's own samplers, this file ends the program when memory runs out.
static void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) abort();
    return memory;
}

static struct llama_sampler *new_sampler(mw_matcher *matcher, size_t words, mw_error *error) {
    constraint_state *state = allocate(sizeof *state + words * sizeof *state->mask);
    state->matcher = matcher;
    state->error = error;
    state->words = words;
    return llama_sampler_init(&interface, state);
}

mw_error *mw_llama_vocabulary(const char *path, const struct llama_vocab *vocab,
                              mw_vocabulary **vocabulary) {
    const llama_token size = llama_vocab_n_tokens(vocab);
    uint32_t *stop_tokens = allocate(((size_t)size + 1) * sizeof *stop_tokens);
    mw_vocabulary_options options = {.stop_tokens = stop_tokens, .size = (size_t)size};
    for (llama_token token = 0; token < size; token++) {
        if (llama_vocab_is_eog(vocab, token)) stop_tokens[options.stop_token_count++] = token;
    }
    mw_error *error = mw_vocabulary_load(path, &options, vocabulary);
    free(stop_tokens);
    return error;
}

mw_error *mw_llama_sampler_init(const struct llama_vocab *vocab, const mw_grammar *grammar,
                                const mw_matcher_options *options, struct llama_sampler **sampler) {
    mw_matcher *matcher;
    mw_error *error = mw_grammar_matcher(grammar, options, &matcher);
    const size_t words = ((size_t)llama_vocab_n_tokens(vocab) + 31) / 32;
    if (!error) *sampler = new_sampler(matcher, words, NULL);
    return error;
}

const mw_error *mw_llama_sampler_error(const struct llama_sampler *sampler) {
    return ((const constraint_state *)sampler->ctx)->error;
}

static llama_token_data_array all_tokens(const float *logits, llama_token_data *data,
                                         size_t count) {
    for (size_t id = 0; id < count; id++) {
        data[id] = (llama_token_data){.id = (llama_token)id, .logit = logits[id]};
    }
    return (llama_token_data_array){.data = data, .size = count, .selected = -1};
}

static llama_token pick(struct llama_sampler *chain, llama_token_data_array *candidates) {
    llama_sampler_apply(chain, candidates);
    return candidates->selected < 0 ? LLAMA_TOKEN_NULL : candidates->data[candidates->selected].id;
}

static bool any_left(const llama_token_data_array *candidates) {
    for (size_t index = 0; index < candidates->size; index++) {
        if (candidates->data[index].logit != -INFINITY) return true;
    }
    return false;
}

llama_token mw_llama_sample(struct llama_sampler *constraint, struct llama_sampler *chain,
                            const float *logits, llama_token_data *candidates, size_t count) {
    llama_token_data_array array = all_tokens(logits, candidates, count);
    llama_token_data first = {.id = pick(chain, &array)};
    llama_token token = first.id;
    if (token == LLAMA_TOKEN_NULL) return token;
    array = (llama_token_data_array){.data = &first, .size = 1, .selected = -1};
    llama_sampler_apply(constraint, &array);
    if (!any_left(&array)) {
        array = all_tokens(logits, candidates, count);
        llama_sampler_apply(constraint, &array);
        if (!any_left(&array)) return LLAMA_TOKEN_NULL;
        token = pick(chain, &array);
    }
    llama_sampler_accept(constraint, token);
    llama_sampler_accept(chain, token);
    return token;
}
