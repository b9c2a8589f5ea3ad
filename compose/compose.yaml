# Start it with `make cluster`, which builds the image first. docs/guides/cluster.md explains it.
version: "3.8"

x-node: &node
  image: ${ORCHESTRATE_NODE_IMAGE:?start the cluster with `make cluster`}
  init: true
  restart: unless-stopped
  shm_size: 512m
  environment: &ray
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}

# No port is published: whoever reaches Ray can run code on every node.
services:
  head:
    <<: *node
    command: >-
      ray start --block --head --port 6379 --num-cpus 0 --include-dashboard false
      --disable-usage-stats --object-store-memory 200000000

  worker:
    <<: *node
    command: >-
      ray start --block --address head:6379 --num-cpus ${WORKER_CPUS:-2}
      --disable-usage-stats --object-store-memory 200000000
    depends_on: [head]
    volumes:
      # This gives a worker root on the host. Episodes' containers never get it.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

  nightly:
    <<: *node
    command: sh /suite/nightly
    depends_on: [head]
    working_dir: /runs
    environment:
      <<: *ray
      NIGHTLY_AT: ${NIGHTLY_AT:-02:00}
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
    volumes:
      - ./suite:/suite:ro
      - runs:/runs

volumes:
  runs:
