import graphql
import pytest

from bot.github.app import App
from bot.standin import StandIn
from bot.standin.model import Request
from bot.standin.routes.graph import schema
from tests.support import contracts

NAME = "acme/widgets"
REPO = f"/repos/{NAME}"


@pytest.fixture(autouse=True)
def specs():
    contracts.require_specs()


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        (Request("GET", f"{REPO}/isues/1", {}, None), "no such endpoint"),
        (Request("GET", f"{REPO}/issues/None", {}, None), "no such endpoint"),
        (Request("PUT", f"{REPO}/issues/1/comments", {}, {}), "no such endpoint"),
        (Request("GET", f"{REPO}/pulls", {"limit": "1"}, None), "no query parameter limit"),
        (Request("GET", f"{REPO}/pulls", {"state": "merged"}, None), "not one of"),
        (Request("GET", f"{REPO}/pulls", {"per_page": "all"}, None), "integer"),
        (Request("POST", f"{REPO}/issues/1/comments", {}, None), "body is required"),
        (Request("POST", f"{REPO}/issues/1/comments", {}, {"body": None}), "string"),
        (Request("POST", f"{REPO}/labels", {}, {"name": "a", "colour": "ffffff"}), "no field .colour"),
        (Request("POST", "/graphql", {}, {"query": "{ rateLimit { price } }"}), "price"),
    ],
)
def test_a_wrong_request_is_caught(request_, problem):
    (violation,) = contracts.violations([request_])
    assert problem in violation


def test_the_graphql_subset_is_part_of_the_published_schema():
    changes = graphql.find_breaking_changes(schema(), contracts.published_schema())
    assert [change.description for change in changes if not change.type.name.startswith("DIRECTIVE")] == []


def test_the_published_examples_all_name_an_installation():
    examples = contracts.webhook_examples("issue_comment", "workflow_run")
    assert {event for event, _ in examples} == {"issue_comment", "workflow_run"}
    assert all(payload["installation"]["id"] for _, payload in examples)


def live_a_little(github):
    github.add_repository(NAME, installation=None)
    github.add_repository("acme/other", installation=None)
    github.install(NAME)
    github.install("acme/other")
    github.open_issue(NAME, "Slower", labels=["bug"])
    github.edit(NAME, 1, body="Much slower")
    github.edit_comment(NAME, github.comment(NAME, 1, "Is it?"), "It is")
    github.open_pull(NAME, "Speed up", ["a.py"], labels=["perf"])
    github.push_to_pull(NAME, 2, ["b.py"])
    github.approve(NAME, 2)
    github.unlabel(NAME, 2, "perf")
    github.merge(NAME, 2)
    github.rename("acme/other", "acme/another")
    github.uninstall("acme/another")


def test_webhooks_have_only_published_fields():
    with StandIn() as github:
        live_a_little(github)
        github.uninstall()
    problems = {
        f"{delivery.event}: {problem}"
        for delivery in github.deliveries
        for problem in contracts.payload_violations(delivery.event, delivery.payload)
    }
    assert sorted(problems) == []


async def test_answers_have_only_published_fields(github, session):
    live_a_little(github)
    app = App(session, github.app_id, github.private_key, github.api_url)
    client, sha = app.installation(1), github.issue(NAME, 2)["merge_commit_sha"]
    comment = f"/issues/comments/{github.comments(NAME, 1)[0]['id']}"
    await client.post(f"{REPO}{comment}/reactions", {"content": "eyes"})
    run = await client.post(f"{REPO}/check-runs", {"name": "notes", "head_sha": sha})
    await client.patch(run["url"], {"conclusion": "neutral", "output": {"title": "Labels", "summary": "None"}})
    assert github.check_runs(NAME)[0]["status"] == "completed"
    of_app = ["/app", "/app/installations", "/app/hook/config", "/app/hook/deliveries", f"{REPO}/installation"]
    of_repo = f"""/collaborators/ada/permission /contents/a.py /contents/ /commits /commits/main /commits/{sha}/pulls
        /commits/main/check-runs /compare/main~1...main /branches /branches/main /git/ref/heads/main /labels /issues
        /issues/2 /issues/2/events /issues/1/labels /issues/1/comments {comment} {comment}/reactions /pulls/2
        /pulls/2/files /pulls/2/reviews""".split()
    calls = [(app.client(), path) for path in of_app] + [(client, REPO + path) for path in ["", *of_repo]]
    problems = set()
    for caller, path in [*calls, (client, "/installation/repositories")]:
        answer = await caller.get(path)
        assert answer, path
        problems |= {f"{path}: {problem}" for problem in contracts.answer_violations("GET", path, 200, answer)}
    assert sorted(problems) == []
