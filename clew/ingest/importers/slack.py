"""Slack's export: a folder for each channel, with a file for each day, beside `users.json` and `channels.json`.

It may be a zip archive, of which nothing is unpacked to disk.
"""

import json
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, cast
from unicodedata import normalize

from clew.ingest.fields import SNAPSHOT, Fields
from clew.ingest.rows import File, Row, objects_in
from clew.model.errors import InvalidInput, LimitExceeded
from clew.model.limits import NAME_CHARACTERS
from clew.text.decoding import Notify, decode

ARCHIVE_BYTES = 1024**3
ARCHIVE_FILE_BYTES = 128 * 1024**2
ARCHIVE_FILES = 500_000
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
"""What reading one of the files may raise. An encrypted one raises RuntimeError."""
_DAY_FILE = re.compile(r"(?:^|/)[^/]+/\d{4}-\d\d-\d\d\.json$")


def files_in(export: Path) -> Iterator[File]:
    """Each channel's day files, in order. In a folder, links are not followed."""
    if export.is_dir():
        found = (file for depth in range(4) for file in export.glob("*/" * depth + "*.json"))
        yield from sorted(file for file in found if _DAY_FILE.search(file.as_posix()) and file.resolve() == file)
        return
    try:
        archive = zipfile.ZipFile(export)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InvalidInput("This archive or spreadsheet is damaged or incomplete. Download it again.") from None
    with archive:
        _check_size(archive.infolist())
        names = sorted({name for name in archive.namelist() if _DAY_FILE.search(name) and "__MACOSX/" not in name})
        yield from (zipfile.Path(archive, name) for name in names)


def _check_size(members: list[zipfile.ZipInfo]) -> None:
    """An archive may lie about a size, but zipfile reads no more than is declared."""
    sizes = [member.file_size for member in members]
    if sum(sizes) > ARCHIVE_BYTES or max(sizes, default=0) > ARCHIVE_FILE_BYTES or len(sizes) > ARCHIVE_FILES:
        raise LimitExceeded(
            f"This archive unpacks to {sum(sizes) // 1024**2:,} MB in {len(sizes):,} file(s). "
            f"The limit is 1 GB in all, 128 MB for one file, and {ARCHIVE_FILES:,} files. "
            "If you trust it, unpack it and import the folder."
        )


@lru_cache(maxsize=1)
def _in_an_export(file: File) -> bool:
    folder = cast(File, file.parent)
    if not _DAY_FILE.search(f"{folder.name}/{file.name}"):
        return False
    export = cast(File, folder.parent)
    return any((export / name).is_file() for name in _LISTS)


def is_message(row: Row) -> bool:
    """Whatever its fields are. Read as a plain note, a damaged message would not be known as private."""
    return row.file is not None and _in_an_export(row.file)


def thread_start(thread: str | None) -> datetime | None:
    """When the message was sent that a thread of replies is named after."""
    ts = re.fullmatch(r"slack:.*:(\d{1,10}\.\d+)", thread or "")
    return datetime.fromtimestamp(float(ts[1]), UTC) if ts else None


_EVENT = re.compile(
    r"(?:channel|group)_(?:join|leave|(?:un)?archive|name|convert\w*)|bot_(?:add|remove|enable|disable)|(?:un)?pinned_item"
    r"|tombstone|message_(?:changed|deleted)|reminder_add|huddle_thread|sh_room_created|joiner_notification\w*"
)
_MARKUP = re.compile(r"<([^<>|]++)(?:\|([^<>]*+))?>")
_PEOPLE = ("users.json", "org_users.json")
_PRIVATE_LISTS = ("groups.json", "dms.json", "mpims.json")
_LISTS = (*_PEOPLE, "channels.json", *_PRIVATE_LISTS)
_PRIVATE_NAME = re.compile(r"D[A-Z0-9]{8,}|mpdm-.*")
"""Slack names the folder of a direct message by its id, and that of a group's by its members."""
_DEEPEST_FORWARD = 5
_DEEPEST_BLOCK = 10


@dataclass
class _Channels:
    """What an export's lists say of its folders."""

    public: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)
    ids: dict[str, str] = field(default_factory=dict)
    damaged: bool = False
    """A list of private conversations cannot be read, so any folder may be on it."""

    def is_private(self, folder: str) -> bool:
        """Slack lists every public channel, so a folder that is on no list is private too."""
        name = _folded(folder)
        unlisted = name not in self.public and bool(self.public or self.damaged or _PRIVATE_NAME.fullmatch(folder))
        return unlisted or name in self.private


@dataclass
class Slack:
    notify: Notify
    private: bool
    """Whether private conversations are kept."""
    _names: dict[str, str] = field(default_factory=dict)
    """Of people and channels, by id."""
    _exports: dict[str, _Channels] = field(default_factory=dict)
    _left_out: Counter[str] = field(default_factory=Counter)
    """How many messages of each private conversation."""

    def claims(self, fields: Fields) -> bool:
        return "ts" in fields and (fields.get("type") == "message" or "subtype" in fields) and "ref" not in fields

    def memories(self, row: Row) -> list[Fields]:
        message, ts = row.fields, str(row.fields.get("ts", ""))
        folder = row.file and cast(File, row.file.parent)
        channel = _repaired(folder.name) if folder else str(message.get("channel") or "slack")
        channels = self._channels(cast(File, folder.parent)) if folder else _Channels()
        if channels.is_private(channel) or message.get("channel_type") in ("im", "mpim", "group"):
            if not self.private:
                self._left_out[channel] += 1
                return []
            self.notify("This export has private conversations. Whoever may read the namespace can now find them.")
        author = self._author(message)
        if _EVENT.fullmatch(str(message.get("subtype"))) or not (text := self._text(message)):
            return []
        try:
            sent = datetime.fromtimestamp(float(ts), UTC)
        except (ValueError, OverflowError, OSError):
            raise ValueError(f"`ts` {ts[:40]!r} is not a time. Correct it, or remove the message.") from None
        metadata: Fields = {"channel": channel} | ({"bot": True} if message.get("bot_id") else {})
        ids = {"channel_id": id} if (id := channels.ids.get(_folded(channel))) else {}
        shared = [it for it in objects_in(message.get("attachments")) if it.get("is_share")]
        if len(shared) == 1 and not message.get("text") and (writer := self._writer(shared[0])):
            author, metadata["forwarded_by"] = writer, author
        memory: Fields = {
            "ref": f"slack:{channel}:{ts}",
            "text": text,
            "author": author,
            "created_at": sent.isoformat(),
        }
        # Outside its threads, what a channel says in one day is one conversation.
        thread = f"slack:{channel}:{message.get('thread_ts') or sent.date()}"
        edited = message.get("edited")
        snapshot: Fields = {
            "changed_at": (edited.get("ts") if isinstance(edited, dict) else None) or memory["created_at"],
            "opened_at": memory["created_at"],
            "guessed": ["author"] * (author == message.get("user")),
            # A channel can be renamed, and then its messages are known by its id and their times.
            "subject": {"ref": memory["ref"], "name": text[:NAME_CHARACTERS], "ids": ids, "found_by": "created_at"},
        }
        memory |= {"thread": thread, "tags": [channel], "source": "slack", "metadata": metadata | ids}
        return [memory | {SNAPSHOT: snapshot}]

    def cut_short(self, rows: int) -> str | None:
        notice = (
            f"Left out {self._left_out.total():,} message(s) of {len(self._left_out):,} private conversation(s). "
            "--private imports them, for everyone who may read the namespace."
        )
        return notice if self._left_out else None

    def _channels(self, export: File) -> _Channels:
        if str(export) not in self._exports:
            channels = self._exports[str(export)] = _Channels()
            for name in _LISTS:
                entries = self._entries(export / name)
                channels.damaged |= entries is None and name in _PRIVATE_LISTS
                for entry in entries or ():
                    self._names[str(entry.get("id"))] = _name(entry.get("profile")) or _name(entry)
                    folders = {_folded(str(entry[key])) for key in ("name", "id") if entry.get(key)}
                    if name not in _PEOPLE and entry.get("id"):
                        channels.ids |= dict.fromkeys(folders, str(entry["id"]))
                    if name in _PRIVATE_LISTS or any(map(entry.get, ("is_private", "is_im", "is_mpim"))):
                        channels.private |= folders
                    elif name not in _PEOPLE:
                        channels.public |= folders
        return self._exports[str(export)]

    def _entries(self, file: File) -> list[Fields] | None:
        if not file.is_file():
            return []
        with suppress(ValueError, RecursionError, *UNREADABLE):
            if isinstance(entries := json.loads(decode(file.read_bytes(), self.notify)), list):
                return objects_in(entries)
        self.notify(f"{file.name} cannot be read, so some ids were kept in place of names. Export it again.")
        return None

    def _author(self, message: Fields) -> str | None:
        user = str(message.get("user") or "")
        if user and not self._names.get(user):
            self._names[user] = _name(message.get("user_profile"))
        name = self._names.get(user) or str(message.get("username") or "") or _name(message.get("bot_profile"))
        return name or user or None

    def _writer(self, shared: Fields) -> str:
        id = str(shared.get("author_id") or "")
        return self._names.get(id) or str(shared.get("author_name") or shared.get("author_subname") or id)

    def _text(self, message: Fields, depth: int = 0) -> str:
        """An integration's `text` often only sums up its blocks, and a message with a file may have no words."""
        text = self._marked_up(message.get("text"))
        blocks = objects_in(message.get("blocks"))
        # What a person types is there twice: as `text`, and as rich text.
        blocks = [it for it in blocks if it.get("type") != "rich_text" or not text or message.get("bot_id")]
        parts = [self._shown(block) for block in blocks]
        for attached in objects_in(message.get("attachments")):
            if attached.get("is_share"):
                parts.append(self._forwarded(attached, depth))
            elif not attached.keys() & {"from_url", "original_url"}:  # A link's preview is not what anyone said.
                parts += self._attached(attached)
        parts += [f"[file: {name}]" for file in objects_in(message.get("files")) if (name := file.get("name"))]
        said = _words(text)
        return "\n".join(filter(None, [text, *(part for part in parts if _words(part) not in said)]))

    def _forwarded(self, shared: Fields, depth: int) -> str:
        inner = shared.get("message")
        original = (inner if isinstance(inner, dict) else {}) | shared
        text = self._text(original, depth + 1) if depth < _DEEPEST_FORWARD else ""
        text = "\n".join(filter(None, [self._marked_up(shared.get("title")), text]))
        text = text or self._marked_up(shared.get("fallback"))
        return text and f"Forwarded from {self._writer(shared) or 'someone else'}:\n" + re.sub("(?m)^", "> ", text)

    def _attached(self, attached: Fields) -> list[str]:
        parts = [self._marked_up(attached.get(name)) for name in ("pretext", "author_name", "title", "text")]
        for each in objects_in(attached.get("fields")):
            parts.append(": ".join(filter(None, (self._marked_up(each.get(name)) for name in ("title", "value")))))
        parts += map(self._shown, objects_in(attached.get("blocks")))
        parts = parts if any(parts) else [self._marked_up(attached.get("fallback"))]
        return [*parts, self._marked_up(attached.get("footer"))]

    def _shown(self, element: Any, depth: int = 0) -> str:
        """The words of a block or of what is in it. Buttons, menus and pictures say nothing."""
        if isinstance(element, list) and depth < _DEEPEST_BLOCK:  # a table's row
            return " | ".join(self._shown(cell, depth + 1) for cell in element)
        if not isinstance(element, dict) or depth >= _DEEPEST_BLOCK or element.get("type") in ("actions", "input"):
            return ""
        kind, text = str(element.get("type")), element.get("text")
        if kind in ("user", "channel"):
            return self._marked_up(f"<{'@' if kind == 'user' else '#'}{element.get(f'{kind}_id')}>")
        if kind == "link":
            return f"{text} ({element.get('url')})" if text else str(element.get("url") or "")
        if isinstance(text, str):
            return text if kind in ("text", "raw_text", "markdown") else self._marked_up(text)
        inside = [text, *(it for key in ("fields", "elements", "rows") for it in _listed(element.get(key)))]
        joint = "" if kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted") else "\n"
        return joint.join(filter(None, (self._shown(each, depth + 1) for each in inside))).strip()

    def _marked_up(self, value: Any) -> str:
        text = _MARKUP.sub(self._plain, "" if value is None else str(value))
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    def _plain(self, markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target[0] in "@#":
            return target[0] + (self._names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if not label and ":" not in target:  # no link, but brackets that a bot did not escape
            return markup[0]
        return label if label and target.endswith(label) else f"{label} ({target})" if label else target


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text), ""])


def _folded(name: str) -> str:
    """A file system may change the case or the accents of a folder's name."""
    return normalize("NFC", name).strip().casefold()


def _name(profile: Any) -> str:
    names = map(profile.get, ("real_name", "display_name", "name")) if isinstance(profile, dict) else ()
    return str(next(filter(None, names), ""))


def _repaired(name: str) -> str:
    """Slack's zip does not say that its names are UTF-8, so they are read as DOS text."""
    with suppress(UnicodeError):
        return name.encode("cp437").decode()
    return name
