"""The nilearn-sblr command. Nothing heavy is imported until a command runs."""

import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from .commands import app

_TAKE_SEVERAL = {"--confounds", "--categorical", "--levels", "--select"}
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = _one_value_each(sys.argv[1:] if arguments is None else arguments)
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            status = app(arguments or ["--help"], prog_name="nilearn-sblr", standalone_mode=False)
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except (ValueError, OSError, ImportError, MemoryError) as error:
            _say("Error", str(error) or "There is not enough memory.")
            return 1
        except Exception as error:
            # typer does not export the class of its usage errors.
            if not hasattr(error, "format_message"):
                raise
            _say("Error", f"{error.format_message()} See --help.")
            return 2
    if status == _INTERRUPTED:
        _say("Interrupted", "No results were written.")
    return status or 0


def _one_value_each(arguments: Sequence[str]) -> list[str]:
    """Turn ``--confounds age sex`` into ``--confounds age --confounds sex``, as typer wants it."""
    expanded: list[str] = []
    option = None
    for argument in map(str, arguments):
        if argument.startswith("--") or argument == "-h":
            option = argument if argument in _TAKE_SEVERAL else None
        elif option is not None and expanded[-1] != option:
            expanded.append(option)
        expanded.append(argument)
    return expanded


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("Warning", str(message))


def _say(kind: str, message: str) -> None:
    message = re.sub(r"the option '(\w+)'", lambda name: "--" + name[1].replace("_", "-"), message)
    print(f"{kind}: {' '.join(message.split())}", file=sys.stderr)
