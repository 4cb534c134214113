// Generates seeded outputs under one kind of constraint, and times it. check.py reads the result.
// Usage: measure MODEL.gguf (maskwright | llama | none) CONSTRAINT PROMPT MAX_TOKENS OUTPUTS

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "maskwright_llama.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static double constraint_seconds;

// The model runs on this thread alone, so waiting for a core counts for nothing.
static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void timed_accept(struct llama_sampler *timer, llama_token token) {
    const double start = cpu_seconds();
    llama_sampler_accept(timer->ctx, token);
    constraint_seconds += cpu_seconds() - start;
}

static void timed_apply(struct llama_sampler *timer, llama_token_data_array *candidates) {
    const double start = cpu_seconds();
    llama_sampler_apply(timer->ctx, candidates);
    constraint_seconds += cpu_seconds() - start;
}

static void timed_free(struct llama_sampler *timer) { llama_sampler_free(timer->ctx); }

static struct llama_sampler_i timed = {
    .accept = timed_accept, .apply = timed_apply, .free = timed_free};

// A wrong token must fail the sampler and its copies, and never look like a normal finish.
static void check_failure(struct llama_sampler *fresh, llama_token stop, const float *logits,
                          llama_token_data *candidates, size_t size) {
    struct llama_sampler *greedy = llama_sampler_init_greedy();
    struct llama_sampler *sampler = llama_sampler_clone(fresh);
    llama_sampler_accept(sampler, stop);
    REQUIRE(mw_llama_sampler_error(sampler) && !mw_llama_sampler_error(fresh));
    struct llama_sampler *copy = llama_sampler_clone(sampler);
    REQUIRE(mw_llama_sample(copy, greedy, logits, candidates, size) == LLAMA_TOKEN_NULL);
    llama_sampler_reset(copy);
    REQUIRE(mw_llama_sample(copy, greedy, logits, candidates, size) != LLAMA_TOKEN_NULL);
    llama_sampler_accept(copy, LLAMA_TOKEN_NULL);
    REQUIRE(mw_llama_sampler_error(copy)->kind == MW_ERROR_TOKEN_OUT_OF_RANGE);
    llama_sampler_free(copy);
    llama_sampler_free(sampler);
    llama_sampler_free(greedy);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 7);
    const char *path = argv[1], *kind = argv[2], *source = argv[3], *prompt = argv[4];
    const int max_tokens = atoi(argv[5]), outputs = atoi(argv[6]);

    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    REQUIRE(model);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const size_t size = (size_t)llama_vocab_n_tokens(vocab);
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_threads = parameters.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, parameters);

    llama_token tokens[512];
    const int count = llama_tokenize(vocab, prompt, (int)strlen(prompt), tokens, 512, true, true);
    REQUIRE(context && count > 1);
    REQUIRE(llama_decode(context, llama_batch_get_one(tokens, count - 1)) == 0);
    llama_token_data *candidates = malloc(size * sizeof *candidates);

    mw_vocabulary *vocabulary;
    REQUIRE(!mw_llama_vocabulary(path, vocab, &vocabulary));
    struct llama_sampler *fresh;
    if (strcmp(kind, "maskwright") == 0) {
        const mw_matcher_options options = {.max_tokens = (size_t)max_tokens};
        mw_compiler *compiler;
        mw_grammar *grammar;
        REQUIRE(!mw_compiler_new(vocabulary, NULL, &compiler));
        REQUIRE(!mw_compiler_json_schema(compiler, source, strlen(source), NULL, &grammar));
        REQUIRE(!mw_llama_sampler_init(vocab, grammar, &options, &fresh));
        mw_grammar_free(grammar);
        mw_compiler_free(compiler);
    } else if (strcmp(kind, "llama") == 0) {
        fresh = llama_sampler_init_grammar(vocab, source, "root");
    } else {
        fresh = llama_sampler_chain_init(llama_sampler_chain_default_params());
    }
    REQUIRE(fresh);

    for (int seed = 0; seed < outputs; seed++) {
        struct llama_sampler *constraint = llama_sampler_init(&timed, llama_sampler_clone(fresh));
        struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
        llama_sampler_chain_add(chain, llama_sampler_init_top_k(40));
        llama_sampler_chain_add(chain, llama_sampler_init_temp(0.8f));
        llama_sampler_chain_add(chain, llama_sampler_init_dist((uint32_t)seed));
        llama_memory_seq_rm(llama_get_memory(context), 0, count - 1, -1);

        llama_token token = tokens[count - 1];
        int steps = 0;
        constraint_seconds = 0;
        const double start = cpu_seconds();
        printf("{\"hex\": \"");
        while (steps < max_tokens) {
            REQUIRE(llama_decode(context, llama_batch_get_one(&token, 1)) == 0);
            const float *logits = llama_get_logits_ith(context, -1);
            token = mw_llama_sample(constraint, chain, logits, candidates, size);
            steps++;
            mw_bytes text;
            REQUIRE(!mw_vocabulary_token_bytes(vocabulary, (uint32_t)token, &text));
            if (llama_vocab_is_eog(vocab, token)) break;
            for (size_t at = 0; at < text.length; at++) printf("%02x", (uint8_t)text.data[at]);
        }
        printf("\", \"tokens\": %d, \"seconds\": %.9f, \"constraint_seconds\": %.9f}\n", steps,
               cpu_seconds() - start, constraint_seconds);
        llama_sampler_free(chain);
        llama_sampler_free(constraint);
    }
    if (strcmp(kind, "maskwright") == 0) {
        const float *logits = llama_get_logits_ith(context, -1);
        check_failure(fresh, llama_vocab_eos(vocab), logits, candidates, size);
    }
}
