"""A repository with the shipped workflow, and jobs that a test plays by hand."""

import asyncio
from pathlib import Path

import aiohttp

from runners.agent import protocol
from runners.records import Observation
from tests.support.slowdowns import CONFIG, NAME, Thread, plant

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "templates" / "workflow.yml"
WORKFLOW = ".github/workflows/firstbad.yml"
COMMAND = "/bisect v1.0..main benchmark=cost"
INPUTS = {"id": "1-a", "labels": '["self-hosted"]', "minutes": "5"}


def plant_workflow(github, name=NAME):
    """A repository with nothing but the workflow."""
    github.add_repository(name)
    github.push(name, "Add the workflow", {WORKFLOW: TEMPLATE.read_text()})


def plant_fleet(github, server, repo, config="", *, benchmarks=CONFIG, **history):
    """The history of `plant`, set up as docs/actions.md says. Returns every sha."""
    repo.commit("Add the workflow", {WORKFLOW: TEMPLATE.read_text()})
    shas = plant(github, repo, config=f"dispatch: actions\n{config}\n{benchmarks}", **history)
    github.set_variable(NAME, "FIRSTBAD_SERVER", server.url)
    return shas


def ask(github, command=COMMAND, name=NAME):
    thread = Thread(github, name)
    thread.say(command)
    return thread


def nth_run(github, number, name=NAME):
    """Waits for it, and returns its id. The first is 1."""
    return github.wait_for(lambda: github.workflow_runs(name)[number - 1 :], 120)[0]["id"]


def conclusions(github, name=NAME):
    return [run["conclusion"] for run in github.workflow_runs(name)]


def post(server, path, token, message):
    """The status and the text of the answer."""

    async def send():
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            aiohttp.ClientSession() as session,
            session.post(server.url + path, data=message.model_dump_json(), headers=headers) as response,
        ):
            return response.status, await response.text()

    return asyncio.run(send())


class PlayedJob:
    """A run's job, whose calls to the server are the test's. Keyword arguments change its token's claims."""

    def __init__(self, github, server, run_id):
        self.github, self.server, self.run_id = github, server, run_id
        self.assignment = None
        github.start_run(run_id)

    def call(self, path, message, **claims):
        return post(self.server, path, self.github.oidc_token(self.run_id, self.server.url, **claims), message)

    def claim(self, name="rack", **claims):
        status, text = self.call(protocol.CLAIM, protocol.Claim(name=name, labels=[], scripts=False), **claims)
        if status == 200:
            self.assignment = protocol.Assignment.model_validate_json(text)
        return status

    def report(self, assignment=None, *, build=False, release=False, **claims):
        held = assignment or self.assignment
        built = [Observation(kind="build", commit=held.spec.good, outcome="ok", seconds=1, machine="rack")] * build
        report = protocol.Report(lease=held.lease, first=len(held.past), observations=built, release=release)
        return self.call(protocol.REPORT.format(id=held.id), report, **claims)[0]

    def read_token(self, assignment=None):
        held = assignment or self.assignment
        return self.call(protocol.TOKEN.format(id=held.id), protocol.Held(lease=held.lease))[0]

    def end(self, conclusion):
        self.github.end_run(self.run_id, conclusion)
