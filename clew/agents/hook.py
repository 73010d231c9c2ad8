"""`clew-hook`: reads an agent's hook event on stdin, and prints the memories to add to its context.

It exits with 0 by its deadline whatever happens, since exit status 2 would erase the user's prompt. That is also why
it has no argument parser, and why the work runs in a thread that the main one can leave behind.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from clew.agents import events, state
from clew.client.profile import find_home
from clew.model import limits
from clew.model.errors import ClewError, InvalidInput

USAGE = """Usage: clew-hook [--source NAME] [--home FOLDER] < event.json

Reads a SessionStart, UserPromptSubmit or Stop event, and prints the memories to add to the agent's context.
`clew setup` installs it, and `clew doctor` shows its failures. It always exits with 0.

  --source NAME  The tool that captured exchanges are credited to. Default: claude-code.
  --home FOLDER  The store. Default: CLEW_HOME.
"""
PARTING_SECONDS = 0.3
"""Of the deadline, for Python's own start and for printing and saving at the end."""


class Run:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._started = time.monotonic()
        self._seconds = limits.HOOK_SECONDS
        self._settled = threading.Event()
        self._home: Path | None = None
        self._event: events.Event | None = None
        self._failure: str | None = None

    def finish(self) -> None:
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        self._settled.wait(self._deadline() - time.monotonic())
        worker.join(self._deadline() - time.monotonic())
        if worker.is_alive():
            awaited = "The daemon did not answer" if self._event else "No event arrived"
            self._failure = f"{awaited} within {self._seconds:g} seconds."
        if self._event:
            with self._event.lock:
                try:
                    if output := self._event.output():
                        print(output, flush=True)
                    self._event.save()
                    self._failure = self._failure or self._event.warning
                except OSError as error:
                    self._failure = self._failure or f"It could not write: {error}."
        if self._failure:
            during = self._event.name if self._event else "Start-up"
            state.note_failure(self._home or find_home(), during, self._failure)

    def _deadline(self) -> float:
        return self._started + max(self._seconds - PARTING_SECONDS, self._seconds / 2)

    def _work(self) -> None:
        try:
            options, unknown = _options(self._arguments)
            self._home = find_home(options.get("--home"))
            preferences = events.load_preferences(self._home)
            self._seconds = preferences.deadline_seconds
            self._settled.set()
            # Read even when it is not needed, or the agent would be writing to a closed pipe.
            raw = b"".join(iter(lambda: os.read(0, 1 << 20), b""))
            if not preferences.enabled:
                return
            if unknown:
                raise InvalidInput(f"It does not take {unknown!r}. Run `clew setup` again.")
            self._event = events.Event(raw, self._home, options.get("--source", "claude-code"))
            self._event.handle(preferences, self._deadline())
        except ClewError as error:
            self._failure = str(error)
        except Exception as error:  # not its message, which might quote the prompt
            self._failure = f"It failed unexpectedly ({type(error).__name__})."
        finally:
            self._settled.set()


def _options(arguments: list[str]) -> tuple[dict[str, str], str | None]:
    """The options, and the first argument that is not one."""
    options: dict[str, str] = {}
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name not in ("--source", "--home") or not (value := value if equals else next(rest, "")):
            return options, name
        options[name] = value
    return options, None


def main() -> NoReturn:
    with suppress(BaseException):
        if sys.argv[1:] in (["-h"], ["--help"]) or os.isatty(0):
            print(USAGE, end="", flush=True)
        else:
            Run(sys.argv[1:]).finish()
    os._exit(0)


if __name__ == "__main__":
    main()
