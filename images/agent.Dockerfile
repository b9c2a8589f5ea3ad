# SOURCE is built once for each package, and then serves every image.
ARG BASE
ARG SOURCE
FROM $SOURCE AS source
FROM $BASE

COPY --from=source /opt/agent /opt/agent
