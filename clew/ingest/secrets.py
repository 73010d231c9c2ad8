"""What secrets look like. Every rule takes time in proportion to the text, whatever the text is."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

MARK = "[REDACTED]"
Span = tuple[int, int]


class Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """Lower-case strings, one of which any match holds. Looking for them costs far less than the rule."""
    find: Callable[[str], Iterator[Span]]


_PLACEHOLDER = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*$ | \$[a-z_]+$ | \$[{(] | \{\{ | %[({] | <% | \{\w*\}$ | <[^<>]*(?:>|$) | %\w+%$ | %s$
    | [\W_]*$ | (?i: \[redacted | x{3,}$ | (?:your|insert|replace)[-_ ][a-z_ -]*$ | redacted$ )""",
    re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""[A-Za-z_][\w.]*(?:\[|\((?!\d)) | [A-Za-z_]+(?:\.[A-Za-z_]\w*)+$ | [A-Z]+(?:_[A-Z0-9]+)+$ | [a-z]+(?:_[a-z]+)+$
    | (?:~|\.{0,2})(?:/[a-z_.][\w.-]*)+/?$ | \w+:// | arn:
    | (?i: (?:true|false|none|null|nil|yes|no|str|string|text|bytes|required|optional|unset|empty|hidden|undefined)$
        | [a-z]*(?:password|token|secret|secretstr)$ )""",
    re.VERBOSE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[A-Z][a-z]{2,}|[-/' ][A-Za-z][a-z]*)*(?:-v?\d{1,2})?$|[A-Z]{2,6}$")
_SCHEME = re.compile(r"(?i)(?:base(?:32|64)|sha-?\d|argon2|aes-?\d|pbkdf2|md5|utf-?8|1password|\d+-[a-z]+$)")


def _looks_random(value: str) -> bool:
    return not _WORDS.match(value) and not _SCHEME.match(value) and not _REFERENCE.match(value)


def _secret_group(pattern: str, accept: Callable[[str], object] = bool) -> Callable[[str], Iterator[Span]]:
    """Finds the pattern's one group, or all of the match when it has none."""
    compiled = re.compile(pattern, re.ASCII)

    def find(text: str) -> Iterator[Span]:
        for match in compiled.finditer(text):
            value = match[compiled.groups]
            if not _PLACEHOLDER.match(value) and accept(value):
                yield match.span(compiled.groups)

    return find


def _key(kind: str, hints: str, pattern: str) -> Rule:
    """A provider's key, known by its prefix. Words joined by hyphens, as in `sk-learn-style-pipelines`, are not one."""
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[0-9A-F]{2}))"
    return Rule(kind, tuple(hints.split()), _secret_group(start + f"(?:{pattern})", _is_key))


def _is_key(value: str) -> bool:
    return not re.fullmatch(r"[a-z]{1,14}(?:[-_][a-z]{1,14}|[-_]v?\d{1,2}){2,}+", value)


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


_ASSIGNMENT = re.compile(
    r"""(?: (?P<password> pass(?:word|wd|phrase) | pwd | (?<=[_.-])pass )
          | secret(?:[_-]?key(?:[_-]?base)?)? | token | credentials? | _auth
          | (?:api|access|account|auth|private|signing|encryption|master|license|app|client)[ _-]?key(?:-data)? )
        (?:\\?["'`]|\*\*)? (?P<sign> [ \t]{0,40}+ (?:=>|:=|=(?!=)|:(?!:)) (?:\*\*)? [ \t]{0,40}+
          | (?:[ ](?:for|of|to|on)(?:[ ][\w.-]{1,30}+){1,3}?)? [ ](?:is|was):?[ ] )
        (?: (?P<quote>\\?["'`]) (?P<quoted> (?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+ ) (?P=quote)
          | ["'`]? (?P<bare> (?:[^\s"'`&<]|&(?!\w{1,40}=)|<(?!/))++ ) )""",
    re.IGNORECASE | re.VERBOSE,
)
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


def _assigned(text: str) -> Iterator[Span]:
    position = 0
    while match := _ASSIGNMENT.search(text, position):
        group = "quoted" if match["quote"] else "bare"
        value = match[group] if match["quote"] else match[group].rstrip(".,;)}]")
        position = match.end()
        if not _PLACEHOLDER.match(value) and _is_assigned_secret(match, value):
            yield match.start(group), match.start(group) + len(value)
        elif len(match[group]) < 200:
            # The value may hold an assignment of its own. Long ones are not read twice, which would be quadratic.
            position = match.start(group)


def _is_assigned_secret(match: re.Match[str], value: str) -> bool:
    sign = match["sign"]
    in_prose = sign.rstrip(" :").lower().endswith(("is", "was"))
    if sign == "=" and match[0][:3].isupper() and (match["password"] or len(value) >= 8):
        # In an environment variable, a lower-case name is the value itself.
        return not _REFERENCE.match(value) or bool(re.fullmatch(r"[a-z]+(?:_[a-z]+)+", value))
    if not match["password"]:
        return len(value) >= (16 if in_prose else 8) and " " not in value and _looks_random(value)
    if match["quote"]:
        return match["quote"] != "`" or not _REFERENCE.match(value)
    if in_prose:
        return len(value) >= 6 and any(letter.isdigit() for letter in value) and _looks_random(value)
    # `password: swordfish` is a setting, and `Password: ask Ines` is a sentence.
    is_setting = sign == "=" or _LINE_END.match(match.string, match.start("bare") + len(value))
    return not _REFERENCE.match(value) if is_setting else len(value) >= 4 and _looks_random(value)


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
            r"(?:@(?:[^\s\"'<>@/,]{1,100}+|[^\s\"'<>@.:,]{1,100}+(?<!/))(?=@))*+)@"
        ),
    ),
    Rule(
        "signature in a URL",
        ("sig=", "signature="),
        _secret_group(r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{20,})"),
    ),
    Rule(
        "bearer token", ("bearer",), _secret_group(r"(?i)\bbearer[ \t]{1,4}([\w.~+/-]{11,}[\w~+/-]=*)", _looks_random)
    ),
    Rule(
        "authorization header",
        ("authorization",),
        _secret_group(r"(?i)authorization[\"']?: {0,4}[\"']?(?:basic|token|apikey) ([\w+/=-]{8,})", _looks_random),
    ),
    Rule("password", ("--password ",), _secret_group(r"--password [\"']?([^\s\"'`-][^\s\"'`]{3,})", _looks_random)),
    Rule("password", ("curl ",), _secret_group(r" (?:-u|--user) [\"']?[^\s:]{1,100}+:([^\s\"'`]{4,})")),
    Rule("password or key", ("pass", "pwd", "secret", "token", "credential", "_auth", "key"), _assigned),
)
