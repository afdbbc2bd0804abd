"""`starcast models`."""

from typing import Annotated

from starcast.cli.options import Json, option
from starcast.cli.printing import print_json
from starcast.terminal import show, table


def models(
    name: Annotated[str | None, option("A model whose settings to show.")] = None,
    /,
    *,
    json: Json = False,
) -> None:
    """List the models, or the settings of one.

    Examples:
      starcast models
      starcast models als
    """
    from starcast.settings import as_text, catalogue, described

    found = catalogue() if name is None else [described(name)]
    if json:
        print_json({"models": found})
    elif name is None:
        rows = [[model["name"], model["description"]] for model in found]
        show(table(["model", "what it is"], rows), "\n`starcast models NAME` shows its settings.")
    else:
        rows = [
            [each["name"], as_text(each["default"]), each["takes"], each["help"]]
            for each in found[0]["settings"]
        ]
        settings = table(["setting", "default", "takes", "meaning"], rows)
        show(f"{name}: {found[0]['description']}\n", settings if rows else "It has no settings.")
