"""Tables of ratings, their numeric form, and the ways to hide some of them."""
