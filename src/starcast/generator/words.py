"""The city's vocabulary. Any likeness to a real place or person is chance."""

import numpy as np
import polars as pl

# Category: its parent category, its share of the places, and what such a place is called.
KINDS = {
    "Mexican": ("Restaurants", 9, "Cantina"),
    "Pizza": ("Restaurants", 7, "Pizzeria"),
    "Burgers": ("Restaurants", 6, "Burgers"),
    "Sushi Bars": ("Restaurants", 4, "Sushi"),
    "Thai": ("Restaurants", 4, "Thai Kitchen"),
    "Italian": ("Restaurants", 4, "Trattoria"),
    "Coffee & Tea": ("Food", 6, "Coffee"),
    "Bakeries": ("Food", 4, "Bakery"),
    "Grocery": ("Food", 4, "Market"),
    "Pubs": ("Nightlife", 4, "Tavern"),
    "Wine Bars": ("Nightlife", 3, "Cellar"),
    "Fashion": ("Shopping", 5, "Outfitters"),
    "Books": ("Shopping", 3, "Books"),
    "Hair Salons": ("Beauty & Spas", 4, "Salon"),
    "Gyms": ("Active Life", 3, "Fitness"),
    "Auto Repair": ("Automotive", 3, "Garage"),
    "Dentists": ("Health & Medical", 2, "Dental"),
    "Hotels": ("Hotels & Travel", 2, "Inn"),
}
TOWNS = (
    "Dry Fork", "Copper Flat", "Quail Run", "Saltbush", "Starfall", "Ocotillo Wells",
    "Low Mesa", "Tin Cup", "Far Basin",
)  # fmt: skip
ADJECTIVES = (
    "Amber", "Blue", "Brisk", "Budget", "Copper", "Crooked", "Dusty", "Express", "Family",
    "Golden", "Hidden", "Humble", "Jolly", "Little", "Lucky", "Midnight", "Old", "Painted",
    "Quiet", "Royal", "Rusty", "Silver", "Sunny", "Velvet", "Wandering", "Wild",
)  # fmt: skip
NOUNS = (
    "Acorn", "Anchor", "Badger", "Bell", "Cactus", "Canyon", "Comet", "Coyote", "Fig", "Finch",
    "Gecko", "Heron", "Juniper", "Kettle", "Lantern", "Magpie", "Mesa", "Moth", "Otter", "Pebble",
    "Quail", "Saddle", "Sparrow", "Thistle", "Tortoise", "Wagon", "Willow", "Wren",
)  # fmt: skip
FIRST_NAMES = (
    "Alice", "Amir", "Ana", "Ben", "Carlos", "Chloe", "David", "Elena", "Frank", "Grace", "Hugo",
    "Irene", "James", "Julia", "Kevin", "Laura", "Marco", "Nina", "Omar", "Paula", "Sam", "Tara",
)  # fmt: skip

_SUBJECTS = ("The service", "The room", "Our order", "The price", "The café corner", "The wait")
_VERDICTS = (
    ("was dreadful", "ruined the day"),
    ("fell short", 'was "fine", they said'),
    ("was all right", "did the job"),
    ("was good", "pleased us"),
    ("was superb", "made our week"),
)
_ENDINGS = (" this time. ", ", as on our last visit. ", ", all things considered.\n\n", "! ")
TEXTS_PER_STAR = 200


def review_texts(random: np.random.Generator) -> pl.Series:
    """`TEXTS_PER_STAR` reviews for each star in turn, with quotes, accents and line breaks."""

    def review(verdicts: tuple[str, ...]) -> str:
        picks = random.integers(12, size=(random.integers(6, 24), 3))
        return "".join(
            f"{_SUBJECTS[a % 6]} {verdicts[b % 2]}{_ENDINGS[c % 4]}" for a, b, c in picks
        )

    return pl.Series("text", [review(each) for each in _VERDICTS for _ in range(TEXTS_PER_STAR)])
