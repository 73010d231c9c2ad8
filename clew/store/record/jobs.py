"""Work that is to be done in the background, kept in the record so that it survives a kill."""

import json
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from clew.store.sql import IN_LIST, Namespaced, among, listed

JobState = Literal["waiting", "running", "done", "failed"]


class JobRecord(NamedTuple):
    kind: str
    key: str
    """Unique within its kind."""
    namespace: str
    payload: dict[str, Any]
    """Emptied once the job has ended, since it may hold users' text."""
    state: JobState
    attempts: int
    outcome: str | None
    """What the job returned, or why its last attempt failed."""


_COLUMNS = ", ".join(JobRecord._fields)


class JobTable(Namespaced):
    name = "jobs"

    def add(self, kind: str, key: str, namespace: str, payload: dict[str, Any], now: int, again: bool = False) -> bool:
        """Whether it was queued. A job that is known already is left alone or, with `again`, started afresh."""
        afresh = "UPDATE SET payload = excluded.payload, state = 'waiting', attempts = 0, due_at = excluded.due_at"
        query = f"""INSERT INTO jobs (kind, key, namespace, payload, state, attempts, due_at)
        VALUES (?, ?, ?, ?, 'waiting', 0, ?) ON CONFLICT (kind, key) DO {afresh if again else "NOTHING"}"""
        return bool(self._sql.run(query, kind, key, namespace, json.dumps(payload), now))

    def next_due(self, kinds: Iterable[str], namespaces: Collection[str] | None) -> int | None:
        """One that is running counts as due, since its process may have died."""
        condition, values = among(namespaces)
        query = f"""SELECT min(CASE state WHEN 'running' THEN 0 ELSE due_at END) FROM jobs
        WHERE state IN ('waiting', 'running') AND kind {IN_LIST} AND {condition}"""
        due: int | None = self._sql.value(query, listed(kinds), *values)
        return due

    def claim(self, kinds: Iterable[str], namespaces: Collection[str] | None, now: int) -> JobRecord | None:
        """The job that has been due the longest. It is for the caller to know that nobody is running any."""
        self._sql.run("UPDATE jobs SET state = 'waiting', due_at = ? WHERE state = 'running'", now)
        condition, values = among(namespaces)
        query = f"""UPDATE jobs SET state = 'running', attempts = attempts + 1, due_at = ?1 WHERE number = (
            SELECT number FROM jobs WHERE state IN ('waiting', 'running') AND due_at <= ?1
            AND kind {IN_LIST} AND {condition} ORDER BY due_at, number LIMIT 1
        ) RETURNING {_COLUMNS}"""
        return next(map(_decoded, self._sql.all(query, now, listed(kinds), *values)), None)

    def end(self, job: JobRecord, state: JobState, outcome: str | None) -> None:
        """A job that was started afresh while it ran stays waiting."""
        query = """UPDATE jobs SET state = ?, outcome = ?, payload = '{}'
        WHERE kind = ? AND key = ? AND state = 'running'"""
        self._sql.run(query, state, outcome, job.kind, job.key)

    def put_off(self, job: JobRecord, until: int, cause: str) -> None:
        query = """UPDATE jobs SET state = 'waiting', due_at = ?, outcome = ?
        WHERE kind = ? AND key = ? AND state = 'running'"""
        self._sql.run(query, until, cause, job.kind, job.key)

    def by_keys(self, kind: str, keys: Iterable[str]) -> dict[str, JobRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM jobs WHERE kind = ? AND key {IN_LIST}", kind, listed(keys))
        return {job.key: job for job in map(_decoded, found)}

    def in_trouble(self, since: int) -> list[JobRecord]:
        """Those whose last attempt failed, the latest first."""
        query = f"""SELECT {_COLUMNS} FROM jobs WHERE (state = 'failed' OR (state = 'waiting' AND attempts > 0))
        AND due_at >= ? ORDER BY due_at DESC"""
        return [*map(_decoded, self._sql.all(query, since))]


def _decoded(values: tuple[Any, ...]) -> JobRecord:
    kind, key, namespace, payload, *rest = values
    return JobRecord(kind, key, namespace, json.loads(payload), *rest)
