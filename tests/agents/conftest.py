import pytest


@pytest.fixture(autouse=True)
def no_agent_around(monkeypatch):
    """No test sees the developer's own agent, whose session may well be the one that runs the tests."""
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "CLAUDE_PROJECT_DIR",
        "CURSOR_PROJECT_DIR",
        "CLAUDE_CODE_SESSION_ID",
    ):
        monkeypatch.delenv(name, raising=False)
