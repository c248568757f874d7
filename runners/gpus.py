"""The machine's NVIDIA GPUs: finding them, and having some to ourselves."""

import csv
import logging
import os
import re
import shutil
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runners import cuda
from runners.errors import Cancelled, InputError, MachineFault
from runners.locks import try_lock

_POLL = 0.5
_QUERY_TIMEOUT = 60
_IDLE_PERCENT = 10
"""A desktop keeps a GPU about this busy."""
_QUIET = 2.0
"""A shorter wait is not announced. The driver samples the load about once a second, so our last run still shows."""
_LOAD_PATIENCE = 60.0
"""A load that no process accounts for is waited out for this many seconds."""
_UNEXPLAINED = "shows load but no process, as it does without persistence mode or when another container uses it"
_SEVERAL = re.compile(r"([1-9]\d{0,2})-gpus")
_BRANDS = ("nvidia", "geforce", "tesla", "quadro")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpu:
    index: str
    uuid: str
    model: str
    driver: str

    @property
    def label(self) -> str:
        """Return `a100` for `NVIDIA A100-SXM4-80GB`, and `rtx-4070-ti` for `NVIDIA GeForce RTX 4070 Ti`."""
        words = [word for word in re.findall(r"[a-z0-9]+", self.model.lower()) if word not in _BRANDS]
        end = next((place + 1 for place, word in enumerate(words) if re.search(r"\d", word)), len(words))
        return "-".join([*words[:end], *(word for word in words[end:] if word in ("ti", "super", "ada"))])


@dataclass(frozen=True)
class Lease:
    """A lease holds the fields of a `Host` that concern its GPUs. The defaults suit a machine with none."""

    env: Mapping[str, str] = field(default_factory=dict)
    before_run: Callable[[], None] = lambda: None
    describe: Callable[[], Mapping[str, str]] = dict
    after_failure: Callable[[], None] = lambda: None
    uuids: Sequence[str] = ()


def find_gpus(promised: Collection[str] = ()) -> list[Gpu]:
    """Return the GPUs that `CUDA_VISIBLE_DEVICES` allows.

    There are none without a working driver. That is a `MachineFault` if the labels `promised` speak of a GPU.
    """
    if not shutil.which("nvidia-smi"):
        return []
    try:
        gpus = [Gpu(*row) for row in _query("gpu", ["index", "uuid", "name", "driver_version"])]
    except MachineFault as error:
        if {"gpu", "cuda"} & {label.lower() for label in promised}:
            raise
        _log.warning("Going on without GPUs: %s", error)
        return []
    return visible(gpus, os.environ.get("CUDA_VISIBLE_DEVICES"))


def visible(gpus: Sequence[Gpu], setting: str | None) -> list[Gpu]:
    """Follow CUDA's rule: take indexes or beginnings of UUIDs, up to the first entry that names no single device."""
    if setting is None:
        return list(gpus)
    chosen = []
    for entry in map(str.strip, setting.split(",")):
        named = [gpu for gpu in gpus if entry == gpu.index or (entry.startswith("GPU-") and gpu.uuid.startswith(entry))]
        if len(named) != 1:
            break
        chosen += named
    return list(dict.fromkeys(chosen))


def labels(gpus: Sequence[Gpu]) -> list[str]:
    """Return the labels that a runner with these GPUs advertises."""
    alike = Counter(gpu.label for gpu in gpus)
    several = [f"{count}-gpus" for count in range(2, max(alike.values(), default=0) + 1)]
    return ["gpu", "cuda", *sorted(alike.keys() - {""}), *several] if gpus else []


def check(gpus: Sequence[Gpu]) -> None:
    """Raise `MachineFault` unless CUDA can use these GPUs."""
    if gpus:
        cuda.check(_environment(gpus), [gpu.uuid for gpu in gpus])


@contextmanager
def lease(
    gpus: Sequence[Gpu],
    cancel: threading.Event,
    *,
    wanted: Collection[str] = (),
    on_wait: Callable[[str], None] = _log.info,
) -> Iterator[Lease]:
    """Wait for idle GPUs of one model among `gpus`, and keep every other firstbad on this machine off them.

    `wanted` are the job's labels: a model's narrows the choice, and `4-gpus` asks for four in place of one. `on_wait`
    is told why we are waiting. A wait raises `Cancelled` once `cancel` is set, and a broken driver `MachineFault`.
    """
    if not gpus:
        yield Lease()
        return
    count, groups = _choices(gpus, [label.lower() for label in wanted])
    users, waiter = _Users(), _Waiter(cancel, on_wait)
    while isinstance(taken := _take_idle(groups, count, users), str):
        waiter.pause(f"Waiting for {f'{count} free GPUs' if count > 1 else 'a free GPU'}: {taken}")
    held, locks = taken

    def before_run() -> None:
        waiter = _Waiter(cancel, on_wait)
        while uses := [use for gpu in held if (use := users.of(gpu))]:
            waiter.pause(f"Waiting while {uses[0]}")

    def describe() -> dict[str, str]:
        return _describe(held) | ({"GPU load": f"It {_UNEXPLAINED}. Runs went on."} if users.overruled else {})

    with locks:
        check(held)
        yield Lease(_environment(held), before_run, describe, lambda: check(held), [gpu.uuid for gpu in held])


def _choices(gpus: Sequence[Gpu], wanted: Sequence[str]) -> tuple[int, list[list[Gpu]]]:
    """Return how many GPUs are wanted, and the GPUs of each model that can give so many."""
    count = max((int(match[1]) for match in map(_SEVERAL.fullmatch, wanted) if match), default=1)
    suitable = [gpu for gpu in gpus if gpu.label in wanted] or gpus
    alike = {gpu.label: [other for other in suitable if other.label == gpu.label] for gpu in suitable}
    if groups := [group for group in alike.values() if len(group) >= count]:
        return count, groups
    raise InputError(f"`runs_on` asks for {count} GPUs, and this runner does not have so many of one suitable model")


def _environment(gpus: Sequence[Gpu]) -> dict[str, str]:
    """Give indexes, since vLLM, DeepSpeed and Inductor call `int` on them. In bus order they are `nvidia-smi`'s."""
    return {
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "CUDA_VISIBLE_DEVICES": ",".join(gpu.index for gpu in gpus),
        "FIRSTBAD_GPUS": ",".join(gpu.uuid for gpu in gpus),
    }


@dataclass
class _Waiter:
    cancel: threading.Event
    on_wait: Callable[[str], None]
    said: str = ""
    began: float = field(default_factory=time.monotonic)

    def pause(self, reason: str) -> None:
        if reason != self.said and time.monotonic() - self.began >= _QUIET:
            self.said = reason
            self.on_wait(reason)
        if self.cancel.wait(_POLL):
            raise Cancelled


@dataclass
class _Users:
    """Who else uses each GPU, as one lease sees it."""

    loaded_since: dict[Gpu, float] = field(default_factory=dict)
    overruled: bool = False
    """A load outlasted our patience, and was ignored."""

    def of(self, gpu: Gpu) -> str | None:
        """Say what is using the GPU, if anything.

        Another container's processes are not listed, but their load shows. So does the driver's own start, which every
        query causes on a card without persistence mode.
        """
        for pid, name in _query("compute-apps", ["pid", "process_name"], gpu):
            if not name.endswith("nvidia-cuda-mps-server"):
                return f"process {pid} uses GPU {gpu.index}"
        if not any(load.isdigit() and int(load) > _IDLE_PERCENT for (load,) in _query("gpu", ["utilization.gpu"], gpu)):
            self.loaded_since.pop(gpu, None)
            return None
        now = time.monotonic()
        if now - self.loaded_since.setdefault(gpu, now) < _LOAD_PATIENCE:
            return f"GPU {gpu.index} {_UNEXPLAINED} (a minute at most)"
        self.overruled = True
        return None


def _take_idle(groups: Sequence[Sequence[Gpu]], count: int, users: _Users) -> tuple[list[Gpu], ExitStack] | str:
    """Lock `count` GPUs of one group, or lock none and say why. Two jobs that each kept some would wait for ever."""
    # This is not $TMPDIR, since runners of different users and services must agree on the place.
    folder = Path(os.environ.get("FIRSTBAD_GPU_LOCKS") or "/tmp")
    reasons = []
    for group in groups:
        held = []
        with ExitStack() as locks:
            for gpu in group:
                if not (lock := try_lock(folder / f"firstbad-{gpu.uuid}.lock")):
                    reasons.append(f"another runner holds GPU {gpu.index}")
                    continue
                locks.enter_context(lock)
                if use := users.of(gpu):
                    reasons.append(use)
                    lock.release()
                    continue
                held.append(gpu)
                if len(held) == count:
                    return held, locks.pop_all()
    return reasons[0]


def _describe(gpus: Sequence[Gpu]) -> dict[str, str]:
    gpu = gpus[0]
    facts = {"GPU": gpu.model if len(gpus) == 1 else f"{len(gpus)} of {gpu.model}", "GPU driver": gpu.driver}
    try:
        rows = _query("gpu", ["clocks.sm", "clocks.max.sm", "clocks.mem", "clocks.max.mem"], gpu)
    except MachineFault:
        return facts
    for cores, top_cores, memory, top_memory in rows:
        if all(map(str.isdigit, (cores, top_cores, memory, top_memory))):
            facts["GPU clocks"] = f"SM {cores} of {top_cores} MHz, memory {memory} of {top_memory} MHz"
    return facts


def _query(subject: str, fields: Sequence[str], gpu: Gpu | None = None) -> list[list[str]]:
    argv = ["nvidia-smi", f"--query-{subject}={','.join(fields)}", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(
            [*argv, f"--id={gpu.uuid}"] if gpu else argv,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_QUERY_TIMEOUT,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MachineFault(f"nvidia-smi did not answer: {error}") from None
    if done.returncode:
        raise MachineFault(f"nvidia-smi failed: {(done.stdout + done.stderr).strip()}")
    # Warnings come on lines of their own, and a process's name may hold a comma.
    rows = csv.reader(done.stdout.splitlines(), skipinitialspace=True)
    return [row[: len(fields)] for row in rows if len(row) >= len(fields)]
