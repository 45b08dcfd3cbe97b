"""LangChain's standard tests for a sandbox backend."""

from importlib.metadata import version

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests

from wardian import Sandbox
from wardian.deepagents import WardianBackend

# These expect Deep Agents 0.6. From 0.7, its own `write` overwrites, and its own `glob` gives only files, by full path.
OUTDATED = {
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
    "test_write_existing_file_fails",
}


@pytest.fixture(autouse=True)
def expect_outdated_tests_to_fail(request):
    if request.node.name in OUTDATED and not version("deepagents").startswith("0.6."):
        request.applymarker(pytest.mark.xfail(reason="Deep Agents 0.7 changed this", strict=True))


class TestWardianBackend(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        return WardianBackend(Sandbox())
