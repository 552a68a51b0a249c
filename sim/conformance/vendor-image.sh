#!/usr/bin/env bash
# Runs SQL as SYS in the container `database`, which has the vendor's image. The password is in YASHAN_PASSWORD.
#
#   vendor-image.sh wait   waits until the instance is OPEN
#   vendor-image.sh run    runs the statements on standard input, one a line, and checks that each GRANT took effect
set -euo pipefail

yasql() {
  docker exec --interactive database bash --login -c "yasql sys/$YASHAN_PASSWORD@127.0.0.1:1688"
}

# Prints the rows of queries, without the spaces that pad them.
rows() {
  printf '%s;\n' "$@" | yasql | sed 's/^ *//; s/ *$//'
}

wait_until_open() {
  local answer
  for _ in {1..180}; do
    # The instance refuses connections while it starts.
    answer=$(rows "SELECT STATUS FROM V\$INSTANCE" 2>&1) || true
    if grep --quiet --line-regexp OPEN <<<"$answer"; then
      return
    fi
    sleep 5
  done
  echo "The instance is not OPEN after 15 minutes. It last said: $answer" >&2
  return 1
}

run() {
  local statements answer held missing
  statements=$(cat)
  answer=$(yasql <<<"$statements" 2>&1) || { echo "$answer" >&2; return 1; }
  # yasql's exit code is not known to report a statement that failed.
  if grep 'YAS-[0-9]' <<<"$answer" >&2; then
    return 1
  fi
  held=$(rows \
    "SELECT 'GRANT ' || PRIVILEGE || ' TO ' || GRANTEE FROM DBA_SYS_PRIVS" \
    "SELECT 'GRANT ' || GRANTED_ROLE || ' TO ' || GRANTEE FROM DBA_ROLE_PRIVS" \
    "SELECT 'GRANT ' || PRIVILEGE || ' ON ' || OWNER || '.' || TABLE_NAME || ' TO ' || GRANTEE FROM DBA_TAB_PRIVS")
  missing=$(comm -23 <(sed --quiet 's/^\(GRANT [^;]*\);.*/\1/p' <<<"$statements" | sort --unique) <(sort --unique <<<"$held"))
  if [[ -n $missing ]]; then
    printf 'The dictionary does not show these grants:\n%s\n' "$missing" >&2
    return 1
  fi
}

case ${1-} in
  wait) wait_until_open ;;
  run) run ;;
  *) echo "Usage: $0 wait|run" >&2; exit 2 ;;
esac
