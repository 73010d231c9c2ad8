"""Secrets that stand lines away from what tells of them: in a declaration, a manifest, or a list under a label.

Every finder takes time in proportion to the text.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from clew.ingest.redaction.judgement import Called, Given, called, is_secret, is_stand_in, looks_random
from clew.ingest.redaction.places import value_at
from clew.text.blocks import Span

# Declarations and manifests

DECLARATION_HINTS = ("default", "value", "secret", "@secure(", "optional(")

_WORTH_READING = re.compile(
    r"""(?:^[ \t>\#+-]*+|[{,;][ ]*+) ["']?(?:default(?:_?value)?|value|secret_(?:string|data))["']?[ \t]*+[:=]
    | kind["']?:[ ]*+["']?Secret\b | kubernetes_secret | secretGenerator | --from-literal""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(r"(?m)^(?P<margin>[ \t>\0]*+)(?P<dash>-[ \t]++)?(?P<rest>[^\r\n]*+)")
_ENTRY = re.compile(
    r"""["']?(?P<key>[\w./-]{1,200}+)["']?[ \t]*+(?P<sign>:(?=[\s"'{\[]|\Z)|=)[ \t]*+"""
    r"(?:(?:&|!!)[\w-]++(?:[ \t]++|\r?\Z))?"  # YAML's anchor or type
)
_COMMENTED_OUT = re.compile(r"""(?m)^([ \t>]*+)(# ?)(?=[ \t-]*+(?:["']?[\w./-]++["']?[ \t]*+[:=]|\}|variable "))""")
_DIFF = re.compile(r"(?m)^(?:@@ |```diff)")
_DIFF_SIGN = re.compile(r"(?m)^[+-](?!--)")
_BRACE = re.compile(r"\{[ \t]*+(?:(?:#|//).{0,200}+)?\Z")
_HEREDOC = re.compile(r"<<-?(\w++)")
_TYPED_DEFAULTS = [
    re.compile(pattern)
    for pattern in (
        r'(?<!\w)(?P<name>\w{1,200}+)[ \t]*+=[ \t]*+optional\(string,[ ]*+"(?P<value>[^"\n]++)',  # Terraform
        r"(?P<name>@secure)\(\)\s++(?:@.{1,300}+\s++){0,5}param \w++ string = '(?P<value>[^'\n]++)",  # Bicep
        r"<name>(?P<name>[\w.-]{1,200}+)</name>\s*+<description>[^<]*+</description>\s*+<value>(?P<value>[^<\n]++)",
    )
]
_INLINE_ENTRY = re.compile(r"""[{,;][ \t]*+["']?(?P<key>[\w./-]{1,200}+)["']?[ \t]*+(?P<sign>[:=])[ \t]*+|\}""")
_STRING = re.compile(r"""(["'])((?:(?!\1)[^\\\n]|\\.)*+)\1""")
_INLINE_VALUE = re.compile(rf"{_STRING.pattern}|\$\{{[^}}\n]*+\}}|[^\s,;{{}}]++")
_LABEL = re.compile(r'(?:[a-z_]++(?:[ \t]++"?[\w-]++"?){1,2})[ \t]*+\{')
_OPENS = re.compile(r"(?:[{\[]|[|>][+-]?\d?|<<-?\w++)?[ \t]*+(?:#.*)?")
_VALUE_KEYS = {"default", "defaultvalue", "default_value", "value", "secret_string", "secret_data"}
_MARKS = {"sensitive": "true", "noecho": "true", "secret": "true", "no_log": "true", "type": "securestring"}
"""How Terraform, CloudFormation, Pulumi, Ansible and Azure mark a parameter as secret."""
_LITERAL = re.compile(r"""--from-literal[= ]["']?[\w.-]{1,200}+=""")
_CREATES_SECRET = re.compile(r"\bcreate secret (?:[^\n]|(?<=\\)\n)*+")
_DEEPEST = 40


@dataclass
class _Entry:
    """A line of YAML, JSON or HCL, with the lines that are nested in it."""

    key: str = ""
    sign: str = ""
    rest: Span = (0, 0)
    """What follows the key."""
    line: Span = (0, 0)
    indent: int = -1
    braced: bool = False
    inside: list["_Entry"] = field(default_factory=list)


def in_declarations(text: str) -> Iterator[Span]:
    """The default of a parameter that is named or marked as secret, and the data of a Kubernetes secret."""
    for found in (it for pattern in _TYPED_DEFAULTS for it in pattern.finditer(text)):
        kind = Called.PASSWORD if found["name"] == "@secure" else _surely_called(found["name"])
        if is_secret(found["value"], kind, Given.LITERALLY):
            yield found.span("value")
    if not _WORTH_READING.search(text):
        return
    for command in _CREATES_SECRET.finditer(text):
        values = (value_at(text, flag.end()) for flag in _LITERAL.finditer(text, *command.span()))
        yield from (value.span for value in values if value and not is_stand_in(value.text))
    bare = _DIFF_SIGN.sub(" ", text) if _DIFF.search(text) else text
    # A NUL keeps the place of a comment's sign, and does not indent.
    for view in {text, _COMMENTED_OUT.sub(lambda found: found[1] + "\0" * len(found[2]), bare)}:
        yield from _declared(view)


def _surely_called(name: str) -> Called:
    """What `passwords` holds are passwords."""
    kinds = map(called, (name, re.sub(r"(?i)(?<=password)s|s$", "", name)))
    return max((kind for kind, surest in kinds if surest == Given.LITERALLY), default=Called.NOTHING)


def _declared(text: str) -> Iterator[Span]:
    pending = list(_outline(text))
    while pending:
        entry = pending.pop()
        pending += entry.inside
        said = {it.key.lower(): text[slice(*it.rest)][:200].partition(" #")[0].strip("\"', ") for it in entry.inside}
        is_manifest = said.get("kind") == "Secret" or "kubernetes_secret" in entry.key
        names = [*re.findall(r"[\w.-]+", entry.key)[-1:], said.get("name", ""), said.get("key", "")]
        kind = max(map(_surely_called, names))
        if any(said.get(key, "").lower() == mark for key, mark in _MARKS.items()):
            kind = Called.PASSWORD
        for child in entry.inside:
            if is_manifest and child.key in ("data", "stringData", "binary_data"):
                yield from _values(text, child, _is_given)
            elif entry.key == "secretGenerator":
                for literals in (it for it in child.inside if it.key == "literals"):
                    yield from _values(text, literals, _is_given, assigned=True)
            elif kind and child.key.lower() in _VALUE_KEYS:
                yield from _values(text, child, partial(is_secret, called=kind, given=Given.LITERALLY))


def _outline(text: str) -> Iterator[_Entry]:
    """Each document of the text, nested by indentation. No parser would read a template, or a part in prose."""
    trail = [_Entry()]
    versioned = False
    last_places = {line["rest"].rstrip(): line.start() for line in _LINE.finditer(text)} if "<<" in text else {}
    heredoc, heredoc_indent = "", 0
    for line in _LINE.finditer(text):
        rest, (start, end), indent = line["rest"].rstrip(), line.span("rest"), len(line["margin"].replace("\0", ""))
        if not rest or rest.startswith(("#", "//", "{{")):
            continue
        if rest == heredoc:
            heredoc = ""
            continue
        indent += heredoc_indent if heredoc else 0
        closes = rest[0] in "}]"
        while len(trail) > 1 and (len(trail) > _DEEPEST or not _holds(trail[-1], indent, closes, bool(line["dash"]))):
            trail.pop()
        entry = _ENTRY.match(text, start, end)
        key = entry["key"] if entry else ""
        # Two manifests with no rule between them are told apart by the key that comes twice.
        if len(trail) == 1 and (rest.startswith(("---", "```", "~~~")) or (key == "apiVersion" and versioned)):
            yield trail[0]
            trail, versioned = [_Entry()], False
        versioned |= len(trail) == 1 and key == "apiVersion"
        if closes:
            continue
        if line["dash"]:
            trail[-1].inside.append(item := _Entry("-", indent=indent))
            trail.append(item)
            indent += len(line["dash"])
        span = start, start + len(rest)
        made = _Entry(rest=span, line=span, indent=indent, braced=bool(_BRACE.search(rest)))
        if entry:
            made.key, made.sign, made.rest = key, entry["sign"], (entry.end(), max(made.rest[1], entry.end()))
        elif label := _LABEL.match(text, start, end):
            made.key, made.rest = label[0].rstrip("{ \t"), (label.end() - 1, made.rest[1])
        opened = None if heredoc else _HEREDOC.fullmatch(text, *made.rest)
        if opened and key in ("description", *_VALUE_KEYS) and last_places.get(opened[1], 0) > start:
            heredoc, heredoc_indent = opened[1], indent + 1
        if text.startswith("{", made.rest[0]) and not text.startswith("{{", made.rest[0]):
            _read_inline(text, made)
        trail[-1].inside.append(made)
        trail.append(made)
    yield trail[0]


def _holds(entry: _Entry, indent: int, closes: bool, is_item: bool) -> bool:
    """YAML need not indent a list, and pasted braces may have lost their indentation."""
    return indent > entry.indent or (
        indent == entry.indent and not closes and (entry.braced or (is_item and entry.sign == ":"))
    )


def _read_inline(text: str, outer: _Entry) -> None:
    """What is written on one line, as in `{"kind": "Secret", "data": {"user": "aW5lcw=="}}`."""
    trail, (position, end) = [outer], outer.rest
    outer.rest = (position, position + 1)
    while trail and len(trail) < _DEEPEST and (found := _INLINE_ENTRY.search(text, position, end)):
        position = found.end()
        if not found["key"]:
            trail.pop()
            continue
        value = _INLINE_VALUE.match(text, position, end)
        made = _Entry(found["key"], found["sign"], value.span() if value else (position, position))
        trail[-1].inside.append(made)
        if text.startswith("{", position):
            trail.append(made)
        else:
            position = made.rest[1]


def _values(text: str, entry: _Entry, accept: Callable[[str], bool], *, assigned: bool = False) -> Iterator[Span]:
    """The entry's value, or every value in it. Unless `assigned`, a bare word after `=` is an expression."""
    start, end = entry.rest
    if _OPENS.fullmatch(text, start, end):
        is_text = text.startswith(("|", ">", "<<"), start, end)
        for child in entry.inside:
            if is_text:
                yield from (it.line for it in _nested(child) if accept(text[slice(*it.line)]))
            else:
                yield from _values(text, child, accept, assigned=assigned)
    elif text[start] in "\"'[":
        yield from (found.span(2) for found in _STRING.finditer(text, start, end) if accept(found[2]))
    elif (entry.sign != "=" or assigned) and accept(value := text[start:end].partition(" #")[0].rstrip(", ")):
        yield start, start + len(value)
        # A long value may go on in the lines below.
        yield from (child.line for child in entry.inside if not child.sign and accept(text[slice(*child.line)]))


def _is_given(value: str) -> bool:
    """A template fills in a stand-in, and SOPS has encrypted what begins with `ENC[`."""
    return not is_stand_in(value) and not value.startswith(("ENC[", "!"))


def _nested(entry: _Entry) -> Iterator[_Entry]:
    yield entry
    for child in entry.inside:
        yield from _nested(child)


# Lists under a label

CODE_HINTS = ("recovery", "backup", "scratch", "emergency", "2fa", "mfa", "factor")

_CODES_LABEL = re.compile(
    r"(?i)(?:recovery|backup|scratch|emergency)[ _-]?(?:(?:verification|access|security)[ _-])?(?:code|key)s?(?![a-z])"
    r"|(?:2fa|mfa|two[ _-]factor)[ _-]?codes(?![a-z])"
)
_MAY_HOLD_CODES = re.compile(r"(?i)recovery|backup[\W\d_]*$|2fa|mfa|two[ _-]?factor")
_CODE = (
    r"(?![A-Z]++-\d++(?![\w-]))"  # a ticket
    r"(?:\d{3,6}+(?: \d{3,6}+){1,2}(?![\w-])|[A-Za-z\d]{4,64}+(?:-[A-Za-z\d]{3,12}+){0,11}+)"
)
_ONE_CODE = re.compile(rf"(?<![\w-]){_CODE}")
_CODES = re.compile(
    rf"(?P<codes>(?:(?:[\s,;|*•>`\"'~☐-]|\[[ xX]\])*+(?:\d\d?[.)][ \t]*+)?`?{_CODE})++)"
    r"[\s,;.|`\"'~]*+(?:\([^()]{1,40}+\)\s*+)?"
)
_ANNOUNCES = re.compile(r"[^:]{0,60}(?::|\.txt)[\s*]*+")
_FILE_NAME = re.compile(r"(?m)^(?:\W{0,4}cat )?(?:[\w./~-]{0,200}/)?([\w. -]{1,100})\.(?:txt|md):?\r?$")
_ROW = re.compile(r"[^\r\n]++")
_LAST_WORD = re.compile(r"[\s|]*+(?:[^\s:,;=]++[\s:,;=/|]++){0,3}(?!\(\w++\))([^\s]++)[\s|]*+(?:\([^()]{1,40}+\)\s*+)?")
_PATIENCE = 12
"""How many other lines may follow a label, or the last secret, before the list is taken to have ended."""


def secret_file_label(name: str, text: str) -> str | None:
    """For a file whose name says that it holds secrets, the line that tells the rules so."""
    stem = re.sub(r"[^\w. -]", "", name.rpartition(".")[0] or name)[-100:]
    if _CODES_LABEL.search(stem) or _holds_secrets(stem):
        return f"{stem}.txt"
    # `disaster-recovery.md` is a page, so such a name counts only for a file with nothing else in it.
    rows = (row[0] for row in _ROW.finditer(text) if row[0].strip() and not row[0].startswith("#"))
    return "recovery-codes.txt" if _MAY_HOLD_CODES.search(stem) and all(map(_CODES.fullmatch, rows)) else None


def _holds_secrets(stem: str) -> bool:
    return _surely_called(re.sub(r"(?i)logins", "password", stem)) >= Called.KEY


def recovery_codes(text: str) -> Iterator[Span]:
    """Codes of one length, on the label's line or on lines of their own."""
    read = 0
    while label := _CODES_LABEL.search(text, read):
        read, idle = label.end(), 0
        found: list[re.Match[str]] = []
        given, announced = 0, False
        for row in _ROW.finditer(text, label.end()):
            on_label = row.start() == label.end()
            lead = re.match(r"[^:]{0,60}:|[ ](?:are|is)(?=[ ])", row[0]) if on_label else None
            start = row.start() + (lead.end() if lead else 0)
            listed = _CODES.fullmatch(text, start, row.end())
            codes = [*_ONE_CODE.finditer(text, *listed.span("codes"))] if listed else []
            sizes = {len(code[0]) for code in codes}
            is_list = len(sizes) == 1 and min(sizes) >= (6 if announced and codes[0][0].isdigit() else 8)
            found += codes * is_list
            given += len(codes) * (is_list and (bool(lead) or announced))
            # Straight under a file's name or a colon, even one code is a list.
            announced = bool(_ANNOUNCES.fullmatch(row[0])) if on_label else announced and is_list
            read, idle = row.end(), 0 if is_list or _CODES_LABEL.search(row[0]) else idle + 1
            if idle > _PATIENCE:
                break
        lengths = Counter(len(code[0]) for code in found)
        odd = Counter(len(code[0]) for code in found if re.search(r"\d", code[0]) or looks_random(code[0]))
        for number, code in enumerate(found):
            size = len(code[0])
            is_listed = lengths[size] > 2 or number < given or size > 24
            if is_listed and odd[size] * 2 >= lengths[size] and not is_stand_in(code[0]):
                yield code.span()


def under_file_names(text: str) -> Iterator[Span]:
    """What a file such as `passwords.txt` holds: values alone on their lines, or after a site's and a user's name."""
    read = 0
    for name in _FILE_NAME.finditer(text):
        if name.start() < read or not _holds_secrets(name[1]):
            continue
        idle = 0
        for row in _ROW.finditer(text, name.end()):
            last = _LAST_WORD.fullmatch(text, *row.span())
            is_all = not idle and row.start() <= name.end() + 2 and row.end() >= len(text) - 2 and " " not in row[0]
            read, idle = row.end(), idle + 1
            # The file may be a page about secrets, in which `Rotated?` is a word.
            is_value = last and (is_all or re.search(r"\d", last[1]) or looks_random(last[1]))
            if last and is_value and is_secret(last[1], Called.PASSWORD, Given.LITERALLY if is_all else Given.IN_PROSE):
                idle = 0
                yield last.span(1)
            elif idle > _PATIENCE:
                break
