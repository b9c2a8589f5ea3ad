format_version: 1
name: rates
version: "1"
instructions: instructions.md
tasks: tasks.yaml
recordings: [rates.har]
shell: {login: true}
sandbox:
  allow_hosts: [mirror.test]
  shm_mb: 16
  services:
    notes:
      dockerfile: echo/Dockerfile
      aliases: [jotter]
      ready: "true"
      memory_mb: 64
