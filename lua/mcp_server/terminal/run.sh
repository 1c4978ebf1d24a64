# Runs a terminal's command: sh run.sh EDITOR_ID COMMAND...
#
# Neovim can lose the last output of a program that exits while it is still being read. So this prints a mark
# after the command, and stays until the editor has read that far and answers with USR1.
editor=$1
shift
trap : INT QUIT TERM
"$@"
status=$?
# The mark also says whether the command has left processes in this group, which the terminal's end will hang up on.
case $(exec pgrep -g $$ 2>/dev/null) in
"" | $$) left=0 ;;
*) left=1 ;;
esac
sleep 60 &
trap '{ kill -9 $!; wait $!; } 2>/dev/null; exit $status' USR1
printf '\033]7717;%s;%s\007' "$left" "$editor"
wait $! 2>/dev/null
exit $status
