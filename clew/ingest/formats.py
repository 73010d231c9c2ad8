"""Which format a document has, by its name. Free of pydantic, so that thin clients can use it."""

from pathlib import PurePosixPath

_ENDINGS = {
    "markdown": (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdc", ".md.erb", ".qmd", ".rmd"),
    "html": (".html", ".htm", ".xhtml"),
    "pdf": (".pdf",),
    "text": (".txt", ".text", ".rst", ".adoc", ".asciidoc", ".org"),
}
_PLAIN_NAMES = {"readme", "changelog", "changes", "contributing", "notes", "todo", "install", "faq", "news"}


def format_of(path: str) -> str | None:
    """None when the name does not say that the file is a document."""
    name = PurePosixPath(path).name.lower()
    if name in _PLAIN_NAMES:
        return "text"
    return next((found for found, endings in _ENDINGS.items() if name.endswith(endings)), None)
