# Untested: this has not been run with a Docker engine. See docs/operations.md.
services:
  clew:
    build: .
    # Plain HTTP, so it is open to this machine alone. Put a TLS proxy in front of it.
    ports:
      - 127.0.0.1:7439:7439
    environment:
      CLEW_QDRANT__URL: http://qdrant:6333
    volumes:
      - store:/data
      - models:/cache
    networks: [default, vectors]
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

networks:
  vectors:
    internal: true

volumes:
  store:
  models:
  vectors:
