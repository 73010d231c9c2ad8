"""The one judgement of whether a value is a secret: by what it is called, how it is given, and what it looks like."""

import re
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from clew.text import lexicon


class Called(IntEnum):
    """What a name says of its value."""

    NOTHING = 0
    PERHAPS = 1
    """`key`, `auth` and `session` name many things that are not secret."""
    KEY = 2
    """Made by a machine, so it looks random."""
    PASSWORD = 3
    """Chosen by a person, so it may be a word."""


class Given(IntEnum):
    """How surely the text that follows a name is its value."""

    NEARBY = 0
    """It only stands next to the name."""
    IN_PROSE = 1
    """`The password is x`, `Rotate the key: x`, or what may be a variable in code."""
    LITERALLY = 2
    """A setting, a string or a command's argument."""


def is_secret(value: str, called: Called, given: Given) -> bool:
    if "%20" in value or len(_ESCAPE.findall(value, 0, 400)) > 1:
        value = unquote(value)
    if not called or len(value) < 4 or is_stand_in(value) or _is_plain_fact(value, called, given):
        return False
    if called == Called.PASSWORD and given == Given.LITERALLY:
        return not _is_sentence(value)
    if " " in value:
        return False
    if called == Called.PASSWORD and given == Given.IN_PROSE:
        return len(value) >= 6 and (looks_random(value) or bool(_CHOSEN.fullmatch(value)))
    if called == Called.KEY and given == Given.LITERALLY:
        return len(value) >= 8 and (looks_random(value) or bool(_CHOSEN.fullmatch(value)))
    if called == Called.KEY and given == Given.IN_PROSE:
        return len(value) >= 8 and looks_random(value) and not _SHORT_HASH.fullmatch(value)
    if called == Called.PASSWORD and _CHOSEN.fullmatch(value):
        return len(value) >= 7 and not value.islower()
    is_id = given == Given.NEARBY and _ID.fullmatch(value)
    return len(value) >= 12 and looks_random(value) and not is_id and not _SHORT_HASH.fullmatch(value)


# Names

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PASSWORD = re.compile(r"(?:pass(?:word|wd|phrase|code|wort)|pwd|^pw|^psw|(?:require|store|key|ssh|db)pass)$")
_KEY = re.compile(r"(?:secret|token|credentials?|^creds|(?:api|access|secret|private|master|auth|app)key|^psk|^pat)$")
_PERHAPS = re.compile(r"(?:keys?|auth|authorization|cookie|session|sid|sess(?:ion)?id|salt|secrets|tokens|passwords)$")
_KEYS_THAT_OPEN = lexicon.words("secrets.keys_that_open")
_NOT_SECRET_BEFORE = lexicon.words("secrets.not_secret_before")
_NOT_SECRET_AFTER = lexicon.words("secrets.not_secret_after")
_OTHER_PASSES = lexicon.words("secrets.other_passes")
_SAME_AFTER = lexicon.words("secrets.same_after")


@lru_cache(maxsize=4096)
def called(name: str) -> tuple[Called, Given]:
    """What `DB_PASSWORD_PROD` or `API key` says of its value, and how surely at most."""
    parts = [part.lower() for part in _PART.findall(name)]
    for index in reversed(range(len(parts))):
        before, after = parts[index - 1] if index else "", parts[index + 1 :]
        if not (found := _telling(parts[index], before, name)):
            continue
        if parts[index] == "session" and after == ["id"]:
            return found, Given.LITERALLY
        if not _NOT_SECRET_AFTER.isdisjoint(after) or (found != Called.PASSWORD and before in _NOT_SECRET_BEFORE):
            break
        return found, Given.LITERALLY if all(it.isdigit() or it in _SAME_AFTER for it in after) else Given.IN_PROSE
    return Called.NOTHING, Given.NEARBY


def names_no_secret(name: str) -> bool:
    """True for a name such as `idempotency key`, which only sounds as if it did."""
    parts = [part.lower() for part in _PART.findall(name)][-2:]
    return len(parts) == 2 and parts[0] in _NOT_SECRET_BEFORE and bool(_telling(parts[1], "", name))


def _telling(part: str, before: str, name: str) -> Called:
    if part == "pass":
        own = Called.PASSWORD if before or name.isupper() else Called.KEY
        return Called.NOTHING if before in _OTHER_PASSES else own
    if _PASSWORD.search(part):
        return Called.PASSWORD
    if _KEY.search(part) or (part == "key" and before in _KEYS_THAT_OPEN) or name == "_auth":
        return Called.KEY
    return Called.PERHAPS if _PERHAPS.search(part) else Called.NOTHING


# Values

_STAND_IN = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*$ | \$[a-z_]+(?:[A-Z][a-z]+)*$ | \$\d$ | [$#]\{ | \$\( | \$env: | \{\{ | %[({] | <% | %\w+%$
    | \{[\w.!:\[\]]*\}?$ | <[^<>]*> | <[A-Za-z_-]*$ | \[[A-Za-z_ -]*\]?$ | %[sdrv]$ | [\W_]*$ | ![A-Za-z]+$
    | (?i: \[redacted | .{0,12}(?:x{4,}|\*{3,}).{0,8}$ | .{0,40}(?:\.\.\.|…).{0,4}$
        | x{3,}$ | (?:your|insert|replace|enter)[a-z_ -]*$
        | (?:(?:my|the|some|a|new|old|user|db|example|test|fake|b64|base64)[-_ ]?)?
          (?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api[-_]?)?key)$
        | (?:redacted|example|placeholder|dummy|foobar|value)$ )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"%[2-7][0-9A-F]")
_STATES = lexicon.words("secrets.states")
_FIGURE = re.compile(
    r"""[-+]?\d{1,5}(?:[.,]\d+)*+[a-zA-Z%]{0,2} | v\d+(?:\.\d+)++[\w.-]{0,12}
    | \d{1,4}[-/.](?:\d\d?|[A-Z][a-z]{2})[-/.]\d{1,4}(?:[T ]\d\d?:[\d:.+Z-]++)?
    | \d\d?:\d\d[\d:]*+ | \d{4}-(?:\d\d|Q\d)""",
    re.VERBOSE,
)
_ADDRESS = re.compile(r"(?:\(?\[[^][]{1,12}\]\()?[a-z][\w+]*://|arn:|[A-Za-z]:\\|[\w.+-]+@[a-z\d-]+(?:\.[a-z]{2,})+$")
_PATH = re.compile(r"(?:~|\.{0,2}|\$\w+)/[\w.@/${}-]+|[\w.-]+(?:/[\w.-]+){2,}|[\w./-]+\.[a-z][a-z\d]{1,5}")
_FILE = re.compile(r"\.(?:key|pem|crt|p12|jks|jceks|json|ya?ml|txt|env|gpg|md|xml|conf|properties)$")
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z0-9]+)+|[A-Za-z_$@]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?")
_CALL = re.compile(r"[(\[&*!]*+[A-Za-z_$][\w.:>$-]*+(?:[\[<]|\((?!\d+\)?\W?$)|\(\d\)?$)|[(\[][A-Za-z_]")
_OF_CODE = re.compile(r"[&*!(\[]*+(?:[A-Za-z_$]\w*+(?:\??\.|::|->|[(\[<][&*]?|[)\]>,])*+)++")
"""Names, with only the signs between them that calls, members and types are written with."""
_TERM = re.compile(
    r"(?i)(?:base|sha|argon|aes|rsa|pbkdf|md|utf|ed|oauth|x|[hre]s|tls|pkcs|krb|log)-?\d+\w{0,4}|1password"
)
_CHOSEN = re.compile(r"(?=.*[A-Za-z]{3})(?:[A-Za-z]+\d[A-Za-z\d]*|[\w-]*[A-Za-z\d][!@#$%^&*+?][\w!@#$%^&*+?.-]*)")
"""A word with figures or signs, such as `hunter22` or `Summer!`, as people choose them."""
_NUMBERED = re.compile(
    r"(?i)b(?:ase)?(?:32|64)(?=[ed][ne]code)|(?<![a-z\d])(?:sha256|utf8|oauth2|x509|k8s|i18n|e2e)"
    r"|(?-i:[Ss]3A?(?=[A-Z][a-z]{2}))"
)
_SHORT_HASH = re.compile(r"[0-9a-f]{7,12}")
_ID = re.compile(
    r"(?i)[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\d\W]+|(?-i:[0-9A-F]{16})"
)
_UNSPEAKABLE = re.compile(
    r"[^aeiouy]{6}(?<!ngths)|q[^ul]|(?:[jv]|(?<![aeiou])x)[^aeiouyms]{2}|[^aeiouybdn]j[^aeiousd]|[bcdfgjkqvw][xz]|z[^aeiouyzl]"
)


def is_stand_in(value: str) -> bool:
    """What people and templates write where a secret would be."""
    return bool(_STAND_IN.match(value))


def is_generated(value: str) -> bool:
    """So plainly random that a telling word anywhere before it on its line is enough."""
    mixes = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]")) or re.fullmatch("[0-9a-f]{32}", value)
    words = [part for part in _PART.findall(value) if len(part) > 3 and not part.isupper() and _is_wordlike(part)]
    is_wordy = len("".join(words)) > len(value) * (0.6 if len(words) > 1 else 0.7)
    return bool(mixes) and not is_wordy and is_secret(value, Called.PERHAPS, Given.NEARBY)


def _is_plain_fact(value: str, called: Called, given: Given) -> bool:
    """A state, a date, a small number, an address, a path or a piece of code."""
    if value.lower() in _STATES or _FIGURE.fullmatch(value) or _ADDRESS.match(value) or _TERM.fullmatch(value):
        return True
    if value[0] in "/~.$" and _PATH.fullmatch(value) and not any(map(looks_random, value.split("/")[:3])):
        return True
    if _FILE.search(value) and _PATH.fullmatch(value):
        return True
    if looks_random(value) and not _is_expression(value):
        return False
    # `Summer.Time` and `pass/word` are passwords where nothing else could stand.
    is_chosen = (
        called == Called.PASSWORD and given == Given.LITERALLY and bool(re.search(r"(?<![\[(])\d[!@#$%^&*?]?$", value))
    )
    return not is_chosen and bool(_VARIABLE.fullmatch(value) or _CALL.match(value) or _PATH.fullmatch(value))


def _is_expression(value: str) -> bool:
    """Abbreviations make `append(stdECHKeys` look random as a whole, though it is mostly words and holds no key."""
    names = re.findall(r"\w+", value) if len(value) < 400 and _OF_CODE.fullmatch(value) else []
    if len(names) < 2 or any(looks_random(name) and (re.search(r"\d", name) or is_generated(name)) for name in names):
        return False
    parts = _PART.findall(value)
    words = [part for part in parts if len(part) > 2 and not part.isupper() and _is_wordlike(part)]
    return len(words) > 1 and len("".join(words)) > 0.6 * len("".join(parts))


def _is_sentence(value: str) -> bool:
    """A label or a message, as in `"password": "Enter your password"`. A passphrase does not speak of itself."""
    return " " in value and bool(re.search(r"(?i)\bpass(?:word|phrase)|[:.?]\s*$|^\s|\s$|[{%]", value))


def looks_random(value: str) -> bool:
    """False for words, and for names made of words and numbers, such as `ghcr-pull-2026` and `getUserToken`."""
    if not value.isascii():
        return False
    odd = size = 0
    for run in re.findall(r"[A-Za-z0-9]+", _NUMBERED.sub("-", value[:400])):
        parts = _PART.findall(run)
        size += len(run)
        if run.isdigit():
            odd += len(run) * (len(run) > 8)
        elif len(run) >= 4 * len(parts) and any(len(part) > 7 and _is_wordlike(part) for part in parts):
            continue
        elif len(parts) > 4 and len(run) < 3.3 * len(parts) and sum(not _is_wordlike(part) for part in parts) > 1:
            odd += len(run)
        elif len(parts) > 2 and sum(map(_is_wordlike, parts)) * 2 < len(parts) + (len(run) < 3.4 * len(parts)):
            odd += len(run) * (len(run) > 4 or len(parts) > 3)
        else:
            odd += sum(len(part) for part in parts if len(part) > 7 and not _is_wordlike(part))
    signs = len(re.findall(r"[!#$%^&*+?~@]", value[:400]))
    return odd * 3 > size or (signs > 1 and size < 3 * len(_PART.findall(value[:400])))


def _is_wordlike(part: str) -> bool:
    if part.isdigit() or len(part) < 3:
        return part.lower() in ("id", "to", "of", "by", "is", "in", "db", "on")
    lower = part.lower()
    vowels = sum(map(lower.count, "aeiouy"))
    if len(part) > 12 and sum(map(lower.count, "jkqvwxz")) * 5 > len(part):
        return False
    if len(part) > 7:
        return vowels * (5 if len(part) < 13 else 4) >= len(part) and not _UNSPEAKABLE.search(lower)
    return bool(vowels) and not _UNSPEAKABLE.search(lower) and not (part.isupper() and len(part) < 4)
