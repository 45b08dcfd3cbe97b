"""Builds the bundled programs, from pinned sources that are not patched. `host/build` runs it."""
