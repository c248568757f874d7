"""The regression YAML, as TorchBench writes it and as editors save it."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runners.errors import InputError
from runners.torchbench.interactive import narrow
from runners.torchbench.regression import Regression, read_for_bisection
from tests.support.torchbench import ACCURACY, LATENCY

CLEAN = f"""\
name: optim
control_env:
  pytorch_git_version: 0123456
  pytorch_version: 2.10
  device: Zoë's A100
treatment_env:
  git_commit_hash: 1234e56
details:
  {LATENCY}:
    control: 1e-05
    treatment: 2
    delta: 199999.0
  ? {ACCURACY}
  : control: pass
    treatment: fail_accuracy
    delta: pass -> fail_accuracy
bisection: null
"""


def read(content):
    return read_for_bisection(content, "regression.yaml")


def test_the_benchmark_gets_all_nine_keys_with_shas_as_text_and_figures_as_numbers():
    regression = read(CLEAN)

    assert regression.ends == ("0123456", "1234e56")
    assert yaml.safe_load(regression.files["regression.yaml"]) == {
        "name": "optim",
        "control_env": {"pytorch_git_version": "0123456", "pytorch_version": "2.10", "device": "Zoë's A100"},
        "treatment_env": {"git_commit_hash": "1234e56"},
        "details": {
            LATENCY: {"control": 1e-05, "treatment": 2, "delta": 199999},
            ACCURACY: {"control": "pass", "treatment": "fail_accuracy", "delta": "pass -> fail_accuracy"},
        },
        "control_only_metrics": {},
        "treatment_only_metrics": {},
        "bisection": "pytorch",
        "bisection_mode": "bisect",
        "bisection_config_file_path": None,
    }


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("# mine\n---\n" + CLEAN.replace("\n", "  \n\n")).encode(),
        CLEAN.replace("control_env", "Control-Env").replace("null", "PyTorch").rstrip().encode(),
        CLEAN + "control_only_metrics:\nnewer_key: [1]\n",
    ],
    ids=["notepad", "powershell", "spaced", "typed", "other keys"],
)
def test_other_ways_to_save_it(content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        (CLEAN.replace("  device", "\tdevice"), "line 5"),
        (CLEAN + "name: other\n", "name is given twice"),
        (CLEAN.replace("name: optim", "name: --help"), "name of a userbenchmark"),
        (CLEAN.replace("optim", "!!python/object/apply:os.getcwd []"), "name: "),
        (CLEAN.replace("null", "torchvision"), "control_env names no commit of torchvision"),
        (CLEAN.replace("null", "torchtext"), "bisection: "),
        (CLEAN.partition("details")[0], "lists no metric"),
        ("- a list", "must be a map"),
        ("", "name: Field required"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_cannot_be_used_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.lists(st.text(min_size=1) | st.sampled_from(["null", "1e5", "on", "a: b", "<<"]), min_size=1, unique=True))
def test_metric_names_survive_byte_for_byte(names):
    ends = {side: {"git_commit_hash": "0123456"} for side in ("control_env", "treatment_env")}
    regression = Regression(name="test_bench", **ends, details={name: {} for name in names})

    assert list(yaml.safe_load(read(regression.as_yaml()).as_yaml())["details"]) == names


@given(st.integers(1, 40), st.integers(0, 40), st.sets(st.integers(1, 80)))
def test_a_person_is_asked_once_and_the_culprit_stays_among_the_suspects(culprit, after, skipped):
    asked, last = [], culprit + after

    def judge(commit):
        asked.append(commit)
        return "skip" if commit in skipped - {last} else "bad" if commit >= culprit else "good"

    low, high = narrow(range(last + 1), judge)

    assert low < culprit <= high and set(range(low + 1, high)) <= skipped and len(asked) == len(set(asked))
