"""The entry points: the `hmc-emotion` command, and the scripts in `recipes/`."""

import sys
from collections.abc import Sequence

from hmc_emotion.cli.flags import parse, with_underscores
from hmc_emotion.cli.parser import make_parser
from hmc_emotion.errors import UserError, is_disk_full
from hmc_emotion.methods import METHODS
from hmc_emotion.notices import notice

_WRONG_PATH = (
    FileNotFoundError,
    FileExistsError,
    PermissionError,
    IsADirectoryError,
    NotADirectoryError,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns the exit code: 2 for a user's mistake."""
    words = with_underscores(sys.argv[1:] if arguments is None else arguments)
    try:
        given = parse(make_parser(), words or ["--help"])
        given.pop("run")(**given)
    except (UserError, *_WRONG_PATH) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 141
    except Exception as error:
        if is_disk_full(error):
            sys.unraisablehook = lambda _: None  # libraries' writers fail again as they are freed
            remedy = "Free space for the output, the cache and temporary files"
            print(f"Error: the disk is full. {remedy}; the same command goes on.", file=sys.stderr)
        elif isinstance(error, OSError):
            print(
                f"Error: {error}. Once that is mended, the same command goes on.", file=sys.stderr
            )
        else:
            raise
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the last saved point.", file=sys.stderr)
        return 130
    return 0


def run_recipe(method: str, command: str = "train") -> int:
    """`hmc-emotion COMMAND METHOD` with the script's flags; without data, on the sample."""
    words = with_underscores(sys.argv[1:])
    flags = {word[2:].partition("=")[0] for word in words if word.startswith("--")}
    if method in METHODS and not (flags & {"data", "config", "help"} or "-h" in words):
        notice(
            "No --data given: using the bundled demo sample, "
            "which is model-written and model-labelled."
        )
        words += [f"--{name}={value}" for name, value in METHODS[method].sample(flags).items()]
    if not flags & {"output_dir", "config"}:
        words += ["--output_dir", f"runs/{method if command == 'train' else command}"]
    return main([command, method, *words])
