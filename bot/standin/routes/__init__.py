"""The stand-in's endpoints, a file to a subject."""

from bot.standin.routes import actions, apps, checks, code, graph, issues, pulls

ROUTES = [route for module in (actions, apps, checks, graph, issues, pulls, code) for route in module.routes]
