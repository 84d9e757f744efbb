# Subskill for a team. docs/deployment.md explains the variables.
x-subskill: &subskill
  build: .
  restart: unless-stopped
  init: true
  volumes: [files:/data]
  environment:
    SUBSKILL_SECRET_KEY: ${SUBSKILL_SECRET_KEY:?set it to 50 or more random characters}
    SUBSKILL_DATABASE_URL: postgres://subskill:${POSTGRES_PASSWORD:?set it to random letters and digits}@postgres/subskill
    SUBSKILL_BROKER_URL: redis://redis/0
    SUBSKILL_ALLOWED_HOSTS: ${SUBSKILL_ALLOWED_HOSTS:-}
    SUBSKILL_HTTPS: ${SUBSKILL_HTTPS:-true}
    SUBSKILL_TIME_ZONE: ${SUBSKILL_TIME_ZONE:-UTC}
    SUBSKILL_RUN_SECONDS: ${SUBSKILL_RUN_SECONDS:-7200}
    SUBSKILL_EMAIL_URL: ${SUBSKILL_EMAIL_URL:-}
    SUBSKILL_EMAIL_FROM: ${SUBSKILL_EMAIL_FROM:-}
    SUBSKILL_S3_BUCKET: ${SUBSKILL_S3_BUCKET:-}
    SUBSKILL_S3_ENDPOINT: ${SUBSKILL_S3_ENDPOINT:-}
    SUBSKILL_S3_REGION: ${SUBSKILL_S3_REGION:-}
    SUBSKILL_S3_ACCESS_KEY: ${SUBSKILL_S3_ACCESS_KEY:-}
    SUBSKILL_S3_SECRET_KEY: ${SUBSKILL_S3_SECRET_KEY:-}

x-background: &background
  <<: *subskill
  depends_on:
    web: {condition: service_healthy}  # it has migrated the database
  healthcheck:
    test: [CMD-SHELL, "find pulse -mmin -1 | grep -q ."]
    interval: 15s
    start_period: 60s

services:
  web:
    <<: *subskill
    command: subskill web --host 0.0.0.0 --port 8000
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]
      interval: 10s
      start_period: 60s
  short-worker:
    <<: *background
    command: subskill worker short --pulse pulse
  long-worker:
    <<: *background
    command: subskill worker long --pulse pulse
    cpu_shares: 335  # a third of the usual weight, so pages and short runs come first
  scheduler:
    <<: *background
    command: subskill scheduler --pulse pulse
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
    # It holds only the ids of queued runs, which the scheduler sends again.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  files:
