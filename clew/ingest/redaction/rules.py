"""The rules that find secrets, most of them by a shape of their own.

Every rule takes time in proportion to the text, whatever the text is.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clew.ingest.redaction import places, structures
from clew.ingest.redaction.judgement import Called, Given, is_secret, is_stand_in, looks_random
from clew.text.blocks import Span

MARK = "[REDACTED]"


class Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """Lower-case strings, one of which any match holds. Looking for them costs far less than the rule."""
    find: Callable[[str], Iterator[Span]]


def _secret_group(pattern: str, accept: Callable[[str], object] = bool) -> Callable[[str], Iterator[Span]]:
    """Finds the pattern's one group, or all of the match when it has none."""
    compiled = re.compile(pattern, re.ASCII)

    def find(text: str) -> Iterator[Span]:
        for match in compiled.finditer(text):
            value = match[compiled.groups]
            if not is_stand_in(value) and accept(value):
                yield match.span(compiled.groups)

    return find


def _key(kind: str, hints: str, pattern: str) -> Rule:
    """A provider's key, known by its prefix. Words and numbers joined by hyphens, as in a branch's name, are not."""
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[0-9A-F]{2}))"
    return Rule(kind, tuple(hints.split()), _secret_group(start + f"(?:{pattern})", _is_key))


def _is_key(value: str) -> bool:
    parts = re.split("[-_]", value)
    return len(parts) < 4 or max(map(len, parts)) > 14 or looks_random(value) or value.startswith("xox")


def _is_token(value: str) -> bool:
    return is_secret(value, Called.KEY, Given.LITERALLY)


def _is_password(value: str) -> bool:
    return is_secret(value, Called.PASSWORD, Given.LITERALLY)


_TAG = re.compile(r"<(/?)redacted>", re.IGNORECASE)


def _marked(text: str) -> Iterator[Span]:
    # A tag that is never closed is how logs show a value that is already gone, so it hides nothing.
    opened = []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            yield opened.pop(), tag.end()


_KEY_NAME = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BLOCK = re.compile(rf"-----BEGIN{_KEY_NAME}((?:[^-]++|-(?!----))*+)(-----END{_KEY_NAME})?")
_KEY_BODY = re.compile(
    r"(?:(?:[\s>#\"',]|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+))++"
    r"(?:\s[A-Za-z0-9+/]*+=+)?"
)


def _private_keys(text: str) -> Iterator[Span]:
    for block in _KEY_BLOCK.finditer(text):
        body = _KEY_BODY.match(text, block.start(1), block.end(1))
        if block[2] and (body or re.search(r"[A-Za-z0-9+/]{40}|^\s*+[\w+/=.]++\s*+$", block[1])):
            yield block.span()
        elif body:
            yield block.start(), body.end()


RULES = (
    Rule("marked text", ("</redacted>",), _marked),
    Rule("private key", ("private key",), _private_keys),
    _key("AWS key", "akia asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _key("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{20,}"),
    _key("GitLab token", "glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w-]{16,}(?:\.\w\w\.\w{9})?"),
    _key("Slack token", "xox xapp-", r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}"),
    _key("Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}"),
    _key("Google key", "aiza ya29. gocspx-", r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}"),
    _key("API key", "sk- gsk_ xai- pplx-", r"sk-[\w-]{20,}|(?:gsk_|xai-|pplx-)[A-Za-z0-9]{32,}"),
    _key("API key", "hf_ r8_ lin_api_ ntn_", r"(?:hf|r8|lin_api|ntn)_[A-Za-z0-9]{30,}"),
    _key("API key", "sg. shp", r"SG\.[\w-]{16,64}\.[\w-]{16,}|shp(?:at|ca|pa|ss)_[a-f0-9]{32}"),
    _key("API key", "_v1_ dapi glsa_ sbp_", r"(?:do[opr]_v1_|dapi|sbp_)[a-f0-9]{32,}|glsa_\w{32,}"),
    _key("API key", "atatt sntry hvs. dp.", r"(?:ATATT3|sntry[su]_|hvs\.|dp\.(?:pt|st|sa)\.)[\w=+/-]{24,}"),
    _key("registry token", "npm_ pypi- dckr_", r"npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,}"),
    _key("private key", "age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    _key("Clew token", "clew_", r"clew_(?=[\w-]{0,40}[A-Z0-9])[\w-]{32,}"),
    Rule("JWT", ("eyj",), _secret_group(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+")),
    Rule("Telegram token", (":aa",), _secret_group(r"(?<!\d)\d{8,10}:AA[\w-]{30,}")),
    Rule(
        "webhook address",
        ("hooks.slack.com", "/api/webhooks/"),
        _secret_group(
            r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"
        ),
    ),
    Rule(
        "password in a URL",
        ("://",),
        _secret_group(
            r"://[^\s/:@\[]{0,200}+:(?!\d{1,5}[/?#,)\]])((?:[^\s\"'<>@:]|:(?!//)){1,200}+"
            r"(?:@(?:[^\s\"'<>@/,]{1,100}+|[^\s\"'<>@.:,]{1,100}+(?<!/))(?=@))*+)@",
            _is_password,
        ),
    ),
    Rule(
        "signature in a URL",
        ("sig=", "signature="),
        _secret_group(r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{20,})"),
    ),
    Rule(
        "bearer token",
        ("bearer",),
        _secret_group(r"(?i)\bbearer[ \t]{1,4}([\w.~+/!#%*-]{11,}[\w~+/!#%*-]=*(?:\.\.\.)?)", _is_token),
    ),
    Rule(
        "authorization header",
        ("authorization",),
        _secret_group(r"(?i)authorization[\"']?: {0,4}[\"']?(?:basic|token|apikey) ([\w+/=-]{8,})", _is_token),
    ),
    Rule("password", places.COMMAND_HINTS, places.in_commands),
    Rule("cookie", ("cookie", " -b "), places.in_cookies),
    Rule("password or key", places.NAME_HINTS, places.named),
    Rule("password or key", places.WORD_HINTS, places.after_words),
    Rule("password or key", ("=", ":"), places.on_their_own_lines),
    Rule("password or key", ("pass", "pwd", "secret", "token", "key"), places.in_columns),
    Rule("password or key", structures.DECLARATION_HINTS, structures.in_declarations),
    Rule("recovery code", structures.CODE_HINTS, structures.recovery_codes),
    Rule("password or key", (".txt", ".md"), structures.under_file_names),
)
