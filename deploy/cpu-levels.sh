#!/bin/sh
# Prints the processor levels that this machine runs, best first, by the names that NUMBA_CPU_NAME takes.
# glibc's loader asks the processor itself. Where it knows no levels, as on ARM, there is only "generic".
ld.so --help 2>/dev/null | sed -n 's/^ *\(x86-64-v[34]\) (supported.*/\1/p'
echo generic
