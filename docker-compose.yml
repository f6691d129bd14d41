# Set POSTGRES_PASSWORD, in the environment or in .env, then: docker compose up --detach --build
name: anabranch

x-anabranch: &anabranch
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    ANABRANCH_DB: postgresql://anabranch@postgres/anabranch
    ANABRANCH_BROKER: redis://redis:6379/0
    # Separate from the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the environment or in .env}
  volumes:
    - kernels:/var/cache/anabranch
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: anabranch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the environment or in .env}
    volumes:
      - postgres-18:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, anabranch]
      interval: 5s
      retries: 12

  # Persistence is off: the job table is the source of truth.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

  migrate:
    <<: *anabranch
    command: [anabranch, db, upgrade]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *anabranch
    command: [anabranch, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *anabranch
    command: [anabranch, worker]
    environment:
      <<: *environment
      ANABRANCH_HEARTBEAT: /tmp/heartbeat
    stop_grace_period: 1m
    healthcheck:
      test: [CMD-SHELL, 'find "$$ANABRANCH_HEARTBEAT" -mmin -1 | grep -q .']
      interval: 10s
      start_period: 30s

volumes:
  postgres-18:
  kernels:
