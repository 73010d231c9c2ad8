import os
import subprocess

import pytest

from clew.client.ingesting import ingest_paths
from clew.model import limits
from tests.support.plain_calls import plain_call
from tests.support.repositories import Repo


@pytest.fixture
def send(make_engine):
    return plain_call(make_engine(embedding={"model": "none"}))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    root = write(tmp_path / "shop", {".git/HEAD": "ref: refs/heads/main", "README.md": "a", "docs/a.md": "a"})
    monkeypatch.chdir(root)
    return write(root, {"docs/ops/b.txt": "b", "docs2/c.md": "c"})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def stored(send, **request):
    return [f"{document['project']}:{document['path']}" for document in send("documents", request)["items"]]


def counts(report):
    return [report[outcome] for outcome in ("created", "updated", "unchanged", "removed")]


def test_a_document_is_found_by_search_with_its_place(engine, shop):
    send = plain_call(engine)
    write(shop, {"docs/mail.md": "# Mail\r\n\r\n## Retries\r\n\r\nInês retries the receipts.\r\n".encode("utf-16")})
    ingest_paths(send, ["docs/mail.md"], namespace="team", source="wiki", tags=["ops"])
    hit = send("search", {"query": "receipts", "namespaces": ["team"], "rerank": False})["results"][0]
    expected = {"text": "Inês retries the receipts.", "headings": ["Mail", "Retries"], "lines": [5, 5]}
    expected |= {"document": "docs/mail.md", "project": "shop", "source": "wiki", "tags": ["ops"]}
    assert {field: hit[field] for field in expected} == expected


def test_a_second_run_updates_and_drops_only_under_its_folder(send, shop, monkeypatch):
    seen = []
    assert counts(ingest_paths(send, [".", "docs"], on_progress=lambda *done: seen.append(done))) == [4, 0, 0, 0]
    assert seen[-1] == (4, 4)
    write(shop, {"docs/a.md": "changed", "docs/ spaced.md": "s"})
    for name in ("docs/ops/b.txt", "docs2/c.md", "README.md"):
        (shop / name).unlink()
    monkeypatch.chdir(shop / "docs")
    assert counts(ingest_paths(send, ["."])) == [1, 1, 0, 1]
    assert stored(send) == ["shop:README.md", "shop:docs/ spaced.md", "shop:docs/a.md", "shop:docs2/c.md"]


def test_nothing_is_dropped_unless_the_whole_folder_was_read(send, shop):
    ingest_paths(send, ["docs"])
    before = stored(send)
    (shop / "docs/ops/b.txt").unlink()

    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest_paths(send, ["docs"], on_progress=interrupt)
    ingest_paths(send, ["docs/**/*", "docs/a.md"])
    ingest_paths(send, ["docs"], project="other")
    (shop / "docs/broken.md").symlink_to("nowhere.md")
    assert "were kept" in ingest_paths(send, ["docs"])["notices"][-1]
    (shop / "docs").rename(shop / "moved")
    assert ingest_paths(send, ["docs"])["problems"][0]["path"] == "docs"
    assert stored(send, project="shop") == before


def test_a_file_that_is_now_ignored_goes_unless_it_was_named(send, shop):
    write(shop, {"docs/named.txt": "n", "docs/build/made.md": "m", "docs/drafts/plan.md": "p", ".gitignore": "build/"})
    ingest_paths(send, ["docs", "docs/named.txt", "docs/build"])
    write(shop, {".gitignore": "build/\n*.txt\ndrafts/"})
    assert counts(ingest_paths(send, ["docs"])) == [0, 0, 1, 2]
    assert stored(send) == ["shop:docs/a.md", "shop:docs/build/made.md", "shop:docs/named.txt"]


def test_every_gitignore_from_the_top_down_applies(send, shop):
    write(shop, {".gitignore": "\ufeffbuild/\r\n*.txt\r\n/a.md\r\n!\r\n", "docs/ops/.gitignore": "!b.txt\n/draft.md"})
    write(shop, dict.fromkeys(["docs/build/x.md", "docs/x.txt", "docs/ops/draft.md", "docs/node_modules/x.md"], "x"))
    write(shop, {"docs/draft.md": "x", "docs/local.md": "x", ".git/info/exclude": "local.md", "docs/logo.png": "x"})
    report = ingest_paths(send, ["docs"])
    assert stored(send) == ["shop:docs/a.md", "shop:docs/draft.md", "shop:docs/ops/b.txt"]
    assert any(".png" in notice for notice in report["notices"])
    assert counts(ingest_paths(send, ["docs/build", "docs/x.txt"])) == [2, 0, 0, 0]


def test_globs(send, shop):
    write(shop, {"docs/ops/run.py": "x", "docs/ops/deep.md": "x", "[draft].md": "x"})
    report = ingest_paths(send, ["doc*/*.md", "**/*.py", "[draft].md", "*.pdf"])
    assert stored(send) == ["shop:[draft].md", "shop:docs/a.md", "shop:docs/ops/run.py", "shop:docs2/c.md"]
    assert [problem["path"] for problem in report["problems"]] == ["*.pdf"]


def test_bad_files_are_reported_and_the_rest_kept(send, shop):
    write(shop, {"docs/binary.md": bytes(range(256)), "docs/big.md": "", "docs/torn.pdf": "%PDF-1.4"})
    os.truncate(shop / "docs/big.md", limits.DOCUMENT_BYTES + 1)
    os.mkfifo(shop / "docs/pipe.md")
    report = ingest_paths(send, ["docs", "missing.md"])
    causes = {"big.md": "20 MB", "binary.md": "not text", "pipe.md": "pipe", "torn.pdf": "PDF", "missing.md": "No such"}
    assert counts(report) == [2, 0, 0, 0]
    assert [problem["path"].removeprefix("docs/") for problem in report["problems"]] == list(causes)
    assert all(cause in problem["message"] for cause, problem in zip(causes.values(), report["problems"], strict=True))


def test_confluences_export_for_word_is_read_in_a_folder_and_words_own_file_is_not(send, shop):
    page = "Subject: Exported From Confluence\nMIME-Version: 1.0\nContent-Type: text/html\n"
    page += "Content-Transfer-Encoding: quoted-printable \n\n<p>Drain the quo= \nkka pool</p>"
    write(shop, {"wiki/Pool.doc": page, "wiki/Letter.doc": b"\xd0\xcf\x11\xe0" + bytes(600)})
    report = ingest_paths(send, ["wiki"])
    assert (counts(report), report["problems"]) == ([1, 0, 0, 0], [])
    assert [it["text"] for it in send("document", {"path": "wiki/Pool.doc", "project": "shop"})["passages"]] == [
        "Drain the quokka pool"
    ]


def test_links_neither_loop_nor_copy_nor_lead_out(send, shop, tmp_path):
    write(tmp_path, {"private.md": "x"})
    for name, target in {"loop": ".", "self": "self", "same.md": "a.md", "out.md": tmp_path / "private.md"}.items():
        (shop / "docs" / name).symlink_to(target)
    report = ingest_paths(send, ["docs"])
    assert stored(send) == ["shop:docs/a.md", "shop:docs/ops/b.txt"]
    assert any("out.md" in notice for notice in report["notices"])


def test_outside_a_repository_a_file_is_one_document_however_it_is_reached(send, shop, tmp_path):
    notes = write(tmp_path / "notes", {"a.md": "a", "old/b.md": "b"})
    ingest_paths(send, [notes])
    assert counts(ingest_paths(send, [notes / "old/b.md"])) == [0, 0, 1, 0]
    (notes / "a.md").unlink()
    ingest_paths(send, [notes])
    assert stored(send) == [f"notes:{notes}/old/b.md"]


def test_each_repository_in_a_folder_is_its_own_project(send, shop, tmp_path):
    write(tmp_path / "shop/vendor/lib", {".git/HEAD": "ref", "README.md": "lib", "old.md": "x"})
    ingest_paths(send, ["."])
    (shop / "vendor/lib/old.md").unlink()
    assert counts(ingest_paths(send, ["."])) == [0, 0, 5, 1]
    assert stored(send, project="lib") == ["lib:README.md"]


def test_no_git_is_left_running(send, tmp_path, monkeypatch):
    repo, started, start = Repo(tmp_path / "books"), [], subprocess.Popen
    repo.commit("Begin", {"a.md": "a"})
    monkeypatch.setattr("clew.client.blame.FEW_FILES", 0)
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **how: started.append(start(*args, **how)) or started[-1])
    assert counts(ingest_paths(send, [repo.root])) == [1, 0, 0, 0]
    assert {it.poll() is None for it in started} == {False}
