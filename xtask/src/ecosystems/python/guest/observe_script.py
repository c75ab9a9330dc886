"""Runs a script, or `-m module`, with our runner in the place of unittest's own."""

import os
import runpy
import sys
import unittest
from typing import Any

from observe_unittest import EVENTS, Result, Runner


class Announced(Runner):
    def run(self, test: Any) -> Any:
        # With this in the report, a crash can no longer pass for a script that names no tests.
        EVENTS.write("begin")
        self.resultclass = Result
        return super().run(test)


for module in (unittest, unittest.runner):
    vars(module)["TextTestRunner"] = Announced

del sys.argv[0]
if sys.argv[0] == "-m":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
else:
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
