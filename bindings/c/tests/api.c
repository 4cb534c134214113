// Every function of the header, as a C program calls it. `run` starts this under valgrind.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maskwright.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) expect(__LINE__, call, 0)
#define FAILS(kind, call) expect(__LINE__, call, kind)
#define TEXT(literal) literal, sizeof literal - 1

// Token b is the byte b. After them come one longer token, a hole and the stop token.
enum { OPEN_KEY = 256, HOLE, STOP, SIZE = 300, WORDS = (SIZE + 31) / 32 };

static mw_compiler *compiler;

static void expect(int line, mw_error *error, int kind) {
    if ((error ? (int)error->kind : 0) != kind || (error && !*error->message)) {
        fprintf(stderr, "line %d: not kind %d: %s\n", line, kind, error ? error->message : "ok");
        exit(1);
    }
    mw_error_free(error);
}

static bool is_set(const uint32_t *row, uint32_t token) {
    return row[token >> 5] >> (token & 31) & 1;
}

static bool equals(mw_bytes bytes, const char *text) {
    return bytes.length == strlen(text) && memcmp(bytes.data, text, bytes.length) == 0;
}

static bool feed(mw_matcher *matcher, const char *text) {
    bool accepted = true;
    for (; *text && accepted; text++) OK(mw_matcher_accept(matcher, (uint8_t)*text, &accepted));
    return accepted;
}

// The matcher outlives its grammar.
static mw_matcher *start(mw_grammar *grammar, const mw_matcher_options *options) {
    mw_matcher *matcher;
    OK(mw_grammar_matcher(grammar, options, &matcher));
    mw_grammar_free(grammar);
    return matcher;
}

// Frees the grammar.
static void check_language(mw_grammar *grammar, const char *valid, const char *invalid) {
    mw_matcher *matcher = start(grammar, NULL);
    bool complete;
    CHECK(!feed(matcher, invalid));
    OK(mw_matcher_reset(matcher));
    CHECK(feed(matcher, valid));
    OK(mw_matcher_is_complete(matcher, &complete));
    CHECK(complete);
    mw_matcher_free(matcher);
}

static mw_grammar *json(const char *schema, const mw_json_options *options) {
    mw_grammar *grammar;
    OK(mw_compiler_json_schema(compiler, schema, strlen(schema), options, &grammar));
    return grammar;
}

static mw_vocabulary *make_vocabulary(void) {
    char bytes[256];
    mw_bytes tokens[OPEN_KEY + 1] = {[OPEN_KEY] = {TEXT("{\"")}}, name;
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (char)byte;
        tokens[byte] = (mw_bytes){&bytes[byte], 1};
    }
    const uint32_t stop = STOP;
    mw_vocabulary_options options = {&(mw_special_token){"<end>", STOP}, 1, &stop, 1, 10};
    mw_vocabulary *vocabulary;
    FAILS(MW_ERROR_INVALID, mw_vocabulary_new(tokens, OPEN_KEY + 1, &options, &vocabulary));
    options.size = SIZE;
    OK(mw_vocabulary_new(tokens, OPEN_KEY + 1, &options, &vocabulary));
    OK(mw_vocabulary_token_bytes(vocabulary, STOP, &name));
    CHECK(equals(name, "<end>"));
    FAILS(MW_ERROR_TOKEN_OUT_OF_RANGE, mw_vocabulary_token_bytes(vocabulary, SIZE, &name));
    return vocabulary;
}

static void vocabulary_files(void) {
    mw_vocabulary *vocabulary;
    FAILS(MW_ERROR_IO, mw_vocabulary_load("no such file", NULL, &vocabulary));
    FAILS(MW_ERROR_SYNTAX, mw_vocabulary_from_bytes(TEXT("GGUF\3\0\0\0"), NULL, &vocabulary));
    OK(mw_vocabulary_from_bytes(TEXT("YQ== 0\nYg== 1\n"), NULL, &vocabulary));
    size_t size;
    OK(mw_vocabulary_size(vocabulary, &size));
    CHECK(size == 2);

    mw_compiler *letters;
    mw_grammar *grammar;
    OK(mw_compiler_new(vocabulary, NULL, &letters));
    OK(mw_compiler_regex(letters, TEXT("c"), &grammar));
    mw_vocabulary_free(vocabulary);
    mw_compiler_free(letters);
    mw_matcher *matcher = start(grammar, NULL);
    uint32_t row[1];
    FAILS(MW_ERROR_NO_TOKEN, mw_matcher_fill_mask(matcher, row, 1));
    mw_matcher_free(matcher);
}

static const char *const FLAG = "{\"type\": \"object\", \"required\": [\"flag\"],"
                                " \"properties\": {\"flag\": {\"type\": \"boolean\"}}}";

static void decoding(void) {
    mw_json_options options = mw_json_options_default();
    options.max_whitespace = 0;
    options.extra_keys = false;
    mw_grammar *grammar = json(FLAG, &options);
    size_t count;
    OK(mw_grammar_prepare(grammar));
    OK(mw_grammar_memory_bytes(grammar, &count));
    CHECK(count > 0);
    mw_matcher *matcher = start(grammar, NULL), *copy;

    uint32_t row[WORDS];
    float logits[SIZE] = {0};
    uint16_t halves[SIZE] = {0}, brains[SIZE] = {0};
    bool answer;
    OK(mw_matcher_fill_mask(matcher, row, WORDS));
    OK(mw_apply_mask(logits, SIZE, row, WORDS));
    OK(mw_apply_mask_f16(halves, SIZE, row, WORDS));
    OK(mw_apply_mask_bf16(brains, SIZE, row, WORDS));
    for (uint32_t token = 0; token < SIZE; token++) {
        OK(mw_matcher_allows(matcher, token, &answer));
        CHECK(answer == (token == '{' || token == OPEN_KEY) && answer == is_set(row, token));
        CHECK(logits[token] == (answer ? 0 : -INFINITY));
        CHECK(halves[token] == (answer ? 0 : 0xfc00) && brains[token] == (answer ? 0 : 0xff80));
    }

    mw_bytes forced;
    OK(mw_matcher_forced_bytes(matcher, &forced));
    CHECK(equals(forced, "{\"flag\":"));
    OK(mw_matcher_validate(matcher, (uint32_t[]){OPEN_KEY, 'f', HOLE, 'l'}, 4, &count));
    CHECK(count == 2);
    CHECK(feed(matcher, "{\"flag\":true}"));
    OK(mw_matcher_accept(matcher, STOP, &answer));
    OK(mw_matcher_fork(matcher, &copy));
    OK(mw_matcher_rollback(matcher, 6));
    OK(mw_matcher_is_stopped(matcher, &answer));
    CHECK(!answer && feed(matcher, "false}"));
    OK(mw_matcher_is_stopped(copy, &answer));
    CHECK(answer);
    mw_matcher_free(copy);
    mw_matcher_free(matcher);
}

static void batches(void) {
    enum { ROWS = 40 };
    const uint32_t stop = '!';
    mw_matcher *matchers[ROWS];
    uint32_t mask[ROWS * WORDS];
    for (int row = 0; row < ROWS; row++) {
        const mw_matcher_options options = {.stop_tokens = &stop, .stop_token_count = 1};
        matchers[row] = start(json("{\"const\": 7}", NULL), &options);
        CHECK(feed(matchers[row], row % 2 ? "7" : ""));
    }
    FAILS(MW_ERROR_SHORT_BUFFER, mw_compiler_fill_masks(compiler, matchers, ROWS, mask, WORDS));
    mw_matcher *twice[] = {matchers[0], matchers[1], matchers[0]}, *gap[] = {matchers[0], NULL};
    FAILS(MW_ERROR_ARGUMENT, mw_compiler_fill_masks(compiler, twice, 3, mask, ROWS * WORDS));
    FAILS(MW_ERROR_NULL, mw_compiler_fill_masks(compiler, gap, 2, mask, ROWS * WORDS));
    OK(mw_compiler_fill_masks(compiler, NULL, 0, NULL, 0));
    OK(mw_compiler_fill_masks(compiler, matchers, ROWS, mask, ROWS * WORDS));
    for (int row = 0; row < ROWS; row++) {
        CHECK(is_set(&mask[row * WORDS], stop) == row % 2 && !is_set(&mask[row * WORDS], STOP));
        mw_matcher_free(matchers[row]);
    }
}

static void grammars(void) {
    mw_grammar *grammar;
    OK(mw_compiler_regex(compiler, "a+b and no more", 3, &grammar));
    check_language(grammar, "aab", "b");
    OK(mw_compiler_choice(compiler, (mw_bytes[]){{TEXT("yes")}, {TEXT("no")}}, 2, &grammar));
    check_language(grammar, "no", "yo");
    OK(mw_compiler_gbnf(compiler, TEXT("root ::= \"(\" root? \")\""), &grammar));
    check_language(grammar, "(())", "())");
    OK(mw_compiler_lark(compiler, TEXT("start: /[0-9]+/ \"!\""), &grammar));
    check_language(grammar, "12!", "!");
}

static void encodings(void) {
    mw_grammar *grammar;
    OK(mw_compiler_json_schema(compiler, TEXT("\xef\xbb\xbf{\"const\":\r\n7}"), NULL, &grammar));
    check_language(grammar, "7", "8");
    OK(mw_compiler_json_schema(compiler, TEXT("\xff\xfe{\0}\0"), NULL, &grammar));
    check_language(grammar, "7", "x");
    OK(mw_compiler_regex(compiler, TEXT("\xfe\xff\0x\0+"), &grammar));
    check_language(grammar, "xx", "y");
}

static void slips(void) {
    const char *const cases[][2] = {
        {"{\r\n// Note\r\n}", "comments"},
        {"{\"const\": 1,\r\n}", "trailing comma"},
        {"{\r\n\"const\": True}", "Python's True"},
        {"{\"const\": 1,\r\n\"const\": 2}", "comes twice"},
        {"\r\n\"{}\"", "wrapped in a JSON string"},
        {"{\r\n\"const\": \"caf\xe9\"}", "not valid UTF-8"},
    };
    mw_grammar *grammar;
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        const char *text = cases[at][0];
        mw_error *error = mw_compiler_json_schema(compiler, text, strlen(text), NULL, &grammar);
        CHECK(error && strstr(error->message, cases[at][1]) && strstr(error->message, "line 2"));
        mw_error_free(error);
    }
    mw_diagnostics *warnings;
    grammar = json("{\"city\": \"string\"}", NULL);
    OK(mw_grammar_warnings(grammar, &warnings));
    CHECK(warnings->count == 1 && strstr(warnings->items->message, "any JSON"));
    mw_diagnostics_free(warnings);
    mw_grammar_free(grammar);
}

static void budget(void) {
    mw_grammar *grammar = json("{\"type\": \"string\", \"minLength\": 1}", NULL);
    mw_matcher_options options = {.max_tokens = 3};
    mw_matcher *matcher;
    FAILS(MW_ERROR_BUDGET_TOO_SMALL, mw_grammar_matcher(grammar, &options, &matcher));
    options.max_tokens = 5;
    matcher = start(grammar, &options);
    uint32_t row[WORDS];
    bool narrowed;
    CHECK(feed(matcher, "\"ab"));
    OK(mw_matcher_fill_mask(matcher, row, WORDS));
    OK(mw_matcher_was_narrowed(matcher, &narrowed));
    CHECK(narrowed && is_set(row, '"') && !is_set(row, 'c'));
    mw_matcher_free(matcher);
}

static void tools(void) {
#define TOOLS "[{\"name\": \"wait\", \"input_schema\": {\"type\": \"object\"}}]"
    mw_grammar *grammar;
    mw_tool_options options = mw_tool_options_default();
    options.format = "hermes";
    options.reasoning = "open";
    OK(mw_compiler_tools(compiler, TEXT(TOOLS), &options, &grammar));
    mw_matcher *matcher = start(grammar, NULL);
    CHECK(feed(matcher, "Hm.</think>Wait.<tool_call>\n{\"name\": \"wait\", \"arguments\": {}}\n"
                        "</tool_call>"));
    mw_output *output;
    OK(mw_matcher_output(matcher, &output));
    mw_matcher_free(matcher);
    CHECK(equals(output->reasoning, "Hm.") && !strcmp(output->text.data, "Wait."));
    CHECK(output->call_count == 1 && equals(output->calls->name, "wait"));
    CHECK(equals(output->calls->arguments, "{}"));
    mw_output_free(output);

    options = mw_tool_options_default();
    options.tool_choice = "required";
    OK(mw_compiler_request(compiler, TEXT("{\"tools\": " TOOLS "}"), &options, &grammar));
    check_language(grammar, "{\"name\": \"wait\", \"arguments\": {}}", "Hello");
    options.format = "morse";
    FAILS(MW_ERROR_ARGUMENT, mw_compiler_tools(compiler, TEXT(TOOLS), &options, &grammar));

    const char *tag = "{\"type\": \"structural_tag\","
                      " \"format\": {\"type\": \"const_string\", \"value\": \"hi\"}}";
    OK(mw_compiler_structural_tag(compiler, tag, strlen(tag), NULL, &grammar));
    check_language(grammar, "hi", "ho");
}

static void json_options(void) {
    mw_grammar *grammar;
    mw_json_options options = mw_json_options_default();
    options.key_order = "any";
    options.documents = &(mw_document){"urn:pair", {TEXT("{\"required\": [\"a\", \"b\"]}")}};
    options.document_count = 1;
    check_language(json("{\"$ref\": \"urn:pair\"}", &options), "{\"b\":1,\"a\":2}", "{}");
    options.key_order = "sorted";
    FAILS(MW_ERROR_ARGUMENT, mw_compiler_json_schema(compiler, TEXT("{}"), &options, &grammar));

    options = mw_json_options_default();
    options.profile = "openai";
    FAILS(MW_ERROR_PROFILE,
          mw_compiler_json_schema(compiler, FLAG, strlen(FLAG), &options, &grammar));
    options.profile = "nobody";
    FAILS(MW_ERROR_ARGUMENT, mw_compiler_json_schema(compiler, TEXT("{}"), &options, &grammar));

    mw_cancel *cancel = mw_cancel_new();
    mw_compiler *stoppable = NULL;
    FAILS(MW_ERROR_NULL, mw_compiler_with_cancel(compiler, NULL, &stoppable));
    OK(mw_compiler_with_cancel(compiler, cancel, &stoppable));
    OK(mw_cancel_set(cancel));
    FAILS(MW_ERROR_CANCELLED, mw_compiler_regex(stoppable, TEXT("cancel+ed"), &grammar));
    mw_compiler_free(stoppable);
    mw_cancel_free(cancel);
}

static void diagnostics(void) {
    const char *schema = "{\"type\": \"string\", \"nullable\": true,\n \"pattern\": \"(a+)\\\\1\"}";
    mw_grammar *grammar = NULL;
    mw_error *error = mw_compiler_json_schema(compiler, schema, strlen(schema), NULL, &grammar);
    CHECK(error && error->kind == MW_ERROR_UNSUPPORTED && error->faults.count == 1 && !grammar);
    const mw_diagnostic *fault = error->faults.items;
    CHECK(!strcmp(fault->pointer, "/pattern") && !strcmp(fault->keyword, "pattern"));
    CHECK(fault->line == 2 && !fault->tool && strstr(error->message, fault->message));
    mw_error_free(error);

    mw_json_options options = mw_json_options_default();
    options.relax = true;
    grammar = json(schema, &options);
    mw_diagnostics *relaxed, *warnings;
    OK(mw_grammar_relaxed(grammar, &relaxed));
    OK(mw_grammar_warnings(grammar, &warnings));
    mw_grammar_free(grammar);
    CHECK(relaxed->count == 1 && !strcmp(relaxed->items->keyword, "pattern"));
    CHECK(warnings->count == 1 && !strcmp(warnings->items->keyword, "nullable"));
    mw_diagnostics_free(relaxed);
    mw_diagnostics_free(warnings);

    FAILS(MW_ERROR_SYNTAX, mw_compiler_json_schema(compiler, TEXT("{"), NULL, &grammar));
    FAILS(MW_ERROR_UNSATISFIABLE, mw_compiler_json_schema(compiler, TEXT("false"), NULL, &grammar));
    FAILS(MW_ERROR_REFERENCE,
          mw_compiler_json_schema(compiler, TEXT("{\"$ref\": \"#/a\"}"), NULL, &grammar));
    FAILS(MW_ERROR_ARGUMENT, mw_compiler_regex(compiler, TEXT("\xff"), &grammar));
    char too_long[1001];
    memset(too_long, 'a', sizeof too_long);
    FAILS(MW_ERROR_LIMIT, mw_compiler_regex(compiler, too_long, sizeof too_long, &grammar));
}

static void wrong_calls_change_nothing(void) {
    mw_matcher *matcher = start(json("{\"const\": 7}", NULL), NULL), *copy;
    uint32_t row[WORDS + 1] = {0};
    float logits[SIZE] = {0};
    bool answer;
    size_t count;
    FAILS(MW_ERROR_SHORT_BUFFER, mw_matcher_fill_mask(matcher, row, WORDS - 1));
    FAILS(MW_ERROR_SHORT_BUFFER, mw_apply_mask(logits, 10, row, WORDS));
    FAILS(MW_ERROR_ARGUMENT, mw_matcher_fill_mask(matcher, row, (size_t)-1));
    FAILS(MW_ERROR_ARGUMENT, mw_matcher_fill_mask(matcher, (uint32_t *)((char *)row + 1), WORDS));
    FAILS(MW_ERROR_TOKEN_OUT_OF_RANGE, mw_matcher_accept(matcher, SIZE, &answer));
    FAILS(MW_ERROR_ROLLBACK_TOO_FAR, mw_matcher_rollback(matcher, 1));
    FAILS(MW_ERROR_NULL, mw_matcher_accept(matcher, '7', NULL));
    FAILS(MW_ERROR_NULL, mw_matcher_accept(NULL, '7', &answer));
    FAILS(MW_ERROR_NULL, mw_matcher_fill_mask(matcher, NULL, WORDS));
    FAILS(MW_ERROR_NULL, mw_matcher_validate(matcher, NULL, 1, &count));
    FAILS(MW_ERROR_NULL, mw_matcher_fork(NULL, &copy));
    FAILS(MW_ERROR_NULL, mw_matcher_reset(NULL));
    FAILS(MW_ERROR_NULL, mw_apply_mask(NULL, SIZE, row, WORDS));
    CHECK(feed(matcher, "7"));
    mw_matcher_free(matcher);

    mw_vocabulary *vocabulary;
    mw_compiler *other;
    mw_grammar *grammar;
    FAILS(MW_ERROR_NULL, mw_vocabulary_load(NULL, NULL, &vocabulary));
    FAILS(MW_ERROR_NULL, mw_vocabulary_new(&(mw_bytes){NULL, 1}, 1, NULL, &vocabulary));
    FAILS(MW_ERROR_NULL, mw_compiler_new(NULL, NULL, &other));
    FAILS(MW_ERROR_NULL, mw_compiler_json_schema(NULL, TEXT("{}"), NULL, &grammar));
    FAILS(MW_ERROR_NULL, mw_compiler_json_schema(compiler, NULL, 2, NULL, &grammar));
    FAILS(MW_ERROR_NULL, mw_grammar_matcher(NULL, NULL, &matcher));
    FAILS(MW_ERROR_NULL, mw_grammar_prepare(NULL));
    FAILS(MW_ERROR_NULL, mw_cancel_set(NULL));
    mw_vocabulary_free(NULL);
    mw_compiler_free(NULL);
    mw_grammar_free(NULL);
    mw_matcher_free(NULL);
    mw_diagnostics_free(NULL);
    mw_output_free(NULL);
    mw_cancel_free(NULL);
}

int main(void) {
    mw_vocabulary *vocabulary = make_vocabulary();
    mw_compiler_options options = mw_compiler_options_default();
    options.threads = 2;
    options.limits.source_bytes = 1000;
    OK(mw_compiler_new(vocabulary, &options, &compiler));
    mw_vocabulary_free(vocabulary);

    vocabulary_files();
    decoding();
    batches();
    grammars();
    encodings();
    slips();
    budget();
    tools();
    json_options();
    diagnostics();
    wrong_calls_change_nothing();
    mw_compiler_free(compiler);
    puts("ok");
}
