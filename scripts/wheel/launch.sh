#!/bin/sh
# The wheel's `launch`. An entry point in Python would add its own start, and leave SIGPIPE ignored.

# uv and pipx put a link to this file on the PATH. The name is one that no job's environment has.
rankrun_files=$(command -p readlink -f -- "$0")
rankrun_files=${rankrun_files%/*/*}/libexec/rankrun
if [ ! -x "$rankrun_files/node" ]; then
  printf 'launch: %s is missing. Install rankrun again. To have launch elsewhere, link to it: a copy cannot work.\n' \
    "$rankrun_files/node" >&2
  exit 70
fi

# bin/launch has the reasons for these.
export LAUNCH_CA_CERTS="${NODE_EXTRA_CA_CERTS-}"
unset NODE_EXTRA_CA_CERTS
exec "$rankrun_files/node" -- "$rankrun_files/bin/launch" "$@"
