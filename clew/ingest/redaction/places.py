"""Where a secret of no known shape may stand: after a name, in a command, a cookie or a table's column.

Each finder only says what a value is called and how it is given. Every one takes time in proportion to the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.ingest.redaction.judgement import (
    Called,
    Given,
    called,
    is_generated,
    is_secret,
    looks_random,
    names_no_secret,
)
from clew.text import lexicon
from clew.text.blocks import Span

NAME_HINTS = tuple(lexicon.in_order("secrets.in_names"))
_TELLING = re.compile(rf"(?:{'|'.join(NAME_HINTS)})(?:[\w-]|\.(?=\w)){{0,60}}+", re.IGNORECASE | re.ASCII)
_NAME_START = re.compile(r"[\w.-]*+(?: [A-Za-z]++)?", re.ASCII)
"""Read backwards from the telling word: the rest of its name, and the word before that."""
_LINK = re.compile(
    r"""(?P<element> (?:[ ][^<>\n]{0,80}+)?> (?=[^<>\n]{1,400}+</) )
    | (?P<pair> (?:</\w{1,20}>|["'])? [\s,{]{0,80}+ (?:type\s?=\s?\w++\s{1,20}+)?
        ["'<]?(?:(?:parameter)?value|default|string)["']? [ ]{0,20}+ [:=>] [ \t]{0,40}+ )
    | (?:\\?["'`]\]?|\*\*?|[ ]\([\w ]{1,20}+\))? (?:
        (?P<sign> (?::[ ]?[\w&\[\]]{1,20}+(?=[ ]=[ ]))? [ \t]{0,40}+
            (?:\|\|=|=>|[:?]=|=(?![=~])|[:：](?!:)|(?:->|[–—]|\|\||\?\?)(?=[ ]))
            (?:\*\*)? [ \t]{0,40}+ (?P<below>(?:[|>][+-]?)?\r?\n[ \t]{1,40}+(?=\S++[ \t]*+(?:[\r\n]|\Z))(?!\S*:\s))? )
        | (?P<words> (?:[ ](?:for|of|to|on|in)(?:[ ][\w.-]{1,30}+){1,4}?)?
            (?: (?:[ ](?:is|was|has[ ]been))?[ ](?:(?:re)?set|changed|rotated)[ ]to | [ ](?:is|was)(?:[ ]now|[ ]still)?
              | [ ]to | : ):?[ ] )
        | (?P<cell> [ \t]{0,80}+\|[ \t]{0,80}+ )
        | (?P<argument> (?:\(|(?<=["']),[ ]?) (?:["'][^"'\n]{1,60}+["'],[ ]?(?=["'][^"'\n]++["']\)))? (?=["']) )
        | (?P<space> [ \t]{1,40}+ (?:(?:--body|--value|-b|-)[ ])? ) )""",
    re.IGNORECASE | re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?:[bruNE@]|\((?:["'][^"'\n]{1,60}+["'],[ ]?)?)?
      (?P<quote>\\?["'`]) (?P<quoted> (?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+ ) (?P=quote)
    | “ (?P<curly>[^“”\n]{1,400}+) ” | (?:\*\*|<!\[CDATA\[)?["'`]?
      (?P<bare> (?:[^\s"'`&;<\\]|[&;](?![\w ]{1,30}=|\s)|<(?!/)|\\(?![nr"'])|(?<=\w)["'`](?=\w{2}))++ )""",
    re.VERBOSE,
)
_ENDS_SETTING = re.compile(r"[ \t]*+(?:[\r\n|]|\Z|(?<=[ \t])\#|\\[n\r\n])")
_OWNERS = lexicon.words("secrets.owners")
_SPEAKS_OF_COMMITS = re.compile(r"(?i)\b(?:commit|revision|sha)")


class Value(NamedTuple):
    start: int
    text: str
    quote: str

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def value_at(text: str, position: int) -> Value | None:
    found = _VALUE.match(text, position)
    if not found:
        return None
    if not found["bare"]:
        group = "quoted" if found["quote"] else "curly"
        return Value(found.start(group), found[group], found["quote"] or '"')
    bare = found["bare"].removesuffix("**").removesuffix("]]>").rstrip(",;:)}]")
    bare = bare if bare.endswith("...") else bare.rstrip(".,;:)}]")
    return Value(found.start("bare"), bare, "") if bare else None


def named(text: str) -> Iterator[Span]:
    """Values in settings, code, markup, flags and sentences that follow a telling name."""
    position = read = 0
    while word := _TELLING.search(text, position):
        position = word.end()
        link = _LINK.match(text, position)
        # A long value that was no secret may hold names. Reading its rest again for each would be quadratic.
        if not link or link.end() < read - 400:
            continue
        lead = text[max(word.start() - 80, 0) : word.start()].rpartition("\n")[2]
        start = _NAME_START.match(lead[::-1])
        before, _, name = (lead[len(lead) - start.end() :] if start else "").rpartition(" ")
        name += word[0]
        kind, surest = called(f"{before} {name}" if name.lower() in ("key", "token") else name)
        if not kind or not (value := value_at(text, link.end())):
            continue
        if name.lower().endswith("cookie") and "=" in value.text.rstrip("="):
            continue
        read = max(read, value.span[1])
        lead = lead[: len(lead) + len(word[0]) - len(name)]
        given = min(surest, _given(text, lead, name, link, value))
        if link["sign"] == "=" and name.isupper() and kind == Called.KEY and surest == Given.LITERALLY:
            # In an environment variable, even one plain word is the value itself.
            kind = Called.PASSWORD if len(value.text) >= 8 and value.text.isalnum() else kind
        if given != Given.LITERALLY and len(value.text) == 40 and _SPEAKS_OF_COMMITS.search(lead):
            continue
        if is_secret(value.text, kind, given):
            yield value.span
            position = value.span[1]


def _given(text: str, lead: str, name: str, link: re.Match[str], value: Value) -> Given:
    """`lead` is what stands before the name on its line."""
    is_string = value.quote not in ("", "`")
    if link["element"]:
        return Given.LITERALLY if lead.endswith(("<", ":")) else Given.NEARBY
    if link["pair"]:
        return Given.LITERALLY
    if link["argument"]:
        is_set = name.startswith(("set", "with")) or ".set" in name or name.isupper()
        return Given.LITERALLY if is_set and not value.text.isalpha() else Given.NEARBY
    if link["space"]:
        # SQL's `PASSWORD 'x'`, a flag, and lines of a Dockerfile, redis.conf or .netrc.
        is_argument = name.startswith("-") or (name.isupper() and is_string) or lead.endswith(("ENV ", "with "))
        if is_argument and is_string:
            return Given.LITERALLY
        is_line = not lead.strip() and name.islower() and _ENDS_SETTING.match(text, value.span[1])
        is_sure = is_argument or is_line or " login " in lead
        return Given.IN_PROSE if is_sure and value.text[0] != "-" else Given.NEARBY
    if link["words"]:
        return Given.LITERALLY if is_string and link["words"].endswith(("is ", "was ")) else Given.IN_PROSE
    if link["cell"]:
        return Given.IN_PROSE
    if is_string or (value.quote and re.fullmatch(r"[^\W_]+", value.text)):
        return Given.LITERALLY
    return Given.LITERALLY if _is_setting(text, lead, name, link["sign"], value) else Given.IN_PROSE


def _is_setting(text: str, lead: str, name: str, sign: str, value: Value) -> bool:
    """`password: swordfish` is. `Password: ask Ines`, `Reset password: later` and `login(password=typed)` are not."""
    after = value.span[1]
    if sign == "=" and (name.isupper() or name.startswith("-") or lead.endswith((";", "?", "&"))):
        return True
    if value.text.isidentifier():
        is_statement = lead.strip() != "" or (lead != "" and "=" in sign) or name.startswith(("self.", "this."))
        if (is_statement and sign.startswith(" ")) or text[after : after + 1] in (",", ")", ";", "}", ":"):
            return False
    if sign == "=":
        return True
    label = re.search(r"([A-Za-z]+) $", lead)
    is_named = not label or not name.isalpha() or label[1].lower() in _OWNERS
    return bool(is_named and _ENDS_SETTING.match(text, after))


WORD_HINTS = tuple(lexicon.in_order("secrets.on_the_line"))
_TELLING_WORD = re.compile("|".join(WORD_HINTS), re.IGNORECASE)
_TELLING_IN_LOWER_CASE = re.compile(_TELLING_WORD.pattern)
_LONE_VALUE = re.compile(
    r"""(?:(?<=[\s"'`(|,=>：])|(?<=/p:))[\w!#$%*+@^~][\w!#$%*+@^~/-]{13,200}+={0,2}(?=[.,;)]?(?:[\s"'`|<]|\Z))""",
    re.ASCII,
)
_OPEN_VALUE = re.compile(
    r"(?i)(?:ids?|name|commit|hash|sha\d*|md5|sum|digest|version|etag|nonce|public\W?key|rsa|ed25519)\W{1,4}$|[?&]\w+=$"
)
"""What stands before a value that is random and yet no secret."""
_REST = re.compile(r"[^\n]*+(?:(?<=[:>])\n[ \t-]*+\S?)?")
"""The rest of a line, and the start of the next if this one announces it."""
_REACH = 80


def after_words(text: str) -> Iterator[Span]:
    """A generated value that stands alone, a little after a word such as `password`, whatever is between them."""
    read = 0
    # Ignoring case makes the search several times slower.
    for word in _TELLING_IN_LOWER_CASE.finditer(text.lower()) if text.isascii() else _TELLING_WORD.finditer(text):
        start = max(word.end(), read)
        rest = _REST.match(text, word.end(), word.end() + _REACH)
        read = rest.end() if rest else start
        for value in _LONE_VALUE.finditer(text, start, read + 205) if start < read else ():
            if value.start() >= read or not is_generated(value[0]):
                continue
            before = text[max(value.start() - 40, 0) : value.start()]
            name = re.search(r"([\w -]+)\W{1,4}$", before)
            if not _OPEN_VALUE.search(before) and not (name and names_no_secret(name[1])):
                yield value.span()


_IN_SHAPE = re.compile(
    r"""(?m)^[ \t]*+ (?:
        (?:export[ ])?(?P<name>[A-Z][A-Z0-9_]{2,80}+)=["']?(?P<set>[\w!#%*+@^~/-]{14,200}+={0,2})["']?
        | [\w.*-]{1,200}+:(?:\d{4,5}|\*):[\w*-]{1,63}+:[\w*-]{1,63}+:(?P<pgpass>\S{1,200}+) ) [ \t\r]*+$""",
    re.VERBOSE,
)


def on_their_own_lines(text: str) -> Iterator[Span]:
    """A generated value in an environment variable of any name, and the last field of a line of `.pgpass`."""
    for line in _IN_SHAPE.finditer(text):
        if line["pgpass"]:
            if not line[0].strip().partition(":")[0].isdigit() and is_secret(
                line["pgpass"], Called.PASSWORD, Given.IN_PROSE
            ):
                yield line.span("pgpass")
        elif (
            is_generated(line["set"])
            and not _OPEN_VALUE.search(f"{line['name']}=")
            and not names_no_secret(line["name"])
        ):
            yield line.span("set")


_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?\s"
_COMMANDS = {
    ("mysql", "mariadb", "7z"): rf"\b(?:mysql\w{{0,8}}|mariadb[\w-]{{0,8}}|7za?)(?= ){_ARGUMENTS}-p(?=\S)",
    ("sshpass",): r"\bsshpass +-p ?",
    (
        " login",
        "mongo",
    ): rf"\b(?:(?:docker|podman|registry|az|oc|cf|skopeo) login|mongo\w{{0,7}})(?= ){_ARGUMENTS}-p[ =]",
    ("smbclient",): rf"\bsmbclient{_ARGUMENTS}-U ?[\w\\.-]{{1,60}}%",
    ("sqlplus",): r"\bsqlplus (?:-\w )?\w{1,60}/",
    ("keygen",): rf"\bssh-keygen{_ARGUMENTS}-[NP] ",
    ("redis-cli",): rf"\bredis-cli{_ARGUMENTS}-a ",
    ("sqlcmd", "zip ", "mosquitto_", "ipmitool"): rf"\b(?:sqlcmd|(?:un)?zip|mosquitto_[ps]ub|ipmitool){_ARGUMENTS}-P ",
    ("ldap",): rf"\bldap(?:search|add|modify|delete|whoami){_ARGUMENTS}-w ",
    ("curl", "http "): rf"\b(?:curl{_ARGUMENTS}(?:-u ?|--user[ =])|http{_ARGUMENTS}-a )[\"']?[^\s:]{{1,100}}+:",
    ("htpasswd",): r"\bhtpasswd +-\w{0,4}b\w{0,4} +(?:\S{0,200}[./]\S{0,200} +)?[\w-]{1,60} +",
    ("pass:",): r" -pass(?:in|out|word)? pass:",
    ("identified",): r"(?i:\bidentified (?:with \w{1,40} )?by (?=['\"]))|\bIDENTIFIED BY (?!PASSWORD|RANDOM)",
    ("-stdin",): r"\becho (?:-n )?(?=\S{1,200} ?\|[^\n|]{1,200}--password-stdin)",
    ("chpasswd",): r"\becho [\"']?[\w-]{1,40}:(?=\S{1,200} ?\| ?(?:sudo )?chpasswd)",
    ("securestring",): r"\bConvertTo-SecureString (?:-String )?(?=['\"])",
}
_COMMAND_PATTERNS = {hints: re.compile(pattern) for hints, pattern in _COMMANDS.items()}
COMMAND_HINTS = tuple(hint for hints in _COMMANDS for hint in hints)


def in_commands(text: str) -> Iterator[Span]:
    """Passwords that a program takes by position, or by a flag of one letter."""
    lowered = text.lower()
    for hints, pattern in _COMMAND_PATTERNS.items():
        read = 0
        for command in pattern.finditer(text) if any(hint in lowered for hint in hints) else ():
            if command.end() >= read and (value := value_at(text, command.end())):
                read = value.span[1]
                if (value.quote or value.text[0] != "-") and is_secret(value.text, Called.PASSWORD, Given.LITERALLY):
                    yield value.span


_COOKIES = re.compile(r"""(?i)(?:cookie["']?:|--cookie|curl [^\n]{0,200}? -b) ?["']?([^\n"']++)""")
_COOKIE = re.compile(r"=([^\s;]++)")


def in_cookies(text: str) -> Iterator[Span]:
    for header in _COOKIES.finditer(text):
        for cookie in _COOKIE.finditer(text, *header.span(1)):
            if is_secret(cookie[1], Called.PERHAPS, Given.LITERALLY):
                yield cookie.span(1)


_LINE = re.compile(r"[^\n]++")
_HEADING = re.compile(
    r"(?i)(?:^|[|,;\t])[ *`\"]{0,40}+(?:[\w ]{0,20}?)(?:pass|pwd|secret|token|key)[\w ]{0,12}+[ *`\"]*+(?:[|,;\t]|$)"
)


def in_columns(text: str) -> Iterator[Span]:
    """The cells under a heading such as `Password`, in a table that is drawn with bars or pasted as CSV."""
    columns: dict[int, Called] = {}
    separator, width, end, indented = "", 0, 0, False
    for line in _LINE.finditer(text):
        # Lines that tabs only indent are code. A table may leave its corner empty, but not its whole first column.
        is_row = line[0].count(separator) == width and not (indented and line[0].startswith("\t"))
        if columns and line.start() == end + 1 and is_row:
            start = line.start()
            for number, cell in enumerate(line[0].split(separator)):
                value = cell.strip(" \r*`\"'")
                given = Given.IN_PROSE if separator == "|" or looks_random(value) else Given.NEARBY
                if value and is_secret(value, columns.get(number, Called.NOTHING), given):
                    yield start + cell.index(value), start + cell.index(value) + len(value)
                start += len(cell) + 1
        elif not (columns and line.start() == end + 1 and not line[0].strip("-+|=: \r")):
            separator = next((mark for mark in "|\t;," if mark in line[0]), "")
            indented = separator == "\t" and "\t" not in line[0].lstrip("\t")
            heading = line[0].replace("||", "|")  # as Jira and Confluence mark it
            columns = {}
            if separator and len(line[0]) < 1000 and _HEADING.search(line[0]):
                names = [cell.strip(' \r*`"') for cell in heading.split(separator)]
                if all(re.fullmatch(r"[\w ()#/.-]{0,40}", name) for name in names):
                    columns, width = {number: called(name)[0] for number, name in enumerate(names)}, len(names) - 1
        end = line.end()
