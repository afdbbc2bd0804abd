"""The shapes and limits of requests and answers, from which the OpenAPI description is made."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

MOST_BYTES = 8 * 2**20
MOST_PAIRS = 50_000
MOST_NEWCOMERS = 10_000
MOST_ATTRIBUTES = 200
MOST_RATED = 1_000
MOST_LISTED = 1_000
MOST_CHARACTERS = 512

_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _whole(number: Any) -> Any:
    """pandas writes the id 7 as 7.0 once its column has had a gap."""
    is_whole = isinstance(number, float) and number.is_integer() and abs(number) < 2**53
    return int(number) if is_whole else number


Text = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
Id = Text | Annotated[int, BeforeValidator(_whole)]
Newcomers = Annotated[list[dict[str, Any]], Field(max_length=MOST_NEWCOMERS, fail_fast=True)]
Segment = Literal["known", "new-user", "new-item", "both-new"]


@with_config(_STRICT)
class Pair(TypedDict):
    user: NotRequired[Id | None]
    item: Id
    time: NotRequired[Text | int | None]


class Question(BaseModel):
    model_config = _STRICT

    users: Newcomers | None = Field(None, description="New users: `user` and their attributes.")
    items: Newcomers | None = Field(None, description="New items: `item` and their attributes.")
    rated: dict[Text, float] | None = Field(
        None, max_length=MOST_RATED, description="One person's own stars, by item."
    )


class PredictQuestion(Question):
    pairs: list[Pair] = Field(
        max_length=MOST_PAIRS, fail_fast=True, examples=[[{"user": "u1", "item": "b1"}]]
    )
    probabilities: bool = Field(False, description="Add `p_<star>`, `low` and `high`.")


class ExplainQuestion(Question):
    user: Id | None = Field(None, description="Leave it out for a visitor.")
    item: Id


class RecommendQuestion(Question):
    user: Id | None = Field(None, description="Leave it out for a visitor.")
    n: int = Field(10, ge=1, le=MOST_LISTED)
    category: Text | Annotated[list[Text], Field(max_length=100, fail_fast=True)] | None = Field(
        None, description="A category, or a list of which any will do."
    )
    near: Annotated[list[float], Field(min_length=2, max_length=2)] | Text | None = Field(
        None, description="Latitude and longitude.", examples=[[33.45, -112.07]]
    )
    within: float | Text | None = Field(None, description="Kilometres, or a text such as `2mi`.")
    among: Annotated[list[Id], Field(max_length=MOST_PAIRS, fail_fast=True)] | None = None
    by: Literal["visits", "stars"] = "visits"
    include_rated: bool = False
    include_closed: bool = False
    probabilities: bool = Field(False, description="Add `p_<star>`, `low` and `high`.")


class Answer(BaseModel):
    notices: list[str] = Field([], description="Present when there is something to say.")


class _Scored(BaseModel):
    model_config = ConfigDict(extra="allow")

    user: str | None
    item: str
    prediction: float


class Prediction(_Scored):
    """With `probabilities`, also `p_<star>` for each level and a 90% interval, `low` to `high`."""

    segment: Segment


class Predictions(Answer):
    predictions: list[Prediction]


class Recommendation(_Scored):
    """Also `categories` where there are any, `distance_km` with `near`, and probabilities."""

    rank: int
    name: str | None = None


class Recommendations(Answer):
    recommendations: list[Recommendation]


class Part(BaseModel):
    label: str
    value: float
    ratings: int | None = Field(description="How many ratings stand behind it.")


class Reasons(Prediction, Answer):
    """The parts add up to the prediction."""

    name: str | None
    parts: list[Part]


class Item(BaseModel):
    item: str
    name: str | None
    categories: str | None
    latitude: float | None
    longitude: float | None
    open: bool
    ratings: int


class Items(Answer):
    items: list[Item]


class Description(Answer):
    model: str
    ratings: int
    users: int
    items: int
    low: float
    high: float
    levels: list[float] = Field(description="Empty on a continuous scale.")
    categories: list[str]
    personal: bool = Field(description="Whether `rated`, `probabilities` and /explain work.")


class Health(BaseModel):
    status: Literal["ready"]
    generation: int = Field(description="1 at the start, and one more with each new model file.")
    stale: bool = Field(description="The file was replaced by one that could not be served.")


class Problem(BaseModel):
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}
