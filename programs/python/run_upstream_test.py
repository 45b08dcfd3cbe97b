"""Runs one file of CPython's test suite in a sandbox. The last line of output counts passes, failures and skips."""

import sys
import unittest

from test import support  # type: ignore[import-not-found]

# As `python -m test` has it: no test that needs the network, much memory or much time.
support.use_resources = []
support.verbose = 0

suite = unittest.defaultTestLoader.loadTestsFromName(f"test.{sys.argv[1]}")
result = unittest.TestResult()
suite.run(result)

# A test with several failing subtests counts once.
failed = {getattr(test, "test_case", test).id(): why for test, why in result.failures + result.errors}
skipped = {test.id() for test, _ in result.skipped if not hasattr(test, "test_case")}
report = sys.__stdout__
print(file=report)
for name, why in failed.items():
    print(f"failed: {name}: {why.strip().splitlines()[-1][:200]!a}", file=report)
print(max(0, result.testsRun - len(failed) - len(skipped)), len(failed), len(skipped), file=report)
