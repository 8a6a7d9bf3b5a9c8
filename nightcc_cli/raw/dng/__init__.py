"""DNG, by its specification (1.7). LibRaw at most unpacks the pixels; all else is read from the tags here."""
