"""The `wardian` command."""

import signal
import sys

from . import _native
from ._engine import PACKAGE, own_command


def main() -> None:
    # Python's own handler would only set a flag that nothing reads until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(PACKAGE, ["wardian", *sys.argv[1:]], own_command()))


if __name__ == "__main__":
    main()
