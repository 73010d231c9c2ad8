"""`clew-hook`: reads an agent's hook event on stdin, and prints the memories to add to its context.

It exits with 0 by its deadline whatever happens, since exit status 2 would erase the user's prompt. That is also why
it has no argument parser, and why the work runs in a thread that the main one can leave behind.
"""

import json
import os
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from clew.agents import state
from clew.agents.tools import action_of, native
from clew.client.address import read_address
from clew.client.client import Client, connect
from clew.client.profile import find_home, local_zone
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model import limits
from clew.model.config_toml import read_config
from clew.model.errors import ClewError, InvalidInput
from clew.model.ids import short

START, PROMPT, TOOL, COMPACT, STOP = "SessionStart", "UserPromptSubmit", "PreToolUse", "PreCompact", "Stop"
CURSOR_EVENTS = {"sessionStart": START, "beforeSubmitPrompt": PROMPT, "postToolUse": TOOL, "preCompact": COMPACT}
"""Cursor takes text only after a tool, and starts no session after a compaction."""
CONTEXT_KEPT = ("resume", "fork")
"""After any other start, the agent no longer has what was injected."""
OUTPUT_BYTES = 9_500
"""Codex cuts the middle out of a hook's text at about 10,000 bytes, and Claude Code takes 10,000 characters."""
USAGE = """Usage: clew-hook [--source NAME] [--home FOLDER] < event.json

Reads a SessionStart, UserPromptSubmit, PreToolUse or Stop event, and prints the memories to add to the agent's context.
`clew setup` installs it, and `clew doctor` shows its failures. It always exits with 0.

  --source NAME  The tool that captured exchanges are credited to. Default: claude-code.
  --home FOLDER  The store. Default: CLEW_HOME.
"""
PARTING_SECONDS = 0.3
"""Of the deadline, for Python's own start and for printing and saving at the end."""
TOOL_SHARE = 1 / 3
"""How much of the deadline a tool call may wait."""
PAUSE_SECONDS = 30
"""After a failure, tool calls go without notes for this long, so that a server that is away does not delay each."""
GLANCE_SECONDS = 0.05


class Preferences(NamedTuple):
    """The `hooks.*` settings, read without pydantic."""

    enabled: bool
    use_llm: bool
    deadline_seconds: float
    sync: bool


def load_preferences(home: Path) -> Preferences:
    section = read_config(home).get("hooks", {})

    def value(name: str, default: object) -> str:
        return str(os.environ.get(f"CLEW_HOOKS__{name.upper()}") or section.get(name, default)).lower()

    truths = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
    try:
        seconds = float(value("deadline_seconds", limits.HOOK_SECONDS))
        if 0 < seconds <= limits.LONGEST_HOOK_SECONDS:
            enabled, use_llm, sync = value("enabled", True), value("use_llm", False), value("sync", True)
            return Preferences(truths[enabled], truths[use_llm], seconds, truths[sync])
    except (AttributeError, KeyError, ValueError):
        pass
    raise InvalidInput("A `hooks.*` setting is wrong. `clew config` says which.")


class Event:
    """Its output grows as answers arrive, so that the deadline can cut the work short and keep what there is."""

    def __init__(self, raw: bytes, home: Path, source: str) -> None:
        try:
            fields = json.loads(raw.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or not isinstance(fields.get("hook_event_name"), str):
            raise InvalidInput("Its input was not a hook event: a JSON object with a `hook_event_name`.")
        self._fields: Json = fields
        self._home, self._source = home, source
        self._for_cursor = fields["hook_event_name"] in CURSOR_EVENTS
        self.name = CURSOR_EVENTS.get(self._text("hook_event_name"), self._text("hook_event_name"))
        self._session_id = self._text("session_id") or self._text("conversation_id") or None
        self._session: state.SessionState | None = None
        """Set once this call has the session to itself."""
        self._blocks: list[list[str]] = []
        self._ids: list[str] = []
        self._project: str | None = None
        self.warning: str | None = None
        """What `doctor` should say, though the event was answered."""
        self.lock = threading.Lock()
        """Held to add an answer, and to print and save, so that the session's state says just what was printed."""

    def handle(self, preferences: Preferences, deadline: float) -> None:
        # Cursor runs Claude Code's hooks as well as its own.
        in_cursor = self._for_cursor or "cursor_version" in self._fields
        if self.name == TOOL and in_cursor == self._for_cursor:
            self._before_tool()
        elif self.name == COMPACT and self._for_cursor:
            self._take_session().clear()
        elif self.name in (START, PROMPT, STOP) and (
            not (in_cursor and self._session_id) or state.claim(self._home, self._session_id, self._source)
        ):
            self._converse(preferences, deadline)

    def _converse(self, preferences: Preferences, deadline: float) -> None:
        from clew.ingest.sessions.transcripts import last_turn, shortened

        session = self._take_session()
        if self.name == START:
            if self._text("source") not in CONTEXT_KEPT:
                session.clear()
            session.unprimed = True
        client = connect("hook", self._home, folder=self._folder(), start_timeout=deadline - time.monotonic())
        if self.name == START and preferences.sync:
            from clew.client.sync.following import catch_up_in_background

            catch_up_in_background(self._home, client.profile.url, self._folder())
        self._project = client.project()
        if self.name == STOP:
            turn = last_turn(Path(self._text("transcript_path")).expanduser())
            # The transcript may not have the reply yet when the event is sent.
            turn.reply = self._text("last_assistant_message") or turn.reply
            exchange = {"prompt": shortened(turn.prompt), "reply": shortened(turn.own_reply()), "source": self._source}
            client.call("capture", self._about(client) | exchange | {"injected": session.ever_injected()})
            return
        if session.unprimed:
            self._inject(client, session)
        if self.name == PROMPT and (prompt := self._text("prompt")).strip():
            self._inject(client, session, prompt=shortened(prompt), route_by="auto" if preferences.use_llm else "rules")

    def _before_tool(self) -> None:
        given = self._fields.get("tool_input")
        action = action_of(self._text("tool_name"), given, self._folder()) if isinstance(given, dict) else None
        if action is None or state.failed_lately(self._home, TOOL, PAUSE_SECONDS):
            return
        client = connect("hook", self._home, folder=action.folder, start=False)
        if client.profile.url or read_address(self._home):
            self._project = client.project()
            self._inject(client, self._take_session(), files=action.files, command=action.command)

    def _take_session(self) -> state.SessionState:
        """A subagent has a context of its own, which holds nothing that its parent was given."""
        key = self._session_id and f"{self._session_id} {self._text('agent_id')}".strip()
        self._session = state.SessionState(self._home, key)
        return self._session

    def _about(self, client: Client) -> Json:
        return {"project": self._project, "session": client.profile.session or self._session_id}

    def _inject(self, client: Client, session: state.SessionState, **cue: Any) -> None:
        injected = [*session.injected, *self._ids][-limits.BATCH_ITEMS :]
        found = client.call("hook", self._about(client) | cue | {"injected": injected, "timezone": local_zone()})
        with self.lock:
            self._blocks.append(found["text"].splitlines())
            self._ids += [item["id"] for item in found["items"]]
            session.unprimed = session.unprimed and bool(cue)
            if self.name != TOOL:
                self.warning = next((it for it in found["notices"] if it.startswith("also_read")), None)

    def output(self) -> str:
        text = fitted(self._blocks)
        if not text:
            return ""
        if self._for_cursor:
            return json.dumps({"additional_context": text} | ({"continue": True} if self.name == PROMPT else {}))
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})

    def save(self) -> None:
        if not (self._session_id and self._session) or self.name == STOP or (self.name == TOOL and not self._ids):
            return
        printed = fitted(self._blocks)
        self._session.add([id for id in self._ids if re.search(rf"-\d\d, {short(id)}", printed)])
        self._session.save()
        if self.name in (START, PROMPT):
            state.announce(self._home, self._project or current_project(self._folder()).name, self._session_id)
        if self.name == START:
            state.prune(self._home)

    def _folder(self) -> Path:
        roots = self._fields.get("workspace_roots")
        return Path(native(self._text("cwd") or (str(roots[0]) if isinstance(roots, list) and roots else ".")))

    def _text(self, name: str) -> str:
        value = self._fields.get(name)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def fitted(blocks: list[list[str]]) -> str:
    """The blocks' lines as one text. While it is too long, the longest block loses its last entry."""
    blocks = [list(block) for block in blocks if block]
    while len((text := "\n".join(map("\n".join, blocks))).encode(errors="replace")) > OUTPUT_BYTES:
        longest = max(blocks, key=len)
        del longest[-2]
        while len(longest) > 2 and not longest[-2].startswith("- "):  # a heading with nothing under it
            del longest[-2]
        blocks = [block for block in blocks if len(block) > 2]
    return text


class Run:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._started = time.monotonic()
        self._seconds = limits.HOOK_SECONDS
        self._home: Path | None = None
        self._event: Event | None = None
        self._failure: str | None = None

    def finish(self) -> None:
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        # The settings and the event, which the worker reads, move the deadline.
        while worker.is_alive() and (left := self._deadline() - time.monotonic()) > 0:
            worker.join(min(left, GLANCE_SECONDS))
        if worker.is_alive():
            awaited = "The daemon did not answer" if self._event else "No event arrived"
            self._failure = f"{awaited} within {self._seconds:.3g} seconds."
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
            preferences = load_preferences(self._home)
            self._seconds = preferences.deadline_seconds
            # Read even when it is not needed, or the agent would be writing to a closed pipe.
            raw = b"".join(iter(lambda: os.read(0, 1 << 20), b""))
            if not preferences.enabled:
                return
            if unknown:
                raise InvalidInput(f"It does not take {unknown!r}. Run `clew setup` again.")
            self._event = Event(raw, self._home, options.get("--source", "claude-code"))
            self._seconds *= TOOL_SHARE if self._event.name == TOOL else 1
            self._event.handle(preferences, self._deadline())
        except ClewError as error:
            self._failure = str(error)
        except Exception as error:  # not its message, which might quote the prompt
            self._failure = f"It failed unexpectedly ({type(error).__name__})."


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
