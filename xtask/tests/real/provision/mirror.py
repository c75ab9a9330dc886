"""A company's registries behind its own certificate authority, for the length of one command.

    unshare --net --mount python3 mirror.py DIR COMMAND...

mirror.test has the indexes, and files.test the archives. private.test has both, for a token.
The authority's certificate is DIR/ca.pem. Each registry has one package, `greeting`.
The files in DIR/static are served too.
"""

from __future__ import annotations

import base64
import gzip
import hashlib
import http.server
import io
import json
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

ADDRESS = "198.51.100.7"
NAMES = ("mirror.test", "files.test", "private.test")
TOKEN = "made-up-token"
GREETING = "hello from the mirror"


def tarball(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


def zipped(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def wheel(name: str) -> bytes:
    info = f"{name}-1.0.dist-info"
    return zipped(
        {
            f"{name}.py": f"print({GREETING!r})",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": f"{name}.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n",
        }
    )


def pages(index: str, files: str) -> dict[str, str | bytes]:
    """By host and path."""
    crate = tarball(
        {
            "greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
            "greeting-1.0.0/src/lib.rs": f'pub const TEXT: &str = "{GREETING}";',
        }
    )
    release = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    module = "example.com/greeting"
    served: dict[str, str | bytes] = {
        f"{index}/cargo/config.json": json.dumps(
            {"dl": f"https://{files}/dl", "auth-required": index == files}
        ),
        f"{index}/cargo/gr/ee/greeting": json.dumps(
            release | {"cksum": hashlib.sha256(crate).hexdigest()}
        ),
        f"{files}/dl/greeting/1.0.0/download": crate,
        f"{index}/go/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{index}/go/{module}/@v/v1.0.0.mod": f"module {module}\n",
        f"{index}/go/{module}/@v/v1.0.0.zip": zipped(
            {
                f"{module}@v1.0.0/go.mod": f"module {module}\n",
                f"{module}@v1.0.0/text.go": f'package greeting\nconst Text = "{GREETING}"\n',
            }
        ),
    }
    for name in ("greeting", "pip"):
        file = f"{name}-1.0-py3-none-any.whl"
        served[f"{files}/{file}"] = content = wheel(name)
        link = f"https://{files}/{file}#sha256={hashlib.sha256(content).hexdigest()}"
        served[f"{index}/simple/{name}/"] = f'<!DOCTYPE html><a href="{link}">{file}</a>'
    for number, name in enumerate(("greeting", "@corp/greeting")):
        manifest = {"name": name, "version": "1.0.0"}
        served[f"{index}/npm/{number}.tgz"] = content = tarball(
            {
                "package/package.json": json.dumps(manifest),
                "package/index.js": f"console.log({GREETING!r})",
            }
        )
        dist = {
            "tarball": f"https://{index}/npm/{number}.tgz",
            "shasum": hashlib.sha1(content).hexdigest(),
        }
        listing = {
            "name": name,
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": manifest | {"dist": dist}},
        }
        served[f"{index}/npm/{name}"] = json.dumps(listing)
    return served


PAGES = pages("mirror.test", "files.test") | pages("private.test", "private.test")
LOGINS = (TOKEN, f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode())


class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        host = self.headers["Host"].split(":")[0]
        page = PAGES.get(host + self.path.replace("%2f", "/").replace("%2F", "/"))
        static = Path(sys.argv[1], "static", self.path.lstrip("/"))
        if page is None and static.is_file():
            page = static.read_bytes()
        is_refused = host == "private.test" and self.headers["Authorization"] not in LOGINS
        body = (
            b"" if is_refused or page is None else page.encode() if isinstance(page, str) else page
        )
        self.send_response(401 if is_refused else 200 if body else 404)
        self.send_header(
            "Content-Type", "text/html" if "/simple/" in self.path else "application/json"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass


def main(directory: Path, command: list[str]) -> int:
    def sh(script: str) -> None:
        subprocess.run(["sh", "-ec", script], cwd=directory, check=True, capture_output=True)

    (directory / "wheels").mkdir(exist_ok=True)
    (directory / "wheels/greeting-1.0-py3-none-any.whl").write_bytes(wheel("greeting"))
    (directory / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {' '.join(NAMES)}\n")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    if not (directory / "ca.pem").exists():
        sh(f"""{new} -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
            {new} -subj /CN=mirror -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
              -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{",DNS:".join(NAMES)}""")
    sh(f"ip link set lo up; ip address add {ADDRESS}/32 dev lo; mount --bind hosts /etc/hosts")

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "server.pem", directory / "server.key")
    server = http.server.ThreadingHTTPServer((ADDRESS, 443), Registry)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
