"""The definitions that a diff touches."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from clew.client.checkout import read_file
from clew.client.client import Client
from clew.client.git import Git
from clew.client.project import current_project
from clew.client.transport import Json
from clew.graph.code import reading
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded
from clew.text.decoding import decode, is_binary


def impact_of_diff(client: Client, revision: str, fields: Json) -> Json:
    if names := touched_names(client.folder(), revision):
        return client.call("impact", {"project": client.project()} | fields | {"name": names, "lenient": True})
    from clew.model.code import Impact

    return Impact(of=[], notices=[f"Nothing has changed since {revision}."]).model_dump(mode="json")


def touched_names(folder: Path, revision: str) -> list[str]:
    """As `impact` takes them. The checkout is compared with where it left `revision`; `A..B` compares two commits."""
    if not (root := current_project(folder).root):
        raise InvalidInput(f"{folder} is in no git repository, so it has no diff. Give a name instead.")
    with closing(Git(root)) as git:
        since, between, until = revision.replace("...", "..").partition("..")
        start, end = (_commit(git, it or "HEAD") for it in (since, until))
        start = git.meeting(start, end) or start
        on_disk = set() if between else git.uncommitted
        by_path = {}
        for path in sorted(filter(str.isprintable, git.differing(start, end) | on_disk)):
            if reading.reads(path):
                after = _on_disk(root / path) if path in on_disk else _committed(git, end, path)
                by_path[path] = list(_changed(path, _committed(git, start, path), after))
            else:
                by_path[path] = [path]
    names = [name for each in by_path.values() for name in each]
    if len(names) > limits.IMPACT_NAMES:
        names = [path for path, each in by_path.items() if each]
    if len(names) > limits.IMPACT_NAMES:
        most = limits.IMPACT_NAMES
        raise LimitExceeded(
            f"The diff has {len(names):,} files, and `impact` takes {most}. Name their folders instead."
        )
    return names


def _commit(git: Git, revision: str) -> str:
    if commit := git.commit_named(revision):
        return commit
    raise InvalidInput(f"git knows no commit called {revision!r}. Give a branch, a tag or a hash.")


def _changed(path: str, before: str, after: str) -> Iterator[str]:
    """A new definition has no callers but the changed ones. The file stands for a change outside all definitions."""
    old, new = _texts(path, before), _texts(path, after)
    changed = [name for name, text in old.items() if name and new.get(name) != text]
    yield from (f"{path}:{name}" for name in changed)
    if not changed and old != new:
        yield from [f"{path}:{name}" for name in new if name not in old and before] or [path]


def _texts(path: str, source: str) -> dict[str, list[str]]:
    """Each definition's own lines, without those of the definitions within it. The rest has the empty name."""
    lines = source.replace("\r\n", "\n").split("\n")
    owners = [""] * len(lines)
    facts = reading.read(path, "\n".join(lines))
    for it in sorted(facts.definitions if facts else (), key=lambda it: (it.first, -it.last)):
        if not it.local:
            owners[it.first - 1 : it.last] = [it.name] * (it.last - it.first + 1)
    texts = defaultdict(list)
    for owner, line in zip(owners, lines, strict=False):
        if line.strip():
            texts[owner].append(line.rstrip())
    return texts


def _committed(git: Git, commit: str, path: str) -> str:
    blob = git.files_in(commit).get(path)
    return _text(git.read_if_there(blob.hash, limits.DOCUMENT_BYTES) or b"") if blob and blob.is_file else ""


def _on_disk(file: Path) -> str:
    try:
        return _text(read_file(file))
    except (OSError, InvalidInput, LimitExceeded):  # then all that it held counts as changed
        return ""


def _text(data: bytes) -> str:
    return "" if is_binary(data) else decode(data, lambda notice: None)
