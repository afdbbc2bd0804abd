"""What an item's own ratings say about its next visitors: how many, how recent, how pleased."""

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.scale import Scale
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine

# The columns of `signals`, with the weights that they have until data says otherwise.
SIGNALS = {
    "visits": 0.7,
    "few visits": 0.0,
    "liked share": 0.5,
    "mean stars": 0.3,
    "regulars": 0.0,  # Whether its visitors rate much or little.
    "mean age": -0.5,
    "visits this era": 0.1,
    "visits this season": 0.1,
    "visits just now": 0.1,
}
_HALF_LIVES = (1 / 2, 1 / 6, 1 / 30)  # In spans.
_OLDEST = 10  # Spans. A placeholder date such as 1970 counts as merely old.
_SHRINKAGE = 4  # Average ratings added to each item's own.
_COUNT, _STARS, _SQUARES, _LIKED, _ACTIVITY, _AGE = range(6)  # Decayed counts follow in a tally.


def read_records(data: Sharded, quantiles: Floats, engine: Engine) -> State:
    """Per item, and then for an unrated and for a just-opened one: `signals` and usual `stars`.

    Time is measured in spans, the median age of a rating, so weeks of tweets and years of
    reviews are read alike.
    """
    now, span = 0.0, 0.0
    if len(quantiles):
        # The very last date may be a slip of the pen.
        now = min(quantiles[-1], 2 * quantiles[-2] - quantiles[-50])
        span = now - quantiles[500] if now > quantiles[500] else np.ptp(quantiles) / 2
    activity = np.log(np.maximum(data.users.counts, 1), dtype=np.float32)
    tally = np.concatenate(engine.map(_tally, data.items.shards, data.scale, activity, now, span))
    average = tally.sum(axis=0) / len(data)
    # An item with no rating counts as having an average one, made today if it has just opened.
    opened = np.concatenate([average[:_AGE], [0], np.ones(len(_HALF_LIVES))])
    tally = np.vstack([np.where(tally[:, [_COUNT]] > 0, tally, average), average, opened])

    count = tally[:, _COUNT]
    shrunk = (tally + _SHRINKAGE * average) / (count + _SHRINKAGE)[:, None]
    deviation = max(np.sqrt(max(average[_SQUARES] - average[_STARS] ** 2, 0)), 1e-6)
    by_time = np.column_stack([tally[:, _AGE] / count + 0.02, tally[:, _AGE + 1 :] + 0.4])
    signals = np.column_stack(
        [
            np.log(count + 1),
            4 / (count + 1),
            np.log(shrunk[:, _LIKED] + 0.01),
            (shrunk[:, _STARS] - average[_STARS]) / deviation,
            shrunk[:, _ACTIVITY] - average[_ACTIVITY],
            np.log(by_time) * (span > 0),
        ]
    )
    liked = np.clip(average[_LIKED], 0.02, 0.98)
    softness = deviation / 2
    return {
        "signals": signals.astype(np.float32),
        "stars": (shrunk[:, _STARS] + data.scale.low).astype(np.float32),
        "span": float(span),
        # The chance of liking is a logistic curve in the stars, right for the average rating.
        "liking": [
            float(data.scale.low + average[_STARS] - softness * np.log(liked / (1 - liked))),
            float(softness),
        ],
    }


def _tally(shard: Shard, scale: Scale, activity: Floats, now: float, span: float) -> Floats:
    stars = shard.rating.astype(float) - scale.low
    age = np.ones(len(stars), np.float32)
    if span:
        np.clip((now - shard.time) / span, 0, _OLDEST, out=age)
        age[np.isnan(age)] = 1
    recent = (np.exp2(-np.minimum(age / half_life, 60)) for half_life in _HALF_LIVES)
    columns = stars, stars**2, shard.rating >= scale.liked_from, activity[shard.other], age, *recent
    return np.column_stack([shard.counts, *map(shard.sums, columns)])
