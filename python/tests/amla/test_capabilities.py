"""Names, exceptions, constraints, patterns and capabilities, of both Amla releases."""

import importlib

import pytest

import wardian
from wardian import amla
from wardian.amla import Constraint, ConstraintSet, MethodCapability, Param, Sandbox, ToolCallCap

x = Param("x")


@pytest.mark.parametrize(
    "path",
    """sandbox.Sandbox bash_tool.create_sandbox_tool langgraph.ExecutionResult codeact.format_tool_descriptions_js
    capabilities.tool_call.ToolCallCap capabilities.constraints.Param capabilities.patterns.pattern_is_subset
    capabilities.method.MethodCapability tools.definition.ToolDefinition tools.conversion.tool_from_function
    tools.handlers.create_tool_handler tools.ingest.from_claude audit.AuditCollector runtime.RuntimeStatus
    runtime.wasm.precompile_module runtime.wasm.AsyncToolHandler""".split(),  # noqa: SIM905
)
def test_names_are_in_their_modules_and_at_the_top(path):
    module, name = path.rsplit(".", 1)
    assert getattr(importlib.import_module(f"wardian.amla.{module}"), name) is getattr(amla, name)
    assert wardian.create_sandbox_tool is amla.create_sandbox_tool


def test_exceptions():
    spent = amla.CallLimitExceededError("k", 2)
    assert str(spent) == "Call limit exceeded for 'k': max 2 calls allowed" and isinstance(spent, amla.CapabilityError)
    assert str(amla.MissingParamError("p")) == "Missing parameter: p"
    assert str(amla.TypeMismatchError("p", "string", "int")) == "Type mismatch for p: expected string, got int"
    assert str(amla.ViolationError("p", "<= 1", 2)) == "Constraint violation: p <= 1, actual: 2"
    assert issubclass(amla.RuntimeError, RuntimeError) and not issubclass(amla.ConstraintError, amla.CapabilityError)


MISSING, MISMATCH, VIOLATION = amla.MissingParamError, amla.TypeMismatchError, amla.ViolationError


@pytest.mark.parametrize(
    ("constraint", "value", "error"),
    [
        (x < 5, 4, None), (x < 5, 5, VIOLATION), (x <= 5, 5.0, None), (x > 5, 5, VIOLATION), (x >= 5, 5, None),
        (x <= 100, "5", VIOLATION), (x <= 100, True, VIOLATION), (x <= 2**53, 2**53 + 1, VIOLATION),
        (x == "<=5", "<=5", None), (x == 1, True, VIOLATION), (x != 1, 2, None), (x != 1, None, MISSING),
        (x.is_in([1, 2]), 2, None), (x.is_in([]), 2, VIOLATION), (x.not_in([1]), 1, VIOLATION),
        (x.not_in([]), 1, None), (x.not_in([1]), None, MISSING),
        (x.starts_with("a"), "ab", None), (x.ends_with("a"), "A", VIOLATION), (x.contains("a"), ["a"], MISMATCH),
        (x.exists(), 0, None), (x.exists(), None, MISSING), (x.not_exists(), None, None),
        (x.not_exists(), 0, VIOLATION),
        (Param("/x/1/a.b") == 1, [0, {"a.b": 1}], None), (Param("x/-1") == 1, [1], MISSING),
        (Constraint.and_([]), 1, None), (Constraint.or_([]), 1, VIOLATION),
        (Constraint.or_([x > 5, Param("y").exists()]), 1, MISSING), (Constraint.or_([x > 5, x == 1]), 1, None),
        (Constraint.and_([x > 5, Param("y").exists()]), 1, VIOLATION),
    ],
)  # fmt: skip
def test_a_constraint_and_its_enforcement_agree(constraint, value, error):
    capability = ToolCallCap("a", ConstraintSet([constraint]))
    assert ToolCallCap.from_dict(capability.to_dict()) == capability
    assert Sandbox(capabilities=[capability]).can_call("a", {"x": value}) == (error is None)
    if error:
        with pytest.raises(error):
            constraint.evaluate({"x": value})
    else:
        constraint.evaluate({"x": value})


@pytest.mark.parametrize("constraint", [Constraint("near", "x"), x < "m"])
def test_a_constraint_that_cannot_be_enforced_is_refused(constraint):
    with pytest.raises(ValueError):
        Sandbox(capabilities=[ToolCallCap("a", ConstraintSet([constraint]))])


@pytest.mark.parametrize(
    ("wider", "narrower"),
    [
        (x <= 10, x <= 5), (x > 1, x > 2), (x <= 10, x == 5), (x.is_in([1, 2]), x.is_in([1])),
        (x.not_in([1]), x.not_in([1, 2])), (x.starts_with("a"), x.starts_with("ab")),
        (x <= 10, Constraint.and_([x <= 5, x > 0])), (x <= 10, Constraint.or_([x <= 5, x == 7])),
        (Constraint.or_([x == 1, x == 2]), Constraint.or_([x == 1])),
        (ConstraintSet([x <= 5]), ConstraintSet([x <= 5, Param("y").exists()])),
        (ConstraintSet(), ConstraintSet([x <= 5])),
    ],
)  # fmt: skip
def test_subsumption_goes_one_way(wider, narrower):
    assert wider.subsumes(narrower) and not narrower.subsumes(wider) and wider.subsumes(wider)


def test_the_rest_of_constraints():
    assert not (x <= 10).subsumes(x < 5) and not (x <= 10).subsumes(Param("y") <= 5)
    both = Constraint.and_([x > 1, Param("y") > 1])
    assert (both.referenced_params(), both.param_name, (x > 1).param_name) == ({"x", "y"}, None, "x")
    first, second = ConstraintSet(), ConstraintSet([both])
    assert len(first.merge(second)) == 1 and first.is_empty()
    first.extend(second)
    assert first == second and Param.__hash__ is None


@pytest.mark.parametrize(
    ("method", "pattern", "matches"),
    [
        ("a/b", "a/*", True), ("a/b/c", "a/*", False), ("a", "a/**", True), ("a/b/c/d", "a/**/d", True),
        ("get_a", "get_*", False), ("a.b", "a/*", False), ("a.b", "*", True), ("", "*", False), ("", "**", True),
    ],
)  # fmt: skip
def test_patterns(method, pattern, matches):
    assert amla.method_matches_pattern(method, pattern) == matches
    assert Sandbox(capabilities=[ToolCallCap(pattern)]).can_call(method) == matches


@pytest.mark.parametrize(("child", "parent"), [("a/b", "a/*"), ("a/*", "a/**"), ("a/*/c", "a/**")])
def test_subsets(child, parent):
    assert amla.pattern_is_subset(child, parent) and not amla.pattern_is_subset(parent, child)
    assert ToolCallCap(child, max_calls=1).is_subset_of(ToolCallCap(parent, max_calls=2))
    assert not ToolCallCap(child).is_subset_of(ToolCallCap(parent, max_calls=2))


def test_validate_call():
    capability = ToolCallCap("a", ConstraintSet([x <= 1]))
    with pytest.raises(amla.CapabilityError, match="does not match pattern"):
        capability.validate_call("b", {})
    with pytest.raises(amla.CapabilityError) as raised:
        capability.validate_call("mcp:a", {"x": 2})
    assert isinstance(raised.value.__cause__, VIOLATION)
    assert capability.to_dict() == {"method_pattern": "a", "constraints": [{"type": "le", "param": "x", "value": 1}]}


def test_the_older_keys_work_too():
    box = Sandbox(capabilities=[MethodCapability("a", max_calls=2), ToolCallCap("b", max_calls=3)])
    assert box.get_call_counts() == {"cap:method:a": 2, "cap:tool-call:b": 3}
    assert [box.get_remaining_calls(f"cap:{key}") for key in ("tool-call:a", "method:b", "method:c")] == [2, 3, None]
