"""Sends questions, from a file or a list, to the `eval` operation."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from clew.client.client import Client
from clew.client.transport import Json
from clew.ingest.questions import read_questions
from clew.ingest.rows import BadRow
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded

Questions = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
SHOWN_PROBLEMS = 10


def evaluate(
    client: Client, questions: Questions, k: Sequence[int] | None, search: Json, encoding: str | None = None
) -> Json:
    """Each question is searched as this client's own searches are: in its namespace and zone, with its defaults."""
    notices: list[str] = []
    if isinstance(questions, str | os.PathLike):
        questions = _read(os.fspath(questions), notices.append, encoding)
    request = {"questions": [dict(question) for question in questions], "search": client.completed("search", search)}
    body = client.call("eval", request if k is None else request | {"k": list(k)})
    return body | {"notices": notices + body["notices"]}


def _read(path: str, notify: Callable[[str], None], encoding: str | None) -> list[Json]:
    """One bad row refuses the file: a score over whichever rows could be read would not compare with the next."""
    questions, problems = [], []
    for row in read_questions(path, notify, encoding):
        if isinstance(row, BadRow):
            problems.append(f"{path}:{row.line}: {row.message}")
        else:
            questions.append(row.fields)
        if len(problems) == SHOWN_PROBLEMS or len(questions) > limits.BATCH_ITEMS:
            break
    if problems:
        raise InvalidInput("\n".join(["Nothing was scored, since some rows are not questions.", *problems]))
    if len(questions) > limits.BATCH_ITEMS:
        raise LimitExceeded(f"{path} holds over {limits.BATCH_ITEMS:,} questions, the most for one run. Split it.")
    if not questions:
        raise InvalidInput(f'{path} holds no questions. Write one a line: {{"text": "who mails?", "gold": ["m024"]}}')
    return questions
