// Generates one JSON document with llama.cpp: example MODEL.gguf SCHEMA PROMPT MAX_TOKENS

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maskwright_llama.h"

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(const mw_error *error) {
    if (error) fail(error->message);
}

int main(int argc, char **argv) {
    if (argc != 5 || atoi(argv[4]) <= 0) fail("usage: example MODEL.gguf SCHEMA PROMPT MAX_TOKENS");
    const char *path = argv[1], *schema = argv[2], *prompt = argv[3];
    const mw_matcher_options options = {.max_tokens = (size_t)atoi(argv[4])};

    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    if (!model) fail("cannot load the model");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    mw_vocabulary *vocabulary;
    mw_compiler *compiler;
    mw_grammar *grammar;
    struct llama_sampler *constraint;
    check(mw_llama_vocabulary(path, vocab, &vocabulary));
    check(mw_compiler_new(vocabulary, NULL, &compiler));
    check(mw_compiler_json_schema(compiler, schema, strlen(schema), NULL, &grammar));
    check(mw_llama_sampler_init(vocab, grammar, &options, &constraint));

    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, constraint);
    llama_sampler_chain_add(chain, llama_sampler_init_temp(0.8f));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(0));

    llama_token tokens[512];
    const int count = llama_tokenize(vocab, prompt, (int)strlen(prompt), tokens, 512, true, true);
    if (count <= 0) fail("the prompt must have from 1 to 512 tokens");
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = (uint32_t)(count + options.max_tokens);
    parameters.n_threads = parameters.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, parameters);
    if (!context) fail("cannot make a context");

    for (llama_batch batch = llama_batch_get_one(tokens, count);;) {
        if (llama_decode(context, batch) != 0) fail("the model failed");
        llama_token token = llama_sampler_sample(chain, context, -1);
        check(mw_llama_sampler_error(constraint));
        if (llama_vocab_is_eog(vocab, token)) break;
        mw_bytes text;
        check(mw_vocabulary_token_bytes(vocabulary, (uint32_t)token, &text));
        fwrite(text.data, 1, text.length, stdout);
        tokens[0] = token;
        batch = llama_batch_get_one(tokens, 1);
    }
    putchar('\n');

    llama_sampler_free(chain);
    mw_grammar_free(grammar);
    mw_compiler_free(compiler);
    mw_vocabulary_free(vocabulary);
    llama_free(context);
    llama_model_free(model);
}
