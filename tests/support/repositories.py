"""Real git repositories for tests. Each commit is a day later than the one before."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count

_DAYS = count()


class Repo:
    def __init__(self, root, *, init=True):
        self.root = root
        if init:
            root.mkdir(parents=True)
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments, author="Ana Ruiz", email="a@example.com", date=None, committed=None):
        now = committed or (datetime(2020, 1, 1, 12, tzinfo=UTC) + timedelta(days=next(_DAYS))).isoformat()
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
        variables |= {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_DATE": date or now, "GIT_AUTHOR_EMAIL": email}
        variables |= {"GIT_COMMITTER_NAME": "Ci", "GIT_COMMITTER_DATE": now, "GIT_COMMITTER_EMAIL": "c@example.com"}
        done = subprocess.run(
            ["git", *map(str, arguments)], cwd=self.root, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files, **who):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, **who)
        return self.git("rev-parse", "HEAD")

    def push(self, *options):
        self.git("push", "-q", *options, "origin", "main")

    def pull(self):
        self.git("pull", "-q", "--rebase", "origin", "main")

    def worktree(self, folder, branch, start):
        self.git("worktree", "add", "-q", "-b", branch, folder, start)
        return Repo(folder, init=False)

    def clone(self, folder, *options):
        self.git("clone", "-q", *options, self.root.as_uri(), folder)
        return Repo(folder, init=False)
