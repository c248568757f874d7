import json
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from runners import gpus
from runners.builds.injected import firstbad_timing
from runners.errors import Cancelled, InputError, MachineFault
from tests.support.builds import NvidiaSmi, needs

pytestmark = needs("cc")
NEVER = threading.Event()


@pytest.fixture
def smi(request, tmp_path, monkeypatch):
    stand_in = NvidiaSmi(tmp_path / "smi", getattr(request, "param", ["NVIDIA A100-SXM4-80GB", "Tesla T4"]))
    for name, value in stand_in.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "_QUIET", 0)
    return stand_in


def test_gpus_are_found_and_advertised(smi):
    assert gpus.labels(gpus.find_gpus()) == ["gpu", "cuda", "a100", "t4"]


@pytest.mark.parametrize(
    ("model", "label"),
    [
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("Tesla V100-SXM2-16GB", "v100"),
        ("NVIDIA GeForce RTX 4070 Ti", "rtx-4070-ti"),
        ("NVIDIA RTX A6000", "rtx-a6000"),
        ("NVIDIA TITAN V", "titan-v"),
    ],
)
def test_a_model_has_the_label_that_people_call_it_by(model, label):
    assert gpus.Gpu("0", "GPU-0", model, "1").label == label


@pytest.mark.parametrize(
    ("setting", "indexes"),
    [("1", ["1"]), ("1, 0", ["1", "0"]), ("", []), ("-1", []), ("0,7,1", ["0"]), ("GPU-1", ["1"]), ("GPU-", [])],
)
def test_only_visible_devices_count(smi, monkeypatch, setting, indexes):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
    assert [gpu.index for gpu in gpus.find_gpus()] == indexes


def test_a_machine_without_a_driver_has_none(smi, caplog, monkeypatch, tmp_path):
    smi.set(broken=True)
    assert gpus.find_gpus() == []
    assert "couldn't communicate" in caplog.text
    with pytest.raises(MachineFault, match="couldn't communicate"):
        gpus.find_gpus(["GPU"])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpus.labels(gpus.find_gpus()) == []
    with gpus.lease([], NEVER) as lease:
        assert (lease.env, lease.before_run(), lease.describe()) == ({}, None, {})


def test_a_lease_names_and_describes_its_gpu(smi):
    with gpus.lease(gpus.find_gpus(), NEVER, wanted=["gpu", "t4"]) as lease:
        assert (lease.env["CUDA_VISIBLE_DEVICES"], lease.env["FIRSTBAD_GPUS"]) == ("1", smi.uuids[1])
        assert lease.describe() == {
            "GPU": "Tesla T4",
            "GPU driver": "550.54.15",
            "GPU clocks": "SM 1275 of 1410 MHz, memory 1593 of 1593 MHz",
        }
        smi.set(broken=True)
        assert lease.describe()["GPU"] == "Tesla T4"
        with pytest.raises(MachineFault, match="nvidia-smi failed"):
            lease.before_run()


def test_jobs_get_a_gpu_each_and_a_killed_job_frees_its_own(smi):
    hold = (
        "import json, threading; from runners import gpus\n"
        "with gpus.lease(gpus.find_gpus(), threading.Event()) as lease: print(json.dumps(lease.env)); input()"
    )
    found = gpus.find_gpus()
    with subprocess.Popen([sys.executable, "-uc", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        theirs = json.loads(other.stdout.readline())
        with gpus.lease(found, NEVER) as second:
            assert second.env != theirs
            with gpus.lease(found, NEVER, on_wait=lambda _: os.kill(other.pid, 9)) as third:
                assert other.wait(30) == -9
                assert third.env == theirs


def test_a_gpu_that_something_else_uses_is_passed_over(smi):
    smi.set(processes={smi.uuids[0]: "4242, python"})
    with gpus.lease(gpus.find_gpus(), NEVER) as lease:
        assert lease.uuids == [smi.uuids[1]]


@pytest.mark.parametrize(
    ("use", "user"),
    [
        ({"processes": "4242, /opt/a, b/python"}, "process 4242 uses GPU 0"),
        ({"loads": "97"}, "GPU 0 shows load but no process"),
    ],
)
def test_a_run_waits_while_something_else_uses_the_gpu(smi, use, user):
    said = []

    def finish_the_other_work(reason):
        said.append(reason)
        smi.set()

    with gpus.lease(gpus.find_gpus(), NEVER, on_wait=finish_the_other_work) as lease:
        smi.set(**{key: {smi.uuids[0]: value} for key, value in use.items()})
        lease.before_run()
    assert len(said) == 1 and said[0].startswith(f"Waiting while {user}")


def test_the_load_of_our_own_last_run_is_waited_out_in_silence(smi, monkeypatch):
    monkeypatch.setattr(gpus, "_QUIET", 600)
    pauses = []
    fading = SimpleNamespace(wait=lambda seconds: pauses.append(seconds) or smi.set())
    with gpus.lease(gpus.find_gpus(), fading, on_wait=pytest.fail) as lease:
        smi.set(loads={smi.uuids[0]: "100"})
        lease.before_run()
    assert len(pauses) == 1


def test_unknown_load_and_the_mps_server_are_no_use(smi):
    smi.set(loads={smi.uuids[0]: "[N/A]"}, processes={smi.uuids[0]: "7, nvidia-cuda-mps-server"})
    with gpus.lease(gpus.find_gpus()[:1], NEVER, on_wait=pytest.fail) as lease:
        lease.before_run()


def test_waiting_can_be_cancelled(smi):
    cancel = threading.Event()
    smi.set(loads=dict.fromkeys(smi.uuids, "100"))
    with pytest.raises(Cancelled), gpus.lease(gpus.find_gpus(), cancel, on_wait=lambda _: cancel.set()):
        pytest.fail("got a busy GPU")


def test_a_load_that_never_ends_is_waited_for_once_and_reported(smi, monkeypatch):
    said = []

    def let_the_time_pass(reason):
        said.append(reason)
        monkeypatch.setattr(gpus, "_LOAD_PATIENCE", 0)

    smi.set(loads=dict.fromkeys(smi.uuids, "100"))
    with gpus.lease(gpus.find_gpus()[:1], NEVER, on_wait=let_the_time_pass) as lease:
        lease.before_run()
        assert "persistence mode" in lease.describe()["GPU load"]
    assert len(said) == 1 and "persistence mode" in said[0]


@pytest.mark.parametrize("smi", [["Tesla T4", *["NVIDIA H100 PCIe"] * 3]], indirect=True)
def test_a_job_gets_several_gpus_of_one_model_or_none(smi):
    found, cancel = gpus.find_gpus(), threading.Event()
    assert gpus.labels(found) == ["gpu", "cuda", "h100", "t4", "2-gpus", "3-gpus"]

    def take_the_last_meanwhile(reason):
        assert reason == "Waiting for 2 free GPUs: another runner holds GPU 1"
        with gpus.lease(found, NEVER, wanted=["H100"], on_wait=pytest.fail) as single:
            assert single.env["CUDA_VISIBLE_DEVICES"] == "3"
        cancel.set()

    with gpus.lease(found, NEVER, wanted=["2-gpus"]) as lease:
        assert (lease.env["CUDA_VISIBLE_DEVICES"], lease.describe()["GPU"]) == ("1,2", "2 of NVIDIA H100 PCIe")
        with pytest.raises(Cancelled), gpus.lease(found, cancel, wanted=["2-gpus"], on_wait=take_the_last_meanwhile):
            pytest.fail("got two more")
    with pytest.raises(InputError, match="asks for 2 GPUs"), gpus.lease(found, NEVER, wanted=["t4", "2-gpus"]):
        pytest.fail("got two T4s")


def test_a_gpu_that_cuda_cannot_use_is_the_machines_fault(smi):
    found = gpus.find_gpus()
    with pytest.raises(MachineFault, match=f"CUDA sees {smi.uuids[1]} in place of {smi.uuids[0]}"):
        gpus.check([gpus.Gpu("1", smi.uuids[0], "", "")])
    with gpus.lease(found, NEVER) as lease:
        smi.no_module.touch()
        with pytest.raises(MachineFault, match=r"cuInit gave the error 999.*nvidia-modprobe"):
            lease.after_failure()
    with pytest.raises(MachineFault), gpus.lease(found, NEVER):
        pytest.fail("got a GPU that does not work")


def test_the_cpu_is_not_timed_in_a_leased_gpus_name(smi, monkeypatch):
    cuda = SimpleNamespace(is_available=lambda: False, is_initialized=lambda: False)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, version=SimpleNamespace(cuda="12.4")))
    assert firstbad_timing.device() == "cpu"
    with gpus.lease(gpus.find_gpus(), NEVER) as lease:
        for name, value in lease.env.items():
            monkeypatch.setenv(name, value)
    for call in (firstbad_timing.device, lambda: firstbad_timing.measure(int)):
        with pytest.raises(RuntimeError, match="torch cannot use it"):
            call()
