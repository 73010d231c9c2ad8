"""The words that a family of embedders was trained to see before a query and before a passage.

Most state them only on their model cards, and no server adds them.
"""

import re

SEARCHING = "Represent this sentence for searching relevant passages: "
INSTRUCTED = "Instruct: Given a question, retrieve passages that answer it\nQuery: "
FAMILIES = (
    (r"nomic-embed-text", "search_query: ", "search_document: "),
    (r"embeddinggemma", "task: search result | query: ", "title: none | text: "),
    (r"qwen3-embedding|\be5[-_].*instruct", INSTRUCTED, ""),
    (r"\be5[-_]", "query: ", "passage: "),
    (r"arctic-embed(?:2|.*-v2)", "query: ", ""),
    (r"arctic-embed|mxbai-embed-large|bge-.*-en|bge-large(?::|$)", SEARCHING, ""),
)


def usual_prefixes(name: str) -> tuple[str, str]:
    """For a query, and for a passage."""
    return next(((query, passage) for family, query, passage in FAMILIES if re.search(family, name.lower())), ("", ""))
