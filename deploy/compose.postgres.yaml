# Two relay nodes on one PostgreSQL, with automatic HTTPS. Put DOMAIN, HMSYNC_RELAY_TOKEN and
# POSTGRES_PASSWORD in .env, then:
#   docker compose -f compose.postgres.yaml up -d
name: hmsync-postgres

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    HMSYNC_RELAY_DATABASE_URL: postgresql://hmsync@postgres/hmsync
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a new random password}
    HMSYNC_RELAY_TOKEN: ${HMSYNC_RELAY_TOKEN:?Set HMSYNC_RELAY_TOKEN to a new random token}
    HMSYNC_RELAY_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN to the name of this server}
    # The nodes publish no port, so only Caddy reaches them from these ranges.
    HMSYNC_RELAY_TRUSTED_PROXY: 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  ulimits:
    nofile: 65536

services:
  relay-1: *node
  relay-2: *node

  postgres:
    image: postgres:17
    # A recycled log segment would keep purged ciphertext until it was overwritten.
    command: [postgres, -c, wal_recycle=off]
    restart: unless-stopped
    environment:
      POSTGRES_USER: hmsync
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hmsync]
      interval: 2s
      retries: 30

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
      UPSTREAMS: relay-1:8750 relay-2:8750
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    ulimits:
      nofile: 131072

volumes:
  postgres:
  certificates:
