# For an image with no glibc, such as Alpine's. Its own programs never look at these links.
ARG BASE
FROM $BASE
USER 0
LABEL orchestrate.built=true

RUN ["/opt/agent/python/bin/link-glibc"]
