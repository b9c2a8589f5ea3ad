# The packages of a pack's `dependencies`. They are the world's alone, and on nobody's import path.
ARG BASE
FROM $BASE

# The host has put the wheels, pip's own among them, beside the list.
COPY wanted /wanted
RUN PATH=/opt/orchestrate/bin:$PATH \
    && python3 -c "import glob, runpy, sys; sys.path[:0] = glob.glob('/wanted/pip-*.whl'); runpy.run_module('pip', run_name='__main__')" \
        install --quiet --isolated --no-index --no-cache-dir --no-warn-conflicts --root-user-action ignore \
        --target /opt/orchestrate-packages --find-links /wanted --requirement /wanted/list \
    && rm -rf /wanted \
    && chown -R 0:65533 /opt/orchestrate-packages \
    && chmod -R u=rwX,g=rX,o= /opt/orchestrate-packages
