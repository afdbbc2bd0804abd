"""The seventh-placed entry in the RecSys 2013 Yelp contest, as Gregory described it."""

from starcast.models.gregory.model import Gregory

__all__ = ["Gregory"]
