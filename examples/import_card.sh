#!/bin/sh
# Copy a card into a library, then make small JPEGs and a contact sheet. Safe to run again.
# Usage: import_card.sh CARD LIBRARY
set -eu
mkdir -p "$2/raws"
tar -C "$1" -cf - . | tar -C "$2/raws" -xkf - 2>/dev/null || true # -k keeps what is there already
diff -rq "$1" "$2/raws" | { ! grep -vF "Only in $2/raws"; }       # stop if a copy is missing or differs
nightcc correct "$2/raws" -o "$2/previews" --format jpeg --max-size 2048 --no-maps --report
