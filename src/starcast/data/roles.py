"""Columns of the user and item tables that mean the same thing in every data set.

Readers rename a source's own columns to these. Any other column is an ordinary attribute.
"""

NAME = "name"  # An item's display name, or a user's personal name.
CATEGORIES = "categories"  # A list of texts.
LATITUDE = "latitude"
LONGITUDE = "longitude"
OPEN = "open"  # False for an item that can no longer be recommended.
POSTCODE = "postcode"
CHECKINS = "checkins"  # How many visits were logged.
GENDER = "gender"

# These summarize ratings, the ones being predicted among them: see `hiding`.
PUBLISHED_MEAN = "published_mean"
PUBLISHED_COUNT = "published_count"
VOTES_PREFIX = "votes_"  # Totals over a user's reviews: votes_funny, votes_useful, votes_cool.
