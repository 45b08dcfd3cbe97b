"""A new environment takes `activate` from the packed library, and uses the pip that is there."""

import shlex
from pathlib import Path
from typing import Any

import _wardian_importer


def setup_scripts(self: Any, context: Any) -> None:
    context.script_path = "activate"
    template = _wardian_importer.read("_wardian/activate").decode()
    Path(context.bin_path, "activate").write_text(self.replace_variables(template, context))


def setup_pip(self: Any, context: Any) -> None:
    for name in ("pip", "pip3"):
        script = Path(context.bin_path, name)
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(context.env_exe)} -m pip "$@"\n')
        script.chmod(0o755)


def adapt(module: Any) -> None:
    module.EnvBuilder.setup_scripts = setup_scripts
    module.EnvBuilder._setup_pip = setup_pip
