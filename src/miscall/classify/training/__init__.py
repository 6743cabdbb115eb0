"""Label sites by their overlapping mates, and fit models to them."""
