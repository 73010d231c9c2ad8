"""Finding a model's files, and loading it when it is first needed. Its absence is a notice rather than a failure."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from clew.model.errors import Unavailable

GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx")
FULL_GRAPHS = ("onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"
DESCRIPTIONS = (
    "config.json",
    "tokenizer.json",
    "modules.json",
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
)
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
# A mirror may answer 403 for a file that it does not have, and the hub 401 for a model that does not exist.
ABSENT = (401, 403, 404)
T = TypeVar("T")
RETRY_SECONDS = 60


def cache_folder() -> Path:
    return user_cache_path("clew") / "models"


def local_folder(name: str) -> Path | None:
    """The model's folder, if it needs no download."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111  (Path's own raises for a user that does not exist)
    if folder.is_dir():
        return folder
    pointer = _pointer(name)
    if pointer.exists():
        folder = Path(pointer.read_text())
        if _is_whole(folder):
            return folder
    return None


def will_download(name: str) -> bool:
    """Whether loading this model means fetching its weights."""
    if local_folder(name) or not HUB_NAME.fullmatch(name):
        return False
    from huggingface_hub import constants

    return not constants.HF_HUB_OFFLINE and not _in_hub_cache(name)


def model_folder(name: str) -> Path:
    folder = local_folder(name) or _download(name)
    if not (folder / "tokenizer.json").exists():
        raise Unavailable("it has no tokenizer.json")
    return folder


def read_json(folder: Path, name: str) -> dict[str, Any]:
    path = folder / name
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}


def onnx_graph(folder: Path) -> Path:
    """The fastest graph to be had: a published int8 one, one built from BERT weights, or a published fp32 one."""
    if graph := _first(folder, GRAPHS):
        return graph
    if (folder / WEIGHTS).exists() and _is_convertible(folder):
        return _converted(folder)
    if graph := _first(folder, FULL_GRAPHS):
        return graph
    raise Unavailable(f"it has neither an ONNX graph nor BERT weights in {WEIGHTS}")


def _is_convertible(folder: Path) -> bool:
    return bool(read_json(folder, "config.json").get("model_type") == "bert")


def _first(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


def _is_whole(folder: Path) -> bool:
    """The weights are fetched last, so a download that has them has the rest."""
    return (folder / "tokenizer.json").exists() and _first(folder, (*GRAPHS, WEIGHTS, *FULL_GRAPHS)) is not None


def _pointer(name: str) -> Path:
    """Names the folder of a finished download, so that later starts need neither the hub nor its library."""
    return cache_folder() / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.path"


def _in_hub_cache(name: str) -> Path | None:
    """Another program may have downloaded it, or the hub's cache was copied to a machine with no network."""
    from huggingface_hub import constants

    model = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    main = model / "refs" / "main"
    folder = model / "snapshots" / main.read_text().strip() if main.exists() else None
    return folder if folder and _is_whole(folder) else None


def _download(name: str) -> Path:
    if not HUB_NAME.fullmatch(name):
        raise Unavailable("there is no such folder")
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    try:
        config = _fetch(name, DESCRIPTIONS[0])
        if config is None:
            raise Unavailable("there is no such folder, and the hub has no public model of that name")
        folder = config.parent
        for file in DESCRIPTIONS[1:]:
            _fetch(name, file)
        bert = _is_convertible(folder)
        if not any(_fetch(name, file) for file in (*GRAPHS, *([WEIGHTS] if bert else []), *FULL_GRAPHS)):
            raise Unavailable(f"the hub has neither an ONNX graph nor BERT weights in {WEIGHTS} for it")
    except ConnectionError:
        if cached := _in_hub_cache(name):
            return cached
        raise Unavailable("it is not on this machine yet, and the hub cannot be reached") from None
    cache_folder().mkdir(parents=True, exist_ok=True)
    _pointer(name).write_text(str(folder))
    return folder


def _fetch(name: str, file: str) -> Path | None:
    """None only if the hub says so. Taking an outage for that would leave a model without its pooling for good."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        return Path(hf_hub_download(name, file))
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError) and answer.response.status_code in ABSENT:
            return None
        raise ConnectionError from error


def _converted(folder: Path) -> Path:
    weights = (folder / WEIGHTS).resolve()
    key = f"2:{weights}:{weights.stat().st_size}:{weights.stat().st_mtime_ns}"
    graph = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.onnx"
    if graph.exists():
        return graph
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(graph.with_suffix(".lock")):
        if not graph.exists():
            # In a process of its own, so that the daemon does not keep the converter's memory.
            command = [sys.executable, "-P", "-m", "clew.encoders.bert", str(folder), str(graph)]
            done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
                raise Unavailable(f"its weights could not be converted: {cause}")
    return graph


class LazyModel(Generic[T]):
    def __init__(self, setting: str, name: str, load: Callable[[], T]) -> None:
        self.setting, self.name = setting, name
        self.problem: str | None = None
        self._load = load
        self._model: T | None = None
        self._lock = threading.Lock()
        self._retry_at = 0.0

    @property
    def state(self) -> Literal["ready", "unavailable", "loading", "unloaded"]:
        if self._model is not None:
            return "ready"
        return "unavailable" if self.problem else "loading" if self._lock.locked() else "unloaded"

    def get(self, *, retry: bool = False) -> T:
        """Only the first attempt makes callers wait, unless they ask to `retry`. Later ones run in the background."""
        if self._model is None:
            if self.problem is None or retry:
                self._attempt()
            elif time.monotonic() > self._retry_at:
                self._retry_at = time.monotonic() + RETRY_SECONDS
                threading.Thread(target=self._attempt, daemon=True).start()
        if self._model is None:
            raise Unavailable(self.problem)
        return self._model

    def _attempt(self) -> None:
        failed_before = self._retry_at
        with self._lock:
            if self._model is not None or self._retry_at != failed_before:
                return
            try:
                self._model = self._load()
                self.problem = None
            except Exception as error:  # the hub, ONNX Runtime and tokenizers share no narrower class
                cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
                self.problem = (
                    f"The model {self.name} could not be loaded ({cause}). Check `{self.setting}` and the network."
                )
                self._retry_at = time.monotonic() + RETRY_SECONDS
