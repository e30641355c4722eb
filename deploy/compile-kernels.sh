#!/bin/sh
# Compiles the kernels for each processor level that this machine runs, into the folder that entrypoint.sh reads.
set -eu
here=$(dirname "$0")
for level in $("$here/cpu-levels.sh"); do
    NUMBA_CPU_NAME=$level NUMBA_CPU_FEATURES='' NUMBA_CACHE_DIR="$here/kernels/$level" \
        streambayes demo --seconds 1 --http 0
done
