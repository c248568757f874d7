"""Taking credentials out of text before it is stored, logged or shown."""

import re

_SECRET = re.compile(
    r"gh[opsur]_[A-Za-z0-9._-]{20,}"
    r"|github_pat_\w{20,}"
    r"|fbr_[\w-]{20,}"  # a runner's token
    r"|(?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}"  # a JWT
    r"|eC1hY2Nlc3MtdG9rZW46[A-Za-z0-9+/=]+"  # git's basic authentication, for the user x-access-token
    r"|(?<=://)[^\s/@:]{1,200}:[^\s/@]{1,2000}(?=@)"  # a password in a URL
)


def redact(text: str) -> str:
    return _SECRET.sub("[removed]", text)
