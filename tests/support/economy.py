"""A plugin that keeps the suite short. Most of its time would go to making stores and embedding the same texts."""

import gc
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest

from clew.encoders.cross_encoders import Reranker
from clew.encoders.embedder import LocalEmbedder

MEMORY_FOLDER = Path("/dev/shm")
ROOM_BYTES = 2 << 30
LONGEST_FIRST = (
    "test_processes.py",
    "test_examples.py",
    "test_ladybug.py",
    "test_daemon.py",
    "test_crashes.py",
    "test_openapi.py",
    "test_upgrade.py",
    "test_access.py",
    "test_mcp.py",
    "test_sync_shared.py",
    "test_faults.py",
)
SLOW_FILES = (
    *LONGEST_FIRST,
    *("test_agreement.py", "test_decisions_agree.py", "test_grants.py", "test_hook.py"),
    *("test_names.py", "test_sync.py", "test_damaged_files.py", "test_hook_faults.py", "test_started_elsewhere.py"),
)
SLOW_FOLDERS = ("dashboard", "examples", "real_agents", "replicas", "vectors")

_embedded_once = cache(LocalEmbedder._embed)
_read_once = cache(Reranker._read)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    gc.set_threshold(50_000, 20, 20)
    # For the workers and all that they start. OpenBLAS's spare threads spin on the cores that other tests need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    config.addinivalue_line("markers", "slow: left out of `make quick`")
    if not config.option.basetemp and memory_folder():
        folder = config.option.basetemp = tempfile.mkdtemp(prefix="clew-tests-", dir=MEMORY_FOLDER)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in SLOW_FILES or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")
    # Or one worker would end alone with a long file.
    items.sort(key=lambda item: item.path.name not in LONGEST_FIRST and item.path.parent.name != "dashboard")


@pytest.fixture(scope="module", autouse=True)
def each_text_is_read_once(request):
    """By the real models. The encoders' own tests check that they give the same result each time."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "encoders":
            patch.setattr(LocalEmbedder, "_embed", lambda model, text: _embedded_once(model, text).copy())
            patch.setattr(Reranker, "_read", lambda *given: _read_once(*given[:-1], tuple(given[-1])))
        yield


def memory_folder():
    """Stores are kept in memory, where there is room, since waiting for a disk checks nothing."""
    # Some tests also run programs from their folder.
    if not os.access(MEMORY_FOLDER, os.W_OK) or os.statvfs(MEMORY_FOLDER).f_flag & os.ST_NOEXEC:
        return None
    return MEMORY_FOLDER if shutil.disk_usage(MEMORY_FOLDER).free > ROOM_BYTES else None
