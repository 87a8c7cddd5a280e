#!/bin/sh
# Runs every fuzz target in turn, each for FUZZTIME (default two minutes).
set -eu
cd "$(dirname "$0")/.."
git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|/[^/]*:func (Fuzz[A-Za-z0-9]*).*| \1|' |
	while read -r package target; do
		echo "$package $target"
		go test "./$package" -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-2m}" -fuzzminimizetime 1x "$@" </dev/null
	done
