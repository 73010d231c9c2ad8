"""An ingested file, and the chunks that it is cut into."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from clew.model.base import Label, Namespace, Paged, Request, Response
from clew.model.memories import Outcome

DocumentFormat = Literal["markdown", "text", "html", "pdf"]


class NewDocument(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"path": "docs/mail.md", "content": "# Mail\n\nherald sends the receipts."}]}
    )

    path: Label
    """Its path within the project. With namespace and project, this identifies it."""
    content: str
    """The text; for a PDF, the file in base64."""
    format: DocumentFormat | None = None
    """Default: by the path's ending."""
    namespace: Namespace | None = None
    project: Label | None = None
    source: Label | None = None
    tags: list[Label] = Field([], max_length=100)
    extract: bool = False
    """Also distil facts and relations from each chunk with the configured language model."""


class Chunk(Response):
    text: str
    headings: list[str] = Field(default_factory=list)
    lines: tuple[int, int]
    """The first and last line, counted from 1."""
    links: list[str] = Field(default_factory=list)
    """The documents that it links to, as paths within the project, or as `[[name]]`."""
    details: str | None = None
    """On a document's first chunk: the file's name and fields, by which it is found too."""


class Outline(Response):
    title: str
    chunks: list[Chunk]
    fields: dict[str, str | int | float | bool | list[str | int | float | bool]] = Field(default_factory=dict)
    """What the file says of itself, as in front matter."""
    tags: list[str] = Field(default_factory=list)


class Document(Response):
    path: str
    namespace: str
    project: str | None = None
    title: str
    chunks: int
    updated_at: datetime


class SavedDocument(Document):
    outcome: Outcome
    extracted: int = 0
    notices: list[str] = Field(default_factory=list)


class ListDocuments(Paged):
    namespace: Namespace | None = None
    project: Label | None = None
    """Default: all projects."""


class ForgetDocument(Request):
    path: Label
    namespace: Namespace | None = None
    project: Label | None = None
    purge: bool = False
