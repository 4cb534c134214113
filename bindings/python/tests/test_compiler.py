import collections
import decimal
import enum
import json
import pickle

import pydantic
import pytest

import maskwright as mw
from support import END, TOKENS, TOOLS, matcher_after, takes

PAIR = {"type": "object", "properties": {"b": {}, "a": {}}, "required": ["a", "b"]}


@pytest.mark.parametrize("spell", [dict, json.dumps, lambda value: json.dumps(value).encode()])
def test_keys_keep_their_order(compiler, spell):
    grammar = compiler.json_schema(spell(PAIR))
    assert takes(grammar, '{"b":1,"a":2}')
    assert not takes(grammar, '{"a":2,"b":1}')


def test_an_ordered_dict_has_its_own_order(compiler):
    properties = collections.OrderedDict(PAIR["properties"])
    properties.move_to_end("b")
    assert takes(compiler.json_schema(PAIR | {"properties": properties}), '{"a":2,"b":1}')


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ('é"\\\n\0😀', '"é\\"\\\\\\n\\u0000😀"'),
        (10**30, "1" + "0" * 30),
        (-0.25, "-0.25"),
        (decimal.Decimal("0.1234567890123456789012"), "0.1234567890123456789012"),
        ((True, None, [], {}), "[true,null,[],{}]"),
        (enum.StrEnum("Color", ["red"]).red, '"red"'),
        (enum.IntEnum("Level", ["low"]).low, "1"),
    ],
)
def test_values_reach_the_compiler_exactly(compiler, value, text):
    assert takes(compiler.json_schema({"const": value}), text)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), {1: 2}, {1}, b"x", "\ud800", object])
def test_what_is_not_json_is_refused(compiler, value):
    with pytest.raises(ValueError, match=r" at \['enum'\]\[1\]$"):
        compiler.json_schema({"enum": [0, value]})


def test_a_cyclic_or_huge_object_meets_a_limit(vocabulary):
    cyclic, huge = {}, [0]
    cyclic["items"] = cyclic
    for _ in range(60):
        huge = [huge, huge]
    compiler = mw.Compiler(vocabulary, limits=mw.Limits(source_bytes=10_000))
    for schema, limit in [(cyclic, "depth"), ({"const": huge}, "source_bytes")]:
        with pytest.raises(mw.CompileError, match=limit) as refusal:
            compiler.json_schema(schema)
        assert refusal.value.kind == "limit"


def test_pydantic_models_are_schemas(compiler):
    class Point(pydantic.BaseModel):
        x: int = pydantic.Field(ge=3)

    assert takes(compiler.json_schema(Point), '{"x":3}')
    assert not takes(compiler.json_schema(Point), '{"x":2}')
    assert takes(compiler.json_schema(pydantic.TypeAdapter(list[Point])), '[{"x":4}]')
    grammar = compiler.tools([{"name": "go", "input_schema": Point}], tool_choice="required")
    assert takes(grammar, '{"name": "go", "arguments": {"x":3}}')


@pytest.mark.parametrize(
    ("options", "text", "by_default"),
    [
        ({"key_order": "any"}, '{"a":1,"b":2}', False),
        ({"max_whitespace": 0}, '{"b": 1,"a":2}', True),
        ({"extra_keys": False}, '{"b":1,"a":2,"c":3}', True),
    ],
)
def test_options_change_what_is_taken(compiler, options, text, by_default):
    assert takes(compiler.json_schema(PAIR), text) == by_default
    assert takes(compiler.json_schema(PAIR, **options), text) != by_default
    tag = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": PAIR}}
    assert takes(compiler.structural_tag(tag, **options), text) != by_default


def test_references_lead_to_given_documents(compiler):
    grammar = compiler.json_schema({"$ref": "urn:n"}, documents={"urn:n": {"const": 7}})
    assert takes(grammar, "7")
    assert not takes(grammar, "8")


def test_an_error_names_its_place_and_survives_pickling(compiler):
    schema = {"properties": {"a": {"pattern": r"(a)\1"}}}
    with pytest.raises(ValueError) as refusal:
        compiler.json_schema(json.dumps(schema, indent=1))
    error = pickle.loads(pickle.dumps(refusal.value))
    assert isinstance(error, mw.CompileError)
    assert (error.kind, error.keyword) == ("unsupported", "pattern")
    assert (error.pointer, error.line) == ("/properties/a/pattern", 4)
    assert f"line 4, column {error.column}" in str(error)

    with pytest.raises(mw.CompileError) as refusal:
        compiler.json_schema(schema)
    assert (refusal.value.pointer, refusal.value.line) == (error.pointer, None)
    assert "line" not in str(refusal.value)
    assert [fault.keyword for fault in compiler.json_schema(schema, relax=True).relaxed] == [
        "pattern"
    ]


def test_profiles_and_warnings(compiler):
    with pytest.raises(mw.CompileError) as refusal:
        compiler.json_schema(PAIR, profile="openai")
    assert refusal.value.kind == "profile"
    (warning,) = compiler.json_schema({"type": "string", "nullable": True}).warnings
    assert warning.pointer == "/nullable"


def test_a_cancelled_compile_fails(compiler):
    cancel = mw.Cancel()
    cancel.cancel()
    with pytest.raises(mw.CompileError) as refusal:
        compiler.with_cancel(cancel).regex("cancel+ed")
    assert refusal.value.kind == "cancelled"


@pytest.mark.parametrize(
    ("method", "source"),
    [
        ("regex", "ab+"),
        ("choice", ["abb", "c"]),
        ("gbnf", 'root ::= "a" "b"+'),
        ("lark", 'start: "a" "b"+'),
    ],
)
def test_other_kinds_of_grammar(compiler, method, source):
    grammar = getattr(compiler, method)(source)
    assert takes(grammar, "abb")
    assert not takes(grammar, "a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("method", "source"),
    [
        ("json_schema", '{\n"const": "é"\n}\n'),
        ("regex", '"é"'),
        ("gbnf", '# Note\nroot ::= q "é" q\nq ::= ["]\n'),
        ("lark", '// Note\nstart: Q "é" Q\nQ: /"/\n'),
    ],
)
def test_encodings_and_line_ends_change_nothing(compiler, method, source, encoding):
    windows = source.replace("\n", "\r\n")
    marked = "\ufeff" + windows
    for spelling in [marked, (marked if encoding == "utf-16-be" else windows).encode(encoding)]:
        assert takes(getattr(compiler, method)(spelling), '"é"')


def test_broken_text_names_its_line(compiler):
    with pytest.raises(ValueError, match="line 2 is not valid UTF-8"):
        compiler.json_schema('{\n"const": "é"}'.encode("latin-1"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n// Note\n"type": "null"}', "comments"),
        ('{"type": "null",\n}', "trailing comma"),
        ('{\n"uniqueItems": True}', "Python's True"),
        ('{"type": "null",\n"type": "null"}', "comes twice"),
        ('\n"{\\"type\\": \\"null\\"}"', "wrapped in a JSON string"),
    ],
)
def test_a_slip_gets_its_line_and_cause(compiler, text, cause):
    with pytest.raises(mw.CompileError, match=cause) as refusal:
        compiler.json_schema(text.replace("\n", "\r\n").encode("utf-16"))
    assert refusal.value.line == 2


def test_what_is_no_schema_does_not_pass_silently(compiler):
    for _ in ("compiled", "cached"):
        with pytest.warns(UserWarning, match="allows any JSON"):
            compiler.json_schema({"city": "string"})
    with pytest.raises(mw.CompileError, match="no request"):
        compiler.request({"city": "string"})


def test_only_a_changed_tool_is_compiled_again(compiler):
    def tools(*values):
        return [{"name": f"f{n}", "parameters": {"maxProperties": n}} for n in values]

    compiler.tools(tools(1, 2, 3))
    compiler.tools(tools(1, 2, 4))
    assert compiler.cache_stats()["tool_compiles"] == 4
    with pytest.raises(mw.CompileError) as refusal:
        compiler.tools(tools(1, -1))
    assert refusal.value.tool == "f-1"


def test_calls_are_read_back(compiler):
    call = '{"name": "weather", "arguments": {"city":"Oslo","unit":"C"}}'
    text = f"Hm.</think>\n\nLooking.\n<tool_call>\n{call}\n</tool_call>"
    output = matcher_after(compiler.tools(TOOLS, "hermes", reasoning="open"), text).output()
    weather = mw.ToolCall("weather", '{"city":"Oslo","unit":"C"}')
    assert output == mw.Output("Looking.", "Hm.", [weather])

    named = {"type": "function", "function": {"name": "weather"}}
    for grammar in [
        compiler.tools(TOOLS, tool_choice=named),
        compiler.tools(TOOLS, "json", "required", False),
        compiler.request({"tools": TOOLS, "tool_choice": named}),
    ]:
        assert matcher_after(grammar, call).expected_bytes() == b""
        assert not takes(grammar, "Hello")


@pytest.mark.parametrize(
    "call",
    [
        lambda compiler: compiler.json_schema({}, key_order="sorted"),
        lambda compiler: compiler.json_schema({}, max_whitespace=-1),
        lambda compiler: compiler.json_schema({}, profile="other"),
        lambda compiler: compiler.json_schema({}, documents=["urn:n"]),
        lambda compiler: compiler.tools(TOOLS, format="other"),
        lambda compiler: compiler.tools(TOOLS, tool_choice="other"),
        lambda compiler: compiler.tools(TOOLS, reasoning="other"),
        lambda compiler: compiler.tools(TOOLS, max_whitespace="many"),
        lambda compiler: compiler.request({"tools": TOOLS}, max_space=1),
        lambda compiler: compiler.regex(5),
        lambda compiler: compiler.choice("ab"),
        lambda compiler: mw.Compiler(TOKENS),
        lambda compiler: mw.Compiler(compiler.vocabulary, threads=-1),
        lambda compiler: mw.Limits(depth=1.5),
        lambda compiler: mw.Vocabulary(["a"]),
        lambda compiler: mw.Vocabulary(TOKENS, size=3),
        lambda compiler: mw.Vocabulary(TOKENS, special_tokens=[END]),
        lambda compiler: mw.Vocabulary.load("no-such-file"),
        lambda compiler: mw.Vocabulary.from_bytes(b"GGUF\3\0\0\0"),
        lambda compiler: mw.Vocabulary.from_pretrained(5),
        lambda compiler: mw.Vocabulary.from_transformers("a name"),
    ],
)
def test_every_refusal_is_a_value_error(compiler, call):
    with pytest.raises(ValueError):
        call(compiler)


def test_a_vocabulary_loads_from_a_file(tmp_path):
    (tmp_path / "ranks").write_text("YQ== 0\nYg== 1\nYWI= 2\n")
    vocabulary = mw.Vocabulary.load(tmp_path / "ranks", [3], 40, special_tokens={"<end>": 3})
    assert (vocabulary.size, vocabulary.stop_tokens) == (40, [3])
    assert vocabulary.special_tokens == {"<end>": 3}
    assert (vocabulary.text(2), vocabulary.text(3)) == (b"ab", None)
    assert vocabulary.token_bytes(3) == b"<end>"
    assert (vocabulary.tokenize(b"aba"), vocabulary.tokenize(b"c")) == ([2, 0], None)


def test_a_pretrained_vocabulary_may_be_at_a_path(tmp_path):
    file = tmp_path / "tokenizer.model"
    file.write_text("YQ== 0\nYg== 1\n")
    for name in [tmp_path, str(tmp_path), file, str(file)]:
        assert mw.Vocabulary.from_pretrained(name).size == 2
