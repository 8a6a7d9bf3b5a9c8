"""Finding and decoding camera raws."""
