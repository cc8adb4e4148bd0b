#!/usr/bin/env bash
# How much slower the solver example runs than itself compiled out, in alternating runs. They are
# short, so that the two of a pair meet the same state of the machine.
# The default size gives about one interval per 5 µs. Usage: overhead.sh [POINTS_PER_SIDE [SOLVES]]
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build -q --release -p timeprofile --example solver --target-dir target/timed
cargo build -q --release -p timeprofile --example solver --target-dir target/bare --no-default-features

seconds() {
    "target/$1/release/examples/solver" "${2:-13}" "${3:-100}" | sed -n 's/.* in \([0-9.]*\) s:.*/\1/p'
}

for _ in {1..801}; do
    echo "$(seconds timed "$@") $(seconds bare "$@")"
done | awk '{ print 100 * ($1 / $2 - 1) }' | sort -g |
    awk '{ slower[NR] = $1 } END { printf "%.2f%% slower (median of %d pairs; quartiles %.2f%% and %.2f%%)\n", slower[401], NR, slower[201], slower[601] }'
