import pytest

from runners.history.messages import landed_by, pull_request_of


@pytest.mark.parametrize("trailer", ["Pull Request resolved", "Pull-Request", "Pull-Request-resolved", "PR-URL"])
def test_every_trailer_lands_its_pull_request(trailer):
    message = f"Fix it (#3)\n\nghstack-source-id: 1a\n{trailer}: https://github.com/acme/lib/pull/12\n"
    assert (pull_request_of(message), landed_by(message, "acme/lib"), landed_by(message, "a/fork")) == (12, 12, None)


@pytest.mark.parametrize(
    ("message", "number"),
    [
        ("Merge (#12): Add a solver", 12),
        ("Merge  #12 Add a solver", 12),
        ("Merge #12 #13\n\n12: Add a solver r=ada a=bo", 12),
        ("Merge a new solver\n\nIt is fast.\n\nRelated PR: https://github.com/acme/lib/pull/12\n", 12),
        ("Merge two loops (#12)\n\nRelated PR: #3", 12),
        ("Add a solver\n\nRelated PR: https://github.com/acme/lib/pull/3", None),
        ("Merge two loops\n\nRelated PR: #3\n\nThat one did the same to the parser.", None),
    ],
)
def test_a_merge_that_a_person_wrote_names_its_pull_request(message, number):
    assert pull_request_of(message) == number
