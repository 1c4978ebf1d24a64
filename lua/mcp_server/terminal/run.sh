# Runs a terminal's command: sh run.sh EDITOR_ID COMMAND...
#
# Neovim can lose the last output of a program that exits while it is still being read. So this prints a mark
# after the command, and stays until the editor has read that far and answers with USR1.
editor=$1
shift
trap : INT QUIT TERM
"$@"
status=$?
sleep 60 &
trap '{ kill -9 $!; wait $!; } 2>/dev/null; exit $status' USR1
printf '\033]7717;%s\007' "$editor"
wait $! 2>/dev/null
exit $status
