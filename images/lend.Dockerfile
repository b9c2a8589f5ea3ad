# Gives an image what an agent program needs and it lacks. SOURCE comes from python.Dockerfile.
ARG BASE
ARG SOURCE
FROM $SOURCE AS source
FROM $BASE
ARG IMAGE_USER
ARG LACKS
LABEL orchestrate.built=true orchestrate.user=$IMAGE_USER
USER 0

COPY --from=source /opt/agent /opt/agent
RUN set -e; for part in $LACKS; do /opt/agent/python/bin/lend-$part; done
