"""The comparison has to be able to fail: `python3 scripts/bench/projects/test_comparison.py`."""

from __future__ import annotations

import unittest

from comparison import Comparison, compare
from records import Run, Test

ADDS = Test("tests.test_sum.Sum test_adds[1-2]", "passed")
OUR_ADDS = Test("tests/test_sum.py::Sum::test_adds[1-2]", "passed")


def compared(reference: list[Test], ours: list[Test], *problems: str) -> Comparison:
    return compare(Run("", reference), Run("", ours, list(problems)))


class Comparing(unittest.TestCase):
    def test_spelling_is_ignored(self) -> None:
        self.assertTrue(compared([ADDS], [OUR_ADDS]).is_proper)

    def test_a_dropped_test_is_a_miss(self) -> None:
        dropped = Test("tests.test_sum.Sum test_adds[1-3]", "passed")
        result = compared([ADDS, dropped], [OUR_ADDS])
        self.assertEqual((result.is_proper, result.missing), (False, [dropped]))

    def test_a_changed_outcome_is_a_miss(self) -> None:
        skipped = Test(OUR_ADDS.name, "skipped")
        result = compared([ADDS], [skipped])
        self.assertEqual((result.is_proper, result.changed), (False, [(ADDS, skipped)]))

    def test_each_use_of_a_name_needs_a_partner(self) -> None:
        twice = [Test("equal", "passed")] * 2
        self.assertFalse(compared(twice, twice[:1]).is_proper)
        self.assertTrue(compared(twice, [twice[0], Test("equal #2", "passed")]).is_proper)

    def test_a_short_name_leaves_a_longer_one_its_partner(self) -> None:
        reference = [Test("adds", "passed"), Test("big::adds", "passed")]
        ours = [Test("tests/a.rs::big::adds", "passed"), Test("tests/a.rs::adds", "passed")]
        self.assertTrue(compared(reference, ours).is_proper)

    def test_a_name_may_be_all_punctuation_or_clipped(self) -> None:
        reference = [Test("* => *", "passed"), Test("4" * 400, "passed")]
        ours = [Test("ranges > * => *", "passed"), Test(f"ranges > {'4' * 200}…", "passed")]
        self.assertTrue(compared(reference, ours).is_proper)
        self.assertFalse(compared([Test("|| => *", "passed")], ours).is_proper)

    def test_an_extra_test_is_a_miss_only_if_it_fails(self) -> None:
        self.assertTrue(compared([ADDS], [OUR_ADDS, Test("types", "passed")]).is_proper)
        self.assertFalse(compared([ADDS], [OUR_ADDS, Test("types", "failed")]).is_proper)

    def test_a_problem_is_a_miss(self) -> None:
        self.assertFalse(compared([ADDS], [OUR_ADDS], "set-up failed").is_proper)


if __name__ == "__main__":
    unittest.main()
