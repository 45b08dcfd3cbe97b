"""Says what can be installed here, when pip finds nothing that can."""

from typing import Any

ADVICE = (
    "This sandbox installs only pure-Python wheels, from a local file or an index whose URL is granted. "
    "In place of native packages such as pandas and numpy, use csv, sqlite3 and statistics."
)


def adapt(module: Any) -> None:
    run = module.InstallCommand.run

    def run_with_advice(self: Any, options: Any, args: list[str]) -> Any:
        try:
            return run(self, options, args)
        except module.InstallationError as error:
            module.logger.critical("%s", error)
            module.logger.critical("%s", ADVICE)
            return module.ERROR

    module.InstallCommand.run = run_with_advice
