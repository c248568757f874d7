"""`firstbad notes draft`, as a user calls it."""

import pytest

from bot.notes.drafting.folder import locked
from runners.errors import InputError
from runners.git import git
from tests.support.commands import firstbad


def test_it_drafts_a_bare_clone_from_git_alone(release, tmp_path):
    release.land("Fix the cache (#1)", {"naïve name.py": ""})
    release.repo.commit("Something odd \x1b[2J")
    git(tmp_path, "clone", "--quiet", "--bare", str(release.repo.path), "bare")
    done = firstbad("notes", "draft", "--repo", tmp_path / "bare", "v1", "main", "--out", release.out)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Needs a person:\n  Untopiced" in done.stdout
    assert "\x1b" not in done.stdout + release.read()
    assert [row["files_changed"] for row in release.rows().values()] == ["naïve name.py", ""]
    assert release.bullets()[0] == "Fix the cache (#1)"


@pytest.mark.parametrize(("refs", "message"), [(("v0", "main"), "v0 is not a commit"), (("main", "v1"), "older than")])
def test_wrong_refs_are_named_and_nothing_is_written(release, refs, message):
    release.land("Fix the cache (#1)")
    done = firstbad("notes", "draft", "--repo", release.repo.path, *refs, "--out", release.out)
    assert done.returncode == 2
    assert message in done.stderr
    assert not release.out.exists()


def test_an_empty_range_gives_an_empty_list(release):
    release.draft()
    assert release.rows() == {}


def test_two_runs_do_not_share_a_folder(release):
    with locked(release.out), pytest.raises(InputError, match="another draft"):
        release.draft()


def test_a_mistake_in_the_config_names_its_file(release, tmp_path):
    (tmp_path / "rules.yml").write_text("notes: {categorys: {}}")
    with pytest.raises(InputError, match=r"rules\.yml: .*categorys"):
        release.draft(config=tmp_path / "rules.yml")


def test_another_release_is_refused_and_a_corrected_start_is_followed(release):
    first = release.land("Fix the cache (#1)")
    second = release.land("Fix the pool (#2)")
    release.repo.git("tag", "v2", first)

    def run(old, new):
        return firstbad("notes", "draft", "--repo", release.repo.path, old, new, "--out", release.out)

    run("v2", second)
    release.rewrite("notes.md", "Fix the pool", "The pool no longer leaks")
    edited = release.read()

    refused = run("v1", first)
    assert refused.returncode == 2 and "another release (Changes since v2)" in refused.stderr
    assert release.read() == edited

    assert run("v1", second).returncode == 0
    assert release.read().startswith("# Changes since v1\n")
    assert sorted(release.bullets()) == ["Fix the cache (#1)", "The pool no longer leaks (#2)"]
