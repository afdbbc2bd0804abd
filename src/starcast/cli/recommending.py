"""`starcast recommend` and `starcast similar`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from starcast.cli import options
from starcast.cli.options import flag, id_option, option
from starcast.errors import InputError

Length = Annotated[int, option("The length of a list.", "N", name="-n")]


@Parameter(name="*", group=Group("Choosing the candidates", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Filters:
    category: Annotated[list[str] | None, option("Only this one; repeat for more.", "NAME")] = None
    near: Annotated[str | None, id_option("Only around this point.", "LAT,LON")] = None
    within: Annotated[str | None, option("How far: 5km by default, 800m, 2mi.", "DISTANCE")] = None
    among: Annotated[list[str] | None, id_option("Only these items.", "ID ...")] = None
    items: Annotated[Path | None, option("Add the new items in this table.", "FILE")] = None
    include_closed: Annotated[bool, flag("Keep places that have closed.")] = False

    def options(self) -> dict[str, Any]:
        return vars(self) | {"items": options.newcomers(self.items, "item")}


_UNFILTERED = Filters()


def recommend(
    model: options.ModelFile,
    /,
    *,
    user: Annotated[list[str] | None, id_option("Whose list; repeat it for several.")] = None,
    all_users: Annotated[bool, flag("A list for every user.")] = False,
    rated: options.Rated = None,
    n: Length = 10,
    output: options.Output = None,
    by: Annotated[
        Literal["visits", "stars"], option("Likely to be visited and liked, or only liked.", "WHAT")
    ] = "visits",
    include_rated: Annotated[bool, flag("Keep what the user has rated already.")] = False,
    probabilities: options.Probabilities = False,
    users: options.NewUsers = None,
    threads: options.Threads = None,
    ray: options.Ray = None,
    filters: Filters = _UNFILTERED,
) -> None:
    """List the best items for a user, for a visitor or for everyone.

    Examples:
      starcast recommend city.starcast --user u1
      starcast recommend city.starcast --rated b1=5 b2=1 --category Mexican -n 5
      starcast recommend city.starcast --user u1 --near 33.45,-112.07 --within 3km
      starcast recommend city.starcast --all-users -o lists.parquet
    """
    own = options.parse_rated(rated)
    if all_users == bool(user or own):
        raise InputError("Say whose lists: either --user ID, --rated ID=STARS or --all-users.")
    if all_users and users:
        raise InputError("--all-users covers the model's own users. Name new ones with --user.")
    if ray and not all_users:
        raise InputError("--ray only helps with --all-users. Drop it.")
    options.check_output(output, [model, users, filters.items])
    from starcast.output import check_destination, write

    check_destination(output)
    predictor = options.load(model, threads)
    asked: dict[str, Any] = filters.options() | {
        "by": by,
        "include_rated": include_rated,
        "probabilities": probabilities,
    }
    if all_users:
        from starcast.streaming import recommend_all

        write(recommend_all(predictor, n, ray=ray, **asked), output)
    else:
        described = options.newcomers(users, "user")
        write(predictor.recommend(user, n, rated=own, users=described, **asked), output)


def similar(
    model: options.ModelFile,
    /,
    *,
    item: Annotated[str, id_option("The item to compare with.")],
    n: Length = 10,
    output: options.Output = None,
    filters: Filters = _UNFILTERED,
) -> None:
    """List the items most like one, by what they are and who rates them.

    Example:
      starcast similar city.starcast --item b1 -n 5
    """
    options.check_output(output, [model, filters.items])
    from starcast.output import write

    write(options.load(model).similar(item, n, **filters.options()), output)
