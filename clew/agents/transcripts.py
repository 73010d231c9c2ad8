"""The last exchange in a transcript of Claude Code or Codex. Both are JSON Lines, and neither format is promised."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TAIL_BYTES = 16 * 1024 * 1024
_NOT_TYPED = re.compile(r"\s*(?:<(?:local-command|task-notification|bash-std)|\[Request interrupted)")


def last_exchange(path: Path) -> tuple[str, str]:
    """What the user last typed, and the agent's last words after it. Either is empty if it is not found."""
    reply = ""
    for entry in _newest_first(path):
        speaker, text = _said(entry)
        if speaker == "assistant":
            reply = reply or text
        elif speaker == "user" and text.strip() and not _NOT_TYPED.match(text):
            return text, reply
    return "", reply


def _newest_first(path: Path) -> Iterator[dict[str, Any]]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        lines = file.read().split(b"\n")
    for line in reversed(lines):
        try:
            entry = json.loads(line)
        except ValueError:  # the first line is cut, and the last may be half written
            continue
        if isinstance(entry, dict):
            yield entry


def _said(entry: dict[str, Any]) -> tuple[object, str]:
    """Tool calls, their results, subagents' turns and what hooks added are nobody's words."""
    payload, message = entry.get("payload"), entry.get("message")
    if entry.get("type") == "event_msg" and isinstance(payload, dict):
        speaker = {"user_message": "user", "agent_message": "assistant"}.get(str(payload.get("type")))
        return speaker, str(payload.get("message") or "")
    if not isinstance(message, dict) or any(entry.get(name) for name in ("isMeta", "isSidechain", "isCompactSummary")):
        return None, ""
    content = message.get("content")
    if isinstance(content, list):
        blocks = [block for block in content if isinstance(block, dict)]
        content = "\n".join(str(block.get("text", "")) for block in blocks if block.get("type") == "text")
        content = "" if any(block.get("type") == "tool_result" for block in blocks) else content
    return message.get("role") or entry.get("type"), content if isinstance(content, str) else ""
