"""Keeps passwords and tokens in an address out of messages and the database."""

import re


def without_secrets(url: str) -> str:
    url = re.sub(r"(?<=://)([^/@]*|[^/@]*:[^?]*)@([^/]*@)?", "***@", url, count=1)
    return re.sub(r"(?i)([?&][\w-]*(pass|pwd|token|key|secret|sig)[\w-]*=)[^&]*", r"\1***", url)
