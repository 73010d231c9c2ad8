import shutil
import subprocess

import pytest

from clew.client.project import Project, current_project


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_worktrees_and_subfolders_belong_to_the_same_project(tmp_path):
    shop = tmp_path / "shop"
    (shop / "src" / "deep").mkdir(parents=True)
    git(shop, "init")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", tmp_path / "hotfix")
    git(tmp_path, "clone", "--bare", shop, tmp_path / "mirrors" / "shop.git")
    git(tmp_path / "mirrors" / "shop.git", "worktree", "add", tmp_path / "release")

    assert current_project(shop / "src" / "deep") == Project("shop", shop)
    assert current_project(tmp_path / "hotfix") == Project("shop", tmp_path / "hotfix")
    assert current_project(tmp_path / "release") == Project("shop", tmp_path / "release")


def test_outside_a_repository_the_folder_names_the_project(tmp_path):
    (tmp_path / "notes").mkdir()
    assert current_project(tmp_path / "notes") == Project("notes", None)
