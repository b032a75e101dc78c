# Asks for the agent, keeps it in the first folder that is private, has room and allows programs, and starts it.
# Given: private.sh; fp_name, fp_size, fp_gzipped_size, fp_memfd_call, fp_random, fp_home, fp_suffix; "$@", the agent's
# arguments.

fp_name=$fp_name$fp_suffix

# Says each second whether the file $1 has grown. The controller cannot tell, since buffers take all that it sends.
fp_tell_progress() {
  trap 'kill $! 2>/dev/null; wait; exit' TERM
  while sleep 1 & wait $!; do
    [ -s "$1" ] && : >"$1" && echo "<fleetplay:receiving>"
  done
}

fp_receive() {
  if [ "$fp_gzipped_size" != 0 ] && command -v gzip >/dev/null; then
    fp_form=gzipped fp_unpack="gzip -dc" fp_sent=$fp_gzipped_size
  else
    fp_form=plain fp_unpack=cat fp_sent=$fp_size
  fi
  fp_tell_progress "$1-new" </dev/null 2>/dev/null &
  echo "<fleetplay:send $fp_form>"
  # On a full disk the rest must still be read, or the shell would take it for commands.
  head -c "$fp_sent" | tee -a "$1-new" | { $fp_unpack >"$1" || { cat >/dev/null; false; }; }
  fp_status=$?
  kill $! 2>/dev/null
  wait $! 2>/dev/null
  rm -f "$1-new"
  # gzip checks the length itself.
  [ $fp_status = 0 ] && { [ $fp_form = gzipped ] || [ $(($(wc -c <"$1"))) = "$fp_size" ]; }
}

# Others may be using other builds. An agent that is running does not need its file.
fp_tidy() {
  ls -t "$1" | grep '^agent-' | grep -v "$fp_name" | tail -n +3 | while read -r fp_old; do rm -f "$1/$fp_old"; done
  find "$1" -name 'part-*' -mtime +0 -exec rm -f {} +
}

# With a second argument, the folder need not allow programs.
fp_install() (
  umask 077
  mkdir -p "$1" && fp_is_private "$1" || exit
  fp_part=$1/part-$fp_random
  trap 'rm -f "$fp_part" "$fp_part-new"; rmdir "$fp_folder" 2>/dev/null' EXIT
  trap 'exit 1' HUP PIPE TERM
  echo '#!/bin/sh' >"$fp_part" && chmod 700 "$fp_part" || exit
  if [ -z "$2" ]; then
    "$fp_part" </dev/null 2>/dev/null || { echo "$1 allows no programs."; exit 1; }
  elif [ -O "$1/$fp_name" ] && [ $(($(wc -c <"$1/$fp_name"))) = "$fp_size" ]; then
    exit
  fi
  fp_receive "$fp_part" && mv -f "$fp_part" "$1/$fp_name" || exit
  trap - EXIT
  for fp_other in "$1"/agent-* "$1"/part-*; do
    [ "$fp_other" != "$1/$fp_name" ] && [ -e "$fp_other" ] && { fp_tidy "$1"; break; }
  done
  true
) 2>&1

fp_try() {
  fp_install "$fp_folder" || return
  echo "<fleetplay:starting>"
  exec "$fp_folder/$fp_name" "$@"
}

fp_try_home() {
  fp_folder=$HOME/.cache/fleetplay
  fp_is_private "$HOME/." && mkdir -p -m 700 "$HOME/.cache" 2>&1 && fp_is_private "$HOME/.cache/." && fp_try "$@"
}

# Sets fp_folder to ours below the shared folder $1.
fp_choose() {
  [ -k "$1" ] || return
  fp_folder=$1/.fleetplay-$(id -u)
  if { [ -h "$fp_folder" ] || [ -e "$fp_folder" ]; } && ! fp_is_private "$fp_folder"; then
    fp_folder=$fp_folder-$fp_random
  fi
}

fp_loader=
for fp_program in perl python3 /usr/libexec/platform-python python; do
  [ "$fp_memfd_call" != 0 ] && command -v $fp_program >/dev/null && fp_loader=$fp_program && break
done
fp_kept=
if command -v head >/dev/null && command -v tee >/dev/null; then
  [ $fp_home = first ] && fp_try_home "$@"
  for fp_shared in /var/tmp /tmp /dev/shm; do
    fp_choose $fp_shared && fp_try "$@"
  done
  [ $fp_home = last ] && fp_try_home "$@"
  # Such a user's agent comes and goes during a run, and should cross the link once.
  for fp_shared in /var/tmp /tmp /dev/shm; do
    [ $fp_home = never ] && [ -n "$fp_loader" ] && fp_choose $fp_shared && fp_install "$fp_folder" anyway &&
      fp_kept=$fp_folder/$fp_name && echo "<fleetplay:starting>" && break
  done
fi

# No folder allows programs. An interpreter starts the agent from memory instead: from fp_kept, or as it is sent.
case $fp_loader in
perl)
  PERL_BADLANG=0 exec perl -e '
    ($call, $left, $kept) = splice @ARGV, 0, 3;
    $name = "fleetplay-agent";
    ($fd = syscall $call + 0, $name, 1) >= 0 and open F, ">&=", $fd or die "memfd_create: $!";
    if ($kept) { open KEPT, "<", $kept or die "$kept: $!" } else { syswrite STDOUT, "<fleetplay:send plain>" }
    while ($left and sysread $kept ? KEPT : STDIN, $piece, $left) {
      $left -= syswrite F, $piece;
      syswrite STDOUT, "<fleetplay:receiving>";
    }
    delete $ENV{PERL_BADLANG};
    $left or exec {"/proc/self/fd/$fd"} $name, @ARGV;
    die "exec: $!"' "$fp_memfd_call" "$fp_size" "$fp_kept" "$@"
  ;;
?*)
  exec $fp_loader -E -c '
import sys
del sys.path[0]
import ctypes, os
fd, left = ctypes.CDLL(None).syscall(int(sys.argv[1]), b"fleetplay-agent", 1), int(sys.argv[2])
source = os.open(sys.argv[3], os.O_RDONLY) if sys.argv[3] else 0
source or os.write(1, b"<fleetplay:send plain>")
while left:
    left -= os.write(fd, os.read(source, left)) or sys.exit(1)
    os.write(1, b"<fleetplay:receiving>")
source and os.close(source)
os.execv("/proc/self/fd/%d" % fd, ["fleetplay-agent"] + sys.argv[4:])' "$fp_memfd_call" "$fp_size" "$fp_kept" "$@"
  ;;
esac
echo "<fleetplay:nowhere>"
