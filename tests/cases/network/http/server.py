"""A web server for the tests of uri and get_url: `server.py [PORT [CERTIFICATE KEY [CLIENT_AUTHORITY]]]`.

It prints its port on 127.0.0.1 and goes to the background, until /quit is asked for or ten minutes have passed.
"""

import base64
import gzip
import hashlib
import json
import os
import signal
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FILE = b"the file\n"
LOGIN = "Basic " + base64.b64encode(b"ann:opensesame").decode()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        length = (
            {} if "Transfer_Encoding" in headers else {"Content_Length": str(len(body))}
        )
        for name, value in ({"Content_Type": "text/plain"} | length | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self) -> None:
        path = urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/file":
            self.answer(
                *((304, b"") if "If-Modified-Since" in self.headers else (200, FILE))
            )
        elif path == "/sums":
            self.answer(
                200, f"0  other\n{hashlib.sha256(FILE).hexdigest()}  file\n".encode()
            )
        elif path == "/named":
            self.answer(
                200, FILE, Content_Disposition='attachment; filename="../its name"'
            )
        elif path == "/echo":
            seen = {
                name: self.headers[name]
                for name in ("Content-Type", "User-Agent", "Cookie", "X-Test")
            }
            seen |= {"method": self.command, "path": self.path, "body": body.decode()}
            self.answer(200, json.dumps(seen).encode(), Content_Type="application/json")
        elif path == "/moved":
            self.answer(302, Location="/echo", Set_Cookie="visit=1; Path=/")
        elif path == "/private" and self.headers["Authorization"] != LOGIN:
            self.answer(401, WWW_Authenticate='Basic realm="test"')
        elif path == "/private":
            self.answer(200, FILE)
        elif path == "/packed":
            self.answer(200, gzip.compress(FILE, 0), Content_Encoding="gzip")
        elif path == "/padded":
            members = gzip.compress(FILE, 0) + bytes(3) + gzip.compress(FILE, 0)
            self.answer(200, members + bytes(9), Content_Encoding="GZIP")
        elif path == "/hollow":
            self.answer(200, Content_Encoding="gzip")
        elif path == "/large":
            body = b'[123456789012345678901234567890, "\\"123456789012345678901", 1.5]'
            self.answer(200, body, Content_Type="application/json")
        elif path.startswith("/as-asked"):
            asked = parse_qsl(urlsplit(self.path).query)
            self.send_response(302 if "Location" in dict(asked) else 200)
            for header in asked:
                self.send_header(*header)
            self.end_headers()
        elif path == "/session" and self.headers["Authorization"] != LOGIN:
            self.answer(401, WWW_Authenticate='Basic realm="test"', Set_Cookie="id=1")
        elif path in ("/session", "/who", "/as/who"):
            seen = [self.headers["Authorization"], self.headers["Cookie"]]
            self.answer(200, json.dumps(seen).encode(), Content_Type="application/json")
        elif path == "/chunked":
            self.answer(
                200,
                b"3\r\nin \r\n7\r\nchunks\n\r\n0\r\n\r\n",
                Transfer_Encoding="chunked",
            )
        elif path == "/cut":
            self.answer(200, FILE, Content_Length="1000")
        elif path == "/silent":
            time.sleep(600)
        elif path.startswith("/status/"):
            self.answer(int(path.removeprefix("/status/")), b"as asked\n")
        elif path.startswith("/files/"):
            self.answer(200, Path(path.removeprefix("/files/")).read_bytes())
        elif path == "/quit":
            self.answer(200)
            os._exit(0)
        else:
            self.answer(404)

    do_GET = do_HEAD = do_POST = do_PUT = serve


def main(
    port: str = "0", certificate: str = "", key: str = "", client_authority: str = ""
) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        if client_authority:
            context.load_verify_locations(client_authority)
            context.verify_mode = ssl.CERT_REQUIRED
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    if os.fork() == 0:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
        signal.alarm(600)
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
