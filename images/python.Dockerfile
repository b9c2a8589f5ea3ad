# A Python that other images copy, for an agent program and for the world beside it.
ARG BASE
FROM $BASE
USER 0
LABEL orchestrate.built=true

COPY copy_python.py /
RUN python3 /copy_python.py /opt/agent/python
