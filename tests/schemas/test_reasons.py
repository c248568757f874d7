import pytest

from runners.schemas.compatibility import differences
from runners.schemas.parser import parse_schema

OUT = "*, Tensor(a!) out"


def between(old, new):
    return differences(*(parse_schema(f"f{text}" if ") ->" in text else f"f({text}) -> ()") for text in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "breaks", "reason"),
    [
        ("int a, int b, int c", "int a, int c", True, "argument `b` was removed"),
        ("int a", "int b", True, "argument `a` was renamed to `b`"),
        ("int a, int b", "int b, int a", True, "argument `a` moved from position 1 to 2"),
        ("int a", "int a, int b", True, "new argument `b` has no default"),
        ("int a", "*, int a", True, "argument `a` is now keyword-only"),
        ("int a=1", "int a", True, "argument `a` lost its default, `1`"),
        ("int a=1", "int a=2", True, "the default of `a` changed from `1` to `2`"),
        ("int? a", "int a", True, "the type of argument `a` changed from `int?` to `int`"),
        ("Tensor a", "Tensor! a", True, "the alias annotation of argument `a` changed from `Tensor` to `Tensor!`"),
        ("() -> int", "() -> (int, int)", True, "the number of results changed from 1 to 2"),
        ("() -> int", "() -> int n", True, "the result was unnamed and is now `n`"),
        ("int a", "int a, ...", True, "it now takes any number of values"),
        (f"int a, {OUT}", f"int a, int b=0, {OUT}", False, "new argument `b` defaults to `0`"),
        ("int a", "SymInt a", False, "the type of argument `a` changed from `int` to `SymInt`"),
        ("*, int a", "int a", False, "argument `a` is no longer keyword-only"),
        ("int a", "int a=3", False, "argument `a` now defaults to `3`"),
    ],
)
def test_one_change_has_one_reason(old, new, breaks, reason):
    assert between(old, new) == [(breaks, reason)]


def test_spelling_is_no_change():
    assert between("float a=1e-5,int[2] b=1, str c='x'", 'float a=0.00001, int[2] b=[1, 1], str c="x"') == []
