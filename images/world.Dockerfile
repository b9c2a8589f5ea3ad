ARG BASE
FROM $BASE
USER 0
# Here the step is cached. At the end, some engines would walk the whole image for it in every build.
LABEL orchestrate.built=true
ARG WORLD_PYTHON=python3

# The root is read-only later, so bytecode that is missing now would be compiled in every episode.
RUN $WORLD_PYTHON -c "import sys; assert sys.version_info >= (3, 9), 'the base image needs Python 3.9 or later'" \
    && $WORLD_PYTHON -c "import compileall, re, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), rx=re.compile('/(tests?|idlelib|lib2to3|site-packages)/'), quiet=2)" \
    && for folder in /tmp /var/tmp; do [ -e $folder ] || { mkdir -p $folder && chmod 1777 $folder; }; done \
    && echo 'agent:x:10001:10001::/tmp:/bin/bash' >>/etc/passwd && echo 'agent:x:10001:' >>/etc/group

COPY world /opt/orchestrate
# Only root and the world's own group can read the world.
RUN cd /opt/orchestrate && unset PYTHONSAFEPATH \
    && $WORLD_PYTHON -m compileall -q --invalidation-mode unchecked-hash orchestrator orchestrate_bundle.py \
    && $WORLD_PYTHON -S -c "import orchestrate_bundle as bundle; bundle.write()" \
    && chown -R 0:65533 /opt/orchestrate \
    && chmod -R u=rwX,g=rX,o= /opt/orchestrate
