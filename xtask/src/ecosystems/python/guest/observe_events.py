"""Writes results for the host, one JSON object a line, and knows which tests to run."""

import json
import os
import zlib
from typing import Any, Dict, Set

# Held from the start, as tests may replace any of these.
_encode = json.JSONEncoder().encode
_write = os.write
_times = os.times
_LIMIT = 8000
_LONGER = 128000


class Events:
    def __init__(self) -> None:
        path = os.path.join(os.environ["OBSERVE_REPORTS"], "{}.events".format(os.getpid()))
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.started: Dict[str, float] = {}
        self.longer_left = 8

    def write(self, event: str, **fields: Any) -> None:
        if event == "start":
            self.started[fields["name"]] = _times().elapsed
        elif event == "case" and fields["name"] in self.started:
            fields["ms"] = round(1000 * (_times().elapsed - self.started.pop(fields["name"])))
        if len(fields.get("output", "")) > 2 * _LIMIT and self.longer_left:
            self.longer_left -= 1
            fields["longer"] = fields["output"]
        for key in ("message", "output", "printed", "longer"):
            text, limit = fields.get(key, ""), _LONGER if key == "longer" else _LIMIT
            if len(text) > 2 * limit:
                gap = zlib.crc32(text[limit:-limit].encode("utf-8", "replace"))
                text = "{}\n[... digest {:08x} ...]\n{}".format(text[:limit], gap, text[-limit:])
            if text:
                # A lone surrogate is not valid JSON.
                fields[key] = text.encode("utf-8", "replace").decode()
        _write(self.descriptor, (_encode(dict(fields, event=event)) + "\n").encode())


class Selection:
    """`chosen` is a file of `{file, test}` objects, where no test stands for the whole file."""

    def __init__(self, chosen: str, shard: str) -> None:
        self.shard = [int(number) for number in (shard or "1/1").split("/")]
        self.is_all = not chosen
        self.files: Set[str] = set()
        self.whole_files: Set[str] = set()
        self.tests: Set[str] = set()
        if chosen:
            with open(chosen, encoding="utf-8") as file:
                for entry in json.load(file):
                    self.files.add(entry["file"])
                    self.tests.add(entry["test"])
                    if not entry["test"]:
                        self.whole_files.add(entry["file"])

    def has(self, file: str, test: str) -> bool:
        if not self.is_all:
            return test in self.tests or file in self.whole_files
        index, count = self.shard
        return zlib.crc32((test or file).encode("utf-8", "replace")) % count + 1 == index
