import json

import pytest

from runners.schemas import changes_between
from tests.support.commands import firstbad

YAML = "aten/native_functions.yaml"
OLD = """\
- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
- func: pool(Tensor self, int[2] stride=1) -> Tensor
- func: gone(Tensor self) -> Tensor
- func: _inner(Tensor self) -> Tensor
"""
NEW = """\
- func: add.Tensor(Tensor self, Tensor other) -> Tensor
- func: pool(Tensor self, SymInt[2] stride=1, bool ceil=False) -> Tensor
- func: fresh(Tensor self) -> Tensor
"""
CHANGES = {
    "added": ["aten::fresh"],
    "removed": ["aten::_inner", "aten::gone"],
    "breaking": ["aten::add.Tensor"],
    "compatible": ["aten::pool"],
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def library(*schemas):
    return "TORCH_LIBRARY(aten, m) {\n" + "".join(f'  m.def("{schema}");\n' for schema in schemas) + "}\n"


def names(done):
    return {kind: [change["name"] for change in json.loads(done.stdout)[kind]] for kind in CHANGES}


def test_dump_writes_netrons_layout(write):
    source = write(
        "ops.yaml",
        "- func: top.out(Tensor(a!) self, Tensor?[] at, int[2] pad=[0,1], float p=0.5, str how='sum', int r=Mean, *,"
        " bool? sort=None, Tensor(b!) out) -> (Tensor(b!) values, int[])\n- func: abs() -> ()\n",
    )
    done = firstbad("schemas", "dump", source)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == [
        {"name": "aten::abs", "inputs": [], "outputs": []},
        {
            "name": "aten::top.out",
            "inputs": [
                {"name": "self", "type": "Tensor"},
                {"name": "at", "type": "Tensor[]", "optional": True},
                {"name": "pad", "type": "int64[2]", "default": [0, 1]},
                {"name": "p", "type": "float32", "default": 0.5},
                {"name": "how", "type": "string", "default": "sum"},
                {"name": "r", "type": "int64", "default": "Mean"},
                {"name": "sort", "type": "boolean", "optional": True, "default": None},
            ],
            "outputs": [{"name": "values", "type": "Tensor"}, {"type": "int64[]"}],
        },
    ]
    assert '\n      { "name": "self", "type": "Tensor" },\n' in done.stdout


def test_dump_reads_a_tree_but_not_its_tests_or_ignored_copies(repo, write):
    own = {YAML: NEW, "csrc/ops.cpp": library("more() -> ()"), ".gitignore": "packaged/"}
    repo.commit("Start", own | {"test/ops.cpp": library("mock() -> ()"), "packaged/native_functions.yaml": NEW})
    for name, text in own.items():
        write(f"plain/{name}", text)
    for tree in (repo.path, write("plain/third_party/x.cpp", library("theirs() -> ()")).parents[1]):
        done = firstbad("schemas", "dump", tree)
        assert (done.returncode, done.stderr) == (0, "")
        assert [e["name"] for e in json.loads(done.stdout)] == [
            "aten::add.Tensor",
            "aten::fresh",
            "aten::more",
            "aten::pool",
        ]
    assert json.loads(firstbad("schemas", "dump", repo.path, "--path", "test/").stdout)[0]["name"] == "aten::mock"


def test_dump_names_file_and_line_of_each_mistake(write):
    first, second = write("a.yaml", NEW), write("b.cpp", library("fresh() -> ()", "torn(Tensor) -> ()"))
    done = firstbad("schemas", "dump", first, second)
    assert done.returncode == 2
    assert f"{second}:2: duplicate of aten::fresh, first declared at {first}:3" in done.stderr
    assert f"{second}:3: cannot parse aten::torn: expected an argument's name" in done.stderr
    assert len(json.loads(done.stdout)) == 3


def test_update_touches_listed_operators_and_keeps_hand_written_keys(write):
    inputs = [{"name": "stride", "optional": True, "visible": False}, {"name": "self"}, {"name": "ceil", "default": 1}]
    entries = [
        {"name": "aten::pool", "category": "Pool", "inputs": inputs, "outputs": [{"name": "y"}]},
        {"name": "aten::add", "category": "Math"},
        {"name": "torch.nn.Linear", "category": "Layer"},
    ]
    metadata = write("metadata.json", json.dumps(entries))
    done = firstbad("schemas", "dump", write("ops.yaml", NEW), "--update", metadata)
    assert done.returncode == 0
    assert done.stderr == f"{metadata}: aten::add has no schema in the sources; its entry is kept\n"
    stale, overload, pool, module = json.loads(metadata.read_text())
    assert (stale, overload["name"], module) == (entries[1], "aten::add.Tensor", entries[2])
    assert pool == {
        "name": "aten::pool",
        "category": "Pool",
        "inputs": [
            {"name": "self", "type": "Tensor"},
            {"name": "stride", "visible": False, "type": "SymInt[2]", "default": 1},
            {"name": "ceil", "type": "boolean", "default": False},
        ],
        "outputs": [{"name": "y", "type": "Tensor"}],
    }


def test_update_keeps_the_layout_whose_names_are_signatures(write):
    entries = [{"name": "aten::pool(Tensor x) -> Tensor", "category": "Pool"}, {"name": "aten::add(int a) -> int"}]
    metadata = write("metadata.json", json.dumps([*entries, {"name": "aten::fresh(Tensor  self) -> Tensor"}]))
    firstbad("schemas", "dump", write("ops.yaml", NEW), "--update", metadata)
    assert json.loads(metadata.read_text()) == [
        {"name": "aten::pool(Tensor self, SymInt[2] stride=1, bool ceil=False) -> Tensor", "category": "Pool"},
        entries[1],
        {"name": "aten::add.Tensor(Tensor self, Tensor other) -> Tensor"},
        {"name": "aten::fresh(Tensor  self) -> Tensor"},
    ]


@pytest.mark.parametrize("text", ["{", "{}", "[1]", '[{"name": "aten::pool", "inputs": [1]}]'])
def test_update_leaves_a_file_that_is_not_metadata_alone(write, text):
    metadata = write("metadata.json", text)
    done = firstbad("schemas", "dump", write("ops.yaml", NEW), "--update", metadata)
    assert (done.returncode, metadata.read_text()) == (2, text)
    assert done.stderr.startswith(f"Error: {metadata}")


def test_diff_sorts_changes_and_gives_reasons(write):
    sides = write("old.yaml", OLD), write("new.yaml", NEW)
    done = firstbad("schemas", "diff", *sides, "--json")
    assert (done.returncode, names(done)) == (0, CHANGES)
    checked = firstbad("schemas", "diff", *sides, "--public", "--check")
    assert checked.returncode == 1
    assert "aten::add.Tensor: argument `alpha` was removed" in checked.stdout
    assert "_inner" not in checked.stdout


def test_diff_reads_refs_and_follows_an_operator_to_another_file(repo):
    repo.commit("Old", {YAML: OLD + "- func: moved(int a) -> int\n"})
    repo.commit("New", {YAML: NEW, "csrc/moved ops.cpp": library("moved(int a) -> int")})
    assert names(firstbad("schemas", "diff", "HEAD~1", "main", "--repo", repo.path, "--json")) == CHANGES
    narrow = changes_between(repo.path, "HEAD~1", "main", ["**/native_functions.yaml"]).public()
    assert [change.name for change in narrow.removed] == ["aten::gone", "aten::moved"]
    wrong = firstbad("schemas", "diff", "v9", "main", "--repo", repo.path)
    assert wrong.returncode == 2
    assert "v9 is no commit" in wrong.stderr


@pytest.mark.parametrize("damage", ["gone(Tensor", "gone(Tensor: "])
def test_diff_does_not_take_an_unreadable_schema_for_a_removal(write, damage):
    broken = write("new.yaml", OLD.replace("gone(Tensor self", damage))
    done = firstbad("schemas", "diff", write("old.yaml", OLD), broken, "--json")
    assert (done.returncode, names(done)["removed"]) == (2, [])
    assert f"{broken}:3: " in done.stderr


def test_a_file_that_is_no_source_is_an_error_and_not_an_empty_api(write):
    notes, ops = write("notes.txt", "Hello"), write("ops.yaml", OLD)
    for call in (("dump", notes), ("diff", ops, notes), ("dump", notes.with_name("absent.yaml"))):
        done = firstbad("schemas", *call)
        assert (done.returncode, done.stdout) == (2, "")
        assert str(call[-1]) in done.stderr
