# Waits on a pipe from the agent, and ends the job's processes on this host if the agent cannot.
# Each line on the pipe lists the process groups of the ranks.
mark=$1 scratch=$2 agent=$3 silence=$4
trap '' HUP INT TERM USR1 USR2

# Starting a process costs this shell less than it would the agent, which has other work to do now.
shift 4
mkfifo -- "$@"

groups=
while :; do
  read -r ${silence:+-t "$silence"} line
  status=$?
  [ "$status" -eq 0 ] || break
  groups=$line
done

# The pipe is still open after a time-out, so the agent is there, but frozen.
[ "$status" -gt 128 ] && kill -s KILL "$agent"

for group in $groups; do kill -s KILL -- "-$group"; done

# A process may fork while it is being hunted, so look again until none is left.
round=0
while [ "$round" -lt 100 ]; do
  marked=$(grep -lsF "$mark=" /proc/[0-9]*/environ)
  [ -n "$marked" ] || break
  for file in $marked; do
    pid=${file#/proc/}
    kill -s KILL "${pid%/environ}"
  done
  round=$((round + 1))
done

rm -rf -- "$scratch"
