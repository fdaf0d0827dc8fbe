"""Keeps passwords and tokens in an address out of messages and the database."""

import re

# A parameter whose name ends in one of these words, such as api_key or X-Amz-Signature, but not keyword.
SECRET_PARAMETER = re.compile(
    r"(?i)([?&][\w-]*(pass(word|wd|phrase|code)?|pwd|token|key(_?id)?|secret|sig(nature)?|credential|auth)[_\d]*=)[^&#]*"
)


def without_secrets(url: str) -> str:
    url = re.sub(r"(?<=://)([^/@]*|[^/@]*:[^?]*)@([^/]*@)?", "***@", url, count=1)
    return SECRET_PARAMETER.sub(r"\1***", url)
