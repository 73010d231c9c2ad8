"""The sources that are files: documents, ownership and code. They differ only in which files they take."""

from collections.abc import Iterator
from functools import partial

from clew.client.checkout import is_gone
from clew.client.sync.source import Job, Step, new_report


class _Files:
    name: str
    unit = "file(s)"
    formats: tuple[str | None, ...]

    def __init__(self, job: Job) -> None:
        tree, self._tree, self._mirror = job.tree, job.tree, job.tree.mirror
        self.report = new_report()
        self.report.counts["unchanged"] = sum(tree.unchanged[format] for format in self.formats)
        self._changed = [file for file in tree.changed if file.format in self.formats]
        self._gone = [key for key in tree.gone if self._mirror.stored[key]["format"] in self.formats]

    def waiting(self) -> int:
        return len(self._changed)

    def lag(self, since: float) -> int:
        news = (
            file.key in self._mirror.stored or is_gone(file.location) or file.location.lstat().st_ctime > since
            for file in self._changed
        )
        return sum(news) + len(self._gone)

    def steps(self) -> Iterator[Step]:
        files = (file for file in self._tree.newest_first if file.format in self.formats)
        for batch in self._mirror.batches(files, self.report, {}):
            yield Step(len(batch), partial(self._mirror.send, batch, self.report))

    def finish(self) -> None:
        self._mirror.drop(self._gone, self.report)


class Documents(_Files):
    name = "documents"
    formats = ("markdown", "text", "html", "pdf", "notebook", None)


class Owners(_Files):
    name = "owners"
    formats = ("owners",)


class Code(_Files):
    name = "code"
    formats = ("code",)
