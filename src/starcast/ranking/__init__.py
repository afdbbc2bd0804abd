"""Lists of recommendations: the chance of a visit times the chance of liking it.

Functions that take a predictor first are its methods.
"""

from starcast.ranking.browsing import categories, search, similar
from starcast.ranking.lists import (
    plan_lists,
    recommend,
    recommend_all,
    recommend_block,
    user_blocks,
)
from starcast.ranking.quality import list_quality
from starcast.ranking.visits import fit_visits, update_visits

__all__ = [
    "categories",
    "fit_visits",
    "list_quality",
    "plan_lists",
    "recommend",
    "recommend_all",
    "recommend_block",
    "search",
    "similar",
    "update_visits",
    "user_blocks",
]
