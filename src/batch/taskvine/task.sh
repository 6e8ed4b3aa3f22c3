# Functions for the script that starts a task, or a library, in its sandbox on a TaskVine worker.
sandbox=$PWD

# To end a task, TaskVine 7.16 kills a process group that does not hold it, and gives its devices to the next one.
# So a task makes a group of its own, which ends at its time limit, or once the worker has removed its sandbox.
# It ends with its leader too.
lead_own_group() {
  [ -n "$3" ] || exec timeout -k "$2" "$1" sh launch.sh $$
  (trap '' TERM; { while [ -d "$sandbox" ] && kill -0 "$3"; do sleep 1; done; kill -s KILL -- "-$3"; } &) >/dev/null 2>&1
}

# The worker numbers its GPUs from 0. On a worker that we started, $LAUNCH_DEVICES says which devices those are.
narrow_masks() {
  [ -n "${LAUNCH_MASKS+set}" ] || return 0
  slots= devices=
  for index in $([ "$1" -eq 0 ] || echo "${CUDA_VISIBLE_DEVICES-}" | tr , ' '); do
    slots=$slots,$(echo "$LAUNCH_WORKER_SLOTS," | cut -d , -f $((index + 1)))
    devices=$devices,$(echo "$LAUNCH_DEVICES," | cut -d , -f $((index + 1)))
  done
  unset CUDA_VISIBLE_DEVICES
  export LAUNCH_SLOTS="${slots#,}"
  for mask in $LAUNCH_MASKS; do export "$mask=${devices#,}"; done
  # Some versions of HIP take an empty mask for none at all.
  [ -n "${HIP_VISIBLE_DEVICES-unset}" ] || export ROCR_VISIBLE_DEVICES=
}

# The worker unpacks an environment once, and the first task to use it fixes its paths.
activate_environment() {
  CONDA_PREFIX=$(cd "$sandbox/launch.env" && pwd -P) || exit 126
  export CONDA_PREFIX PATH="$CONDA_PREFIX/bin:$PATH"
  unset PYTHONHOME VIRTUAL_ENV
  if [ -f "$CONDA_PREFIX/bin/conda-unpack" ] && [ ! -e "$CONDA_PREFIX/.unpacked" ]; then
    (cd "$CONDA_PREFIX" && flock . sh -c '[ -e .unpacked ] || { python3 bin/conda-unpack && : >.unpacked; }') || exit 126
  fi
}

# Those scripts are often written for bash.
with_activation_scripts() {
  shell=$(command -v bash) || shell=sh
  exec "$shell" -c 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -f "$script" ] || . "$script"; done
    eval "$LAUNCH_INIT" || exit 126
    exec "$@"' launch "$@"
}

# TaskVine deletes the sandbox whatever is in it. On a worker that we started, $LAUNCH_KEEP is a folder that stays.
# $1 names the task's folder in there. For each further word, TaskVine then finds an empty folder.
enter_own_folder() {
  mkdir -p work || exit 126
  own=$sandbox/work
  if [ -n "$LAUNCH_KEEP" ]; then
    own=$LAUNCH_KEEP/$1
    shift
    while [ -e "$own" ]; do own=$own.again; done
    mv work "$own" && mkdir -p -- work "$@" && printf %s "$own" >launch.folder || exit 126
  fi
  cd "$own" || exit 126
  # An input is a link into the worker's cache. tar replaces such a link, where cp would write through it.
  [ ! -d "$sandbox/launch.sync" ] || tar -C "$sandbox/launch.sync/" -cf - . | tar -xpf - || exit 126
  [ ! -f "$sandbox/launch.mirror" ] || sh "$sandbox/launch.mirror"
  [ -z "$LAUNCH_KEEP" ] || find . -type f -exec touch -m -d "@$LAUNCH_PLACED_AT" {} +
  return 0
}

# TaskVine measures only the sandbox. $1 is how many kilobytes the task may add to a folder that is elsewhere.
limit_disk() {
  [ -s "$sandbox/launch.folder" ] || return 0
  most=$(($(du -sk . | cut -f 1) + $1))
  ({
    while sleep 1 && [ -d "$sandbox" ]; do
      [ "$(du -sk . | cut -f 1)" -gt $most ] && printf 'disk ' >"$sandbox/launch.missing" && kill -s KILL 0
    done
  } &) >/dev/null 2>&1
}
