"""Answering one hook event: the start of a session, a prompt, or the end of a reply."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from clew.agents import state
from clew.client.client import connect
from clew.client.profile import local_zone
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model import limits
from clew.model.config_toml import read_config
from clew.model.errors import InvalidInput

START, PROMPT, STOP = "SessionStart", "UserPromptSubmit", "Stop"
CURSOR_EVENTS = {"sessionStart": START, "beforeSubmitPrompt": PROMPT}
CONTEXT_KEPT = ("resume", "fork")
"""After any other start, the agent no longer has what was injected."""


class Preferences(NamedTuple):
    """The `hooks.*` settings, read without pydantic."""

    enabled: bool
    use_llm: bool
    deadline_seconds: float


def load_preferences(home: Path) -> Preferences:
    section = read_config(home).get("hooks", {})

    def value(name: str, default: object) -> str:
        return str(os.environ.get(f"CLEW_HOOKS__{name.upper()}") or section.get(name, default)).lower()

    truths = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
    try:
        seconds = float(value("deadline_seconds", limits.HOOK_SECONDS))
        if 0 < seconds <= limits.LONGEST_HOOK_SECONDS:
            return Preferences(truths[value("enabled", True)], truths[value("use_llm", False)], seconds)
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
        self.session = state.Session(home, self._session_id)
        self._texts: list[str] = []
        self.lock = threading.Lock()
        """Held to add an answer, and to print and save, so that the session's state says just what was printed."""

    def handle(self, preferences: Preferences, deadline: float) -> None:
        if self.name not in (START, PROMPT, STOP):
            return
        if self.name == START:
            if self._text("source") not in CONTEXT_KEPT:
                self.session.clear()
            self.session.unprimed = True
        client = connect("hook", self._home, folder=self._folder(), start_timeout=deadline - time.monotonic())
        project = client.project()
        about: Json = {"project": project, "session": client.profile.session or self._session_id}
        if self.name == STOP:
            exchange = self._exchange() | {"source": self._source, "injected": self.session.ever_injected()}
            client.call("capture", about | exchange)
            return

        def inject(**fields: Any) -> None:
            found = client.call("hook", about | fields | {"injected": self.session.injected, "timezone": local_zone()})
            with self.lock:
                self._texts.append(found["text"])
                self.session.add([item["id"] for item in found["items"]])
                self.session.unprimed = False

        if self.session.unprimed:
            inject()
        if self.name == PROMPT and (prompt := self._text("prompt")).strip():
            inject(prompt=shortened(prompt), route_by="auto" if preferences.use_llm else "rules")

    def output(self) -> str:
        text = "\n".join(filter(None, self._texts))
        if not text:
            return ""
        if self._for_cursor:
            return json.dumps({"additional_context": text} | ({"continue": True} if self.name == PROMPT else {}))
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})

    def save(self) -> None:
        if self._session_id and self.name in (START, PROMPT):
            self.session.save()
            state.announce(self._home, current_project(self._folder()).name, self._session_id)
            if self.name == START:
                state.prune(self._home)

    def _exchange(self) -> Json:
        from clew.agents.transcripts import last_exchange

        prompt, reply = last_exchange(Path(self._text("transcript_path")).expanduser())
        # The transcript may not have the reply yet when the event is sent.
        return {"prompt": shortened(prompt), "reply": shortened(self._text("last_assistant_message") or reply)}

    def _folder(self) -> Path:
        roots = self._fields.get("workspace_roots")
        return Path(self._text("cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "."))

    def _text(self, name: str) -> str:
        value = self._fields.get(name)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def shortened(text: str) -> str:
    """Its start and its end. The words at the cut go, since half of a secret would not be redacted."""
    if len(text) <= limits.PROMPT_CHARACTERS:
        return text
    half = limits.PROMPT_CHARACTERS // 2 - 1
    return "\n".join([*text[:half].rsplit(None, 1)[:-1], *text[-half:].split(None, 1)[1:]])
