"""`tools search` over the reference servers' tools."""

import shlex
from pathlib import Path

from support import EVERYTHING, ROOT, Place, reference

import wardian

#: Model-labelled: what an agent might ask for, and the tool that it wants.
QUERIES = {
    "weather": "everything.get-structured-content",
    "current temperature in a city": "everything.get-structured-content",
    "humidity": "everything.get-structured-content",
    "add two numbers": "everything.get-sum",
    "summing": "everything.get-sum",
    "repeat a message back": "everything.echo",
    "environment variables": "everything.get-env",
    "a small picture": "everything.get-tiny-image",
    "logo images": "everything.get-tiny-image",
    "compress a file": "everything.gzip-file-as-resource",
    "gzipped data": "everything.gzip-file-as-resource",
    "progress of a slow job": "everything.trigger-long-running-operation",
    "turn logging on": "everything.toggle-simulated-logging",
    "subscribe to updates": "everything.toggle-subscriber-updates",
    "annotations on messages": "everything.get-annotated-message",
    "links to resources": "everything.get-resource-links",
    "what resources are there": "everything.list_resources",
    "read a resource by uri": "everything.read_resource",
    "research a topic": "everything.simulate-research-query",
    "show the contents of a text file": "filesystem.read_text_file",
    "first lines of a file": "filesystem.read_text_file",
    "reading several files at once": "filesystem.read_multiple_files",
    "load an audio or image file": "filesystem.read_media_file",
    "save content": "filesystem.write_file",
    "overwriting": "filesystem.write_file",
    "replace some lines": "filesystem.edit_file",
    "preview a diff": "filesystem.edit_file",
    "make a folder": "filesystem.create_directory",
    "creating nested directories": "filesystem.create_directory",
    "what is in this directory": "filesystem.list_directory",
    "biggest files by size": "filesystem.list_directory_with_sizes",
    "recursive tree": "filesystem.directory_tree",
    "rename": "filesystem.move_file",
    "moving files": "filesystem.move_file",
    "find files matching a glob": "filesystem.search_files",
    "when was it last modified": "filesystem.get_file_info",
    "permissions": "filesystem.get_file_info",
    "metadata": "filesystem.get_file_info",
    "which directories may I access": "filesystem.list_allowed_directories",
    "locate a document by name": "filesystem.search_files",
}


def test_the_manual_gives_the_hit_rate(place: Place, node: Path) -> None:
    servers = reference(node, "everything") + reference(node, "filesystem", node)
    box = wardian.Sandbox(manifest=place.write(servers + EVERYTHING))

    def first_five(query: str) -> list[str]:
        return [line.split()[0] for line in box.run(f"tools search {shlex.quote(query)}").stdout.splitlines()[:5]]

    missed = [query for query, tool in QUERIES.items() if tool not in first_five(query)]
    assert "weather" not in missed
    assert f"{len(QUERIES) - len(missed)} have the right tool" in (ROOT / "docs/mcp.md").read_text(), missed
    assert "everything.get-sum, " in box.system_prompt()
