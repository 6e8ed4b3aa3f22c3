# Functions for the host's sh. The launcher sets $marker, $loader and $agent_bytes.

say() { printf '\n%s %s\n' "$marker" "$*"; }

become_agent() {
  say starting
  exec "$1" -e "$loader" -- "$agent_bytes" rankrun-agent
}

is_new_enough() {
  case $("$1" --version 2>/dev/null </dev/null) in
    v[2-9][0-9].* | v[1-9][0-9][0-9].*) return 0 ;;
    *) return 1 ;;
  esac
}

try_node() { is_new_enough "$1" && become_agent "$1"; }

no_node() { say no-node "$(uname -sm)"; }
