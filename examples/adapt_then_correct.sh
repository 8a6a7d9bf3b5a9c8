#!/bin/sh
# Fit the model to one shoot, then correct the shoot with it.
# Usage: adapt_then_correct.sh RAWS OUT
set -eu
[ -f "$2/shoot.safetensors" ] || nightcc adapt --unlabeled "$1" -o "$2/shoot.safetensors" --resume
nightcc correct "$1" -o "$2" --model "$2/shoot.safetensors"
