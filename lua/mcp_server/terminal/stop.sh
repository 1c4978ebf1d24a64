# Ends what terminals started: sh stop.sh SIGNALS LABEL [GROUP...]
#
# It signals the process groups, and every process with LABEL in its environment, which finds those that left
# their group. Each line of input replaces the groups, and nothing happens before the input ends. So a pipe
# from the editor makes this wait for the editor's end, even one by SIGKILL.
signals=$1 label=$2
shift 2
groups=$*
trap '' HUP INT TERM
while read -r line; do groups=$line; done

labelled() {
  if [ -z "$label" ]; then
    return
  elif [ -e /proc/self/environ ]; then
    grep -lF "MCP_SERVER_TERMINAL=$label" /proc/[0-9]*/environ | cut -d/ -f3
  else
    ps axeww -o pid= -o command= | awk -v label="$label" 'index($0, "MCP_SERVER_TERMINAL=" label) { print $1 }'
  fi
}

# A process that has ended but was not yet collected does not count. In a container, it may never be.
any_left() {
  for group in $groups; do
    if [ -e /proc/self/stat ]; then
      grep -qs ") [^Z] [0-9]* $group " /proc/[0-9]*/stat && return 0
    else
      kill -s 0 -- "-$group" && return 0
    fi
  done
  [ -n "$(labelled)" ]
}

send() {
  targets=$(for group in $groups; do echo "-$group"; done)
  for pid in $(labelled); do
    # A second TERM makes many programs skip their clean-up.
    case " $groups " in
    *" $(group_of "$pid") "*) ;;
    *) targets="$targets $pid" ;;
    esac
  done
  for target in $targets; do
    kill -s "$1" -- "$target"
  done
}

group_of() {
  if read -r stat <"/proc/$1/stat"; then
    set -- ${stat##*) }
    echo "$3"
  else
    ps -o pgid= -p "$1" | tr -d ' ' | grep . || echo none
  fi
}

for signal in $signals; do send "$signal"; done
for _ in 1 2 3 4 5 6 7 8 9 10; do
  any_left || exit 0
  sleep 0.1
done
send KILL
exit 0
