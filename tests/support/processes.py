"""Real `clew` processes for tests: the command, its daemon and `clew serve`."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

from clew.client.address import read_address

NO_MODELS_TOML = '[embedding]\nmodel = "none"\n[rerank]\nmodel = "none"\n'


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Cli:
    """The `clew` command on one store. Keyword arguments are environment variables."""

    def __init__(self, home, cwd=None):
        self.home, self.cwd = home, cwd or home.parent

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "clew", *map(str, arguments)],
            env={**os.environ, "CLEW_HOME": str(self.home), **variables},
            cwd=self.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, *arguments, stdin="", exits=0, **variables):
        process = self.start(*arguments, **variables)
        try:
            out, err = process.communicate(stdin, timeout=180)
        finally:
            process.kill()
        assert process.returncode == exits, f"clew {arguments} exited with {process.returncode}:\n{out}{err}"
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def daemons(self):
        """The daemons of this store, found by their command line and not by what they say of themselves."""
        ending = ["clew.api.daemon", str(self.home)]
        return [it for it in psutil.process_iter(["cmdline"]) if (it.info["cmdline"] or [])[-2:] == ending]

    def kill_daemons(self):
        for daemon in self.daemons():
            daemon.kill()
            wait_for(lambda pid=daemon.pid: not is_running(pid))

    @contextmanager
    def serving(self, **variables):
        """`clew serve` on a free port. Yields the process and its address."""
        process = self.start("serve", "--port", "0", **variables)

        def announced():
            assert process.poll() is None, process.stderr.read()
            address = read_address(self.home)
            return address if address and address.pid == process.pid else None

        try:
            yield process, wait_for(announced)
        finally:
            process.kill()
            process.communicate()


@contextmanager
def new_store(folder, config=""):
    """A `Cli` for an empty store, whose daemon does not outlive the block."""
    home = folder / "home"
    home.mkdir(mode=0o700, parents=True)
    if config:
        (home / "config.toml").write_text(config)
    cli = Cli(home)
    try:
        yield cli
    finally:
        cli.kill_daemons()
