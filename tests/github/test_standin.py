import base64
import json
import time

import jwt
import pytest
from yarl import URL

from bot.github.app import App
from bot.github.client import token_client
from bot.github.errors import Forbidden, NotFound, QueryFailed, Rejected, Unavailable
from bot.standin import StandIn
from runners.git import GitError, git

NAME = "acme/widgets"
REPO = f"/repos/{NAME}"


async def pull_request(client, number, fields):
    query = f'{{ repository(owner: "acme", name: "widgets") {{ pullRequest(number: {number}) {{ {fields} }} }} }}'
    return (await client.graphql(query))["repository"]["pullRequest"]


@pytest.mark.parametrize(("life", "status"), [(500, 200), (700, 401), (-5, 401)])
async def test_a_jwt_lasts_ten_minutes_at_most(github, session, life, status):
    now = int(time.time())
    token = jwt.encode({"iss": github.app_id, "iat": now - 60, "exp": now + life}, github.private_key, "RS256")
    async with session.get(f"{github.api_url}/app", headers={"Authorization": f"Bearer {token}"}) as response:
        assert response.status == status


async def test_each_kind_of_credential_has_its_own_endpoints(github, app, client):
    github.add_repository("other/secret", private=True, installation=2)
    with pytest.raises(Forbidden):
        await app.client().get(REPO)
    with pytest.raises(Forbidden):
        await client.get("/app")
    with pytest.raises(NotFound):
        await client.get("/repos/other/secret")


async def test_the_apps_permissions_are_enforced(session):
    with StandIn(permissions={"issues": "read"}) as github:
        github.add_repository(NAME)
        number = github.record_pull(NAME, "Title")
        client = App(session, github.app_id, github.private_key, github.api_url).installation(1)
        assert await client.get(f"{REPO}/labels") == []
        with pytest.raises(Forbidden):
            await client.post(f"{REPO}/labels", {"name": "bug"})
        with pytest.raises(QueryFailed, match="not accessible"):
            await pull_request(client, number, "title")


async def test_a_comment_holds_65536_characters(client):
    await client.post(f"{REPO}/issues/1/comments", {"body": "é" * 65_536})
    with pytest.raises(Rejected, match="too long"):
        await client.post(f"{REPO}/issues/1/comments", {"body": "x" * 65_537})


@pytest.mark.parametrize(("role", "level"), [("maintain", "write"), ("triage", "read"), ("admin", "admin")])
async def test_roles_show_as_on_github(github, client, role, level):
    github.set_permission(NAME, "Ada", role)
    answer = await client.get(f"{REPO}/collaborators/ada/permission")
    assert (answer["permission"], answer["role_name"]) == (level, role)


async def test_history_is_read_from_git(github, client, repo):
    first = repo.commit("First", {"a.py": "a\n" * 20})
    repo.git("tag", "--annotate", "--message=One", "v1")
    second = repo.commit("Second\n\nWhy.", {"a.py": None, "b.py": "a\n" * 20, "c.py": "c\n"})
    repo.git("branch", "release/1", first)
    github.add_repository("acme/real", repo.path)

    def get(url, **variables):
        return client.get("/repos/acme/real" + url, **variables)

    assert (await get("/commits/v1"))["sha"] == (await get("/commits/release/1"))["sha"] == first
    assert (await get("/commits/main"))["commit"]["message"] == "Second\n\nWhy."
    assert [commit["sha"] for commit in await get("/commits{?until}", until="2025-01-01T01:30:00Z")] == [first]
    assert [commit["sha"] for commit in await get("/commits?path=c.py")] == [second]
    compared = await get("/compare/v1...main")
    assert (compared["status"], [commit["sha"] for commit in compared["commits"]]) == ("ahead", [second])
    files = [(file["filename"], file.get("previous_filename"), file["additions"]) for file in compared["files"]]
    assert files == [("b.py", "a.py", 0), ("c.py", None, 1)]
    assert (await get("/compare/main...v1"))["status"] == "behind"
    assert [tag["commit"]["sha"] for tag in await get("/tags")] == [first]
    assert [ref["ref"] for ref in await get("/git/matching-refs/heads/rel")] == ["refs/heads/release/1"]
    tag = (await get("/git/ref/tags/v1"))["object"]
    assert (await get("/git/tags/{sha}", sha=tag["sha"]))["object"]["sha"] == first


async def test_a_private_repository_is_cloned_only_with_a_token_for_it(github, app, tmp_path):
    other = github.add_repository("acme/other", private=True)
    widgets = github.repository(NAME)

    def clone(token):
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        header = f"Authorization: Basic {basic}" if token else ""
        git(tmp_path, "-c", f"http.extraHeader={header}", "clone", "--quiet", widgets["clone_url"], "clone")

    for token in (None, "wrong", await app.read_token(1, [other["id"]])):
        with pytest.raises(GitError):
            clone(token)
    clone(await app.read_token(1, [widgets["id"]]))
    assert (tmp_path / "clone" / "README.md").exists()


def test_a_public_work_tree_is_cloned_and_follows_merges(github, repo, tmp_path):
    repo.commit("First", {"old.py": "", "kept.py": ""})
    for number in range(40):  # enough wanted refs that git compresses its request
        repo.git("tag", "--annotate", "--message=Tag", f"v{number}")
    url = github.add_repository(NAME, repo.path)["clone_url"]
    merged = github.merge(NAME, github.open_pull(NAME, "Change", {"new.py": "1", "old.py": None}))
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--short")) == (merged, "")
    git(tmp_path, "clone", "--quiet", url, "clone")
    assert git(tmp_path / "clone", "ls-files").split() == ["kept.py", "new.py"]


async def test_a_merge_bot_closes_without_merging(github, client):
    number = github.open_pull(NAME, "Speed up", ["a.py"], by=None)
    github.approve(NAME, number, by="ada")
    github.label(NAME, number, "perf", by="helper[bot]")
    sha = github.merge_by_bot(NAME, number)
    pull = await pull_request(
        client,
        number,
        """state author { login } labels(first: 9) { nodes { name } }
        latestOpinionatedReviews(first: 9) { nodes { author { login } } }
        timelineItems(first: 2, itemTypes: [LABELED_EVENT, CLOSED_EVENT]) { nodes {
          ... on LabeledEvent { actor { __typename login } }
          ... on ClosedEvent { closer { ... on Commit { oid } } } } }""",
    )
    assert pull == {
        "state": "CLOSED",
        "author": None,
        "labels": {"nodes": [{"name": "perf"}, {"name": "Merged"}]},
        "latestOpinionatedReviews": {"nodes": [{"author": {"login": "ada"}}]},
        "timelineItems": {"nodes": [{"actor": {"__typename": "Bot", "login": "helper"}}, {"closer": {"oid": sha}}]},
    }
    assert f"/pull/{number}\n" in (await client.get(f"{REPO}/commits/main"))["commit"]["message"]
    assert await client.get(f"{REPO}/commits/{sha}/pulls") == []


async def test_graphql_pages_and_lists_3000_files_at_most(github, client):
    paths = [f"{number}.py" for number in range(3001)]
    number, listed, page = github.record_pull(NAME, "Huge", paths), [], {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        files = f"files(first: 100, after: {json.dumps(page['endCursor'])})"
        pull = await pull_request(
            client, number, f"changedFiles {files} {{ nodes {{ path }} pageInfo {{ hasNextPage endCursor }} }}"
        )
        listed += [node["path"] for node in pull["files"]["nodes"]]
        page = pull["files"]["pageInfo"]
    assert (listed, pull["changedFiles"]) == (paths[:3000], 3001)


@pytest.mark.parametrize("size", ["", "(first: 0)", "(last: 101)"])
async def test_graphql_needs_a_page_size(github, client, size):
    with pytest.raises(QueryFailed, match="first"):
        await pull_request(client, github.record_pull(NAME, "Title"), f"labels{size} {{ nodes {{ name }} }}")


async def test_a_share_of_failures_is_repeatable(github, session):
    github.add_repository(NAME)
    number = github.open_issue(NAME, "Title")
    client = token_client(session, github.personal_token(), github.api_url)

    async def outcomes():
        github.heal()
        github.fail(share=0.5, seed=3)
        for _ in range(20):
            try:
                yield bool(await client.post(f"{REPO}/issues/{number}/comments", {"body": "hi"}))
            except Unavailable:
                yield False

    first, second = [done async for done in outcomes()], [done async for done in outcomes()]
    assert first == second
    assert set(first) == {True, False}


async def test_a_manifest_is_converted_once(github, session):
    manifest = {"url": github.url, "redirect_url": f"{github.url}/back", "default_permissions": {"issues": "write"}}
    form = {"manifest": json.dumps(manifest)}
    async with session.post(f"{github.url}/settings/apps/new?state=s", data=form, allow_redirects=False) as response:
        query = URL(response.headers["Location"]).query
    assert query["state"] == "s"
    url = f"{github.api_url}/app-manifests/{query['code']}/conversions"
    async with session.post(url) as first, session.post(url) as second:
        assert (await first.json())["pem"] == github.private_key
        assert second.status == 404
