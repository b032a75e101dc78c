# Whether $1 is a folder of this user's that no other can write to. A single look gives its kind, owner and mode,
# so that nobody can swap it between two questions.
fp_is_private() {
  set -- "$1" $(ls -ldn "$1" 2>/dev/null)
  case $2 in d????-??-*) [ "$4" = "${fp_user:=$(id -u)}" ] && return ;; esac
  echo "$1 is missing, or others can write to it."
  return 1
}
fp_user=
