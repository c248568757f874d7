"""Workflow runs, and the OIDC tokens of their jobs."""

from bot.standin import oidc, workflows
from bot.standin.model import Json, Run
from bot.standin.routing import ApiError, Call, Routes, found

routes = Routes()
_ACTIONS = "/repos/{owner}/{repo}/actions"


@routes.on(f"POST {_ACTIONS}/workflows/{{file}}/dispatches", "actions:write")
def dispatch_workflow(call: Call) -> Json | None:
    ref, details = call.text("ref", 255), call.body.get("return_run_details")
    if details and call.world.run_details == "refused":
        raise ApiError(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    run = workflows.dispatch(call.world, call.repo, call.path["file"], ref, call.body.get("inputs", {}), call.login)
    if not details or call.world.run_details == "ignored":
        return None
    body = workflows.body(call.world, run)
    return {"workflow_run_id": run.id, "run_url": body["url"], "html_url": body["html_url"]}


@routes.on(f"GET {_ACTIONS}/workflows/{{file}}/runs", "actions:read")
def list_runs(call: Call) -> Json:
    repo, file = call.repo, call.path["file"]
    runs = [run for run in reversed(call.world.runs.values()) if run.repo is repo and run.file == file]
    if not runs:
        workflows.read(repo, file)
    if not call.world.lists_runs:
        runs = []
    return {"total_count": len(runs), "workflow_runs": [workflows.body(call.world, run) for run in call.page(runs)]}


@routes.on(f"GET {_ACTIONS}/runs/{{id}}", "actions:read")
def get_run(call: Call) -> Json:
    return workflows.body(call.world, _run(call))


@routes.on(f"POST {_ACTIONS}/runs/{{id}}/cancel", "actions:write", 202)
def cancel_run(call: Call) -> Json:
    workflows.cancel(call.world, _run(call))
    return {}


@routes.on("GET /_services/idtoken/{id}", "nothing", api=False)
def issue_token(call: Call) -> Json:
    run = found(call.world.runs.get(int(call.path["id"])))
    if run.status != "in_progress" or call.request.headers.get("Authorization") != f"Bearer {run.request_token}":
        raise ApiError(401, "Bad credentials")
    return {"value": oidc.token(call.world, run, call.query.get("audience", f"{call.world.url}/{run.repo.owner}"))}


@routes.on(f"GET {oidc.ISSUER_PATH}/.well-known/openid-configuration", "nothing", api=False)
def discover(call: Call) -> Json:
    issuer = call.world.url + oidc.ISSUER_PATH
    return {"issuer": issuer, "jwks_uri": f"{issuer}/.well-known/jwks"}


@routes.on(f"GET {oidc.ISSUER_PATH}/.well-known/jwks", "nothing", api=False)
def list_keys(call: Call) -> Json:
    return oidc.keys(call.world)


def _run(call: Call) -> Run:
    run = call.world.runs.get(int(call.path["id"]))
    return found(run if run and run.repo is call.repo else None)
