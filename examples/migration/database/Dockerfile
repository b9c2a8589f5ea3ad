# Orchestrate gives this argument the name of its base image, which is Debian.
ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/postgresql/*/bin /opt/postgresql \
    && install --directory --owner postgres --mode 700 /data
ENV PATH=/opt/postgresql:$PATH PGDATA=/data
USER postgres

# The rows are loaded as the image is built, so that an episode need not wait for them.
# Over the network, only the shop's own user gets in, who cannot run programs on the server.
COPY shop.sql /tmp/
RUN initdb --encoding UTF8 --locale C --no-sync \
    && printf 'local all postgres peer\nhost shop shop all trust\n' >/data/pg_hba.conf \
    && pg_ctl start --wait \
    && psql --set ON_ERROR_STOP=1 --file /tmp/shop.sql \
    && pg_ctl stop --wait

CMD ["postgres", "-c", "listen_addresses=*", "-c", "fsync=off", "-c", "log_statement=mod"]
