"""Amla's `amla-precompile`, as `python -m wardian.amla.cli`."""

import argparse
import sys
from collections.abc import Sequence

from .. import Error
from .runtime.wasm import precompile_module


def precompile_main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="amla-precompile", description="Compile the sandbox ahead of its first use.")
    parser.add_argument("-v", "--verbose", action="store_true", help="has no effect")
    parser.add_argument("--wasm-path", help="has no effect: Wardian runs its own guest")
    parser.parse_args(argv)
    try:
        print(f"Precompiled: {precompile_module()}")
    except (Error, RuntimeError) as error:
        print(f"amla-precompile: {error}", file=sys.stderr)
        return 1
    return 0


def main() -> None:
    sys.exit(precompile_main())


if __name__ == "__main__":
    main()
