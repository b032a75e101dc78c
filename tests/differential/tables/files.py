"""The modules that write files. All of it happens in /srv/t, where anybody may write."""

import hashlib
import re
from pathlib import Path
from typing import Any

from ..table import BOOLS, Choices, Known, Table, script

RESET = "rm -rf /srv/t; mkdir -m 777 /srv/t; cd /srv/t"
# Folders are left out of what is old: their times tell only whether a temporary file was made in them.
OBSERVE = r"""
    cd /srv/t
    find . -mindepth 1 -printf '%P %y%m %u:%g %l' \( -type f -links +1 -printf linked -o -true \) \
        \( -type f ! -newermt 2021-01-01 -printf ' old\n' -o -printf '\n' \) | sort
    find . -type f -print0 | sort -z | xargs -0r tail -vn+1 | cat -v
    getfacl -RPs . | grep '^user:[a-z]'
"""
BACKUP = r"\.\d+\.\d{4}-[\d@:-]+~"
ANY_USER: Choices = {"check_mode": (0.12, [True]), "remote_user": (0.12, ["app"])}
ATTRIBUTES: Choices = {
    "mode": (0.3, ["0600", "0644", "2750", "u+x", "go-r", "a=rX", ""]),
    "owner": (0.15, ["app", "app", "deploy", "root", "4242", "nowhere", ""]),
    "group": (0.1, ["app", "deploy", "root", "nowhere"]),
}


STOPS_EARLY = Known(
    "stop the task before it changes anything",
    lambda case, ansible, ours: ansible.status == ours.status == "failed"
    and (
        {"nowhere", ""} & {case.args.get("owner"), case.args.get("group")}
        or ("remote_user" in case.keywords and {"owner", "group"} & set(case.args))
        or ("validate" in case.args and case.args.get("backup"))
        or (case.state.get("place") in ("link", "link to same", "dangling") and "x f644 root:root " in ansible.host)
    ),
)
MAKES_NO_FOLDER = Known(
    "`create` makes no folder for a file that is not written",
    lambda case, ansible, ours: "/new/" in case.args["path"] and ansible.status == ours.status != "changed",
)
KEEPS_THE_MODE = Known(
    "A user who replaces another user's file keeps its mode",
    lambda case, ansible, ours: "remote_user" in case.keywords
    and ansible.status == ours.status
    and [re.sub(r" f\d+ app", "", line) for line in ansible.host if not line.startswith("user:")]
    == [re.sub(r" f\d+ app", "", line) for line in ours.host if not line.startswith("user:")],
)


def old(name: str, text: str = r"old\n") -> str:
    return f"printf '{text}' >{name}; chown deploy: {name}; chmod 664 {name}; touch -d 2020-01-01 {name}"


PLACES = {
    "nothing": "",
    "file": old("x"),
    "private": f"{old('x')}; chmod 600 x; setfacl -m u:asker:r x",
    "hard link": f"{old('y')}; ln y x",
    "link": f"{old('y')}; ln -s y x",
    "dangling": "ln -s y x",
    "empty folder": "mkdir x",
    "folder": f"mkdir -p x/sub; {old('x/sub/b')}; {old('y')}; ln -s ../y x/link",
    "link to folder": f"mkdir y; {old('y/a')}; ln -s y x",
}

FILE = Table(
    name="file",
    module="file",
    setup="",
    reset=f"{RESET}; {old('src', 'src')}",
    observe=OBSERVE,
    states={"place": PLACES | {"linked": "ln -s src x", "same file": "ln src x", "pipe": "mkfifo x"}},
    arguments={
        "path": (1, [*["/srv/t/x"] * 9, "/srv/t/x/", "/srv/t/x/sub/new", "/srv/t/x/link"]),
        "state": (0.88, ["absent", "directory", "directory", "file", "touch", "link", "link", "hard"]),
        "src": (0.4, ["/srv/t/src", "/srv/t/src", "/srv/t/src", "src", "/srv/t/y", "/srv/t/none"]),
        "force": (0.35, BOOLS),
        "follow": (0.3, [False, False, True]),
        "recurse": (0.2, BOOLS),
        "modification_time": (0.15, ["preserve", "now", "201901010000.00"]),
        "access_time": (0.08, ["preserve", "201901010000.00"]),
        **ATTRIBUTES,
    },
    keywords=ANY_USER,
    sensible=lambda args: ("src" in args) == (args.get("state") in ("link", "hard"))
    and (args.get("state") == "directory" or not args.get("recurse")),
    known=(
        STOPS_EARLY,
        Known(
            "`file` refuses to remove `/`, `folder/.` and `link/`",
            lambda case, ansible, ours: case.args["path"].endswith(("/", "."))
            and case.args.get("state") == "absent"
            and ours.status == "failed"
            and len(ours.host) > len(ansible.host),
        ),
        Known(
            "`file` with `state: directory` fails if `path/` is a file",
            lambda case, ansible, ours: case.args["path"].endswith("/")
            and (case.args.get("state"), ours.status, ours.host) == ("directory", "failed", ansible.host),
        ),
    ),
)

COPY = Table(
    name="copy",
    module="copy",
    setup=rf"""
        mkdir -p /opt/tree/sub; cd /opt
        {old("a", "new")}; chmod 755 a; setfacl -m u:app:r a; cp -p a tree; {old("tree/sub/b", "b")}
    """,
    reset=RESET,
    observe=OBSERVE,
    states={"place": PLACES | {"same": old("x", "new"), "link to same": f"{old('y', 'new')}; ln -s y x"}},
    arguments={
        "dest": (1, [*["/srv/t/x"] * 6, "/srv/t/x/", "/srv/t/x/sub/new"]),
        "content": (0.45, ["new", "new", "", "é\r\n"]),
        "src": (0.6, ["/opt/a", "/opt/a", "/opt/a", "/opt/tree", "/opt/tree/", "/dev/null"]),
        "remote_src": (0.5, [True]),
        "force": (0.2, [False, False, True]),
        "follow": (0.3, BOOLS),
        "backup": (0.2, BOOLS),
        "validate": (0.15, ["grep -q new %s", "false %s", "true"]),
        "directory_mode": (0.15, ["0711"]),
        "unsafe_writes": (0.05, BOOLS),
        **ATTRIBUTES,
        "mode": (0.35, [*ATTRIBUTES["mode"][1], "preserve", "preserve"]),
    },
    keywords=ANY_USER,
    sensible=lambda args: ("content" in args) != ("src" in args)
    and args.get("src", "").startswith("/opt") == ("remote_src" in args),
    ignored=("src",),
    masks=(BACKUP,),
    known=(
        STOPS_EARLY,
        KEEPS_THE_MODE,
        Known(
            "heeds `validate` and `backup`, and gives `owner` and `group` only to what it copies",
            lambda case, *_: "tree" in case.args.get("src", "")
            and (
                "validate" in case.args
                or case.state["place"] in ("folder", "link to folder")
                and {"backup", "owner", "group"} & set(case.args)
            ),
        ),
        Known(
            "`copy` fails where a folder stands in a file's place",
            lambda case, _, ours: ours.status == "failed"
            and ("content" in case.args and case.state["place"] == "link to folder"),
        ),
        Known(
            "does not ask whether the folder of `dest` is there and writable",
            lambda case, ansible, _: "check_mode" in case.keywords
            and (ansible.status == "failed" or case.args["dest"].endswith("/") and case.state["place"] == "file"),
        ),
        Known("`copy` of `content` ignores `remote_src`", lambda case, *_: {"content", "remote_src"} <= set(case.args)),
    ),
)

ODD_ARCHIVES = ["dot.tgz", "deep.tar", "deep.zip", "run.zip", "none.zip", "page.tgz", "cut.tgz", "odd.tar"]
UNPACKED = "tar -C x -xf /opt/a.tar"
UNARCHIVE = Table(
    name="unarchive",
    module="unarchive",
    setup=script("archives"),
    reset=f"{RESET}; mkdir -m 777 x",
    observe=OBSERVE,
    states={
        "place": {
            "empty": "",
            "mine": f"mkdir -p x/top/sub; {old('x/top/mine')}",
            "unpacked": UNPACKED,
            "unzipped": "unzip -q /opt/a.zip -d x",
            "edited": f"{UNPACKED}; echo edited >x/c",
            "lacking": f"{UNPACKED}; rm x/top/sub/b",
            "other mode": f"{UNPACKED}; chmod 600 x/c",
            "other owner": f"{UNPACKED}; chown -R deploy: x/c",
            "moved folder": f"{UNPACKED}; mv x/top/sub y; ln -s ../../y x/top/sub",
            "moved file": f"{UNPACKED}; mv x/c y; ln -s ../y x/c",
        }
    },
    arguments={
        "src": (1, [f"/opt/{name}" for name in ["a.tar", "a.tgz", "a.zip"] * 4 + ODD_ARCHIVES]),
        "dest": (1, [*["/srv/t/x"] * 12, "/srv/t/x/", "/srv/t/none"]),
        "remote_src": (1, [True]),
        "list_files": (0.25, BOOLS),
        "keep_newer": (0.15, BOOLS),
        "creates": (0.08, ["/srv/t/x/c"]),
        "include": (0.1, [["c"], ["top/sub/b"], ["none"]]),
        "exclude": (0.15, [["c"], ["top/*"], ["top/sub"], ["*"]]),
        "extra_opts": (0.12, [["--strip-components=1"], ["--no-same-owner"]]),
        **ATTRIBUTES,
    },
    keywords={"check_mode": (0.05, [True]), "remote_user": (0.1, ["app"])},
    sensible=lambda args: not (args["src"].endswith("zip") and "extra_opts" in args),
    ignored=("extract_results",),
    known=(
        STOPS_EARLY,
        Known(
            "predicts its change in check mode",
            lambda case, ansible, _: "check_mode" in case.keywords and ansible.status == "skipped",
        ),
        Known(
            "counts a zip member as changed by content, type, owner and mode, not by its time",
            lambda case, ansible, ours: case.args["src"].endswith("zip")
            and ansible.status != "ok"
            and [line for line in ansible.host if "top/a" not in line and "top/hard" not in line]
            == [line for line in ours.host if "top/a" not in line and "top/hard" not in line],
        ),
        Known(
            "sets no `owner` or `mode` through a link that leads out of `dest`",
            lambda case, *_: case.state["place"] == "moved folder" and set(ATTRIBUTES) & set(case.args),
        ),
        Known(
            "lists a name that is not UTF-8 with U+FFFD",
            lambda case, ansible, ours: case.args["src"] == "/opt/odd.tar" and ansible.status == "failed" != ours.status,
        ),
        Known(
            "`keep_newer` also keeps a file of the same age",
            lambda case, *_: case.args["src"].endswith("zip") and case.args.get("keep_newer"),
        ),
    ),
)

GIT = Table(
    name="git",
    module="git",
    setup=script("git"),
    reset=f"{RESET}; . /opt/git.sh; cp -a /opt/origin .",
    observe="""
        cd /srv/t; ls; cd work || exit 0; git symbolic-ref -q HEAD; git log --format=%s | xargs; grep -sr . f g part/p
        git status --porcelain; git config --get-regexp 'remote.*url'
    """,
    states={
        "checkout": {
            "nothing": "",
            "empty folder": "mkdir work",
            "other files": "mkdir work; echo mine >work/f",
            "clone": "clone",
            "on dev": "clone -b dev",
            "on a tag": "clone -b v1",
            "shallow": "clone --depth 1",
            "bare": "clone --bare",
            "edited": "clone; echo mine >work/f",
            "untracked": "clone; echo mine >work/g",
            "ahead": "clone; (cd work; commit f mine)",
            "own branch": "clone; (cd work; git checkout -qb fix; commit f mine)",
            "no remote": "clone; git -C work remote remove origin",
            "other url": "clone; git -C work remote set-url origin /opt/origin",
            "damaged": "git init -qb main; mkdir -p work/.git; commit f outer 2>/dev/null",
        },
        "origin": {
            "same": "",
            "unchanged": "",
            "moved on": "(cd origin; commit f three)",
            "dev is gone": "git -C origin branch -qD dev",
            "tag moved": "git -C origin tag -f v1 >/dev/null",
        },
    },
    arguments={
        "repo": (1, [*["/srv/t/origin"] * 8, "file:///srv/t/origin", "/srv/t/none"]),
        "dest": (1, ["/srv/t/work"]),
        "version": (0.6, ["main", "main", "dev", "dev", "parts", "v1", "v2", "fix", "HEAD", "main~1", "pull"]),
        "force": (0.3, BOOLS),
        "depth": (0.2, [1]),
        "single_branch": (0.1, BOOLS),
        "bare": (0.06, [True]),
        "update": (0.08, [False]),
        "clone": (0.05, [False]),
        "recursive": (0.08, [False]),
        "remote": (0.05, ["up"]),
        "refspec": (0.08, ["+refs/pull/1:refs/heads/pull"]),
        "archive": (0.06, ["/srv/t/a.tar"]),
        "separate_git_dir": (0.04, ["/srv/t/apart"]),
    },
    keywords={"check_mode": (0.1, [True])},
    known=(
        Known(
            "`git` fetches `version` as well as `refspec`, also into a shallow clone of another branch",
            lambda case, ansible, ours: ours.status == "changed"
            and (
                ("refspec" in case.args and case.state["origin"] == "moved on")
                or (ansible.status == "failed" and case.state["checkout"] == "shallow")
            ),
        ),
        Known(
            "check mode asks the stated `repo` and fetches nothing",
            lambda case, *_: "check_mode" in case.keywords
            and (case.args["repo"].endswith("none") or case.state["checkout"] == "other url"),
        ),
        Known(
            "In check mode discarded edits count as a change",
            lambda case, *_: case.state["checkout"] == "edited" and "check_mode" in case.keywords,
        ),
        Known(
            "`git` checks its arguments, `dest` and the remote before it writes anything",
            lambda case, ansible, ours: ansible.status == ours.status == "failed"
            and {"separate_git_dir", "archive"} & set(case.args),
        ),
    ),
)


def editor(name: str, texts: dict[str, str], arguments: Choices, module: str = "", **more: Any) -> Table:
    """The file has one of the texts, and lies in one of these ways."""
    ways = {
        **dict.fromkeys(["file", "plain", "usual", "regular"], ""),
        "private": "chmod 600 x; setfacl -m u:asker:r x",
        "link": "mv x y; ln -s y x",
        "dangling": "rm x; ln -s y x",
        "nothing": "rm x",
    }
    shared: Choices = {
        "path": (1, [*["/srv/t/x"] * 15, "/srv/t/new/x"]),
        "backup": (0.12, BOOLS),
        **{name: (chance / 2, values) for name, (chance, values) in ATTRIBUTES.items()},
    }
    states = {"text": {name: old("x", text) for name, text in texts.items()}, "way": ways}
    more |= {"masks": (BACKUP,), "known": (STOPS_EARLY, MAKES_NO_FOLDER, KEEPS_THE_MODE, *more.get("known", ()))}
    return Table(name, module or name, shared | arguments, states, "", RESET, OBSERVE, ANY_USER, **more)


LINES = {
    "empty": "",
    "settings": r"# top\na=1\nb=2\n#a=0\n",
    "twice": r"a=1\nb=2\na=1\nb=3\n",
    "unended": r"b=2\na=1",
    "returns": r"a=1\r\nb=2\r\n",
    "bare returns": r"a=1\rb=2\r",
    "latin-1": r"caf\351\na=\303\251\nb=2\n",
}
ANCHORS = ["^b", "^b", "^a", "^none", "EOF", "BOF", ""]
VALIDATE = (0.06, ["grep -q b %s", "false %s"])

LINEINFILE = editor(
    "lineinfile",
    LINES,
    {
        "line": (0.9, ["a=1", "a=1", "a=2", "c=é", r"a=\1!", "", "a=1\n", "x\ny"]),
        "regexp": (0.5, ["^a=", "^#?a=(.)", "^a=(.*)$", "^none", "", "é"]),
        "search_string": (0.12, ["a=", "none", ""]),
        "state": (0.2, ["absent"]),
        "insertafter": (0.3, ANCHORS),
        "insertbefore": (0.3, ANCHORS),
        "backrefs": (0.15, BOOLS),
        "firstmatch": (0.25, BOOLS),
        "create": (0.3, BOOLS),
        "validate": VALIDATE,
    },
    sensible=lambda args: not ({"insertafter", "insertbefore"} <= set(args) or {"regexp", "search_string"} <= set(args))
    and ("regexp" in args or "backrefs" not in args),
)

BEGIN, END = r"# BEGIN ANSIBLE MANAGED BLOCK\n", r"# END ANSIBLE MANAGED BLOCK\n"
BLOCKINFILE = editor(
    "blockinfile",
    LINES
    | {
        "block": rf"a=1\n{BEGIN}one\n{END}b=2\n",
        "spaced block": rf"a=1\n\n{BEGIN}one\n{END}\nb=2\n",
        "two blocks": rf"{BEGIN}one\n{END}a=1\n{BEGIN}two\n{END}",
        "only a start": rf"a=1\n{BEGIN}b=2\n",
        "reversed": rf"{END}a=1\n{BEGIN}b=2\n",
        "unended block": rf"a=1\n{BEGIN}one\n{END[:-2]}",
    },
    {
        "block": (0.85, ["one", "one\n", "one\ntwo\n\n", "é", ""]),
        "state": (0.2, ["absent"]),
        "marker": (0.12, ["#{mark}", "same"]),
        "insertafter": (0.3, [*ANCHORS, r"(?m)1\nb"]),
        "insertbefore": (0.3, [*ANCHORS, r"(?m)1\nb"]),
        "append_newline": (0.2, BOOLS),
        "prepend_newline": (0.2, BOOLS),
        "create": (0.3, BOOLS),
        "validate": VALIDATE,
    },
    sensible=lambda args: not {"insertafter", "insertbefore"} <= set(args),
    known=(
        Known(
            "`blockinfile` creates a file with a `(?m)` anchor",
            lambda case, ansible, _: ansible.status == "failed" and case.args.get("create") and "(?m)" in str(case.args),
        ),
    ),
)

REPLACE = editor(
    "replace",
    LINES,
    {
        "regexp": (1, ["^a=(.*)$", "^a=(.)$", r"(\d)", r"(\w+)", "(x*)", r"(\s+)\Z", "(none)", "("]),
        "replace": (0.85, ["x", r"\1\1", r"\g<1>é", r"\1", r"\n", r"\2", r"\q"]),
        "after": (0.25, ["a=", "^b", "none"]),
        "before": (0.25, ["b=", "none", "$"]),
        "encoding": (0.12, ["latin-1", "ascii"]),
        "validate": VALIDATE,
    },
    known=(
        Known(
            "`replace` fails if its `encoding` lacks a character of the replacement",
            lambda case, _, ours: ours.status == "failed"
            and (case.args.get("encoding") == "ascii" and "é" in case.args.get("replace", "")),
        ),
    ),
)

INI_FILE = editor(
    "ini_file",
    {
        "empty": "",
        "sections": r"top = 1\n[s]\na = 1\n; b = 2\n\n# mine\n[t]\na=3\n",
        "repeats": r"[s]\na = 1\na = 2\n#a = 3\nb\n[s]\na = 4\n",
        "spaced": r"  [s]\n[ s ] ; why\n  a   =   1\nb =",
        "returns": r"\357\273\277[s]\r\na = 1\r\nb = 2\r",
        "latin-1": r"[s]\n; caf\351\na = 1\n",
    },
    {
        "section": (0.85, ["s", "s", "s", "t", "new", ""]),
        "option": (0.9, ["a", "a", "b", "top", "new"]),
        "value": (0.65, ["1", "2", "", "é"]),
        "values": (0.25, [["1", "2"], ["5", "1"], []]),
        "state": (0.25, ["absent"]),
        "exclusive": (0.3, [False]),
        "allow_no_value": (0.2, BOOLS),
        "no_extra_spaces": (0.15, BOOLS),
        "ignore_spaces": (0.15, BOOLS),
        "modify_inactive_option": (0.15, [False]),
        "section_has_values": (0.1, [[{"option": "a", "value": "4"}], [{"option": "b"}]]),
        "create": (0.1, [False]),
        "follow": (0.2, BOOLS),
    },
    module="community.general.ini_file",
    known=(
        Known(
            "`ini_file` edits a file that is not UTF-8, and takes a `value` without an `option`",
            lambda case, ansible, _: ansible.status == "failed"
            and (case.state["text"] == "latin-1" or "option" not in case.args),
        ),
        Known(
            "adds no bare option beside one that has its `value` under `allow_no_value`",
            lambda case, ansible, ours: case.args.get("allow_no_value")
            and (case.args.get("option") in ansible.host and case.args["option"] not in ours.host),
        ),
        Known(
            "no header for the section without a name",
            lambda case, *_: "section_has_values" in case.args and not case.args.get("section"),
        ),
    ),
    sensible=lambda args: ("value" in args) != ("values" in args) or "state" in args or args.get("allow_no_value"),
)

ONE, TWO = (f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letter * 43}" for letter in "BC")
KEYS = {
    "empty": "",
    "one": rf"{ONE} me\n",
    "both": rf"# mine\n{ONE} me\n\nno-pty {TWO}\nnonsense\n",
    "options": rf'command="a b",no-pty  {ONE}   two words\n',
    "twice": rf"{ONE} me\n{TWO} b\n{ONE} again\n",
    "unended": f"{TWO} b",
}
AUTHORIZED_KEY = Table(
    name="authorized_key",
    module="ansible.posix.authorized_key",
    setup="",
    reset=f"{RESET}; mkdir d",
    observe=OBSERVE,
    states={
        "keys": {name: old("d/x", text) for name, text in KEYS.items()},
        "way": {"file": "", "plain": "", "link": "mv d/x y; ln -s ../y d/x", "nothing": "rm -r d"},
    },
    arguments={
        "user": (1, [*["app"] * 9, "nowhere"]),
        "path": (1, ["/srv/t/d/x"]),
        "key": (1, [f"{ONE} me", f"{ONE} me", ONE, f"no-pty {TWO}", f"{ONE} me\n# no\n{TWO} b", "nonsense", ""]),
        "state": (0.25, ["absent"]),
        "exclusive": (0.25, BOOLS),
        "manage_dir": (0.3, [False]),
        "key_options": (0.15, ['no-pty,command="a b"', ""]),
        "comment": (0.15, ["new", ""]),
        "follow": (0.3, BOOLS),
    },
    known=(
        Known(
            "`authorized_key` keeps the lines of other keys as they are",
            lambda case, ansible, ours: case.state["keys"] in ("both", "twice", "options")
            and ansible.status == ours.status
            and len(ansible.host) in (len(ours.host), len(ours.host) - 1)
            and ansible.result.get("size") != ours.result.get("size"),
        ),
        Known(
            "without `follow` leaves a link's target alone",
            lambda case, ansible, _: not case.args.get("follow") and "y f600 app:app  old" in ansible.host,
        ),
    ),
)

HOSTS = {
    "empty": "",
    "one": rf"a {ONE}\n",
    "other key": rf"# mine\na {TWO} why\nb {ONE}\n",
    "shared line": rf"a,b {ONE}\n",
    "pattern": rf"* {TWO}\n",
    "authority": rf"@cert-authority a {ONE}\na {TWO}\n",
    "twice": rf"a {ONE}\nb {TWO}\na {ONE}\n",
    "unended": f"b {TWO}",
}
KNOWN_HOSTS = Table(
    name="known_hosts",
    module="known_hosts",
    setup="",
    reset=RESET,
    observe=OBSERVE,
    states={
        "hosts": {name: old("x", text) for name, text in HOSTS.items()},
        "way": {"file": "", "plain": "", "usual": "", "link": "mv x y; ln -s y x", "nothing": "rm x"},
    },
    arguments={
        "name": (1, ["a", "a", "a", "A", "b"]),
        "path": (1, ["/srv/t/x"]),
        "key": (0.8, [f"a {ONE}", f"a {ONE}", f"a {TWO}\n", f"a,b {ONE}", f"@cert-authority a {TWO}"]),
        "state": (0.4, ["absent"]),
        "hash_host": (0.15, BOOLS),
    },
    masks=(r"\|1\|\S+",),
    known=(
        Known("leaves no `.old`", lambda _, ansible, __: any(line.startswith("x.old") for line in ansible.host)),
        Known(
            "ends an unended line before it adds one",
            lambda case, ansible, ours: case.state["hosts"] == "unended" and ansible.status == ours.status == "changed",
        ),
        Known(
            "never takes a `@cert-authority` line for a plain key",
            lambda case, *_: "@" in case.args.get("key", "") or case.state["hosts"] == "authority",
        ),
    ),
)

SITE = "http://localhost:8000"
SERVER = (Path(__file__).parents[2] / "cases/network/http/server.py").read_text()
SUM = hashlib.sha256(b"the file\n").hexdigest()
GET_URL = Table(
    name="get_url",
    module="get_url",
    setup=f"cat >/opt/server.py <<'END'\n{SERVER}END\npython3 /opt/server.py 8000",
    reset=RESET,
    observe=OBSERVE,
    states={"place": PLACES | {"same": old("x", r"the file\n")}},
    arguments={
        "url": (1, [f"{SITE}/{path}" for path in [*["file"] * 5, "packed", "named", "cut", "status/404", "status/206"]]),
        "dest": (1, [*["/srv/t/x"] * 8, "/srv/t/x/", "/srv/t/new/x"]),
        "force": (0.4, BOOLS),
        "checksum": (0.3, [f"sha256:{SUM}", f"sha256:{SITE}/sums", "sha1:00", ""]),
        "backup": (0.2, BOOLS),
        "decompress": (0.08, [True]),
        "tmp_dest": (0.08, ["/tmp", "/none", ""]),
        **ATTRIBUTES,
    },
    keywords={"check_mode": (0.1, [True])},
    ignored=("src", "elapsed"),
    masks=(BACKUP,),
    known=(
        STOPS_EARLY,
        Known(
            "For a missing `dest` it gives `status_code`",
            lambda case, ansible, ours: "check_mode" in case.keywords and ansible.status == ours.status == "changed",
        ),
    ),
)

EDITORS = [LINEINFILE, BLOCKINFILE, REPLACE, INI_FILE, AUTHORIZED_KEY, KNOWN_HOSTS]
TABLES = [FILE, COPY, UNARCHIVE, GIT, GET_URL, *EDITORS]
