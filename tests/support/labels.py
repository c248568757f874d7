"""Made-up histories in which the right labels are known."""

import random

from bot.notes.learning.rows import Row

AREAS = {"storage": "disk cache block journal", "network": "socket packet route proxy", "ui": "button window font menu"}
VERBS = {"bug fixes": "Repair", "new features": "Offer", "performance": "Hasten"}
FILLER = ["small", "shared", "empty", "nested", "remote", "default", "legacy", "second"]


def history(count, *, seed=0, noise=0.0):
    """A title's noun gives the category, and its verb the topic. A share of `noise` is labelled at random."""
    dice = random.Random(seed)
    rows = []
    for number in range(1, count + 1):
        category, topic = dice.choice(list(AREAS)), dice.choice(list(VERBS))
        title = f"{VERBS[topic]} the {dice.choice(FILLER)} {dice.choice(AREAS[category].split())}"
        if dice.random() < noise:
            category, topic = dice.choice(list(AREAS)), dice.choice(list(VERBS))
        rows.append(Row(number=number, title=title, category=category, topic=topic))
    return rows


def record(github, repo, rows, **options):
    for row in rows:
        labels = [f"release notes: {row.category}", f"topic: {row.topic}"]
        github.record_pull(repo, row.title, row.files, labels=labels, **options)
