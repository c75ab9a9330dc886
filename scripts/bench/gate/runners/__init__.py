"""The real runners, each of which writes a blueprint out in its own language."""

from runners.common import Runner
from runners.go import Go
from runners.javascript import Mocha, NodeTest
from runners.python import Pytest, Unittest
from runners.rust import Cargo
from runners.shell import Junit, Tap

#: How often each is drawn. Those that install or compile are rarer.
WEIGHTS: dict[Runner, int] = {
    Unittest(): 22,
    Pytest(): 7,
    NodeTest(): 14,
    Mocha(): 7,
    Cargo(): 9,
    Go(): 5,
    Tap(): 18,
    Junit(): 18,
}
RUNNERS = {runner.name: runner for runner in WEIGHTS}
