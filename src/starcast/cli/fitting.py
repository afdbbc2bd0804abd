"""`starcast fit` and `starcast update`."""

from pathlib import Path
from typing import Annotated

from starcast.cli import options
from starcast.cli.options import AS_FOUND, Reading, option
from starcast.reporting import notice


def fit(
    data: options.Data,
    /,
    *,
    output: options.NewModelFile,
    model: Annotated[str, option("One of `starcast models`.", "NAME")] = "auto",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    ray: options.Ray = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Learn from ratings, and save the model as one file.

    A long fit keeps checkpoints beside the output, and the same command resumes from them.

    Examples:
      starcast fit city -o city.starcast
      starcast fit ratings.csv --items films.csv -o films.starcast
      starcast fit city --model als --set rank=8 --set sweeps=10 -o als.starcast
    """
    from starcast import checkpoints, fitting, storage
    from starcast.data.raw import counted
    from starcast.settings import configured

    chosen = configured(model, options.parse_settings(settings))
    reading.protect(data, "ratings", output)
    options.check_not_a_table(output, "model.starcast")
    asked = {"seed": seed, "threads": threads, "ray": ray, **reading.rating_options()}
    with checkpoints.beside(output) as kept:
        predictor = fitting.fit(data, chosen, checkpoints=kept, **asked)
        storage.save(predictor, output)
    ratings = counted(len(predictor.history.other), "rating")
    notice(f"Fitted {model} on {ratings}, and saved {output}.")


def update(
    model: options.ModelFile,
    data: Annotated[Path, option("New ratings, or only new user and item tables.")],
    /,
    *,
    output: options.NewModelFile,
    threads: options.Threads = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Take new ratings, users and items into a saved model, with no full refit.

    The output may be the model itself, which stays whole until its successor is complete.

    Examples:
      starcast update city.starcast this-week.csv -o city.starcast
      starcast update city.starcast new-items.csv -o city.starcast
    """
    from starcast import storage

    options.check_not_a_table(output, "model.starcast")
    predictor = options.load(model, threads)
    new = reading.read(data, output, ratings_optional=True)
    storage.save(predictor.update(new), output)
    notice(f"Saved {output}.")
