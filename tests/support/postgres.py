"""A real PostgreSQL and PgBouncer on loopback."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support import programs
from tests.support.economy import memory_folder
from tests.support.processes import free_port, wait_for

MISSING = "No PostgreSQL server was found. Install one with your system's package manager, or install micromamba."
NO_POOLER = "No PgBouncer was found. Install it with your system's package manager."
PASSWORD = "not-a-secret"


def find():
    """The folder of its programs."""
    found = programs.find("postgres")
    return found and Path(found).resolve().parent


def find_pooler():
    return programs.find("pgbouncer")


class PostgresServer:
    """Its user `clew` has a password and is no superuser, and its collation is a language's, as in most deployments."""

    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="clew-postgres-", dir=None if durable else memory_folder()))
        # It refuses to run as root.
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}
        self._durable, self._numbers, self.process = durable, itertools.count(), None
        self.port, self._spare = free_port(), []

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._as:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "nobody")
        initdb = [find() / "initdb", *"-D data -U admin -A password --pwfile password -E UTF8 --locale C -N".split()]
        for collation in (["--locale-provider", "icu", "--icu-locale", "en-US"], []):
            made = subprocess.run([*initdb, *collation], cwd=self.folder, capture_output=True, text=True, **self._as)
            if not made.returncode:
                break
        assert not made.returncode, made.stderr
        self.start()
        self.administer(f"CREATE ROLE clew LOGIN PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        settings |= {"max_connections": 200} | ({} if self._durable else {"fsync": "off", "full_page_writes": "off"})
        command = [find() / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._as)
        wait_for(self._answers)

    def stop(self):
        """As in a crash: it writes no checkpoint, and recovers from its log at the next start."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        self.process = None

    def url(self, database, user="clew"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def database(self):
        """The address of an empty one. It is used again afterwards, since making one copies hundreds of files."""
        if not self._spare:
            self._spare.append(f"store_{next(self._numbers)}")
            self.administer(f"CREATE DATABASE {self._spare[0]} OWNER clew")
        name = self._spare.pop()
        yield self.url(name)
        self.administer(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        query(self.url(name), "DROP SCHEMA IF EXISTS clew CASCADE")
        self._spare.append(name)

    @contextmanager
    def pooler(self, url, **settings):
        """The same address through a PgBouncer with these settings."""
        port = free_port()
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "plain", "auth_file": "users.txt"}
        (self.folder / "users.txt").write_text(f'"clew" "{PASSWORD}"\n')
        lines = ["[databases]", f"* = host=127.0.0.1 port={self.port}", "[pgbouncer]"]
        (self.folder / "pooler.ini").write_text("\n".join(lines + [f"{name} = {it}" for name, it in settings.items()]))

        def listens():
            assert process.poll() is None, "PgBouncer refused its settings"
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", port))

        with subprocess.Popen([find_pooler(), "-q", "pooler.ini"], cwd=self.folder, **self._as) as process:
            try:
                wait_for(listens)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def administer(self, statement):
        return query(self.url("postgres", "admin"), statement)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.administer("SELECT 1")
        except psycopg.OperationalError:
            return False


def query(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
