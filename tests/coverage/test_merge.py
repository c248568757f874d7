import pytest
from hypothesis import given
from hypothesis import strategies as st

from runners.coverage.log import Log, merged_layout, parse_log, torchbench_layout
from runners.coverage.merge import called_operators, merge_logs
from runners.errors import InputError
from tests.support.commands import firstbad

TORCHBENCH = """\
API coverage rate: 2/4 = 50.00%
=====Used APIs=====
module_name,func_name
torch,relu
,TensorBase.add
=====Missed APIs=====
module_name,func_name
torch,abs
torch.nn.functional,gelu
"""
MERGED = """\
API coverage: 3 / 4 = 0.75
used apis:
module,func
,TensorBase.add
torch,abs
torch,relu
====================================
missed apis:
module,func
torch.nn.functional,gelu
"""
MISSED_ONLY = (
    "API coverage rate: 2/4 = 50.00%\nmissed APIs:\nmodule_name,func_name\ntorch,relu\ntorch.nn.functional,gelu\n"
)


def parse(text):
    return parse_log(text.encode(), "log.csv")


def test_logs_of_both_layouts_merge_into_a_sorted_one(tmp_path):
    (tmp_path / "a.csv").write_text(TORCHBENCH)
    (tmp_path / "b.txt").write_text(MERGED.replace("missed apis", "missed APIs"))
    done = firstbad("coverage", "merge", "--log1", "a.csv", "--log2", "b.txt", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "merge_two_coverage_logs_output.txt").read_text() == MERGED


def test_logs_of_different_versions_merge_with_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text(TORCHBENCH)
    (tmp_path / "b.csv").write_text(TORCHBENCH.replace("torch,relu", "torch,newer"))
    done = firstbad("coverage", "merge", "a.csv", "b.csv", "a.csv", "--output", "out/all.txt", cwd=tmp_path)
    assert done.returncode == 0
    assert "different torch versions" in done.stderr
    assert (tmp_path / "out/all.txt").read_text().startswith("API coverage: 3 / 5 = 0.60\n")


def test_a_file_that_is_no_log_is_an_error_and_the_output_stays(tmp_path):
    for name, text in {"a.csv": TORCHBENCH, "notes.txt": "Hello\n", "out.txt": "kept"}.items():
        (tmp_path / name).write_text(text)
    done = firstbad("coverage", "merge", "a.csv", "notes.txt", "--output", "out.txt", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "out.txt").read_text()) == (2, "kept")
    assert "notes.txt is not a whole coverage log" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no `missed APIs` line"),
        ("used apis:\nmissed apis:\n", "names no API"),
        ("missed apis:\ntorch,abs\n", "no summary"),
        (TORCHBENCH.partition("=====Missed")[0], "no `missed APIs` line"),
        (TORCHBENCH.partition("torch,abs")[0], "cut short"),
        (
            TORCHBENCH.replace("torch,relu", "Traceback (most recent call last):"),
            "log.csv:4: expected `module,function`",
        ),
    ],
)
def test_a_damaged_log_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TORCHBENCH.replace("\n", "\r\n\r\n"),
        TORCHBENCH.replace(",", ";").replace("\n", ";\n"),
        TORCHBENCH.replace("torch,relu", '"torch", "relu"').replace("Used APIs", "USED APIS"),
        "Nightly run\n" + TORCHBENCH,
    ],
)
def test_a_log_saved_otherwise_reads_the_same(text):
    assert parse(text) == parse(TORCHBENCH)


def test_a_log_that_names_only_the_missed_apis_counts_within_its_version():
    merged, warnings = merge_logs({"old": parse(MISSED_ONLY), "new": parse(TORCHBENCH)})
    assert (merged_layout(merged), warnings) == (MERGED, [])
    alone, _ = merge_logs({"old": parse(MISSED_ONLY)})
    assert parse(merged_layout(alone)) == parse(MISSED_ONLY)
    merged, warnings = merge_logs({"old": parse(MISSED_ONLY.replace("2/4", "7/9")), "new": parse(TORCHBENCH)})
    assert merged == parse(TORCHBENCH)
    assert "old does not name 7 APIs" in warnings[1]


APIS = st.tuples(st.sampled_from(["", "torch", "torch.fft"]), st.sampled_from(["a", "b", "T.__add__"]))
LOGS = st.dictionaries(APIS, st.booleans(), min_size=1).map(
    lambda apis: Log(frozenset(filter(apis.get, apis)), frozenset(api for api in apis if not apis[api]))
)


@given(st.lists(LOGS, min_size=1, max_size=4))
def test_an_api_is_missed_when_no_log_used_it(logs):
    merged, _ = merge_logs({str(number): parse(torchbench_layout(log)) for number, log in enumerate(logs)})
    used = {api for log in logs for api in log.used}
    assert merged == Log(frozenset(used), frozenset(api for log in logs for api in log.missed) - used)
    assert parse(merged_layout(merged)) == merged


def test_functions_methods_and_python_operators_name_their_operators():
    used = {("torch._C._linalg", "linalg_svd"), ("", "_TensorBase.add_"), ("torch._tensor", "__rmatmul__")}
    called = called_operators(Log(frozenset(used), frozenset({("torch", "abs")})))
    assert {"linalg_svd", "add_", "matmul"} <= called
    assert not {"add", "abs"} & called
