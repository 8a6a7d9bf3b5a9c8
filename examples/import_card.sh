#!/bin/sh
# Copy a card into a library, then make small JPEGs and a contact sheet. Safe to run again, and for any number of cards.
# Usage: import_card.sh CARD LIBRARY
set -eu
export LC_ALL=C # for diff's words
number=1 folder=$2/raws
# The card goes into the first folder in which none of its names holds another file.
while mkdir -p "$folder" && diff -rq "$1" "$folder" | grep -qv '^Only in '; do
    number=$((number + 1))
    folder=$2/raws/card-$number
done
tar -C "$1" -cf - . | tar -C "$folder" -xkf - 2>/dev/null || true # -k keeps what is there already
diff -rq "$1" "$folder" | { ! grep -vF "Only in $folder"; }       # stop if a copy is missing or differs
nightcc correct "$2/raws" -o "$2/previews" --format jpeg --max-size 2048 --no-maps --report
