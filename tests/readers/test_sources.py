"""The layouts of Yelp, MovieLens and Amazon, with invented rows."""

import json
from datetime import datetime

import pandas as pd
import pytest

from starcast.data.dataset import entity_table
from starcast.readers import read

SHOP, QUIET = "-shop".ljust(22, "x"), "quiet".ljust(22, "x")
CATEGORIES = ["Food", "Beer, Wine & Spirits"]
NESTED_VOTES = {"votes": {"funny": 1, "useful": 2, "cool": 3}}
PARKING = "{'lot': True, 'valet': False}"
OLD = {"full_address": "1 Fig Way\nVelmora, AZ 05991", "open": True, "categories": CATEGORIES}
NEW = {"address": "1 Fig Way", "postal_code": "05991", "is_open": 1}
RELEASES = {
    "2013": (OLD, {"checkin_info": {"9-0": 2, "18-5": 1}}, NESTED_VOTES),
    "2015": (
        OLD
        | {
            "attributes": {"Price Range": 2, "WiFi": "free", "BusinessParking": {"lot": True}},
            "hours": {"Monday": {"open": "18:00", "close": "01:30"}},
        },
        {"checkin_info": {"9-0": 3}},
        NESTED_VOTES,
    ),
    "2017": (
        NEW
        | {
            "categories": CATEGORIES,
            "attributes": [
                "RestaurantsPriceRange2: 2",
                "WiFi: free",
                f"BusinessParking: {PARKING}",
            ],
            "hours": ["Monday 18:0-1:30"],
        },
        {"time": ["Mon-9:2", "Sat-18:1"]},
        NESTED_VOTES["votes"],
    ),
    "2018": (
        NEW | {"categories": CATEGORIES},
        {"time": {"Monday": {"13:00": 2}, "Friday": {"9:00": 1}}},
        NESTED_VOTES["votes"],
    ),
    "2022": (
        NEW
        | {
            "categories": ", ".join(CATEGORIES),
            "attributes": {
                "RestaurantsPriceRange2": "2",
                "WiFi": "u'free'",
                "BusinessParking": PARKING,
            },
            "hours": {"Monday": "18:0-1:30"},
        },
        {"date": ", ".join(["2019-01-08 18:44:31"] * 3)},
        NESTED_VOTES["votes"],
    ),
}


def yelp_tables(release):
    listing, visits, votes = RELEASES[release]
    review = {"review_id": "r", "business_id": SHOP, "date": "2012-05-06", "text": "a\u2028\nb"}
    shop = {"name": "Fig", "city": "Velmora", "stars": 3.5, "review_count": 4, "type": "business"}
    user = {"user_id": "u1", "name": "Nan", "review_count": 3, "average_stars": 3.67}
    return {
        "review": [review | votes | {"user_id": f"u{n}", "stars": n} for n in range(5)],
        "business": [{"business_id": QUIET} | shop, {"business_id": SHOP} | shop | listing],
        "user": [user | votes | {"friends": "a, b", "elite": ["None"], "type": "user"}],
        "checkin": [{"business_id": SHOP} | visits],
        "tip": [{"user_id": "u1", "business_id": SHOP, "text": "Sit outside", "likes": 1}],
    }


CONVERSIONS = {
    "json": lambda rows, path: path.write_text("\n".join(map(json.dumps, rows))),
    "csv": lambda rows, path: pd.DataFrame(rows).to_csv(path),
    "flat.csv": lambda rows, path: pd.json_normalize(rows).to_csv(path, index=False),
    "parquet": lambda rows, path: pd.DataFrame(rows).to_parquet(path),
}


@pytest.mark.parametrize("ending", CONVERSIONS)
@pytest.mark.parametrize("release", RELEASES)
def test_each_yelp_release_in_each_conversion(tmp_path, release, ending):
    for kind, rows in yelp_tables(release).items():
        CONVERSIONS[ending](rows, tmp_path / f"yelp_academic_dataset_{kind}.{ending}")
    data = read(tmp_path)
    assert data.scale == (1, 5) and "outside the scale" in data.notices[0]
    assert data.ratings.rows() == [(f"u{n}", SHOP, n, datetime(2012, 5, 6), 6) for n in range(1, 5)]
    assert data.users.to_dicts() == [
        {"user": "u1", "name": "Nan", "published_count": 3, "published_mean": 3.67, "friends": 2}
        | {"elite": 0, "votes_funny": 1, "votes_useful": 2, "votes_cool": 3}
    ]
    quiet, shop = data.items.to_dicts()
    expected = {"categories": CATEGORIES, "postcode": "05991", "open": True, "checkins": 3}
    expected |= {"published_mean": 3.5, "published_count": 4}
    if "hours" in RELEASES[release][0]:
        expected |= {"price": 2, "WiFi": "free", "BusinessParking_lot": True}
        expected |= {"days_open": 1, "hours_per_week": 7.5, "opens_at": 18, "closes_at": 25.5}
    assert {name: shop.get(name) for name in expected} == expected
    assert quiet["checkins"] == 0
    assert {"type", "address", "full_address", "hours", "attributes"}.isdisjoint(shop)


def test_a_newcomer_given_as_a_dict_reads_as_in_a_file(save, tmp_path):
    tables = yelp_tables("2022")
    save("review.json", tables["review"])
    save("business.json", tables["business"][1:])
    assert (
        entity_table(tables["business"][1:], "item").to_dicts() == read(tmp_path).items.to_dicts()
    )


def test_checkins_by_weekday_and_hour_are_added_up(save, tmp_path):
    save("yelp_review.csv", "user_id,business_id,stars\nu,b,4\n")
    save("yelp_checkin.csv", "business_id,weekday,hour,checkins\nb,Tue,0:00,12\nb,Wed,1:00,3\n")
    assert read(tmp_path).items.rows() == [("b", 15)]


FLAGS = "|".join("0100010000000000000")
MOVIELENS = {
    "100k": {
        "u.data": "1\t5\t4\t86400\n",
        "u1.base": "1\t5\t4\t86400\n2\t5\t1\t86400\n",
        "u.user": "1|25|F|10|00123\n",
        "u.item": f'5|"Héron", Le (1983)|01-Jan-1983||http://films.example|{FLAGS}\n',
    },
    "1m": {
        "ratings.dat": "1::5::4::86400\n",
        "users.dat": "1::F::25::10::00123\n",
        "movies.dat": '5::"Héron", Le (1983)::Action|Comedy\n',
    },
    "latest": {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,5,4.0,86400\n",
        "movies.csv": 'movieId,title,genres\n5,"""Héron"", Le (1983)",Action|Comedy\n',
        "tags.csv": "userId,movieId,tag,timestamp\n1,5,slow,86400\n",
        "links.csv": "movieId,imdbId\n5,001\n",
    },
}


@pytest.mark.parametrize("layout", MOVIELENS)
def test_movielens(save, tmp_path, layout):
    for name, text in MOVIELENS[layout].items():
        save(name, text, "latin-1")
    data = read(tmp_path)
    assert data.ratings.rows() == [("1", "5", 4, datetime(1970, 1, 2))]
    assert data.scale == (1, 5)
    movie = data.items.select("name", "categories", "year").row(0)
    assert movie == ('"Héron", Le (1983)', ["Action", "Comedy"], 1983)
    if layout != "latest":
        assert data.users.select("age", "gender", "postcode").rows() == [(25, "F", "00123")]


def test_a_file_that_only_shares_a_layout_keeps_its_scale(save):
    for highest in (5, 10):
        lines = "".join(f"{n}::0012::{n % (highest + 1)}::86400\n" for n in range(66))
        data = read(save("ratings.dat", lines))
        assert (data.ratings.height, data.scale) == (66, (0, highest))


ASIN, REVIEWER = "B00GARDEN1", "A1GARDENER0001"
REVIEW = {"reviewerID": REVIEWER, "asin": ASIN, "overall": 4.0, "unixReviewTime": 86400}
AMAZON = {
    "2014": {
        "reviews_Garden_5.json": [REVIEW | {"helpful": [2, 3], "reviewTime": "01 2, 1970"}],
        "meta_Garden.json": repr(
            {"asin": ASIN, "imUrl": "x", "title": "Hoe", "price": 1200.0}
            | {"categories": [["Garden", "Tools"], ["Garden"]]}
        ),
    },
    "2018": {
        "Garden.json": [REVIEW | {"vote": "2", "style": {"Size:": "L"}}],
        "meta_Garden.json": [
            {"asin": ASIN, "also_buy": [], "title": "Hoe", "price": "$1,200.00 - $1,300.00"}
            | {"category": ["Garden", "Tools"]}
        ],
    },
    "2023": {
        "Books.jsonl": [
            {"user_id": REVIEWER, "asin": "B00VARIANT", "parent_asin": ASIN, "rating": 4.0}
            | {"timestamp": 86400, "helpful_vote": 2, "title": "Good"}
        ],
        "meta_Books.jsonl": [
            {"parent_asin": ASIN, "images": [], "title": "Hoe", "price": 1200}
            | {"categories": ["Garden", "Tools"], "average_rating": 4.5, "rating_number": 9}
        ],
    },
}


@pytest.mark.parametrize("year", AMAZON)
def test_amazon_with_metadata(save, tmp_path, year):
    for name, content in AMAZON[year].items():
        save(name, content)
    data = read(tmp_path)
    assert data.ratings.rows() == [(REVIEWER, ASIN, 4, datetime(1970, 1, 2), 2)]
    item = data.items.select("item", "name", "categories", "price").row(0)
    assert item == (ASIN, "Hoe", ["Garden", "Tools"], 1200)


@pytest.mark.parametrize("ids", [f"{REVIEWER},012345678X", f"012345678X,{REVIEWER}"])
def test_amazons_ratings_alone_have_either_id_first(save, ids):
    data = read(save("Garden.csv", f"{ids},4.0,86400\n"))
    assert data.ratings.row(0)[:3] == (REVIEWER, "012345678X", 4)


def test_movielens_needs_no_notice_of_its_own_encoding(save):
    paths = [save(name, text, "latin_1") for name, text in MOVIELENS["1m"].items()]
    assert read(paths[0].parent).notices == []
