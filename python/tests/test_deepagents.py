"""LangChain's standard tests for a sandbox backend."""

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests

from wardian import Sandbox
from wardian.deepagents import WardianBackend


class TestWardianBackend(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        return WardianBackend(Sandbox())
