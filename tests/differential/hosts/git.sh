git config --system user.name test; git config --system user.email test@localhost
git config --system protocol.file.allow always; git config --system advice.detachedHead false
cat >/opt/git.sh <<'END'
export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z
commit() { echo "$2" >"$1"; git add .; git commit -qm "$2"; }
clone() { git clone -q "$@" file:///srv/t/origin work; }
END
. /opt/git.sh
git init -qb main /opt/part; cd /opt/part; commit p part
git init -qb main /opt/origin; cd /opt/origin
commit f one; git tag v1
git checkout -qb dev; commit g dev
git checkout -qb parts; git submodule -q add /opt/part; commit g parts
git checkout -q main; rm -rf part; commit f two; git tag -am second v2
git checkout -q --detach; commit f proposed; git update-ref refs/pull/1 HEAD; git checkout -q main
git gc -q
