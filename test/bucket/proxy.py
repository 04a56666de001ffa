"""An HTTP proxy in front of an object store, which counts, delays and breaks requests.

    proxy.py UPSTREAM_PORT [CERTIFICATE KEY]

It listens on a free port of the loopback address, and prints that port.  It passes requests on
unchanged, so their signatures hold.  A POST of JSON to /_proxy sets what it does from then on, and
is answered with the log of the requests since the last such POST:

    {"delay": 0.02, "rules": [{"match": "^GET .*zoned", "fault": "reset", "skip": 1, "times": 2}]}

A rule matches a request's first line and headers.  FAULTS lists what can go wrong.  A GET of
/_proxy gives the log and changes nothing.
"""

import asyncio
import json
import re
import socket
import ssl
import struct
import sys
import time
from dataclasses import dataclass, field

LOOPBACK = "127.0.0.1"

FAULTS = {
    "500": "answers with that status",
    "503": "answers with that status",
    "denied": "answers 403, with the request's headers in its message",
    "error_in_200": "answers 200, with an error in the body",
    "no_range": "answers 200 with a long body, as if it had seen no Range",
    "redirect": "answers 307, to another path of its own",
    "not_s3": "answers 200 with a web page",
    "reset": "resets the connection",
    "stall": "never answers",
    "hold": "passes the request on once the rules are next set",
    "lose_reply": "passes the request on, and then resets the connection",
    "hold_reply": "passes the request on, and never answers",
    "short": "closes the connection half-way through the body",
    "short_by_length": "sends half of the body, with a Content-Length to match",
    "stall_body": "stops half-way through the body",
    "flip": "changes a byte of the body",
}


@dataclass
class Message:
    head: str  # the first line and the headers
    body: bytes = b""

    def to_bytes(self):
        return self.head.encode("latin-1") + self.body

    def with_body(self, body):
        head = re.sub(r"(?im)^(content-length|transfer-encoding):.*\n", "", self.head)
        return Message(f"{head[:-2]}Content-Length: {len(body)}\r\n\r\n", body)


def reply(status, body="", headers=""):
    return Message(f"HTTP/1.1 {status} Proxy\r\n{headers}\r\n").with_body(body.encode())


def error(code, message="As the test has asked."):
    return f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"


async def read_message(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
    if re.search(r"(?im)^transfer-encoding: chunked", head):
        body = b""
        while size := int(await reader.readline(), 16):
            body += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
        return Message(head).with_body(body)
    length = re.search(r"(?im)^content-length: (\d+)", head)
    return Message(head, await reader.readexactly(int(length[1])) if length else b"")


def made_up_reply(fault, request):
    return {
        "500": reply(500, error("InternalError")),
        "503": reply(503, error("SlowDown")),
        "denied": reply(403, error("AccessDenied", f"<![CDATA[{request.head[-280:]}]]>")),
        "error_in_200": reply(200, "  " + error("InternalError")),
        "no_range": reply(200, "x" * 3_000_000),
        "redirect": reply(307, error("TemporaryRedirect"), "Location: /elsewhere\r\n"),
        "not_s3": reply(200, "<html><body>Please log in.</body></html>"),
    }.get(fault)


def reset(writer):
    writer.get_extra_info("socket").setsockopt(
        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
    )
    writer.transport.abort()


@dataclass
class Proxy:
    upstream_port: int
    delay: float = 0
    rules: list = field(default_factory=list)
    log: list = field(default_factory=list)
    depth: int = 0  # the longest chain so far of requests that each began after the last had ended
    new_rules: asyncio.Event = field(default_factory=asyncio.Event)
    idle: list = field(default_factory=list)  # connections to the store

    def control(self, request):
        answer = reply(200, json.dumps(self.log))
        if request.head.startswith("POST"):
            settings = json.loads(request.body)
            self.delay, self.rules = settings.get("delay", 0), settings.get("rules", [])
            assert all(rule["fault"] in FAULTS for rule in self.rules)
            self.log, self.depth = [], 0
            self.new_rules.set()
            self.new_rules = asyncio.Event()
        return answer

    def fault_for(self, request):
        for rule in self.rules:
            if re.search(rule.get("match", ""), request.head, re.DOTALL):
                rule["seen"] = rule.get("seen", 0) + 1
                if 0 < rule["seen"] - rule.get("skip", 0) <= rule.get("times", sys.maxsize):
                    return rule["fault"]
        return None

    async def ask_store(self, request):
        while self.idle and self.idle[-1][0].at_eof():
            self.idle.pop()[1].close()
        if self.idle:
            reader, writer = self.idle.pop()
        else:
            reader, writer = await asyncio.open_connection(
                LOOPBACK, self.upstream_port, limit=1 << 22
            )
        head = re.sub(r"(?im)^expect:.*\n", "", request.head)
        writer.write(Message(head, request.body).to_bytes())
        if request.head.startswith("HEAD"):
            answer = Message((await reader.readuntil(b"\r\n\r\n")).decode("latin-1"))
        else:
            answer = await read_message(reader)
        if re.search(r"(?im)^connection: close", answer.head):
            writer.close()
        else:
            self.idle.append((reader, writer))
        return answer

    async def serve_request(self, request, reader, writer):
        """Returns whether the connection is fit for another."""
        fault, log = self.fault_for(request), self.log
        entry = {"line": request.head.split(" HTTP/")[0], "fault": fault, "bytes": 0}
        entry |= {"depth": self.depth + 1, "time": time.monotonic()}
        if fault not in ("lose_reply", "hold_reply"):
            log.append(entry)
        if fault == "hold":
            await self.new_rules.wait()
        await asyncio.sleep(self.delay)

        answer = made_up_reply(fault, request) if fault else None
        if answer is None and fault not in ("reset", "stall"):
            answer = await self.ask_store(request)
            entry["bytes"] = len(answer.body)
        if fault in ("lose_reply", "hold_reply"):
            log.append(entry)
        if log is self.log:
            self.depth = max(self.depth, entry["depth"])
        return await send(answer, fault, reader, writer)

    async def serve(self, reader, writer):
        try:
            while True:
                request = await read_message(reader)
                if request.head.split(" ")[1] == "/_proxy":
                    writer.write(self.control(request).to_bytes())
                elif not await self.serve_request(request, reader, writer):
                    break
                await writer.drain()
        except (asyncio.IncompleteReadError, OSError):
            pass
        writer.close()


async def send(answer, fault, reader, writer):
    if fault in ("reset", "lose_reply"):
        reset(writer)
        return False
    half = answer.body[: len(answer.body) // 2] if answer else b""
    if fault in ("short", "stall_body"):
        writer.write(Message(answer.head, half).to_bytes())
    if fault in ("stall", "hold_reply", "stall_body"):
        await reader.read()
    if fault in ("short", "stall", "hold_reply", "stall_body"):
        return False

    if fault == "short_by_length":
        answer = answer.with_body(half)
    elif fault == "flip":
        flipped = bytes([answer.body[len(half)] ^ 1])
        answer.body = half + flipped + answer.body[len(half) + 1 :]
    writer.write(answer.to_bytes())
    return True


async def main(upstream_port, certificate=None, key=None):
    context = None
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
    server = await asyncio.start_server(
        Proxy(int(upstream_port)).serve, LOOPBACK, 0, ssl=context, backlog=1024, limit=1 << 22
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
