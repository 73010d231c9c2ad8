"""A real nginx on loopback, with the docs' own configuration."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import programs
from tests.support.processes import free_port, wait_for

DOCS = Path(__file__).parents[2] / "docs"
MISSING = "No nginx was found. Install it with your system's package manager."
NAME = "clew.example.com"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def find():
    return programs.find("nginx")


@contextmanager
def tls_proxy(folder, upstream_port):
    """Yields its port. Only the ports and the certificate's folder differ from the docs."""
    certificate = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME} -keyout key.pem -out fullchain.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    site = _documented("server").replace(":7439", f":{upstream_port}")
    with _running(folder, site.replace("/etc/ssl/clew", str(folder))) as port:
        yield port


def balancer(folder, ports):
    """The same in front of three replicas, without TLS."""
    own = iter(ports)
    upstream = re.sub(r"[\d.]+:7439", lambda _: f"127.0.0.1:{next(own)}", _documented("upstream"))
    site = re.sub(r"ssl_certificate.*| ssl(?=;)", "", _documented("server")).replace("127.0.0.1:7439", "clew")
    return _running(folder, upstream + site)


def _documented(block):
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    return re.search(rf"```nginx\n({block} .*?)```", manual, re.S)[1]


@contextmanager
def _running(folder, site):
    port = free_port()
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    paths = " ".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}} "
        f"http {{ access_log off; {paths} {site} }}"
    )
    with subprocess.Popen([find(), "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(lambda: process.poll() is not None or (folder / "pid").exists())
            assert process.poll() is None, "nginx refused the docs' configuration"
            yield port
        finally:
            process.terminate()
