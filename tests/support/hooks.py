"""`clew-hook` as a real process, on events shaped as Claude Code sends them."""

import json
import os
import subprocess
import sys
import uuid

COMMAND = [sys.executable, "-m", "clew.agents.hook"]


class Agent:
    """One session. The deadline is long, so that a busy machine changes no result."""

    def __init__(self, home, folder, command=COMMAND, **variables):
        self.home, self.folder, self.command, self.session = home, folder, command, str(uuid.uuid4())
        self.variables = {"CLEW_HOME": str(home), "CLEW_HOOKS__DEADLINE_SECONDS": "100"} | variables

    def run(self, stdin, *arguments, **variables):
        """Its output, given that it exits with 0 and writes no error."""
        done = subprocess.run(
            [*self.command, *arguments],
            input=stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode(),
            env=os.environ | self.variables | variables,
            capture_output=True,
            timeout=150,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def event(self, name, **fields):
        common = {"session_id": self.session, "transcript_path": str(self.folder / "transcript.jsonl")}
        return common | {"cwd": str(self.folder), "permission_mode": "default", "hook_event_name": name} | fields

    def injected(self, event, **variables):
        output = self.run(event, **variables)
        if not output:
            return ""
        [(key, body)] = json.loads(output).items()
        assert (key, body["hookEventName"]) == ("hookSpecificOutput", event["hook_event_name"])
        assert 0 < len(body["additionalContext"]) <= 10_000
        return body["additionalContext"]

    def start(self, source="startup", **variables):
        return self.injected(self.event("SessionStart", source=source), **variables)

    def prompt(self, prompt, **variables):
        return self.injected(self.event("UserPromptSubmit", prompt=prompt), **variables)

    def stop(self, *transcript, **fields):
        (self.folder / "transcript.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in transcript))
        assert self.run(self.event("Stop", stop_hook_active=False, **fields)) == ""
