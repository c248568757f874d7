"""A request that is answered, and not carried out."""


class Refusal(Exception):
    """The message is the reply, in Markdown: what is wrong and what to do."""
