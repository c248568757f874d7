"""A stand-in for GitHub: one stateful HTTP server on loopback, for the demo, the tests and the benchmarks.

    with StandIn() as github:
        github.add_repository("acme/widgets", path_to_git_repository)
        ...  # start the bot with github.app_id, .private_key, .webhook_secret and .api_url
        github.webhook_url = "http://127.0.0.1:8080/webhook"

        github.fail("POST */comments", after_write=True)
        number = github.open_issue("acme/widgets", "Slower since 1.2", by="reporter")
        github.comment("acme/widgets", number, "/bisect help")  # by "maintainer", who may write
        reply = github.wait_for(lambda: github.comments("acme/widgets", number, by=github.app_login))

`people.py`, `pulls.py` and `actions.py` hold what people can do, and `standin.py` the readers, faults and deliveries.
`machine.py` is a self-hosted runner.
To add endpoints, fill a `Routes` table in a new file of `routes/`, and list it in `routes/__init__.py`.
"""

from bot.standin.standin import StandIn

__all__ = ["StandIn"]
