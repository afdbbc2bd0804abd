"""The methods of Carrillo and others, "Recommender Systems Designed for Yelp.com" (2013)."""
