format_version: 1
name: migration
version: "1"
description: An agent repairs a migration, and applies it to a real PostgreSQL server.
instructions: instructions.md
tasks: tasks.yaml
shell: {command_seconds: 60}
sandbox:
  packages: [postgresql-client]
  env: {PGHOST: db, PGUSER: shop, PGDATABASE: shop}
  services:
    db:
      dockerfile: database/Dockerfile
      ready: psql -h 127.0.0.1 -U shop -c 'SELECT 1'
defaults:
  limits: {steps: 40}
  criteria:
    reward_basis: [tests_passed]
