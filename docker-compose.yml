# Subskill for a team. docs/deployment.md explains the variables.
x-subskill: &subskill
  build: .
  restart: unless-stopped
  init: true
  volumes: [files:/data]
  environment:
    SUBSKILL_SECRET_KEY: ${SUBSKILL_SECRET_KEY:?set it to a long random string}
    SUBSKILL_DATABASE_URL: postgres://subskill:${POSTGRES_PASSWORD:?set it to random letters and digits}@postgres/subskill
    SUBSKILL_BROKER_URL: redis://redis/0
    SUBSKILL_ALLOWED_HOSTS: ${SUBSKILL_ALLOWED_HOSTS:-}
    SUBSKILL_HTTPS: ${SUBSKILL_HTTPS:-false}
    SUBSKILL_TIME_ZONE: ${SUBSKILL_TIME_ZONE:-UTC}
  depends_on:
    web: {condition: service_healthy}

services:
  web:
    <<: *subskill
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/sign-in/')"]
      interval: 10s
      start_period: 60s
  short-worker:
    <<: *subskill
    command: subskill worker short
  long-worker:
    <<: *subskill
    command: subskill worker long
  scheduler:
    <<: *subskill
    command: subskill scheduler
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: subskill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to random letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, subskill]
      interval: 5s
  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  files:
