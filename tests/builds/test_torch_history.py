"""Real torch, timed by the helper that every commit's environment has."""

import importlib.util

import pytest

from runners.measure.plain import last_figure
from runners.measure.results import folder_figures
from tests.support.builds import output_of, workspace
from tests.support.torch_history import BENCHMARK, history, search


def test_the_helper_leaves_out_the_warm_up_and_needs_no_torch(repo, tmp_path):
    script = (
        "import sys, time, firstbad_timing as timing\n"
        "naps = iter([0.5, 0.5])\n"
        "timing.report('held', timing.measure(lambda: b'x' * 50 * 2**20, warmup=0, seconds=0))\n"
        "timing.report('nap', timing.measure(lambda: time.sleep(next(naps, 0.01)), warmup=0, seconds=0))\n"
        "assert 'torch' not in sys.modules\n"
    )
    commit = repo.commit("Start", {"bench.py": script})
    with workspace(repo, tmp_path) as space, space.scratch() as out:
        printed = output_of(space, commit, f"FIRSTBAD_OUT={out} python bench.py")
        metrics = {figure.name: figure.value for figure in folder_figures(out)}
    assert set(metrics) == {"held_latency_ms", "held_peak_memory_mb", "nap_latency_ms", "nap_peak_memory_mb"}
    assert 10 <= metrics["nap_latency_ms"] < 500
    assert 50 < metrics["held_peak_memory_mb"] < 100
    assert last_figure(printed).value == pytest.approx(metrics["nap_latency_ms"], rel=1e-4)


@pytest.mark.timeout(1800)  # each run imports torch, and a noisy machine needs many runs
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.slow
def test_a_slowdown_and_a_memory_growth_are_found_on_the_cpu(repo, tmp_path):
    models = [{"layers": 1, "table": 1}, {"layers": 12, "table": 1}, {"layers": 12, "table": 2**27}]
    commits = history(repo, BENCHMARK.format(width=32, seconds=0.1), models)

    result = search(repo, commits, tmp_path, "--measure=metrics", "--min-change=50%", "--env=CUDA_VISIBLE_DEVICES=")

    found = [(each["commits"], [effect["metric"] for effect in each["effects"]]) for each in result["findings"]]
    assert found == [([commits[1]], ["model_latency_ms"]), ([commits[2]], ["model_peak_memory_mb"])], result["reason"]
    memory = result["findings"][1]["effects"][0]
    assert memory["after"] - memory["before"] == pytest.approx(512, rel=0.05)
