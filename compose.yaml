# The whole lab in containers: see docs/deployment.md. Passwords and settings are read from .env.
name: sandbox-lab

x-build: &build
  context: .
  args:
    BASE_IMAGE: ${LAB_BASE_IMAGE:-debian:12-slim}

x-service: &service
  restart: unless-stopped
  logging: { driver: json-file, options: { max-size: 10m, max-file: "3" } }

x-unprivileged: &unprivileged
  <<: *service
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 15m

x-stores: &stores
  DATABASE_URL: postgres://lab:${LAB_DATABASE_PASSWORD:?run docker compose -f deploy/passwords.yaml run --rm passwords}@database/lab
  LAB_REDIS_URL: redis://:${LAB_REDIS_PASSWORD:?run docker compose -f deploy/passwords.yaml run --rm passwords}@redis:6379/0

services:
  web:
    <<: *unprivileged
    build: { <<: *build, target: web }
    # The same port inside, so that the links which it prints are right.
    command: [web, --host=0.0.0.0, "--port=${LAB_PORT:-8000}", "--workers=${LAB_WORKERS:-1}"]
    ports: ["${LAB_LISTEN:-127.0.0.1}:${LAB_PORT:-8000}:${LAB_PORT:-8000}"]
    env_file: [.env]
    environment:
      <<: *stores
      LAB_MODEL_KEY: "" # It is for the runner alone.
      LAB_SECRET_KEY: ${LAB_SECRET_KEY:?run docker compose -f deploy/passwords.yaml run --rm passwords}
    init: true
    tmpfs: ["/tmp:size=256m"]
    networks: [outside, stores]
    depends_on:
      database: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://localhost:${LAB_PORT:-8000}/healthz")

  runner:
    <<: *service
    build: { <<: *build, target: runner }
    hostname: runner # Its name in the database, which must outlast the container.
    env_file: [.env]
    environment: *stores
    init: true
    # Docker's default capabilities stay, since the engine inside hands them to the `open` posture's containers.
    cap_add:
      - SYS_ADMIN # Namespaces, mounts, cgroups and eBPF.
      - NET_ADMIN # Each stage's links and firewall.
      - SYS_PTRACE # Entering a stage's namespaces, and gVisor.
    # Each would refuse what an engine does. Docker's filter would also pass for the doing of the provider `none`.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    cgroup: private
    devices: [/dev/net/tun] # A virtual machine's link to its stage.
    cpu_shares: 512 # Pages come before sandboxes.
    stop_grace_period: 40s
    volumes: ["runner:/var/lib/sandbox-lab"]
    # It fetches Debian's packages for the sandbox image. No sandbox has a route to either network.
    networks: [outside, stores]
    depends_on:
      database: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, /deploy/runner_health.py]

  database:
    <<: *unprivileged
    build: { <<: *build, target: database }
    environment:
      LAB_DATABASE_PASSWORD: ${LAB_DATABASE_PASSWORD:?run docker compose -f deploy/passwords.yaml run --rm passwords}
    volumes: ["database:/var/lib/postgresql"]
    tmpfs: ["/tmp:size=16m"]
    shm_size: 256m
    networks: [stores]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --quiet]

  redis:
    <<: *unprivileged
    build: { <<: *build, target: redis }
    environment:
      REDISCLI_AUTH: ${LAB_REDIS_PASSWORD:?run docker compose -f deploy/passwords.yaml run --rm passwords}
    networks: [stores]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

networks:
  outside:
  stores:
    internal: true

volumes:
  database:
  runner:
