# `docker compose up` runs one server on SQLite; `docker compose up balancer`, three replicas on PostgreSQL.
# Untested: this has not been run with a Docker engine. See docs/operations.md.
services:
  clew:
    build: .
    # Plain HTTP, so it is open to this machine alone. Put a TLS proxy in front of it.
    ports:
      - 127.0.0.1:7439:7439
    environment:
      CLEW_QDRANT__URL: http://qdrant:6333
      # For `clew migrate`.
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - store:/data
      - models:/cache
    networks: [default, vectors, database]
    depends_on: [qdrant]
    init: true
    restart: unless-stopped
    # Time to finish requests and close the indexes, which spares the next start a rebuild.
    stop_grace_period: 90s

  # It has no key, since Clew alone can reach it.
  qdrant:
    image: qdrant/qdrant:v1.19.2
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - vectors:/qdrant/storage
    networks: [vectors]
    restart: unless-stopped

  balancer:
    image: nginx:1.28-alpine
    profiles: [replicas]
    ports:
      - 127.0.0.1:7439:7439
    configs:
      - source: balancer
        target: /etc/nginx/conf.d/default.conf
    depends_on: [replica]
    restart: unless-stopped

  replica:
    build: .
    profiles: [replicas]
    deploy:
      replicas: 3
    environment:
      CLEW_DATABASE__URL: postgresql://clew@postgres/clew
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
      CLEW_SERVER__OWNER_TOKEN: ${CLEW_OWNER_TOKEN:-}
    # Each also gets a nameless volume at /data, which holds nothing that cannot be rebuilt.
    volumes:
      - models:/cache
    networks: [default, database]
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 90s

  postgres:
    image: postgres:17
    profiles: [replicas]
    environment:
      POSTGRES_USER: clew
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, clew]
      interval: 2s
      retries: 30
    volumes:
      - record:/var/lib/postgresql/data
    networks: [database]
    restart: unless-stopped

configs:
  balancer:
    content: |
      resolver 127.0.0.11 valid=5s;
      upstream replicas {
          zone replicas 64k;
          server replica:7439 resolve fail_timeout=1s;
      }
      server {
          listen 7439;
          client_max_body_size 32m;
          location / {
              proxy_pass http://replicas;
              proxy_http_version 1.1;
              proxy_set_header Host $$http_host;
              proxy_buffering off;
              proxy_read_timeout 1h;
          }
      }

networks:
  vectors:
    internal: true
  database:
    internal: true

volumes:
  store:
  record:
  models:
  vectors:
