"""Patterns over method names. Segments are split on `/`; `*` is one of them and `**` any number."""

from ..._native import pattern_covers


def method_matches_pattern(method: str, pattern: str) -> bool:
    return pattern_covers(pattern, method, text_is_pattern=False)


def pattern_is_subset(child: str, parent: str) -> bool:
    """Whether every method that fits `child` also fits `parent`."""
    return pattern_covers(parent, child, text_is_pattern=True)
