# Runs one job, and ends its processes when told to.
# Given: private.sh; fp_mark, which starts each word to the controller; fp_grace, the seconds that a job outlives
# its channel; the functions fp_prepare, which may ask for files, and fp_job.

fp_say() { printf '<%s%s>' "$fp_mark" "$1"; }

# Upload $1, of $2 bytes.
fp_receive() {
  [ "$2" != 0 ] || return 0
  fp_say "send $1" >&4
  if head -c 1 </dev/null >/dev/null 2>&1; then head -c "$2"; else dd bs=1 count="$2" 2>/dev/null; fi
}

# The same, into the file $3.
fp_save() {
  (umask 077 && fp_receive "$1" "$2" >"$3") && [ $(($(wc -c <"$3"))) = "$2" ]
}

fp_make_temp() {
  for fp_base in "${TMPDIR:-/tmp}" /var/tmp "$HOME" /dev/shm; do
    [ -k "$fp_base" ] || fp_is_private "$fp_base/." || continue
    mkdir -m 700 "$fp_base/$fp_mark" && fp_temp=$fp_base/$fp_mark && return
  done
  return 1
}

# The folder in which an agent, too, would keep modules. Under `become`, one that goes with the job.
fp_find_store() {
  fp_store=$HOME/.cache/fleetplay/modules
  ! $fp_is_become && fp_is_private "$HOME/." && (umask 077 && mkdir -p "$fp_store") && fp_is_private "$HOME/.cache/." &&
    fp_is_private "$HOME/.cache/fleetplay" && fp_is_private "$fp_store" && [ -w "$fp_store" ] && return
  fp_make_temp && fp_store=$fp_temp
}

fp_exists() { [ -e "$1" ] || [ -h "$1" ]; }

# The variable named $1, or else $2.
fp_variable() { eval "printf %s \"\${$1-\$2}\""; }

# The processes in $1 and those below them, but for this shell.
fp_family() {
  { ps -A -o pid= -o ppid= || cat /proc/[0-9]*/stat | sed 's/ (.*) . / /'; } | awk -v roots="$1" -v own=$$ '
    { parent[$1] = $2 }
    END {
      for (at = split(roots, listed, " "); at; at--) found[listed[at]] = 1
      do {
        more = 0
        for (pid in parent) if ((parent[pid] in found) && !(pid in found)) more = found[pid] = 1
      } while (more)
      for (pid in found) if (pid != own && (pid in parent)) printf "%s ", pid
    }'
}

fp_watch() {
  exec <&3 >&4 2>/dev/null
  read -r fp_order || sleep "$fp_grace"
  trap '' HUP TERM
  fp_doomed=$(fp_family $$)
  kill $fp_doomed
  sleep 2
  fp_doomed=$(fp_family "$fp_doomed")
  # Frozen first, so that none reacts to the death of another.
  kill -STOP $fp_doomed
  kill -KILL $fp_doomed
  fp_say stopped
}

# A terminal has one stream for both.
[ -t 0 ] && exec 2>&1
exec 3<&0 4>&1
fp_temp=
trap '[ -z "$fp_temp" ] || rm -rf "$fp_temp"' EXIT
fp_prepare || exit 1
# Started by a shell that ends at once, so that it is no part of the family.
fp_watcher=$(fp_watch & echo $!)
# What this shell has to say of a job that was killed is not the job's output.
exec 3<&- 4>&2 2>/dev/null
fp_say 'open out'
fp_say 'open err' >&4
(exec </dev/null 2>&4 4>&- && fp_job)
fp_rc=$?
kill "$fp_watcher"
[ -z "$fp_temp" ] || rm -rf "$fp_temp"
fp_say 'shut err' >&4
fp_say "shut out $fp_rc"
exit 0
