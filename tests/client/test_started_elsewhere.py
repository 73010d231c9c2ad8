"""The project comes from where the client runs, never from where the daemon was started."""

from tests.support.processes import NO_MODELS_TOML, Cli, new_store


def test_one_daemon_files_each_clients_memories_under_that_clients_project(tmp_path):
    with new_store(tmp_path, NO_MODELS_TOML) as cli:
        for name in ("shop", "books"):
            (tmp_path / name).mkdir()
            inside = Cli(cli.home, tmp_path / name)
            assert inside.json("remember", "the port is 3000")["project"] == name
            assert [memory["project"] for memory in inside.json("list", "--project")["items"]] == [name]
        assert len(cli.daemons()) == 1
