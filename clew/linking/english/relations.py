"""The typed relations that a sentence states between its names."""

import re
from collections.abc import Iterator
from itertools import pairwise

# verb: (how `A verb B` is said, how `B verb A` is said)
VERBS = {
    "uses": (
        "uses?|used|using|adopted|(?:built|written|implemented) (?:in|on|with)|powered by|backed by",
        "used (?:by|in)|powers|backs",
    ),
    "depends on": (
        "depend(?:s|ed)? (?:up)?on|rel(?:y|ies|ied) on|requires?|needs?",
        "(?:required|needed) by|a dependency of",
    ),
    "owns": (
        "owns?|owned|maintains?|leads?|manages?|taken over|took over|responsible for|in charge of|the owner of",
        "(?:owned|maintained|led|managed|run) by|belongs? to",
    ),
    "replaces": ("replaces?|replaced|replacing|supersedes?|superseded", "(?:replaced|superseded) (?:by|with)"),
    "calls": ("calls?|talks? to|connects? to|quer(?:y|ies)|invokes?", "(?:called|queried|invoked) by"),
    "runs on": ("(?:runs?|running|ran|hosted|deployed) (?:on|in|to)", "hosts"),
    "reads from": (
        r"(?:reads?|consumes?|pulls?|fetch(?:es)?|loads?) (?:\S+ ){0,4}from|reads|consumes|subscribes? to",
        "(?:read|consumed) by",
    ),
    "writes to": (
        r"(?:writes?|publish(?:es)?|sends?|push(?:es)?) (?:\S+ ){0,4}(?:to|into)"
        r"|(?:stores?|keeps?|saves?|caches?|persists?) (?:\S+ ){0,6}in",
        "written to by",
    ),
    "part of": ("part of|a (?:member|component|module) of", "includes?|contains?"),
    "works on": ("(?:works?|working|worked) on", "worked on by"),
    "works at": ("(?:works?|working|worked) (?:at|for)|joined", "employs|hired"),
    "created": ("created|wrote|built|founded|designed", "(?:created|written|built|founded|designed|developed) by"),
    "prefers": ("prefers?|preferred|favou?rs", "preferred by"),
    "fixes": ("fix(?:es|ed)|resolves?|resolved", "(?:fixed|resolved) (?:by|in)"),
}
# Negations and modals are absent on purpose: `does not use` and `might use` state no relation.
LEAD = (
    r"(?P<also>(?:.* )?(?:and|but) )?(?:, )?"
    r"(?:(?:which|who|that|is|are|was|were|has|have|been|now|also|still|only|\w+ly) )*"
)
OWN_KIND = r"(?:(?:service|team|app|job|cluster|library) )?"
TAIL = r"(?: (?:the|an?|our|its|both))?(?: (?!(?:no|not|to|of|for|in|on|by|with|from|and|or|than)\b)[a-z-]+)?"
FORMS = [(verb, backward) for verb in VERBS for backward in (True, False)] + [("uses", False)]
BY_MEANS_OF = r"(?!(?:does|is|was|has)\b)[a-z]+s (?:[a-z-]+ ){0,4}(?:via|through|using)"
SAID = "|".join([*(f"({VERBS[verb][backward]})" for verb, backward in FORMS[:-1]), f"({BY_MEANS_OF})"])
BETWEEN = re.compile(f"{OWN_KIND}{LEAD}(?:{SAID}){TAIL}")
LIST = re.compile(r",|(?:, )?and(?: the)?")
ANOTHER_CLAUSE = re.compile(r" (?:is|are|was|has|[a-z]+[^s\W]s)\b(?<! as)")
MIGRATION = re.compile(r"\b(?:mov|migrat|switch)\w+ (?:\S+ ){0,5}from $", re.IGNORECASE)
SUBSTITUTION = re.compile(r"\b(?:replac|swapp)(?:ed|ing) $", re.IGNORECASE)
DOUBT = re.compile(r"\b(?:if|whether|should|could|might|never|not)\b|n't", re.IGNORECASE)
RELATIVE = re.compile(r"(?:, )?(?:which|who|that) ")
# In `alerts from beacon use Slack`, beacon is not the subject.
OBJECT = re.compile(r"\b(?:of|from|in|on|at|for|with|by|to|into|under|about)(?: the)? $", re.IGNORECASE)
LONGEST_GAP = 80


def stated_in(text: str, start: int, end: int, names: list[tuple[int, int, str]]) -> Iterator[tuple[str, str, str]]:
    """(source, verb, target) for the sentence from `start` to `end`; `names` are its (start, end, key) in order."""
    if text[start:end].rstrip().endswith("?") or DOUBT.search(text, start, names[0][0]):
        return
    last: tuple[str, str, bool] | None = None
    moved: str | None = None
    for (opening, left_end, left), (right_start, right_end, right) in pairwise(names):
        if right_start - left_end > LONGEST_GAP:
            last = moved = None
            continue
        gap = " ".join(text[left_end:right_start].replace("`", "").lower().split())
        before = text[max(start, opening - LONGEST_GAP) : opening].replace("`", "")
        # In `ledger is Go, backed by Postgres`, the clause is about ledger.
        predicate = gap.startswith(",") and before.endswith((" is ", " in ")) and "which" not in gap
        if said := BETWEEN.fullmatch(gap):
            verb, backward = FORMS[(said.lastindex or 0) - 2]
            if said["also"] or predicate:
                subject, lead = names[0][2], text[max(start, names[0][0] - LONGEST_GAP) : names[0][0]]
            else:
                subject, lead = left, "" if RELATIVE.match(gap) else before
            last = None if OBJECT.search(lead.replace("`", "")) else (subject, verb, backward)
        elif (gap == "to" and MIGRATION.search(before)) or (gap in ("with", "for") and SUBSTITUTION.search(before)):
            last = (left, "replaces", True)
            if moved and moved != right:
                yield moved, "uses", right
        elif not LIST.fullmatch(gap) or ANOTHER_CLAUSE.match(text, right_end):
            last = None
        # In `moved herald from SendGrid to Postmark`, herald now uses what comes after `to`.
        moved = left if gap == "from" else None
        if last and last[0] != right:
            yield (right, last[1], last[0]) if last[2] else (last[0], last[1], right)
