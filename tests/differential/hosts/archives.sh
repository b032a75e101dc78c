mkdir -p /opt/in/top/sub; cd /opt/in
echo a >top/a; echo b >top/sub/b; echo c >c; ln -s a top/link; ln top/a top/hard
chmod 750 top/sub/b; chown app top/sub/b
find . -exec touch -hd 2020-01-01 {} +
pack() { tar --sort=name -cf "../$1" "${@:2}"; }
pack a.tar top c
pack a.tgz -z top c
pack dot.tgz -z .
pack deep.tar top/sub/b
echo 'not found' | gzip >../page.tgz
head -c 150 ../a.tgz >../cut.tgz
python3 - <<'END'
import zipfile
for name, prefix, members in (
    ("a.zip", b"", ["top", "top/a", "top/sub", "top/sub/b", "c"]),
    ("deep.zip", b"", ["top/sub/b"]),
    ("run.zip", b"#!/bin/sh\n", ["top/a", "c"]),
    ("none.zip", b"", []),
):
    with open("../" + name, "wb") as file:
        file.write(prefix)
    with zipfile.ZipFile("../" + name, "a") as archive:
        for member in members:
            archive.write(member)
END
mkdir -p odd/top; echo x >odd/top/$'caf\351'; echo x >odd/top/$'a\nb\\c'
pack odd.tar -C odd --mtime=2020-01-01 top
