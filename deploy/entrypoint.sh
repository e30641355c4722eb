#!/bin/sh
# Picks the kernels for the best level that this processor runs. Those that the image lacks are compiled at the start,
# as are all if /tmp is not writable.
here=$(dirname "$0")
export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$("$here/cpu-levels.sh" | head -n 1)}"
export NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES:-}"
if [ -d "$here/kernels/$NUMBA_CPU_NAME" ]; then
    cp -R "$here/kernels/$NUMBA_CPU_NAME/." "$NUMBA_CACHE_DIR"
fi
exec streambayes "$@"
