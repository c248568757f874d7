"""Histories of a small torch model, timed by the helper that every commit's environment has."""

from tests.support.builds import bisection

MODEL = """import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, width, bias=False)
        self.table = torch.ones({table})

    def forward(self, x):
        for _ in range({layers}):
            x = self.layer(x).tanh()
        return x
"""
BENCHMARK = """import torch
import firstbad_timing as timing
from model import Model

torch.set_num_threads(1)
torch.set_grad_enabled(False)
model, x = Model({width}).to(timing.device()), torch.ones({width}, {width}, device=timing.device())
timing.report("model", timing.measure(lambda: model(x), warmup={seconds} / 4, seconds={seconds}))
"""


def history(repo, benchmark, models):
    return [
        repo.commit(f"Change {number}", {"bench.py": benchmark, "model.py": f"{MODEL.format(**model)}# {number}\n"})
        for number, model in enumerate(models)
    ]


def search(repo, commits, folder, *options):
    ends = ("--repo", repo.path, "--good", commits[0], "--bad", commits[-1])
    brief = ("--no-revert", "--no-profile", "--cold-start")  # Each run imports torch, and the helper warms it up.
    return bisection(*ends, *brief, *options, "--", "python", "bench.py", folder=folder)
