# Starts the agent if it is cached where nobody else could have put it. In a home, that forks nothing.
# Given: private.sh; fp_names, the files to look for; fp_home, when the home is tried (first, last or never);
# "$@", the agent's arguments.

# A removed user's id is given to the next, who must not run what the first has left in a shared folder. So the name
# ends in the time of the last change to accounts, which that user could not know.
fp_suffix=
if [ $fp_home = never ]; then
  fp_suffix=$(stat -c '%Z-%z' /etc/passwd 2>/dev/null) || fp_suffix=$$-
  fp_fraction=${fp_suffix##*.}
  fp_suffix=-${fp_suffix%%-*}-${fp_fraction%% *}
fi

fp_look() {
  [ -O "$fp_folder" ] && [ ! -h "$fp_folder" ] || return
  for fp_name in $fp_names; do
    fp_file=$fp_folder/$fp_name$fp_suffix
    if [ -O "$fp_file" ] && [ ! -h "$fp_file" ] && [ -x "$fp_file" ]; then
      echo "<fleetplay:starting>"
      exec "$fp_file" "$@"
    fi
  done
}

fp_look_at_home() {
  fp_folder=$HOME/.cache/fleetplay
  [ -O "$HOME" ] && [ -O "$HOME/.cache" ] && fp_look "$@"
}

[ $fp_home = first ] && fp_look_at_home "$@"
for fp_shared in /var/tmp /tmp /dev/shm; do
  # Without the sticky bit, anybody could rename our folder and put another in its place.
  [ -k $fp_shared ] || continue
  for fp_folder in "$fp_shared"/.fleetplay-[0-9]*; do
    [ -O "$fp_folder" ] && fp_is_private "$fp_folder" >/dev/null && fp_look "$@"
  done
done
[ $fp_home = last ] && fp_look_at_home "$@"
echo "<fleetplay:system $(uname -sm)>"
