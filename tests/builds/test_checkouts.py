import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runners.builds import Revision
from runners.builds.submodules import join_url
from runners.git import GitError, git
from runners.host import Source
from tests.support.builds import output_of, workspace
from tests.support.repos import Repo


def pin(repo, path, url, commit):
    """Commit a submodule without cloning it."""
    (repo.path / path).mkdir(parents=True, exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    return repo.commit(f"Move {path}", {".gitmodules": f'[submodule "{path}"]\npath = {path}\nurl = {url}\n'})


@pytest.fixture
def nest(repo, tmp_path):
    """The project pins `third party/lib` by a relative address, which pins `deep` by an absolute one."""
    deep, lib = Repo(tmp_path / "deep"), Repo(tmp_path / "lib")
    deeps = [deep.commit("Deep", {"value": f"deep {number}"}) for number in range(2)]
    lib.commit("Start", {"value": "lib 0"})
    libs = [pin(lib, "deep", deep.path, deeps[0]), lib.commit("More", {"value": "lib 1"})]
    return pin(repo, "third party/lib", "../lib", libs[0]), libs, deeps


VALUES = "cd 'third party/lib'; cat value; echo; cat deep/value"


def test_git_works_in_a_checkout_and_holds_no_password(repo, tmp_path):
    repo.commit("Start", {"a": "1"})
    repo.git("tag", "--annotate", "--message", "One", "v1.0")
    commit = repo.commit("More", {"a": "2"})
    (repo.path / "a").write_text("unsaved work")
    source = Source("https://me:hunter2@example.invalid/project.git", lambda: "hunter2")
    with workspace(repo, tmp_path / "work", source=source) as space:
        seen = output_of(space, commit, "git describe --dirty; git status -s; git remote get-url origin; cat a")
        assert seen.split() == [f"v1.0-1-g{commit[:7]}", "https://example.invalid/project.git", "2"]
        assert output_of(space, commit, "! grep -r hunter2 .git && ! env | grep hunter2") == ""
    assert (repo.path / "a").read_text() == "unsaved work"


def test_a_commit_that_no_ref_names_is_checked_out(repo, tmp_path):
    first, second = repo.commit("Start", {"a": "1"}), repo.commit("More", {"a": "2"})
    with workspace(repo, tmp_path / "work") as space:
        (mirror,) = (tmp_path / "work").glob("*/mirror.git")
        identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        reverted = git(mirror, *identity, "commit-tree", "-p", second, "-m", "Revert", f"{first}^{{tree}}")
        assert output_of(space, reverted, "cat a; git rev-parse HEAD") == f"1{reverted}"


def test_submodules_come_recursively_and_can_be_moved(repo, tmp_path, nest):
    commit, libs, deeps = nest
    moved = Revision(commit, submodules=(("third party/lib", libs[1]), ("third party/lib/deep", deeps[1])))
    with workspace(repo, tmp_path / "work", build="git submodule update --init --recursive") as space:
        assert output_of(space, commit, VALUES) == "lib 0\ndeep 0"
        assert output_of(space, moved, VALUES) == "lib 1\ndeep 1"
        mirror = space.submodule(commit, "third party/lib/deep", deeps)
        assert git(mirror, "show", f"{deeps[1]}:value") == "deep 1"
        with pytest.raises(GitError, match="no submodule"):
            space.submodule(commit, "elsewhere", deeps)


def test_a_submodules_mirror_is_reused(repo, tmp_path, nest):
    with workspace(repo, tmp_path / "work") as space:
        assert space.build(Revision(nest[0])).ok
        shutil.rmtree(tmp_path / "lib")
        shutil.rmtree(tmp_path / "deep")
        assert output_of(space, Revision(nest[0], submodules=(("unused", nest[0]),)), VALUES) == "lib 0\ndeep 0"


def test_the_users_own_clone_of_a_submodule_is_enough(repo, tmp_path, nest):
    repo.git("submodule", "update", "--init", "--recursive")
    shutil.rmtree(tmp_path / "lib")
    shutil.rmtree(tmp_path / "deep")
    with workspace(repo, tmp_path / "work") as space:
        assert output_of(space, nest[0], VALUES) == "lib 0\ndeep 0"


def test_a_missing_submodule_fails_the_build_unless_submodules_are_off(repo, tmp_path, nest):
    shutil.rmtree(tmp_path / "lib")
    with workspace(repo, tmp_path / "work") as space:
        outcome = space.build(Revision(nest[0]))
    assert not outcome.ok
    assert "cannot get the submodule third party/lib" in outcome.log
    with workspace(repo, tmp_path / "work", submodules=False) as space:
        assert space.build(Revision(nest[0])).ok


@pytest.mark.parametrize("url", ["{private}", "file://{private}", "ext::false", "--upload-pack=false"])
def test_a_remote_repository_cannot_name_a_local_one(repo, tmp_path, url):
    private = Repo(tmp_path / "private")
    commit = pin(repo, "lib", url.format(private=private.path), private.commit("Secret", {"value": "1"}))
    with workspace(repo, tmp_path / "work", source=Source("https://example.invalid/project.git")) as space:
        assert "is not an address that a remote repository may name" in space.build(Revision(commit)).log


@pytest.mark.parametrize(
    ("base", "relative", "joined"),
    [
        ("https://host/owner/a.git", "../b.git", "https://host/owner/b.git"),
        ("https://host/owner/a/", "../../other/b", "https://host/other/b"),
        ("git@host:owner/a.git", "../../other/b.git", "git@host:other/b.git"),
        ("/srv/a", "./b", "/srv/a/b"),
    ],
)
def test_relative_addresses(base, relative, joined):
    assert join_url(base, relative) == joined


@given(st.lists(st.text("abc", min_size=1), min_size=1, max_size=4))
def test_going_down_and_up_again_returns_to_the_same_address(parts):
    below = join_url("https://host/a", "./" + "/".join(parts))
    assert join_url(below, "../" * len(parts) + "b") == "https://host/a/b"


def test_a_reused_tree_drops_a_submodule_that_is_gone(repo, tmp_path, nest):
    repo.git("rm", "--quiet", "third party/lib")
    vendored = repo.commit("Vendor it", {"third party/lib/own": "1"})
    with workspace(repo, tmp_path / "work", build="true", incremental=True) as space:
        assert output_of(space, nest[0], VALUES) == "lib 0\ndeep 0"
        assert output_of(space, vendored, "ls -A 'third party/lib'") == "own"
        assert output_of(space, Revision(nest[0], submodules=(("third party/lib", nest[1][1]),)), VALUES) == (
            "lib 1\ndeep 0"
        )


def test_companions_are_built_after_the_target_in_its_environment(repo, tmp_path):
    vision = Repo(tmp_path / "vision")
    versions = [vision.commit("Vision", {"value": f"vision{number}"}) for number in range(2)]
    commit = repo.commit("Start", {"value": "core"})
    install = 'cat value >> "$VIRTUAL_ENV/log"'
    companions = {"torch-vision": {"repo": str(vision.path), "build": install}}
    with workspace(repo, tmp_path / "work", build=install, companions=companions) as space:
        for number, version in enumerate(versions):
            revision = Revision(commit, companions=(("torch-vision", version),))
            seen = output_of(space, revision, 'cat "$VIRTUAL_ENV/log" "$FIRSTBAD_COMPANION_TORCH_VISION/value"')
            assert seen == f"corevision{number}vision{number}"
