/* The C interface of maskwright. Generated: do not edit.
 *
 * A function that can fail returns NULL, or an error that the caller frees with mw_error_free. On
 * an error, ignore the results. Arguments are copied, and objects may be freed in any
 * order. A null pointer is an error unless it is said to be allowed, or the array is empty. Any
 * other pointer must be valid for its type and length, and must not overlap one that is written. */

#ifndef MASKWRIGHT_H
#define MASKWRIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Why a call failed.
typedef enum {
    // A pointer that is needed is null.
    MW_ERROR_NULL = 1,
    // A text is not UTF-8, a name is unknown, or an argument is wrong in another way.
    MW_ERROR_ARGUMENT,
    // A buffer has fewer elements than the call must write or read.
    MW_ERROR_SHORT_BUFFER,
    // A file cannot be opened or read.
    MW_ERROR_IO,
    // The schema, grammar or vocabulary file is not well-formed.
    MW_ERROR_SYNTAX,
    // The input parses, but breaks the rules of its language.
    MW_ERROR_INVALID,
    // A reference leads nowhere.
    MW_ERROR_REFERENCE,
    // A legal constraint that cannot be enforced, or a tokenizer that cannot be masked.
    MW_ERROR_UNSUPPORTED,
    // No output satisfies the constraint.
    MW_ERROR_UNSATISFIABLE,
    // The schema breaks a rule of the chosen profile.
    MW_ERROR_PROFILE,
    // A limit on size or work was reached.
    MW_ERROR_LIMIT,
    // The caller cancelled the compile.
    MW_ERROR_CANCELLED,
    // A token id is not below the vocabulary's size.
    MW_ERROR_TOKEN_OUT_OF_RANGE,
    // A rollback went past the first token.
    MW_ERROR_ROLLBACK_TOO_FAR,
    // The output is incomplete, and no token of the vocabulary continues it.
    MW_ERROR_NO_TOKEN,
    // No output fits in `max_tokens`.
    MW_ERROR_BUDGET_TOO_SMALL,
    // A bug in maskwright. Free the matcher that the call was given, and use it no more.
    MW_ERROR_INTERNAL,
} mw_error_kind;

// A flag by which another thread stops a compile.
typedef struct mw_cancel mw_cancel;

// Compiles constraints for one vocabulary, and owns every cache. Threads may share it.
typedef struct mw_compiler mw_compiler;

// A compiled constraint. Threads may share it.
typedef struct mw_grammar mw_grammar;

// Follows one sequence through a grammar, on one thread at a time. A call that fails or refuses
// changes nothing.
typedef struct mw_matcher mw_matcher;

// The bytes of every token of a model. Threads may share it.
typedef struct mw_vocabulary mw_vocabulary;

// What an error or a warning says, and where. What is not known is NULL, or 0.
typedef struct {
    const char *message;
    // What to change.
    const char *remedy;
    // The JSON pointer to the value at fault.
    const char *pointer;
    // The schema keyword at fault.
    const char *keyword;
    // The tool whose definition is at fault.
    const char *tool;
    // From 1.
    size_t line;
    // In characters, from 1.
    size_t column;
} mw_diagnostic;

// A list of diagnostics.
typedef struct {
    const mw_diagnostic *items;
    size_t count;
} mw_diagnostics;

// A failed call. Its strings live until it is freed.
typedef struct {
    mw_error_kind kind;
    // The whole story, for people.
    const char *message;
    // Each fault of a failed compile. Other errors have none.
    mw_diagnostics faults;
} mw_error;

// The bounds that keep a compile or a step finite.
typedef struct {
    // The longest schema, request or grammar, in bytes.
    size_t source_bytes;
    // The deepest nesting in a schema, pattern or grammar.
    size_t depth;
    // The most states of one character automaton.
    size_t automaton_states;
    // The most cases that one JSON value may be in.
    size_t alternatives;
    // The work of one compile. A unit is about 10 ns.
    uint64_t compile_work;
    // The work of one step in a general grammar, in parser items.
    uint64_t step_work;
} mw_limits;

// Start from mw_compiler_options_default(), or pass NULL.
typedef struct {
    // The threads for batches and mw_grammar_prepare, the caller's included. 0 is one a core.
    size_t threads;
    // The bound on all caches together.
    size_t cache_bytes;
    mw_limits limits;
} mw_compiler_options;

// Bytes that need no final NUL.
typedef struct {
    const char *data;
    size_t length;
} mw_bytes;

// A further JSON document that references may lead to.
typedef struct {
    const char *uri;
    mw_bytes text;
} mw_document;

// How a schema is read and its documents are spelled. Start from mw_json_options_default(), or
// pass NULL.
typedef struct {
    // "ordered" (or NULL): required keys come in their declared order. "any": in any order.
    const char *key_order;
    // The most bytes of white space in one gap.
    uint32_t max_whitespace;
    // When false, an object that declares keys and is silent on others takes no others.
    bool extra_keys;
    // Leaves out what cannot be enforced instead of failing, and lists it in mw_grammar_relaxed.
    bool relax;
    // NULL, or the rules that the schema must keep to: "subset", "openai", "anthropic" or "mcp".
    const char *profile;
    const mw_document *documents;
    size_t document_count;
} mw_json_options;

// All zeros, or NULL, is the default.
typedef struct {
    // Unless NULL, the tokens that end this sequence, in place of the vocabulary's.
    const uint32_t *stop_tokens;
    size_t stop_token_count;
    // Unless 0, every output is complete within this many tokens, the stop token included.
    size_t max_tokens;
} mw_matcher_options;

// How calls are written, and which may be made. Start from mw_tool_options_default(), or pass
// NULL. A request's own choice and `parallel` come first.
typedef struct {
    // The model's way to write calls, such as "hermes". NULL is "json".
    const char *format;
    // "auto" (or NULL), "required", "none", a tool's name, or the JSON text of a provider's choice.
    const char *tool_choice;
    // Whether one output may hold several calls.
    bool parallel;
    // A thinking section first: "none" (or NULL), "open" if the prompt opened it, or "optional".
    const char *reasoning;
    mw_json_options json;
} mw_tool_options;

// One call of a tool.
typedef struct {
    // The tool's name. Under a structural tag, it is the tag's `begin`.
    mw_bytes name;
    // JSON text, however the format writes the arguments.
    mw_bytes arguments;
} mw_tool_call;

// What a matcher has read so far. Each text is UTF-8, with a NUL after it that is not counted.
typedef struct {
    // All that is neither reasoning, a call nor the format's markup.
    mw_bytes text;
    mw_bytes reasoning;
    // The calls that are finished.
    const mw_tool_call *calls;
    size_t call_count;
} mw_output;

// A token that is never text.
typedef struct {
    const char *name;
    uint32_t id;
} mw_special_token;

// What a list of tokens or a tokenizer file does not say. All zeros, or NULL, is the default.
typedef struct {
    // Added to those that a file names.
    const mw_special_token *special_tokens;
    size_t special_token_count;
    // Unless NULL, these replace those that a file names.
    const uint32_t *stop_tokens;
    size_t stop_token_count;
    // The width of the model's logits, or 0 for that of config.json, else the highest id plus one.
    size_t size;
} mw_vocabulary_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

mw_error *mw_compiler_new(const mw_vocabulary *vocabulary,
                          const mw_compiler_options *options,
                          mw_compiler **compiler);

// A second handle on the compiler and its caches, whose compiles fail soon after `cancel` is set.
// Each of the three may be freed first.
mw_error *mw_compiler_with_cancel(const mw_compiler *compiler,
                                  const mw_cancel *cancel,
                                  mw_compiler **stoppable);

// Compiles a JSON Schema. The text may also be one tool, which stands for its arguments, or a
// response format.
mw_error *mw_compiler_json_schema(const mw_compiler *compiler,
                                  const char *schema,
                                  size_t length,
                                  const mw_json_options *options,
                                  mw_grammar **grammar);

// Compiles a regex that the whole output must match, in the syntax of Rust's regex crate.
mw_error *mw_compiler_regex(const mw_compiler *compiler,
                            const char *pattern,
                            size_t length,
                            mw_grammar **grammar);

// Compiles llama.cpp's GBNF. The rule `root` is the output.
mw_error *mw_compiler_gbnf(const mw_compiler *compiler,
                           const char *source,
                           size_t length,
                           mw_grammar **grammar);

// Compiles Lark. The rule `start` is the output.
mw_error *mw_compiler_lark(const mw_compiler *compiler,
                           const char *source,
                           size_t length,
                           mw_grammar **grammar);

// Compiles a list of strings, one of which is the output.
mw_error *mw_compiler_choice(const mw_compiler *compiler,
                             const mw_bytes *choices,
                             size_t count,
                             mw_grammar **grammar);

void mw_compiler_free(mw_compiler *compiler);

// Frees an error. NULL is allowed, as it is for every function that frees.
void mw_error_free(mw_error *error);

// Builds the slow masks now, on the compiler's threads. It changes no result.
mw_error *mw_grammar_prepare(const mw_grammar *grammar);

// What is legal in the source but surely unintended. Free it with mw_diagnostics_free.
mw_error *mw_grammar_warnings(const mw_grammar *grammar, mw_diagnostics **warnings);

// The constraints that the option `relax` left unenforced. Free it with mw_diagnostics_free.
mw_error *mw_grammar_relaxed(const mw_grammar *grammar, mw_diagnostics **relaxed);

void mw_diagnostics_free(mw_diagnostics *diagnostics);

// The memory that the grammar holds.
mw_error *mw_grammar_memory_bytes(const mw_grammar *grammar, size_t *bytes);

void mw_grammar_free(mw_grammar *grammar);

mw_error *mw_grammar_matcher(const mw_grammar *grammar,
                             const mw_matcher_options *options,
                             mw_matcher **matcher);

// Writes the allowed tokens over all of `row`: token t is bit t & 31 of word t >> 5.
mw_error *mw_matcher_fill_mask(mw_matcher *matcher, uint32_t *row, size_t words);

// Fills one row of `mask` for each matcher, in parallel. Rows have (size + 31) / 32 words and no
// gaps; `words` counts all of them.
mw_error *mw_compiler_fill_masks(const mw_compiler *compiler,
                                 mw_matcher *const *matchers,
                                 size_t count,
                                 uint32_t *mask,
                                 size_t words);

// Sets to negative infinity the logit of every token that `row` does not allow.
mw_error *mw_apply_mask(float *logits, size_t count, const uint32_t *row, size_t words);

// The same for IEEE half-precision logits.
mw_error *mw_apply_mask_f16(uint16_t *logits, size_t count, const uint32_t *row, size_t words);

// The same for bfloat16 logits.
mw_error *mw_apply_mask_bf16(uint16_t *logits, size_t count, const uint32_t *row, size_t words);

// Takes the next token. Gives false, and changes nothing, if it is not allowed.
mw_error *mw_matcher_accept(mw_matcher *matcher, uint32_t token, bool *accepted);

// Whether mw_matcher_accept would take the token. Much cheaper than a mask.
mw_error *mw_matcher_allows(mw_matcher *matcher, uint32_t token, bool *allowed);

// How many of `tokens`, from the first, would be accepted in turn.
mw_error *mw_matcher_validate(mw_matcher *matcher,
                              const uint32_t *tokens,
                              size_t count,
                              size_t *valid);

// Undoes the last `count` accepted tokens, stop tokens included.
mw_error *mw_matcher_rollback(mw_matcher *matcher, size_t count);

// Goes back to the start.
mw_error *mw_matcher_reset(mw_matcher *matcher);

// An independent copy, history included.
mw_error *mw_matcher_fork(const mw_matcher *matcher, mw_matcher **copy);

// The bytes that every valid output has next. They may end inside a character or a token. They
// live until this is called again or the matcher is freed.
mw_error *mw_matcher_forced_bytes(mw_matcher *matcher, mw_bytes *bytes);

// Whether the text so far is a whole valid output, so that stop tokens are allowed.
mw_error *mw_matcher_is_complete(const mw_matcher *matcher, bool *complete);

// Whether a stop token was accepted or, where there is none, nothing more can come.
mw_error *mw_matcher_is_stopped(const mw_matcher *matcher, bool *stopped);

// Whether `max_tokens` has taken a token out of any mask of this sequence.
mw_error *mw_matcher_was_narrowed(const mw_matcher *matcher, bool *narrowed);

void mw_matcher_free(mw_matcher *matcher);

mw_compiler_options mw_compiler_options_default(void);

mw_cancel *mw_cancel_new(void);

// Makes every compile that holds the flag fail soon with MW_ERROR_CANCELLED.
mw_error *mw_cancel_set(const mw_cancel *cancel);

void mw_cancel_free(mw_cancel *cancel);

mw_json_options mw_json_options_default(void);

mw_tool_options mw_tool_options_default(void);

// Compiles a JSON list of tools, in the envelopes of OpenAI, Anthropic, Gemini or MCP.
mw_error *mw_compiler_tools(const mw_compiler *compiler,
                            const char *tools,
                            size_t length,
                            const mw_tool_options *options,
                            mw_grammar **grammar);

// Compiles a whole API request: its tools, its tool choice and its response format.
mw_error *mw_compiler_request(const mw_compiler *compiler,
                              const char *body,
                              size_t length,
                              const mw_tool_options *options,
                              mw_grammar **grammar);

// Compiles a structural tag in XGrammar's JSON, current or legacy.
mw_error *mw_compiler_structural_tag(const mw_compiler *compiler,
                                     const char *tag,
                                     size_t length,
                                     const mw_json_options *options,
                                     mw_grammar **grammar);

// Reads the tokens so far as text, reasoning and calls. Free the result with mw_output_free.
mw_error *mw_matcher_output(const mw_matcher *matcher, mw_output **output);

void mw_output_free(mw_output *output);

// Builds a vocabulary from the bytes of each token, in the order of their ids. An empty entry is
// a hole.
mw_error *mw_vocabulary_new(const mw_bytes *tokens,
                            size_t count,
                            const mw_vocabulary_options *options,
                            mw_vocabulary **vocabulary);

// Reads a model folder or a tokenizer file: tokenizer.json, GGUF, tiktoken, Tekken or
// SentencePiece.
mw_error *mw_vocabulary_load(const char *path,
                             const mw_vocabulary_options *options,
                             mw_vocabulary **vocabulary);

// Reads the content of a tokenizer file.
mw_error *mw_vocabulary_from_bytes(const char *content,
                                   size_t length,
                                   const mw_vocabulary_options *options,
                                   mw_vocabulary **vocabulary);

// The number of ids: the width of the logits. A row of a mask has (size + 31) / 32 words.
mw_error *mw_vocabulary_size(const mw_vocabulary *vocabulary, size_t *size);

// A token's text, or the name of a special or stop token. It lives as long as `vocabulary`.
mw_error *mw_vocabulary_token_bytes(const mw_vocabulary *vocabulary,
                                    uint32_t token,
                                    mw_bytes *bytes);

void mw_vocabulary_free(mw_vocabulary *vocabulary);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MASKWRIGHT_H */
