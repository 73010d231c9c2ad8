"""A model that loads when it is first needed, and whose absence is a notice rather than a failure."""

import threading
import time
from collections.abc import Callable
from typing import Generic, Literal, TypeVar

from clew.model.errors import Unavailable

T = TypeVar("T")
RETRY_SECONDS = 60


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
