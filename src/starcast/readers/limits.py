"""How much input is too much. Each limit lies well above real use; docs/formats.md lists them."""

MEGABYTE = 2**20

LONGEST_LINE = 16 * MEGABYTE  # Yelp's longest, a busy airport's check-ins, is about 1 MB.
MOST_COLUMNS = 5_000
LARGEST_JSON_ARRAY = 64 * MEGABYTE  # An array is parsed whole, unlike JSON lines.
DEEPEST_ARCHIVE = 6  # A zip of a gzipped tar of a gzipped tar is five layers.
MOST_FILES = 50_000
LARGEST_UNPACKED = 200 * 1024 * MEGABYTE
LARGEST_WORKBOOK = 1024 * MEGABYTE  # Unpacked.
MOST_CELLS = 30_000_000  # In the rectangle that a sheet's cells span.
# Ratings pack about 3 to 15 times, and a bomb a thousand times or more.
GREATEST_EXPANSION = 100
ALWAYS_UNPACKED = 256 * MEGABYTE


def size(count: float) -> str:
    return f"{count / 2**30:,.0f} GB" if count >= 2**30 else f"{count / MEGABYTE:,.0f} MB"


def allowance(packed: int) -> int:
    """The most that `packed` bytes may unpack to."""
    return min(LARGEST_UNPACKED, ALWAYS_UNPACKED + GREATEST_EXPANSION * packed)
