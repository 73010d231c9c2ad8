"""A namespace to search in, for tests of ranking."""

import itertools

_numbers = itertools.count()


class Shelf:
    """One namespace of a shared store with the real models. Searches are not reranked unless they ask for it."""

    def __init__(self, store):
        self.store, self.namespace = store, f"shelf-{next(_numbers)}"

    def add(self, *items, **fields):
        records = [{"text": item} if isinstance(item, str) else item for item in items]
        records = [{"namespace": self.namespace, **fields, **record} for record in records]
        return self.store("remember_many", items=records).items

    def document(self, path, content):
        self.store("save_document", path=path, content=content, namespace=self.namespace, project="site")

    def search(self, query, **options):
        return self.store("search", query=query, namespaces=[self.namespace], **options)

    def texts(self, query, **options):
        return [hit.text for hit in self.search(query, **options).results]
