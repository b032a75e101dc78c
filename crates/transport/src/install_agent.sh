# Asks for the agent, keeps it in the first folder that is private, has room and allows programs, and starts it.
# Given: private.sh; fp_name, fp_size, fp_gzipped_size, fp_memfd_call, fp_random; "$@", the agent's arguments.

fp_receive() {
  if [ "$fp_gzipped_size" != 0 ] && command -v gzip >/dev/null; then
    echo "<fleetplay:send gzipped>"
    fp_unpack="gzip -dc" fp_sent=$fp_gzipped_size
  else
    echo "<fleetplay:send plain>"
    fp_unpack=cat fp_sent=$fp_size
  fi
  # On a full disk the rest must still be read, or the shell would take it for commands.
  head -c "$fp_sent" | { $fp_unpack >"$1" || { cat >/dev/null; false; }; } && [ $(($(wc -c <"$1"))) = "$fp_size" ]
}

fp_install() (
  umask 077
  mkdir -p "$1" && fp_is_private "$1" || exit
  fp_part=$1/part-$fp_random
  trap 'rm -f "$fp_part"; rmdir "$fp_folder" 2>/dev/null' EXIT
  trap 'exit 1' HUP PIPE TERM
  echo '#!/bin/sh' >"$fp_part" && chmod 700 "$fp_part" || exit
  "$fp_part" </dev/null 2>/dev/null || { echo "$1 allows no programs."; exit 1; }
  fp_receive "$fp_part" && chmod 500 "$fp_part" && mv -f "$fp_part" "$1/$fp_name" || exit
  # Others may be using other builds. An agent that is running does not need its file.
  ls -t "$1" | grep '^agent-' | grep -v "$fp_name" | tail -n +3 | while read -r fp_old; do rm -f "$1/$fp_old"; done
  find "$1" -name 'part-*' -mtime +0 -exec rm -f {} + || true
) 2>&1

fp_try() {
  fp_install "$fp_folder" || return
  echo "<fleetplay:starting>"
  exec "$fp_folder/$fp_name" "$@"
}

if command -v head >/dev/null; then
  fp_folder=$HOME/.cache/fleetplay
  fp_is_private "$HOME/." && mkdir -p -m 700 "$HOME/.cache" 2>&1 && fp_is_private "$HOME/.cache/." && fp_try "$@"
  for fp_shared in /var/tmp /tmp /dev/shm; do
    [ -k $fp_shared ] || continue
    fp_folder=$fp_shared/.fleetplay-$(id -u)
    if { [ -h "$fp_folder" ] || [ -e "$fp_folder" ]; } && ! fp_is_private "$fp_folder"; then
      fp_folder=$fp_folder-$fp_random
    fi
    fp_try "$@"
  done
fi

# No folder will do. An interpreter can hold the agent in memory instead, for this run only.
if [ "$fp_memfd_call" != 0 ]; then
  command -v perl >/dev/null && PERL_BADLANG=0 exec perl -e '
    ($call, $left) = splice @ARGV, 0, 2;
    $name = "fleetplay-agent";
    ($fd = syscall $call + 0, $name, 1) >= 0 and open F, ">&=", $fd or die "memfd_create: $!";
    syswrite STDOUT, "<fleetplay:send plain>";
    $left -= syswrite F, $piece while $left and sysread STDIN, $piece, $left;
    delete $ENV{PERL_BADLANG};
    $left or exec {"/proc/self/fd/$fd"} $name, @ARGV;
    die "exec: $!"' "$fp_memfd_call" "$fp_size" "$@"
  for fp_python in python3 /usr/libexec/platform-python python; do
    command -v $fp_python >/dev/null && exec $fp_python -E -c '
import sys
del sys.path[0]
import ctypes, os
fd, left = ctypes.CDLL(None).syscall(int(sys.argv[1]), b"fleetplay-agent", 1), int(sys.argv[2])
os.write(1, b"<fleetplay:send plain>")
while left:
    left -= os.write(fd, os.read(0, left)) or sys.exit(1)
os.execv("/proc/self/fd/%d" % fd, ["fleetplay-agent"] + sys.argv[3:])' "$fp_memfd_call" "$fp_size" "$@"
  done
fi
echo "<fleetplay:nowhere>"
