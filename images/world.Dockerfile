# The base comes from ready.Dockerfile, or from lend.Dockerfile, which may put a python3 in ./bin.
ARG BASE
FROM $BASE

COPY world /opt/orchestrate
# Only root and the world's own group can read the world.
RUN cd /opt/orchestrate && unset PYTHONSAFEPATH && PATH=/opt/orchestrate/bin:$PATH \
    && python3 -S -m compileall -q --invalidation-mode unchecked-hash orchestrator orchestrate_bundle.py \
    && { [ ! -d source ] || python3 -S -m compileall -qq --invalidation-mode unchecked-hash source || true; } \
    && python3 -S -c "import orchestrate_bundle as bundle; bundle.write()" \
    && chown -R 0:65533 /opt/orchestrate \
    && chmod -R u=rwX,g=rX,o= /opt/orchestrate
