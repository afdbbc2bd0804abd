"""Writes the city: in the layout of Yelp's 2013 contest, or as Parquet parts."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from starcast.errors import InputError
from starcast.files import writing
from starcast.generator import words
from starcast.generator.city import City
from starcast.generator.tables import BLOCK_ROWS, Census, plainly_named
from starcast.reporting import progress

# Lists the files written, so that a second run replaces those and no others.
_MANIFEST = ".generated"
_TEXT_ROWS = 100_000


def generate(
    folder: str | Path,
    ratings: int,
    seed: int = 0,
    text: bool = False,
    *,
    parquet: bool = False,
    user_count: int | None = None,
    item_count: int | None = None,
) -> Path:
    """Write an invented city with exactly so many training `ratings`.

    The folder also gets `test/`, the pairs and newcomers of the next three months, and their
    `answers.csv`. `text` adds review texts; `parquet` writes Parquet instead of Yelp's JSON.
    """
    if text and parquet:
        raise InputError("Review text is only written in Yelp's layout. Drop --text or --parquet.")
    folder = Path(folder).expanduser()
    census = Census(City.plan(ratings, seed, user_count, item_count))
    with writing(folder):
        earlier = _earlier_files(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft", dir=folder) as name:
            draft = Path(name)
            (draft / "test").mkdir()
            if parquet:
                _write_parquet(census, _shown(census.ratings(), ratings), draft)
            else:
                _write_yelp(census, _shown(census.ratings(), ratings), draft, text)
            answers = plainly_named(census.answers()).select("user", "item", "rating")
            answers.write_csv(draft / "answers.csv")
            _publish(draft, folder, earlier)
    return folder


def _earlier_files(folder: Path) -> set[Path]:
    if (folder / _MANIFEST).is_file():
        listed = set((folder / _MANIFEST).read_text(encoding="utf-8").splitlines())
        return {path for path in folder.rglob("*") if path.relative_to(folder).as_posix() in listed}
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(
            f"{folder} holds files that `starcast generate` did not write. "
            "Name a new or an empty folder."
        )
    return set()


def _publish(draft: Path, folder: Path, earlier: set[Path]) -> None:
    names = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
    for name in names:
        if (folder / name).exists() and folder / name not in earlier:
            raise InputError(f"{folder / name} is in the way. Move it, or name another folder.")
    for path in earlier:
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
    (folder / _MANIFEST).write_text("\n".join(name.as_posix() for name in names), encoding="utf-8")
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(folder / name)


def _shown(parts: Iterable[pl.DataFrame], ratings: int) -> Iterator[pl.DataFrame]:
    with progress("Inventing ratings", -(-ratings // BLOCK_ROWS)) as advance:
        for part in parts:
            yield part
            advance()


def _write_parquet(census: Census, parts: Iterable[pl.DataFrame], folder: Path) -> None:
    (folder / "ratings").mkdir()
    for number, part in enumerate(parts):
        plainly_named(part).write_parquet(folder / "ratings" / f"part-{number:05}.parquet")
    for name, tables in ("users", census.users()), ("items", census.items()):
        for place, table in zip((folder, folder / "test"), tables, strict=True):
            plainly_named(table).write_parquet(place / f"{name}.parquet")
    pairs = plainly_named(census.answers()).select("user", "item")
    pairs.write_parquet(folder / "test" / "pairs.parquet")


def _write_yelp(census: Census, parts: Iterable[pl.DataFrame], folder: Path, text: bool) -> None:
    prefixes = f"{folder}/yelp_training_set", f"{folder}/test/yelp_test_set"
    random = np.random.default_rng([census.city.seed, 4])
    with Path(f"{prefixes[0]}_review.json").open("wb") as file:
        for reviews in _reviews(parts, random, words.review_texts(random) if text else None):
            reviews.write_ndjson(file)
    pairs = census.answers().select("user_id", "business_id")
    pairs = pairs.with_columns(
        review_id=pl.format("t{}", pl.row_index() + 1), type=pl.lit("review")
    )
    pairs.write_ndjson(f"{prefixes[1]}_review.json")
    for prefix, users, items in zip(prefixes, census.users(), census.items(), strict=True):
        _profiles(users).write_ndjson(f"{prefix}_user.json")
        _businesses(items).write_ndjson(f"{prefix}_business.json")
        _checkins(items).write_csv(
            f"{prefix}_checkin.json", include_header=False, quote_style="never"
        )


def _reviews(
    parts: Iterable[pl.DataFrame], random: np.random.Generator, texts: pl.Series | None
) -> Iterator[pl.DataFrame]:
    written = 0
    for part in (piece for block in parts for piece in block.iter_slices(_TEXT_ROWS)):
        votes = pl.DataFrame(
            random.integers(4, size=(3, len(part))) ** 2 // 3,
            ["funny", "useful", "cool"],
            orient="col",
        )
        part = part.with_columns(
            votes=votes.to_struct(),
            review_id=pl.format("r{}", pl.row_index() + written + 1),
            type=pl.lit("review"),
        )
        written += len(part)
        if texts is not None:
            first = (part["stars"].cast(int) - 1).to_numpy() * words.TEXTS_PER_STAR
            part = part.with_columns(
                texts.gather(first + random.integers(words.TEXTS_PER_STAR, size=len(part)))
            )
        yield part


def _profiles(users: pl.DataFrame) -> pl.DataFrame:
    votes = {name.removeprefix("votes_"): name for name in users.columns if "votes_" in name}
    if votes:
        users = users.with_columns(votes=pl.struct(**votes)).drop(votes.values())  # type: ignore[call-overload]
    return users.with_columns(type=pl.lit("user"))


def _businesses(items: pl.DataFrame) -> pl.DataFrame:
    address = pl.format("{} Main St\n{}, ZZ {}", pl.row_index() % 9000 + 100, "city", "postcode")
    return items.with_columns(
        full_address=address,
        state=pl.lit("ZZ"),
        neighborhoods=pl.lit([], pl.List(pl.String)),
        type=pl.lit("business"),
    ).drop("postcode", "checkins")


def _checkins(items: pl.DataFrame) -> pl.DataFrame:
    """JSON lines, made as text because each has its own "hour-weekday" keys."""
    hours = (8, 12, 17, 20)
    shares = [(pl.col("checkins") + slot) // len(hours) for slot in range(len(hours))]
    slots = [
        pl.when(share > 0).then(
            pl.format(f'"{hour}-{{}}": {{}}', (pl.row_index() + hour) % 7, share)
        )
        for hour, share in zip(hours, shares, strict=True)
    ]
    line = pl.concat_str(
        pl.lit('{"checkin_info": {'),
        pl.concat_str(slots, separator=", ", ignore_nulls=True),
        pl.lit('}, "type": "checkin", "business_id": "'),
        "business_id",
        pl.lit('"}'),
    )
    return items.filter(pl.col("checkins") > 0).select(line)
