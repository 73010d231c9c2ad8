"""Amounts, read into a form in which "two weeks" equals "14 days" and can be told from "14 GB"."""

import re
from typing import NamedTuple

from clew.text.dates import MONTH_NAMES, WEEKDAYS
from clew.text.lexicon import any_of, table
from clew.text.vocabulary import NUMBERS, UNITS

MONTH, WEEKDAY = any_of(map(str.title, MONTH_NAMES)), any_of(WEEKDAYS)
_PERIODS: dict[str, int] = table("english")["periods"]
_UNIT = any_of(filter(str.isalpha, UNITS))
_ONE = (
    r"(?:(?<=for )|(?<=to )|(?<=of )|(?<=within )|(?<=after ))an?(?: full| whole)?(?= (?:hour|day|week|month|year)\b)"
)
DATE = (
    rf"\d{{4}}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? {MONTH}\b(?:,? \d{{4}})?|{MONTH} \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
)
QUANTITY = (
    rf"(?P<date>{DATE})"
    r"|(?P<clock>\d\d?:\d\d(?::\d\d)?(?: ?[ap]m\b)?|\d\d? ?[ap]m\b)"
    r"|(?P<version>v?\d+(?:\.\d+){2,}(?![\w-])|v\d+(?:\.\d+)?(?![\w-]))"
    rf"|(?i:(?P<weekday>{WEEKDAY})s?\b|(?P<period>{'|'.join(_PERIODS)})\b"
    rf"|(?P<currency>[€$£])?(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?(?:e-?\d+)?|{any_of(NUMBERS)}\b|{_ONE})"
    rf"(?:[ -]?(?P<unit>[%€]|(?:{_UNIT})(?=s?\b))s?|(?!\w|[-./:]\w)))"
)
"""A pattern with named groups, for `quantity` to read."""


class Quantity(NamedTuple):
    dimension: str
    value: float | str


def quantity(match: re.Match[str]) -> Quantity:
    if match["period"]:
        return Quantity("period", _PERIODS[match["period"].lower()])
    for dimension in ("date", "clock", "version", "weekday"):
        if match[dimension]:
            return Quantity(dimension, match[dimension].lower().lstrip("v0").replace(" ", ""))
    number = match["number"].lower()
    value = float(number.replace(",", "")) if number[0].isdigit() else float(NUMBERS.get(number, 1))
    dimension, size = UNITS.get((match["currency"] or match["unit"] or "").lower(), ("count", 1))
    # With no unit, 3.10 is a version, and not the same as 3.1.
    return Quantity(dimension, number if "." in number and (dimension, size) == ("count", 1) else value * size)
