"""The shipped workflow, the App's manifest, what `firstbad doctor` says of them, and GitHub's own descriptions."""

import os
import shutil
import subprocess

import aiohttp
import pytest

from bot.actions import workflow
from bot.github.app import App
from bot.setup.manifest import read_manifest
from tests.support import contracts
from tests.support.actions import INPUTS, ROOT, TEMPLATE, WORKFLOW, ask, conclusions, plant_fleet, plant_workflow
from tests.support.commands import firstbad
from tests.support.slowdowns import NAME


def test_actionlint_passes():
    actionlint = shutil.which("actionlint", path=f"{os.environ['PATH']}{os.pathsep}{ROOT / '.cache/actionlint/bin'}")
    if not actionlint:
        pytest.skip("actionlint is missing: micromamba create -y -p .cache/actionlint -c conda-forge actionlint")

    def lint(text):
        return subprocess.run([actionlint, "-"], input=text, capture_output=True, text=True)

    shipped = lint(TEMPLATE.read_text())
    assert shipped.returncode == 0, shipped.stdout + shipped.stderr
    assert "minuets" in lint(TEMPLATE.read_text().replace("inputs.minutes", "inputs.minuets")).stdout


def test_no_input_reaches_the_shell(github):
    plant_workflow(github)
    run_id = github.dispatch(NAME, "firstbad.yml", INPUTS | {"id": "$(marker)", "labels": '["$(marker)"]'})
    assert "marker" not in repr(github.world.runs[run_id].steps)


def test_the_manifest_asks_for_what_runs_need():
    manifest = read_manifest()
    assert manifest["default_permissions"]["actions"] == "write" and "workflow_run" in manifest["default_events"]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("  minutes:", "  hours:", "has no input `minutes`"),
        ("  minutes:", "  hours:", "`hours` is required"),
        ("workflow_dispatch:", "workflow_call:", "has no input `id`"),
        ("run-name:", "# run-name:", "`run-name` is not `firstbad ${{ inputs.id }}`"),
        ("id-token: write", "contents: read", "id-token: write"),
        ("    steps:", "    permissions: {}\n    steps:", "id-token: write"),
        ("jobs:", "jobs: [", "not valid YAML"),
    ],
)
def test_a_harmful_edit_of_the_workflow_is_named(old, new, fault):
    assert fault in "; ".join(workflow.faults(TEMPLATE.read_text().replace(old, new).encode()))


def test_harmless_edits_pass_and_any_file_gets_an_answer():
    text = TEMPLATE.read_text()
    moved = text.replace("permissions:\n  id-token: write", "").replace(
        "    steps:", "    permissions: {id-token: write}\n    steps:"
    )
    for edited in (text, moved, text.replace("\non:", '\n"on":'), "\ufeff" + text.replace("\n", "\r\n")):
        assert workflow.faults(edited.encode()) == []
    for content in (b"", b"\xff\x00\x01", b"- a", b"on: push\njobs: {a: b}", b"? [a]\n: b"):
        assert workflow.faults(content)


def test_doctor_checks_a_repository_that_dispatches_to_actions(github, server, repo):
    plant_fleet(github, server, repo)

    def doctor(**change):
        done = firstbad("doctor", "--repo", NAME, env=server.env | change)
        return done.returncode, done.stdout

    status, said = doctor()
    assert status == 0 and f"FIRSTBAD_SERVER is {server.url}" in said

    repo.commit("Rename the runs", {WORKFLOW: TEMPLATE.read_text().replace("run-name: firstbad", "run-name: Bisect")})
    status, said = doctor()
    assert status == 1 and "`run-name` is not" in said

    repo.git("rm", WORKFLOW)
    repo.git("commit", "-m", "Remove the workflow")
    del github.world.permissions["actions"]
    github.world.events.remove("workflow_run")
    status, said = doctor(PUBLIC_URL="")
    assert status == 1
    for fault, mend in [
        ("needs the permission actions: write.", "Add it in the App's settings"),
        ("Without the workflow_run event", "Add it in the App's settings"),
        ("needs PUBLIC_URL", "Set it to the address"),
        (f"{WORKFLOW} of {NAME} is missing.", "Copy templates/workflow.yml"),
    ]:
        assert mend in said.partition(fault)[2].splitlines()[1]


def test_every_request_about_runs_is_in_the_published_api(github, server, repo):
    contracts.require_specs()
    plant_fleet(github, server, repo)
    thread = ask(github)
    github.wait_for(lambda: github.requests("GET */actions/runs/*"), 120)
    thread.say("/bisect cancel")
    github.wait_for(lambda: conclusions(github) == ["cancelled"] and github.requests("GET */firstbad.yml/runs"))

    sent = github.requests("* */actions/*")
    assert len({str(request) for request in sent}) == 4  # start, get, list and cancel
    assert contracts.violations(sent) == []


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as opened:
        yield opened


async def test_the_stand_ins_runs_have_only_published_fields(github, session):
    contracts.require_specs()
    plant_workflow(github)
    client = App(session, github.app_id, github.private_key, github.api_url).installation(1)
    flow = f"/repos/{NAME}/actions/workflows/firstbad.yml"
    started = await client.post(f"{flow}/dispatches", {"ref": "main", "inputs": INPUTS, "return_run_details": True})
    github.start_run(started["workflow_run_id"])
    github.end_run(started["workflow_run_id"], "timed_out")

    problems = contracts.answer_violations("POST", f"{flow}/dispatches", 200, started)
    for path in (f"{flow}/runs", f"/repos/{NAME}/actions/runs/{started['workflow_run_id']}"):
        problems += contracts.answer_violations("GET", path, 200, await client.get(path))
    payloads = [delivery.payload for delivery in github.deliveries if delivery.event == "workflow_run"]
    problems += [problem for payload in payloads for problem in contracts.payload_violations("workflow_run", payload)]
    assert len(payloads) == 3 and problems == []
