"""Package registries. mirror.test has the indexes for cargo, pip, npm and go, each with the package
`greeting`, and pytest besides. files.test has the archives. apt.test is a Debian archive.
"""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import mirror
from web import Answer, redirect

INDEX, FILES, APT = NAMES = ("mirror.test", "files.test", "apt.test")
LARGE_MODULE = "github.com/klauspost/compress/@v/v1.16.4.zip"
DEBS = {
    "greeting": {
        "usr/bin/greet": "#!/bin/sh\necho hello from apt\n",
        "usr/share/greeting/odd\\x2d name": "",
        "DEBIAN/postinst": "#!/bin/sh\nrm /etc/obsolete.conf\necho once >>/etc/greeted\n"
        "chown 7:8 /etc/greeted\nmkdir /run/greeting\n",
    },
    "broken-mount": {
        "usr/local/bin/mount": "#!/bin/sh\n"
        "case $* in *=/observe-warm/*) echo no overlays here >&2; exit 32; esac\n"
        'exec /usr/bin/mount "$@"\n',
    },
}


def pages(wheels: Path) -> dict[str, Answer]:
    """By host and path."""
    contents = mirror.pages(INDEX, FILES) | debian_archive()
    for wheel in wheels.glob("*.whl"):
        contents[f"{FILES}/{wheel.name}"] = wheel.read_bytes()
        project = wheel.name.split("-")[0].lower().replace("_", "-")
        link = f'<a href="https://{FILES}/{wheel.name}">{wheel.name}</a>'
        contents[f"{INDEX}/simple/{project}/"] = f"<!DOCTYPE html>{link}"
    contents[f"{INDEX}/go/{LARGE_MODULE}"] = b"stands for a large module"

    answers = {}
    for place, content in contents.items():
        kind = "text/html" if "/simple/" in place else "application/json"
        body = content.encode() if isinstance(content, str) else content
        answers[place] = Answer(200, body, {"Content-Type": kind})
        # Like the public Go proxy, this one sends downloads on to a storage host.
        if place.endswith(".zip"):
            stored = place.replace(INDEX, FILES)
            answers[stored], answers[place] = answers[place], redirect(f"https://{stored}")
    return answers


def debian_archive() -> dict[str, str | bytes]:
    contents: dict[str, str | bytes] = {}
    listing = []
    for name, files in DEBS.items():
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\n"
        control += "Maintainer: none\nDescription: made up\n"
        contents[f"{APT}/apt/{name}.deb"] = deb = build_deb(files | {"DEBIAN/control": control})
        digest = hashlib.sha256(deb).hexdigest()
        listing.append(f"{control}Filename: {name}.deb\nSize: {len(deb)}\nSHA256: {digest}\n")
    contents[f"{APT}/apt/Packages"] = "\n".join(listing)
    return contents


def build_deb(files: dict[str, str]) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        root, deb = Path(directory, "root"), Path(directory, "made.deb")
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755 if text.startswith("#!") else 0o644)
        subprocess.run(["dpkg-deb", "-Zgzip", "-b", root, deb], check=True, capture_output=True)
        return deb.read_bytes()
