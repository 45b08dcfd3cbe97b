"""Patterns over method names. Segments are split on `/`; `*` is one of them and `**` any number."""


def _covers(pattern: str, text: str, *, text_is_pattern: bool) -> bool:
    segments = text.split("/") if text else []
    # How many segments of the text the pattern so far can have taken.
    taken = {0}
    for part in pattern.split("/") if pattern else []:
        if part == "**":
            taken = set(range(min(taken), len(segments) + 1)) if taken else taken
        else:
            rest = ((count, segments[count]) for count in taken if count < len(segments))
            taken = {n + 1 for n, it in rest if part in (it, "*") and not (text_is_pattern and it == "**")}
    return len(segments) in taken


def method_matches_pattern(method: str, pattern: str) -> bool:
    return _covers(pattern, method, text_is_pattern=False)


def pattern_is_subset(child: str, parent: str) -> bool:
    """Whether every method that fits `child` also fits `parent`."""
    return _covers(parent, child, text_is_pattern=True)
