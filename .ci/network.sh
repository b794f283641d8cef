#!/usr/bin/env bash
# The `network` step of .ci/run: other people's programs against `serve --demo` on loopback. Its one argument
# is the folder to install them into. Needs Python 3.10 or later and openssl too.
set -euo pipefail

cache=$1
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$work"' EXIT
venv=$cache/python
# The conformance suite needs Node 22 or later.
node=$cache/nodejs-24
[[ -x $node/bin/node ]] || micromamba create --quiet --yes --prefix "$node" --channel conda-forge nodejs=24

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Runs a command until it succeeds, for about half a minute.
retry() {
  for _ in {1..150}; do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "Gave up on: $*" >&2
  "$@"
}

# Starts the demo in the background and waits until it is healthy: start_demo URL VARIABLE=VALUE...
start_demo() {
  local command=(env VBCDX_FORGEJO_HTTP_PORT="${1##*:}" VBCDX_FORGEJO_TOOLSETS=all "${@:2}" "$VBCDX_FORGEJO_BIN")
  "${command[@]}" serve --demo 2>>"$work/serve.log" &
  retry "${command[@]}" healthcheck
}

# conform REVISION SCENARIO...
conform() {
  for scenario in "${@:2}"; do
    echo "-- conformance $1 $scenario"
    "$node/bin/node" tests/clients/node_modules/.bin/conformance server --url "$plain/mcp" --spec-version "$1" \
      --scenario "$scenario" --expected-failures tests/clients/conformance-baseline.yml >"$work/conformance.log" 2>&1 ||
      { cat "$work/conformance.log" && return 1; }
    grep '^Passed' "$work/conformance.log"
  done
}

tests/clients/node_modules/.bin/tsc --project tests/clients
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement tests/clients/python/requirements.txt
rules=$PWD/tests/clients/python/pyproject.toml
for folder in tests/clients/python .ci/mutants; do
  (
    cd "$folder"
    "$venv/bin/ruff" check --no-cache --config "$rules"
    "$venv/bin/ruff" format --check --no-cache --config "$rules"
    "$venv/bin/mypy" --cache-dir "$cache/mypy" --config-file "$rules" .
  )
done

collector=127.0.0.1:$(free_port)
rotel=$(find "$venv" -name rotel-agent -print -quit)
"$rotel" start --pid-file "$work/collector.pid" \
  --otlp-http-endpoint "$collector" --otlp-grpc-endpoint "127.0.0.1:$(free_port)" --exporter blackhole \
  --debug-log traces --debug-log metrics --debug-log-verbosity detailed >"$work/collector.log" 2>&1 &

plain=http://127.0.0.1:$(free_port)
# The conformance suite sends the server's own origin, and expects it to be taken.
start_demo "$plain" VBCDX_FORGEJO_HTTP_ALLOWED_ORIGINS="$plain" OTEL_EXPORTER_OTLP_ENDPOINT="http://$collector"
traced=$!
secure=https://127.0.0.1:$(free_port)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=ci \
  -addext subjectAltName=IP:127.0.0.1 -keyout "$work/key.pem" -out "$work/certificate.pem" 2>/dev/null
start_demo "$secure" VBCDX_FORGEJO_TLS_CERT="$work/certificate.pem" VBCDX_FORGEJO_TLS_KEY="$work/key.pem"

conform 2025-11-25 server-initialize ping tools-list resources-list prompts-list dns-rebinding-protection
conform 2026-07-28 server-stateless caching server-sse-multiple-streams http-header-validation tools-list \
  resources-list prompts-list sep-2164-resource-not-found dns-rebinding-protection

for url in "$plain/mcp" "$secure/mcp"; do
  echo "-- the official clients at $url"
  DEMO_URL=$url NODE_EXTRA_CA_CERTS=$work/certificate.pem node --test tests/clients/dist/clients.test.js
  DEMO_URL=$url DEMO_CA_FILE=$work/certificate.pem "$venv/bin/python" -B -m unittest discover tests/clients/python
done

# Metrics leave once a minute, so these arrive by the flush at the exit.
kill -TERM "$traced"
wait "$traced"
for words in 'tools/call create_issue' read_back mcp.server.operation.duration http.client.request.duration; do
  retry grep --quiet --fixed-strings "$words" "$work/collector.log"
done
if grep --fixed-strings Stalls "$work/collector.log"; then
  echo "An argument reached the collector." >&2
  exit 1
fi
echo "-- the collector has the spans and the metrics"
