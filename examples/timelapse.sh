#!/bin/sh
# Turn a folder of frames, named in order, into a video with steady colour.
# Usage: timelapse.sh RAWS OUT
set -eu
nightcc correct "$1" -o "$2" --sequence --format jpeg --quality 97 --max-size 3840 --no-maps
cd "$2"
ffmpeg -n -loglevel error -framerate 24 -pattern_type glob -i '*.jpg' \
    -vf 'crop=trunc(iw/2)*2:trunc(ih/2)*2' -pix_fmt yuv420p timelapse.mp4
