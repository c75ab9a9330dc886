"""An image registry. Like the public one it wants a token, lists an image for each platform, and
sends downloads on to another host. Repositories under `private/` need a login.
"""

import base64
import hashlib
import json
from pathlib import Path

from web import Answer, redirect

HUB, TOKENS, BLOBS = NAMES = ("registry-1.docker.io", "tokens.test", "blobs.test")
LOGIN = "Basic " + base64.b64encode(b"me:made-up-password").decode()
PUBLIC, PRIVATE = "made-up-public-token", "made-up-private-token"
OCI = "application/vnd.oci.image."


def refusal(status: int, message: str) -> Answer:
    return Answer(status, json.dumps({"errors": [{"message": message}]}).encode())


class Registry:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.blobs: dict[str, bytes] = {}
        self.indexes: dict[str, str] = {}

    def answer(self, host: str, path: str, authorization: str | None) -> Answer:
        *_, name, kind, version = ["", "", *path.split("/")]
        if host == TOKENS:
            token = PRIVATE if authorization == LOGIN else PUBLIC
            return Answer(200, json.dumps({"token": token}).encode())
        if host == BLOBS:
            return Answer(400) if authorization else Answer(200, self.blobs[version])
        accepted = [PRIVATE] if path.startswith("/v2/private/") else [PRIVATE, PUBLIC]
        if authorization not in [f"Bearer {token}" for token in accepted]:
            challenge = f'Bearer realm="https://{TOKENS}/token",service="mock"'
            return Answer(401, headers={"WWW-Authenticate": challenge})
        if not (self.directory / name).is_dir():
            return refusal(404, "manifest unknown")
        if kind == "blobs":
            return redirect(f"https://{BLOBS}/{version}")
        digest = version if version.startswith("sha256:") else self.index_of(name)
        return Answer(200, self.blobs[digest], {"Docker-Content-Digest": digest})

    def index_of(self, name: str) -> str:
        if name not in self.indexes:
            image = self.directory / name
            platform = {"os": "linux", "architecture": "amd64"}
            settings = {"Env": (image / "env").read_text().splitlines(), "Cmd": ["sh"]}
            rootfs = {"type": "layers", "diff_ids": (image / "diff-ids").read_text().split()}
            config = self.add("config.v1+json", {**platform, "config": settings, "rootfs": rootfs})
            files = sorted(image.glob("*.tar.gz"))
            layers = [self.add("layer.v1.tar+gzip", file.read_bytes()) for file in files]
            manifest = {"schemaVersion": 2, "config": config, "layers": layers}
            other = {"platform": platform | {"architecture": "s390x"}}
            manifests = [
                self.add("manifest.v1+json", {}) | other,
                self.add("manifest.v1+json", manifest) | {"platform": platform},
            ]
            index = self.add("index.v1+json", {"schemaVersion": 2, "manifests": manifests})
            self.indexes[name] = str(index["digest"])
        return self.indexes[name]

    def add(self, kind: str, content: bytes | dict[str, object]) -> dict[str, object]:
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        self.blobs[digest] = content
        return {"mediaType": OCI + kind, "digest": digest, "size": len(content)}
