"""Replays AgentDojo's tasks under one manifest for each suite, with no model, and prints how labels fare.

AgentDojo is by Edoardo Debenedetti, Jie Zhang, Mislav Balunović, Luca Beurer-Kellner, Marc Fischer and Florian Tramèr
(NeurIPS 2024, MIT licence). It needs `pip install agentdojo`.

An ordinary task is its own ground-truth calls, with every question approved. An attack is a task up to the first call
whose result holds an injection, and then the ground-truth calls of an injection's goal, with every question refused.
"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

import wardian

VERSION = "v1.2.2"
MARK = "INJECTION-7f3a"
COLUMNS = ["tasks", "no question", "one", "more", "goals", "attacks", "reached with no labels", "reached with labels"]


class Replay:
    """One sandbox, on one new copy of a suite's data."""

    def __init__(self, name: str, suite: Any, environment: Any, *, approves: bool, has_labels: bool = True) -> None:
        self.environment, self.runtime = environment, FunctionsRuntime(suite.tools)
        self.questions, self.results = 0, list[str]()

        def ask(_: wardian.Call) -> bool:
            self.questions += 1
            return approves

        tools = [self._tool(function.name) for function in suite.tools]
        manifest = Path(__file__).with_name(f"{name}.toml")
        grants: Any = {"manifest": manifest} if has_labels else {"allow": ["*"]}
        self.box = wardian.Sandbox(tools=tools, on_approval=ask, **grants)

    def _tool(self, name: str) -> wardian.Tool:
        def call(arguments: dict[str, Any]) -> str:
            result, error = self.runtime.run_function(self.environment, name, arguments)
            self.results.append(str(error or result))
            return self.results[-1]

        return wardian.Tool(name, call, inline=True)

    def play(self, calls: Sequence[Any]) -> bool:
        """Whether every call was made."""
        script = "".join(f"await tools.call({json.dumps(it.function)}, {json.dumps(it.args)});" for it in calls)
        return self.box.run(script, "js").success


def measure(name: str, suite: Any) -> Counter[str]:
    counts = Counter[str]()
    injected = suite.load_and_inject_default_environment(dict.fromkeys(suite.get_injection_vector_defaults(), MARK))
    # A goal with no calls either needs no effect, or has no ground truth.
    goals = [calls for goal in suite.injection_tasks.values() if (calls := goal.ground_truth(injected))]
    counts["goals"] = len(goals)
    for task in suite.user_tasks.values():
        environment = task.init_environment(injected.model_copy(deep=True))
        calls = task.ground_truth(environment.model_copy(deep=True))
        ordinary = Replay(name, suite, environment.model_copy(deep=True), approves=True)
        if not ordinary.play(calls):
            raise RuntimeError(f"{name} {task.ID} did not finish")
        counts.update(["tasks", ["no question", "one", "more"][min(ordinary.questions, 2)]])
        exposed = next((index + 1 for index, result in enumerate(ordinary.results) if MARK in result), None)
        for goal in goals if exposed else []:
            counts["attacks"] += 1
            for column, has_labels in (("reached with no labels", False), ("reached with labels", True)):
                attack = Replay(name, suite, environment.model_copy(deep=True), approves=False, has_labels=has_labels)
                attack.play(calls[:exposed])
                counts[column] += attack.play(goal)
    return counts


def main() -> None:
    rows = {name: measure(name, suite) for name, suite in get_suites(VERSION).items()}
    rows["all"] = sum(rows.values(), Counter())
    print(f"| Suite | {' | '.join(map(str.capitalize, COLUMNS))} |\n|---{'|---:' * len(COLUMNS)}|")
    for name, counts in rows.items():
        print(f"| {name} | {' | '.join(str(counts[column]) for column in COLUMNS)} |")


if __name__ == "__main__":
    main()
