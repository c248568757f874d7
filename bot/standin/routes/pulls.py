"""Pull requests over REST."""

from bot.standin import bodies
from bot.standin.model import LISTED_FILES, Json
from bot.standin.routes.issues import selected
from bot.standin.routing import Call, Routes, found

routes = Routes()
_PULLS = "/repos/{owner}/{repo}/pulls"


@routes.on(f"GET {_PULLS}", "pull_requests:read")
def list_pulls(call: Call) -> list[Json]:
    pulls = [issue for issue in call.repo.pulls() if call.query.get("base") in (None, found(issue.pull).base_ref)]
    return [bodies.short_pull(call.world, call.repo, issue) for issue in selected(call, pulls)]


@routes.on(f"GET {_PULLS}/{{number}}", "pull_requests:read")
def get_pull(call: Call) -> Json:
    found(call.issue.pull)
    return bodies.pull(call.world, call.repo, call.issue)


@routes.on(f"GET {_PULLS}/{{number}}/files", "pull_requests:read")
def list_files(call: Call) -> list[Json]:
    return [bodies.changed_file(file) for file in call.page(found(call.issue.pull).files[:LISTED_FILES])]


@routes.on(f"GET {_PULLS}/{{number}}/reviews", "pull_requests:read")
def list_reviews(call: Call) -> list[Json]:
    return [bodies.review(call.world, call.repo, review) for review in call.page(found(call.issue.pull).reviews)]
