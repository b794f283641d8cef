# The server and an OpenTelemetry collector:
#   VBCDX_FORGEJO_URL=https://forgejo.example docker compose -f config/compose.yaml up --build
name: vbcdx-forgejo

services:
  mcp:
    build: ..
    environment:
      VBCDX_FORGEJO_URL: ${VBCDX_FORGEJO_URL:?set it to the address of your Forgejo instance}
      VBCDX_FORGEJO_WRITES: ${VBCDX_FORGEJO_WRITES:-off}
      VBCDX_FORGEJO_WRITE_REPOS: ${VBCDX_FORGEJO_WRITE_REPOS:-}
      VBCDX_FORGEJO_HTTP_ALLOWED_HOSTS: ${VBCDX_FORGEJO_HTTP_ALLOWED_HOSTS:-localhost,127.0.0.1}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    # Loopback only: tokens come in the clear until a TLS proxy stands in front.
    ports:
      - "127.0.0.1:8080:8080"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on: [collector]

  collector:
    image: docker.io/otel/opentelemetry-collector:0.111.0
    command: ["--config=/etc/collector.yaml"]
    volumes:
      - ./collector.yaml:/etc/collector.yaml:ro
    restart: unless-stopped
