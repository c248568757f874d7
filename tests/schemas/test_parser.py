import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runners.schemas.model import is_public
from runners.schemas.parser import SchemaError, parse_schema

PIECES = [*"()[],*!?=.|-'\" ", "->", "::", "...", "Tensor", "int", "Dict", "Union", "a", "2", "1e9999", "0x1", "None"]


def test_a_schema_gives_its_arguments_and_results():
    schema = parse_schema(
        "f.out(Tensor(a!) self, int[2] stride=1,\n  str mode='a,\\'b)', int mask=0x1F, *, float? eps=-1e-5)"
        " -> (Tensor values, int)",
        "ns",
    )
    assert schema.name == "ns::f.out"
    assert "\n" not in schema.text
    assert [(a.name, a.default and a.default.value, a.keyword_only) for a in schema.arguments] == [
        ("self", None, False),
        ("stride", 1, False),
        ("mode", "a,'b)", False),
        ("mask", 31, False),
        ("eps", -1e-5, True),
    ]
    assert [result.name for result in schema.results] == ["values", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected an operator's name, but the schema ends"),
        ("f(Tensor x)", "expected `->`"),
        ("f(Tensor) -> ()", "expected an argument's name at character 9"),
        ("f(int a int b) -> ()", "expected `,` or `)`"),
        ("f(int a,) -> ()", "expected a type"),
        ("f(int a=) -> ()", "expected a default value"),
        ("f(..., int a) -> ()", "expected `)`"),
        ("f() -> int a b", "expected the end"),
        ("f(Dict(int) a) -> ()", "Dict takes 2 types"),
        ("f(Optional[int] a) -> ()", "Python's spelling"),
        ("f(float a=1e999) -> ()", "too large"),
        ("f(" + "(" * 5000, "nested more than"),
        ("f(int" + "[]" * 5000 + " a) -> ()", "nested more than"),
        ("f(" + "int a, " * 5000, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(SchemaError) as raised:
        parse_schema(text)
    assert message in str(raised.value)


@settings(max_examples=500)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map(lambda parts: f"f({''.join(parts)}) -> ()"))
def test_any_text_is_refused_or_reads_the_same_twice(text):
    try:
        schema = parse_schema(text)
    except SchemaError:
        return
    assert parse_schema(schema.text) == schema


def test_a_leading_underscore_is_private():
    names = ["aten::add_.Tensor", "aten::__and__.Tensor", "aten::_fft", "aten::__interpolate", "_c10d::wait", "_f"]
    assert [name for name in names if is_public(name)] == names[:2]
