"""Which folders this machine has synced, so that an agent's session can catch them up and `doctor` can check them.

The hook imports this, so it loads little.
"""

import hashlib
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from clew.client.project import clone_at, current_project

FOLDER = "synced"
LOG_FILE = "sync.log"


class Followed(NamedTuple):
    folder: str
    project: str
    namespace: str | None
    url: str | None
    """The server that it was synced to; None for this machine's store."""

    @property
    def name(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()[:24]


def follow(home: Path, followed: Followed) -> None:
    from clew.store.files import make_home, write_private

    known = all_followed(home, followed.url)
    for other in known:
        if other != followed and other._replace(project=followed.project) == followed:
            unfollow(home, other)
    if followed not in known:
        make_home(home)
        (home / FOLDER).mkdir(mode=0o700, exist_ok=True)
        write_private(home / FOLDER / f"{followed.name}.json", json.dumps(followed._asdict()))


def unfollow(home: Path, followed: Followed) -> None:
    (home / FOLDER / f"{followed.name}.json").unlink(missing_ok=True)


def all_followed(home: Path, url: str | None) -> list[Followed]:
    found = []
    for file in sorted((home / FOLDER).glob("*.json")):
        try:
            found.append(Followed(**json.loads(file.read_bytes())))
        except (OSError, ValueError, TypeError):
            continue  # The next `clew sync` in that folder writes it again.
    return [followed for followed in found if followed.url == url]


def catch_up_in_background(home: Path, url: str | None, folder: Path) -> None:
    """Sync again what was synced of the repository that holds `folder`, in a process that outlives this one.

    A folder that is no repository has nothing committed, so nothing of it is sent unasked.
    """
    if (root := current_project(folder).root) is None:
        return
    roots = {it: top for it in all_followed(home, url) if (top := current_project(Path(it.folder)).root)}
    here = [it for it, top in roots.items() if top == root]
    if due := here or [it for it, top in roots.items() if clone_at(top).folder == clone_at(root).folder]:
        with (home / FOLDER / LOG_FILE).open("wb") as log:
            command = [sys.executable, "-P", "-m", "clew.client.sync.background", str(home), *(it.name for it in due)]
            subprocess.Popen(
                command, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
