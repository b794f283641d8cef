#!/usr/bin/env bash
# A throwaway PostgreSQL on loopback for the watch store's tests: Debian's, installed on first use.
#   .ci/postgres.sh url            the value for POSTGRES_URL; POSTGRES_PORT changes its port
#   .ci/postgres.sh start FOLDER
#   .ci/postgres.sh stop FOLDER    also deletes what the server made there
set -euo pipefail

action=${1-} folder=${2-} port=${POSTGRES_PORT:-25432}
data=$folder/data

programs() {
  compgen -G '/usr/lib/postgresql/*/bin/pg_ctl' | sort --version-sort | tail -n 1 | xargs -r dirname
}

# PostgreSQL refuses to run as root.
as_user() {
  if ((EUID == 0)); then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

install_package() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
}

start() {
  local bin
  [[ -n $(programs) ]] || install_package >&2
  bin=$(programs)
  mkdir -p "$folder"
  ((EUID != 0)) || chown postgres "$folder"
  as_user "$bin/initdb" --pgdata "$data" --username suite --auth-local trust --auth-host scram-sha-256 \
    --encoding UTF8 --no-sync >/dev/null
  as_user "$bin/pg_ctl" start --pgdata "$data" --log "$folder/log" --silent \
    --options "-p $port -k '$folder' -c listen_addresses=127.0.0.1 -c fsync=off"
  as_user "$bin/psql" --quiet --host "$folder" --port "$port" --username suite postgres \
    --command "ALTER ROLE suite PASSWORD 'throwaway'"
}

stop() {
  if [[ -e $data/postmaster.pid ]]; then
    as_user "$(programs)/pg_ctl" stop --pgdata "$data" --mode immediate --silent
  fi
  rm -rf "$data" "$folder/log"
  rmdir --ignore-fail-on-non-empty "$folder"
}

case $action:$folder in
  url:) echo "postgres://suite:throwaway@127.0.0.1:$port/postgres" ;;
  start:?*) start ;;
  stop:?*) stop ;;
  *) echo "Usage: $0 url | start FOLDER | stop FOLDER" >&2 && exit 2 ;;
esac
