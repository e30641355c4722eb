#!/bin/sh
# With no writable /tmp the copy fails, and the kernels are compiled at each start.
cp -R /opt/streambayes/kernels /tmp/
exec streambayes "$@"
