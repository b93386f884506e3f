# Writes .env, the same way on every system: docker compose -f deploy/passwords.yaml run --rm passwords
name: sandbox-lab-passwords
services:
  passwords:
    image: ${LAB_BASE_IMAGE:-debian:12-slim}
    network_mode: none
    volumes: ["..:/checkout"]
    command: [sh, /checkout/deploy/passwords.sh, /checkout/.env]
