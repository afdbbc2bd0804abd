"""Finding tables in folders and archives, and the limits on what is unpacked."""

import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile

import pytest

from starcast.errors import InputError
from starcast.readers import limits, read, read_pairs

HEADER = "user,item,rating\n"
FILES = {"ratings.csv": HEADER + "a,i,4\n", "items.csv": "item,city\ni,Velmora\n"}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Whatever happens, nothing is left in the temporary folder."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


@pytest.fixture
def folder(save, tmp_path):
    def fill(files):
        for name, content in files.items():
            save(name, content)
        return tmp_path

    return fill


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.zip": zipped(
                {f"x/{n}": c for n, c in FILES.items()} | {"__MACOSX/x/._ratings.csv": "\0"}
            )
        },
        {"a.tar": gzip.compress(tarred({"inner": gzip.compress(tarred(FILES))}))},
        {"a.tar.xz": lzma.compress(tarred(FILES))},
        {f"{name}.bz2": bz2.compress(text.encode()) for name, text in FILES.items()},
        {f"{name}.zip": zipped({name: text}) for name, text in FILES.items()},
        FILES | {"download.zip": zipped(FILES), "ratings.csv.gz": gzip.compress(b"x")},
        FILES | {"notes.txt": "Bought in May.", "~$ratings.xlsx": "x", "ratings_small.csv": HEADER},
    ],
)
def test_archives_and_clutter(folder, files):
    data = read(folder(files))
    assert data.ratings.rows() == [("a", "i", 4)]
    assert data.items.rows() == [("i", "Velmora")]


def test_training_and_test_files_are_kept_apart(folder):
    root = folder(
        {f"train/{name}": text for name, text in FILES.items()}
        | {"test/pairs.csv": "user,item\nb,j\n", "test/items.csv": "item,city\nj,Oskby\n"}
        | {"answers.csv": HEADER + "b,j,1\n", "users.csv": "user,age\na,30\n"}
    )
    data, pairs = read(root), read_pairs(root)
    assert (data.ratings.rows(), data.items["item"].to_list()) == ([("a", "i", 4)], ["i"])
    assert data.users.rows() == [("a", 30)]
    assert "took train/ratings.csv" in data.notices[0]
    assert (pairs.pairs.rows(), pairs.items["item"].to_list()) == ([("b", "j")], ["j"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"raw.csv": FILES["ratings.csv"], "clean.csv": HEADER}, "'clean.csv', 'raw.csv'"),
        (
            {"train.csv": "a,b,c\nx,y,1\n", "test.csv": FILES["ratings.csv"]},
            "train.csv has no user",
        ),
        ({"answers.csv": FILES["ratings.csv"], "items.csv": "item\ni\n"}, "no table of ratings"),
        (
            {"answers.csv": FILES["ratings.csv"], "pairs.csv": "user,item\na,i\n"},
            "no rating column",
        ),
        (FILES | {"users.json": '{"user": "a'}, r"users\.json, line 1"),
        ({"part-1.csv": FILES["ratings.csv"], "part-2.csv": "x,y\n1,2\n"}, "same header"),
        ({"part-1.json": '{"user":1,"item":2,"rating":3}', "part-2.json": "{"}, r"part-2\.json"),
        ({}, "no table of ratings"),
    ],
)
def test_doubtful_folders_are_errors(folder, files, message):
    with pytest.raises(InputError, match=message):
        read(folder(files))


def test_parts_are_read_in_order_and_errors_name_the_part(folder):
    parts = {f"ratings/part-{n}.csv": f"{HEADER}u{n},i,3\n" for n in (1, 2, 10)}
    root = folder(
        parts | {"ratings/_SUCCESS": "", "ratings/part-3.csv": "", "items.csv": "id\ni\n"}
    )
    assert read_pairs(root).pairs["user"].to_list() == ["u1", "u2", "u10"]
    assert read(root).items.height == 1
    with pytest.raises(InputError, match=r"part-4\.csv, line 2"):
        read(folder({"ratings/part-4.csv": HEADER + "u,i,x\n"}))


def test_named_tables_replace_those_found(folder):
    root = folder(FILES | {"more/shops.csv": "id,city\ni,Oskby\n"})
    assert read(root, items=root / "more/shops.csv").items.rows() == [("i", "Oskby")]
    assert read(root, users=[{"user": "a", "age": 3}]).users.rows() == [("a", 3)]


def test_an_update_may_hold_only_attributes(folder):
    root = folder({"items.csv": FILES["items.csv"]})
    data = read(root, ratings_optional=True)
    assert (data.ratings.height, data.items.height) == (0, 1)
    with pytest.raises(InputError, match="no user column"):
        read(root)


def test_an_update_takes_attributes_that_are_named_for_a_test_set(folder):
    root = folder({"test_items.csv": FILES["items.csv"], "test_users.csv": "user,age\nann,30\n"})
    data = read(root, ratings_optional=True)
    assert (data.users.height, data.items.height) == (1, 1)


def test_an_update_does_not_pass_over_ratings_with_unusual_columns(folder):
    root = folder({"items.csv": FILES["items.csv"], "week.csv": "who,what,grade\nann,x,4\n"})
    with pytest.raises(InputError, match="'who', 'what', 'grade'"):
        read(root, ratings_optional=True)


def test_members_never_land_outside(save, tmp_path):
    outside = tmp_path / "outside" / "ratings.csv"
    for pack in (tarred, zipped):
        for name in (str(outside), "../" * 12 + str(outside)):
            assert read(save("a.bin", pack({name: FILES["ratings.csv"]}))).ratings.height == 1
    assert not outside.parent.exists()


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(tarred(FILES))[:-20],
        tarred(FILES)[:1024],
        tarred(FILES)[:520],
        zipped(FILES)[:-30],
    ],
    ids=["gzip", "tar between members", "tar within a member", "zip"],
)
def test_a_truncated_archive_is_named(save, content):
    with pytest.raises(InputError, match=r"download\.tgz is truncated"):
        read(save("download.tgz", content))


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("DEEPEST_ARCHIVE", 2, gzip.compress(gzip.compress(tarred(FILES)))),
        ("ALWAYS_UNPACKED", 1000, gzip.compress(b"a,b,5\n" * 10**6)),
        ("ALWAYS_UNPACKED", 1000, zipped({"ratings.csv": bytes(10**6)})),
        ("LARGEST_UNPACKED", 10, tarred(FILES)),
        ("MOST_FILES", 1, zipped(FILES)),
        ("MOST_COLUMNS", 2, HEADER),
        ("LARGEST_JSON_ARRAY", 5, '[{"user": 1}]'),
        ("LONGEST_LINE", 200_000, HEADER + "a" * 200_001),
        ("LONGEST_LINE", 200_000, '{"user": "' + "a" * 200_000),
    ],
    ids=range(9),
)
def test_input_past_a_limit_is_refused(save, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="limit"):
        read(save("input", content))


@pytest.mark.parametrize(
    "files",
    [
        {"jan.csv": "user,item,rating\na,x,4\n", "mar.csv": "rating,user,item\n2,b,y\n"},
        {"part-0.csv": "user,item,rating\na,x,4\n", "part-1.csv": "b,y,2\n"},
        {"r1.csv": "user,item,rating\na,x,4\n", "r2.csv": "User,Item,Rating\nb,y,2\n"},
    ],
)
def test_parts_need_neither_numbers_nor_one_spelling(folder, files):
    assert read(folder(files)).ratings.rows() == [("a", "x", 4), ("b", "y", 2)]


def test_hours_and_attributes_may_be_tables_of_their_own(folder):
    files = {
        "review.csv": "user_id,business_id,stars\nu,a,4\nu,b,2\n",
        "business.csv": 'business_id,name\na,"""Ann\'s"""\nb,Bo\n',
        "business_attributes.csv": "business_id,RestaurantsPriceRange2\nb,Na\na,2\n",
        "business_hours.csv": "business_id,monday,tuesday\na,7:30-17:0,None\n",
    }
    items = read(folder(files)).items.select("name", "price", "hours_per_week")
    assert items.rows() == [("Ann's", 2, 9.5), ("Bo", None, None)]
