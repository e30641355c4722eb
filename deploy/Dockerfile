# From the repository's root: docker build -f deploy/Dockerfile -t streambayes .
FROM python:3.14-slim

# Numba reads its cache only from a folder that it can write to, and only on the kind of processor that wrote it.
# So the kernels are compiled for each level of processor, and entrypoint.sh copies the best that runs to /tmp.
ENV PATH=/opt/streambayes/venv/bin:$PATH NUMBA_CACHE_DIR=/tmp/kernels

COPY pyproject.toml README.md LICENSE /usr/src/streambayes/
COPY streambayes /usr/src/streambayes/streambayes
COPY --chmod=755 deploy/*.sh /opt/streambayes/
RUN python -m venv /opt/streambayes/venv \
    && pip install --no-cache-dir "/usr/src/streambayes[confluent,schemas]" \
    && /opt/streambayes/compile-kernels.sh \
    && chmod -R a+rX /opt/streambayes

USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["/opt/streambayes/entrypoint.sh"]
CMD ["worker", "--http", "0.0.0.0:8000"]
