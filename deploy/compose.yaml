# One relay on SQLite, with automatic HTTPS. Put DOMAIN and HMSYNC_RELAY_TOKEN in .env, then:
#   docker compose up -d
name: hmsync

services:
  relay:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    environment:
      HMSYNC_RELAY_TOKEN: ${HMSYNC_RELAY_TOKEN:?Set HMSYNC_RELAY_TOKEN to a new random token}
      HMSYNC_RELAY_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN to the name of this server}
      # The relay publishes no port, so only Caddy reaches it from these ranges.
      HMSYNC_RELAY_TRUSTED_PROXY: 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16
    volumes:
      - relay:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    ulimits:
      nofile: 65536

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
      UPSTREAMS: relay:8750
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    ulimits:
      nofile: 131072

volumes:
  relay:
  certificates:
