"""Opening the dashboard."""

import os
import sys
import webbrowser

import click

from clew.cli import options
from clew.cli.terminal import line, show
from clew.client.address import read_address
from clew.client.profile import find_home
from clew.model.errors import Unavailable


@click.command()
@click.option("--open/--no-open", "opening", default=True, help="Open a browser, or only print the link.")
@options.output
def ui(opening: bool, output: str) -> None:
    """Open the dashboard, signed in by a one-time link.

    \b
      clew ui
    """
    client = options.store()
    link = client.call("sign_in_link", {"namespace": client.profile.namespace})
    body = {"url": (client.profile.url or _local_url()).rstrip("/") + link["path"], "expires_in": link["expires_in"]}
    show(output, body, lambda body: [line(body["url"])])
    opened = opening and _has_display() and webbrowser.open(body["url"])
    if output == "text":
        step = "Opened in your browser." if opened else "Open this link in a browser."
        click.echo(f"{step} It signs you in once, within {body['expires_in'] // 60} minutes.", err=True)


def _local_url() -> str:
    address = read_address(find_home())
    if address is None:
        raise Unavailable("The daemon stopped a moment ago. Run `clew ui` again.")
    return address.url


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot run the dashboard."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
