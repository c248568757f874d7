import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runners.schemas.catalogue import SIZE_LIMIT, read_catalogue

YAML = """\
# - func: retired(Tensor self) -> Tensor
- func: plain(Tensor self, str mode="a") -> Tensor  # a remark
  dispatch:
    CPU: func
    func: not_an_operator

- variants: func
  func: >-
    folded(Tensor self,
    int dim=0) -> Tensor
- func: "other::quoted() -> ()"
"""

CPP = r"""
static void more(torch::Library& m) { m.def("helper(int a) -> int"); }
TORCH_LIBRARY(vision, m) {
  // m.def("retired(int a) -> int");
  /* m.def("retired2(int a) -> int"); */
  char quote = '"'; int many = 1'000;
  m.def(TORCH_SELECTIVE_SCHEMA(
      "vision::nms(Tensor dets, "  // the boxes
      "str url=\"http://x\") -> Tensor"));
  m.def(R"doc(raw(str a="b") -> ())doc", &raw);
  m.def(torch::schema("wrapped() -> ()", kind));
  m.def("inferred", &inferred);
#if 0
  m.def("dead() -> ()");
#else
  m.def("live() -> ()");
#endif
}
STABLE_TORCH_LIBRARY_FRAGMENT(audio, lib) { lib.def("load() -> Tensor"); }
TORCH_LIBRARY_IMPL(third, CPU, m) { m.impl("load", &load); }
PYBIND11_MODULE(ext, m) { m.def("forward", &forward, "forward(Tensor x) -> Tensor"); }
bool fits = node->matches(torch::schema("vision::nms(Tensor dets) -> Tensor"));
"""

MACROS = r"""
#define LIMIT 64
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define MAKE(type, c_type) \
  Operator("aten::make." #type "(" #type " t, int n=" TEXT(LIMIT) ") -> Tensor", make_##c_type)
RegisterOperators reg({
    MAKE(int, int64_t),
    MAKE(float, double),
    listed("prim::listed(t a) -> t"),
    Operator("aten::" FOREIGN "(int a) -> int"),
    OperatorGenerator(TORCH_SELECTIVE_SCHEMA("aten::half(int " NAME ") -> int")),
});
TORCH_CHECK(ok, "aten::make() needs a number");
"""


def read(name, text):
    return read_catalogue([(name, text if isinstance(text, bytes) else text.encode())])


def lines(catalogue):
    return {name: operator.line for name, operator in catalogue.operators.items()}


@pytest.mark.parametrize(
    "content", [YAML.encode(), YAML.replace("\n", "\r\n").encode("utf-8-sig"), YAML.encode("utf-16")], ids=len
)
def test_yaml_gives_its_func_entries(content):
    catalogue = read("ops.yaml", content)
    assert lines(catalogue) == {"aten::plain": 2, "aten::folded": 8, "other::quoted": 11}
    assert catalogue.problems == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_cpp_gives_its_registrations_and_no_other_text(newline):
    catalogue = read("ops.cpp", CPP.replace("\n", newline))
    assert lines(catalogue) == {
        "vision::helper": 2,
        "vision::nms": 8,
        "vision::raw": 10,
        "vision::wrapped": 11,
        "vision::live": 16,
        "audio::load": 19,
    }
    assert catalogue.operators["vision::nms"].schema.arguments[1].default.value == "http://x"
    assert [(problem.kind, problem.name) for problem in catalogue.problems] == [("computed", "vision::inferred")]


def test_a_files_own_macros_are_expanded():
    catalogue = read("register_special_ops.cpp", MACROS)
    assert lines(catalogue) == {"aten::make.int": 8, "aten::make.float": 9, "prim::listed": 10}
    assert catalogue.operators["aten::make.int"].schema.text == "aten::make.int(int t, int n=64) -> Tensor"
    assert [(problem.kind, problem.name) for problem in catalogue.problems] == [("computed", "aten::half")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "- func: a() -> ()\n- func: b(int: x) -> ()\n", "a.yaml:2: not valid YAML"),
        ("a.yaml", "- func:a() -> ()\n", "a.yaml:1: `func:` needs a space"),
        ("a.yaml", "func: a() -> ()\n", "a.yaml:1: not a list"),
        ("a.yaml", b"- func: \xff", "save it as UTF-8"),
        ("a.yaml", "[" * 99 + "]" * 99, "nested more than"),
        ("a.yaml", "#" * (SIZE_LIMIT + 1), "larger than 16 MiB"),
        ("a.cpp", "#define D(x) x x x x x x x x\nm.def(" + "D(" * 12 + "a" + ")" * 13, "expand too far"),
        ("a.cpp", "#define D(x) x\nm.def(" + "D(" * 200 + "a" + ")" * 201, "nested more than"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_an_unreadable_file_is_named_with_the_cause(name, content, message):
    (problem,) = read(name, content).problems
    assert problem.kind == "unreadable"
    assert message in str(problem)


@settings(max_examples=300)
@given(st.sampled_from([("a.yaml", YAML), ("a.cpp", CPP), ("register_x_ops.cpp", MACROS)]), st.data())
def test_a_damaged_file_gives_places_within_it(sample, data):
    name, text = sample
    start, end = sorted(data.draw(st.tuples(st.integers(0, len(text)), st.integers(0, len(text)))))
    text = text[:start] + data.draw(st.text("\"'()#\\\n,:R/*", max_size=4)) + text[end:]
    catalogue = read(name, text)
    assert all(
        1 <= found.line <= text.count("\n") + 2 for found in [*catalogue.operators.values(), *catalogue.problems]
    )
