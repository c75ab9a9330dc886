"""The network that scripts/with-registry describes: a resolver, an authority and web servers."""

import http.client
import http.server
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import images
import packages
from web import Answer

# Requests to this name are passed on to a server of the command's own.
FRONT, BEHIND_FRONT = "front.test", "127.0.0.1:8080"
# smolvm filters by address, so each name has its own.
NAMES = [*images.NAMES, *packages.NAMES, FRONT]
ADDRESSES = {name: f"198.51.100.{number}" for number, name in enumerate(NAMES, start=1)}
TOOLS = Path(os.environ["OBSERVE_TEST_TOOLS"])


def serve(state: Path) -> None:
    registry, pages = images.Registry(TOOLS / "images"), packages.pages(TOOLS / "wheels")

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            host = self.headers["Host"]
            if host == FRONT:
                answer = self.passed_on()
            elif host not in images.NAMES:
                answer = pages.get(host + self.path.replace("/./", "/"), Answer(404))
            elif (state / "down").exists():
                answer = images.refusal(429, "pull rate limit")
            else:
                answer = registry.answer(host, self.path, self.headers["Authorization"])
            with open(state / "log", "a") as log:
                print(answer.status, host + self.path, file=log)
            self.send_response(answer.status)
            for header in (answer.headers | {"Content-Length": str(len(answer.body))}).items():
                self.send_header(*header)
            self.end_headers()
            half = len(answer.body) // 2
            self.wfile.write(answer.body[:half])
            while half > 1 << 20 and (state / "stall").exists():
                time.sleep(0.1)
            self.wfile.write(answer.body[half:])

        do_POST = do_GET

        def passed_on(self) -> Answer:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server = http.client.HTTPConnection(BEHIND_FRONT)
            server.request(self.command, self.path, body, dict(self.headers))
            reply = server.getresponse()
            kind = {"Content-Type": reply.headers["Content-Type"]}
            return Answer(reply.status, reply.read(), kind)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            """Tests kill clients on purpose."""

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(state / "server.pem", state / "server.key")
    plain, secure = Server(("", 80), Handler), Server(("", 443), Handler)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()


def resolve(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        address = ADDRESSES.get(".".join(labels))
        record = b""
        if address and query[at + 2] == 1:
            record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(address)
        head = bytes([0x81, 0x80 if address else 0x83, 0, 1, 0, bool(record), 0, 0, 0, 0])
        server.sendto(query[:2] + head + query[12 : at + 5] + record, client)


def main(state: Path) -> int:
    state.chmod(0o755)
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    script = f"""busybox ip link set lo up
        for address in {" ".join(ADDRESSES.values())}; do busybox ip addr add $address dev lo; done
        echo nameserver 127.0.0.1 >resolv.conf; mount --bind resolv.conf /etc/resolv.conf
        : >hosts; mount --bind hosts /etc/hosts; echo 127.0.0.1 localhost >hosts; : >log
        {new} -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
        {new} -subj /CN=mock -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
          -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{",DNS:".join(NAMES)}"""
    subprocess.run(["sh", "-ec", script], cwd=state, check=True, capture_output=True)
    resolver = socket.socket(type=socket.SOCK_DGRAM)
    resolver.bind(("127.0.0.1", 53))
    threading.Thread(target=resolve, args=[resolver], daemon=True).start()
    serve(state)
    env = os.environ | {"REGISTRY": str(state), "SSL_CERT_FILE": str(state / "ca.pem")}
    return subprocess.run(sys.argv[1:], env=env, check=False).returncode


with tempfile.TemporaryDirectory(prefix="registry.") as directory:
    sys.exit(main(Path(directory)))
