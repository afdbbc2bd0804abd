"""Which commands there are, and how a command line is read."""

from collections.abc import Callable, Sequence
from inspect import BoundArguments, getdoc
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Group, Parameter

import starcast
from starcast.cli import data, demo, evaluating, fitting, models, predicting, recommending, serving
from starcast.cli.options import option
from starcast.errors import InputError

_EXAMPLES = """\
Examples:
  starcast demo
  starcast fit ratings.csv -o model.starcast
  starcast predict model.starcast pairs.csv -o predictions.csv
  starcast recommend --help"""

# Ids and coordinates may begin with a hyphen, and two options take several values.
_ATTACHED = ("--user", "--item", "--near", "--scale", "--rated", "--among")


def completion(shell: Annotated[Literal["bash", "zsh", "fish"], option("Your shell.")], /) -> None:
    """Print a script that completes commands and options in a shell.

    Example:
      source <(starcast completion bash)
    """
    print(app.generate_completion(prog_name="starcast", shell=shell))
    if shell == "zsh":  # As generated, the script defines its function but never registers it.
        print("compdef _cyclopts_starcast starcast")


def _version() -> str:
    return f"starcast {starcast.__version__}"


COMMANDS: dict[str, list[Any]] = {
    "Start": [demo.demo, data.generate, data.inspect],
    "Learn": [fitting.fit, fitting.update, evaluating.evaluate, evaluating.reproduce],
    "Use": [
        predicting.predict,
        recommending.recommend,
        recommending.similar,
        predicting.explain,
        serving.serve,
    ],
    "Look up": [models.models, completion],
}


def _build() -> App:
    built = App(
        name="starcast",
        help="Predict the stars a person will give, and recommend, even for newcomers.",
        help_epilogue=_EXAMPLES,
        help_format="plaintext",  # Markdown would double the time that help takes.
        version=_version,
        default_parameter=Parameter(negative=()),
    )
    for place, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=place)
        for order, command in enumerate(commands):
            text, word, examples = (getdoc(command) or "").partition("Example")
            built.command(
                command, group=group, sort_key=order, help=text, help_epilogue=word + examples
            )
    built["--help"].group = built["--version"].group = group
    return built


app = _build()


def parse(tokens: Sequence[str]) -> tuple[Callable[..., Any], BoundArguments]:
    """The function that a command line asks for, and its arguments."""
    name = tokens[0] if tokens and tokens[0] in app and tokens[0][0] != "-" else ""
    if name and any(token in _ATTACHED for token in tokens):
        tokens = _attached(tokens, {"--", "--help", *option_names(name)})
    try:
        command, bound, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise InputError(f"{error}\nSee `{f'starcast {name}'.strip()} --help`.") from None
    return command, bound


def option_names(command: str) -> set[str]:
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    return {name for each in arguments for name in each.names if name.startswith("-")}


def _attached(tokens: Sequence[str], options: set[str]) -> list[str]:
    """Spell `--rated a=5 -b=1` as `--rated=a=5 --rated=-b=1`, which has only one reading."""
    spelled: list[str] = []
    current = ""
    for token in tokens:
        if token.partition("=")[0] in options:
            if current and spelled[-1] == current and token != "--help":
                raise InputError(f"{current} needs a value, but {token} follows it.")
            current = token if token in _ATTACHED else ""
        elif current and spelled[-1] == current:
            spelled.pop()
            token = f"{current}={token}"
        elif current == "--among" or (current == "--rated" and "=" in token):
            token = f"{current}={token}"
        else:
            current = ""
        spelled.append(token)
    return spelled
