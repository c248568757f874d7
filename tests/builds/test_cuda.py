"""A real NVIDIA GPU, with its driver, compiler and torch. The tests share the card, so run them in one process."""

import subprocess
import sys
import threading

import pytest

from runners import gpus
from tests.support.builds import needs
from tests.support.slowdowns import NAME, Thread
from tests.support.torch_history import BENCHMARK, history, search

pytestmark = [pytest.mark.gpu, pytest.mark.slow, pytest.mark.timeout(1800), needs("nvidia-smi")]

WORK = """import torch
x = torch.randn(8192, 8192, device="cuda")
for _ in range(50):
    x @ x
torch.cuda.synchronize()
"""
KERNEL = """#include <cstdio>
__global__ void spin(float *out) {
    float x = threadIdx.x;
    for (int round = 0; round < ROUNDS; round++) x = sinf(x) + 1;
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
int main() {
    float *out, ms;
    cudaEvent_t start, end;
    if (cudaMalloc(&out, 4096 * 256 * sizeof(float))) return 1;
    cudaEventCreate(&start), cudaEventCreate(&end);
    spin<<<4096, 256>>>(out);
    cudaEventRecord(start);
    spin<<<4096, 256>>>(out);
    cudaEventRecord(end);
    if (cudaEventSynchronize(end) || cudaEventElapsedTime(&ms, start, end)) return 1;
    printf("%f ms\\n", ms);
}
"""
CONFIG = """\
runs_on: [gpu]
build: nvcc -arch=native -o spin spin.cu
benchmarks:
  spin: {run: ./spin, measure: number}
"""


@pytest.fixture(autouse=True)
def card():
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")
    return gpus.find_gpus(["gpu"])[0]


def test_a_lease_waits_for_another_process_and_not_for_its_own_last_run(card):
    said = []
    with gpus.lease([card], threading.Event(), on_wait=lambda why: (said.append(why), other.kill())) as lease:
        assert lease.describe().keys() == {"GPU", "GPU driver", "GPU clocks"}
        other = subprocess.Popen([sys.executable, "-c", WORK])
        assert other.wait() == 0
        lease.before_run()
        assert said == []
        holding = [sys.executable, "-uc", f"{WORK}print(); input()"]
        with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
            other.stdout.readline()
            lease.before_run()
    assert said[0] == f"Waiting while process {other.pid} uses GPU {card.index}"


@needs("nvcc")
def test_a_comment_finds_a_slower_kernel(card, github, server, repo, start_runner):
    kernels = [KERNEL.replace("ROUNDS", "10000" if number < 3 else "10500") + f"// {number}\n" for number in range(5)]
    shas = repo.commits([("Change", {"spin.cu": kernel, ".github/firstbad.yml": CONFIG}) for kernel in kernels])
    github.add_repository(NAME, repo.path)
    start_runner(server, NAME, installed=True)
    thread = Thread(github)

    thread.say(f"/bisect {shas[0]}..main benchmark=spin")

    report = thread.wait("result", timeout=900)
    assert report.startswith(f"**First bad commit: [`{shas[3][:7]}`]")
    assert card.model in report
    assert "GPU load" not in report


def test_a_cuda_slowdown_of_five_percent_is_found(repo, tmp_path):
    models = [{"layers": 20 if number < 5 else 21, "table": 1} for number in range(9)]
    commits = history(repo, BENCHMARK.format(width=2048, seconds=0.2), models)

    (finding,) = search(repo, commits, tmp_path, "--measure=number")["findings"]

    assert finding["commits"] == [commits[5]]
    assert 0.03 < finding["change"] < 0.07
