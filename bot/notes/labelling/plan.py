"""From a pull request as it is to the labels to add and to remove."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.notes.choice import Choice
from bot.notes.classify import Classifier
from bot.notes.labelling.ownership import Mark, find_ownership
from bot.notes.names import Kind, name_key
from bot.notes.pull import PullRequest


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    choice: Choice
    label: str | None
    """The label that the bot's choice calls for. None when it abstains, or when somebody else has chosen."""
    taken_off: bool
    """Somebody removed that label, so it stays off."""


@dataclass(frozen=True)
class Plan:
    category: Outcome
    topic: Outcome
    add: tuple[str, ...]
    remove: tuple[str, ...]
    keep: tuple[str, ...]
    """The bot's own labels that stay."""


def make_plan(
    pull: PullRequest, marks: Mapping[str, Mark], login: str, classifier: Classifier, api_topic: Choice | None = None
) -> Plan:
    vocabularies = (classifier.categories, classifier.topics)
    owned = find_ownership(pull, marks, login, lambda label: any(each.name_of(label) for each in vocabularies))
    found = classifier.classify(replace(pull, labels=owned.theirs), api_topic)
    outcomes = []
    for vocabulary, choice in zip(vocabularies, (found.category, found.topic), strict=True):
        label = vocabulary.label_of(choice.name) if choice.name and choice.source != "label" else None
        outcomes.append(Outcome(vocabulary.kind, choice, label, bool(label and name_key(label) in owned.taken_off)))
    wanted = {name_key(each.label): each.label for each in outcomes if each.label and not each.taken_off}
    present = set(map(name_key, pull.labels))
    return Plan(
        category=outcomes[0],
        topic=outcomes[1],
        add=tuple(label for key, label in wanted.items() if key not in present),
        remove=tuple(label for label in owned.ours if name_key(label) not in wanted),
        keep=tuple(label for label in owned.ours if name_key(label) in wanted),
    )
