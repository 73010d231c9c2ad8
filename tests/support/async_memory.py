"""Writes `AsyncMemory` from `Memory`. After changing that class, run `python -m tests.support.async_memory`."""

import ast
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "clew/client/memory.py"
TARGET = SOURCE.with_name("async_memory.py")
HEADER = '''"""The Python API for asyncio. Do not edit: `python -m tests.support.async_memory` generates it."""

import asyncio
from collections.abc import AsyncIterator

from clew.client.async_base import AsyncBase, in_threads
from clew.client.memory import AnyPath, open
'''
CLASS = '''class AsyncMemory(AsyncBase):
    """A store, with the methods of `Memory`, for one event loop."""
'''
OPEN_DOC = (
    '''    """As `clew.open`. Nothing is sent until the first call, but an embedded store is opened here and now."""'''
)


def passed_on(function):
    """Its parameters as the arguments of a call."""
    given = function.args
    names = [it.arg for it in (*given.posonlyargs, *given.args) if it.arg != "self"]
    names += [f"*{given.vararg.arg}"] if given.vararg else []
    names += [f"{it.arg}={it.arg}" for it in given.kwonlyargs]
    return ", ".join(names + ([f"**{given.kwarg.arg}"] if given.kwarg else []))


def parts_of(function, lines):
    """The signature with the docstring, and the rest."""
    first = function.body[1 if ast.get_docstring(function) else 0].lineno - 1
    return "".join(lines[function.lineno - 1 : first]), "".join(lines[first : function.end_lineno])


def converted(method, lines):
    head, body = parts_of(method, lines)
    streams = "-> Iterator[" in head
    if re.search(r"^ +from clew|self\.client\.backup", body, re.M):  # it works with this machine's files
        blocking, arguments = f"self._blocking.{method.name}", passed_on(method)
        call = (
            f"in_threads({blocking}({arguments}))" if streams else f"await asyncio.to_thread({blocking}, {arguments})"
        )
        body = f"        return {call.replace(', )', ')')}\n"
    elif streams:
        body = re.sub(r"map\(([\w.]+), (.*)\)\n", r"(\1(item) async for item in \2)\n", body)
        body = body.replace("self.client.stream(", "self._stream(")
    else:
        body = re.sub(r"\bself\.(?=\w+\()", "await self.", body.replace("self.client.call(", "self._call("))
    return (
        head.replace("-> Iterator[", "-> AsyncIterator[") if streams else head.replace("def ", "async def ", 1)
    ) + body


def generated():
    text = SOURCE.read_text(encoding="utf-8")
    lines, top = text.splitlines(keepends=True), ast.parse(text).body
    opener, memory = (next(it for it in top if getattr(it, "name", "") == name) for name in ("open", "Memory"))
    imports = [ast.unparse(it) for it in top if isinstance(it, ast.Import | ast.ImportFrom)]
    signature = "".join(lines[opener.lineno - 1 : opener.body[0].lineno - 1])
    methods = [it for it in memory.body if isinstance(it, ast.FunctionDef) and it.name[0] != "_" and it.name != "close"]
    parts = [
        HEADER + "\n".join(imports),
        signature.replace("open(", "open_async(").replace('"Memory"', '"AsyncMemory"') + OPEN_DOC,
        f"    return AsyncMemory(open({passed_on(opener)}))\n",
        CLASS,
        *(converted(method, lines) for method in methods),
    ]
    source = "\n".join(parts)
    for step in (["check", "--quiet", "--fix-only", "--select", "I,F401"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--stdin-filename", TARGET]
        source = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", check=True).stdout
    return source


if __name__ == "__main__":
    TARGET.write_text(generated(), encoding="utf-8")
