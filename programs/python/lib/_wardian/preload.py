"""Imports the common modules, once for a build. Every process starts from the memory that this leaves."""

import gc
import importlib
import sys

import _wardian_native

from . import process_calls, startup

# None may keep the time, the environment, a standard stream or randomness, unless `startup` renews it.
MODULES = """
    argparse asyncio base64 bisect calendar collections concurrent.futures.thread configparser contextlib copy csv
    dataclasses datetime decimal difflib enum fnmatch fractions functools glob gzip hashlib heapq importlib.util inspect
    itertools json linecache locale logging math operator pathlib pickle pkgutil pprint queue random re runpy secrets
    shlex shutil site sqlite3 statistics string struct subprocess tempfile textwrap tomllib traceback typing
    unicodedata unittest urllib.parse uuid warnings xml.etree.ElementTree zipfile
    encodings.ascii encodings.latin_1 encodings.utf_8_sig _strptime _wardian.runs.check _wardian.shutdown wardian
"""


def preload() -> None:
    process_calls.install()
    for name in MODULES.split():
        importlib.import_module(name)
    startup.preloaded.update(sys.modules.keys() - {"__main__"})
    # The collector would write to every object, and so copy every page.
    gc.collect()
    _wardian_native.make_immortal(gc.get_objects())
    gc.freeze()
