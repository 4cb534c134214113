// One schema and one text through the C interface. Prints the nanoseconds to the first mask, then
// those of each step.
// usage: job VOCABULARY SCHEMA_TEXT ROUNDS TOKEN...

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "maskwright.h"

static void check(mw_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int count, char **arguments) {
    if (count < 5) return 2;
    mw_vocabulary *vocabulary;
    mw_compiler *compiler;
    mw_grammar *grammar;
    mw_matcher *matcher;
    size_t size;
    check(mw_vocabulary_load(arguments[1], NULL, &vocabulary));
    check(mw_vocabulary_size(vocabulary, &size));
    check(mw_compiler_new(vocabulary, NULL, &compiler));
    size_t words = (size + 31) / 32;
    uint32_t *row = calloc(words, sizeof *row);

    long long start = now();
    check(mw_compiler_json_schema(compiler, arguments[2], strlen(arguments[2]), NULL, &grammar));
    check(mw_grammar_matcher(grammar, NULL, &matcher));
    check(mw_matcher_fill_mask(matcher, row, words));
    printf("%lld\n", now() - start);

    for (int round = atoi(arguments[3]); round > 0; round--) {
        mw_matcher_free(matcher);
        check(mw_grammar_matcher(grammar, NULL, &matcher));
        for (int at = 4; at < count; at++) {
            uint32_t token = (uint32_t)atoi(arguments[at]);
            bool accepted;
            start = now();
            check(mw_matcher_fill_mask(matcher, row, words));
            check(mw_matcher_accept(matcher, token, &accepted));
            printf("%lld\n", now() - start);
            if (!accepted) return 1;
        }
    }
    return 0;
}
