"""The groups in /etc/group."""

from typing import NamedTuple


class struct_group(NamedTuple):
    gr_name: str
    gr_passwd: str
    gr_gid: int
    gr_mem: list[str]


def getgrall() -> list[struct_group]:
    with open("/etc/group", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split(":") for line in file]
    return [
        struct_group(name, password, int(gid), members.replace(",", " ").split())
        for name, password, gid, members in rows
    ]


def getgrgid(id: int) -> struct_group:
    for group in getgrall():
        if group.gr_gid == id:
            return group
    raise KeyError(f"getgrgid(): gid not found: {id}")


def getgrnam(name: str) -> struct_group:
    for group in getgrall():
        if group.gr_name == name:
            return group
    raise KeyError(f"getgrnam(): name not found: {name!r}")
