"""Run inside a test's namespace: mdns_probe.py ADDRESS UDP_PORT.

Acts as a peer that speaks DNS-SD on that port alone, with packets written out by hand.
Prints the first answer to its query, in hex, then the first presence that it is sent.
"""

import socket
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

address, port = sys.argv[1], int(sys.argv[2])
GROUP, TYPE = "224.0.0.251", "_ggcode._tcp.local"


def strings(*parts):
    return b"".join(bytes([len(part)]) + part.encode() for part in parts)


def name(text):
    return strings(*text.split("."), "")


def record(owner, kind, data):
    return name(owner) + struct.pack("!HHIH", kind, 1, 120, len(data)) + data


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_error(503)


http = HTTPServer((address, 0), Handler)
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.bind(("", port))
own = socket.inet_aton(address)
udp.setsockopt(
    socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(GROUP) + own
)
udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, own)
udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP, 0)


def repeat(packet):
    for _ in range(60):
        udp.sendto(packet, (GROUP, port))
        time.sleep(0.5)


query = struct.pack("!6H", 0, 0, 1, 0, 0, 0) + name(TYPE) + struct.pack("!HH", 12, 1)
threading.Thread(target=repeat, args=[query], daemon=True).start()
while not (packet := udp.recv(9000))[2] & 0x80:
    pass
print(packet.hex())

instance = f"shop-{http.server_port}.{TYPE}"
answer = [
    struct.pack("!6H", 0, 0x8400, 0, 1, 0, 3),
    record(TYPE, 12, name(instance)),
    record(instance, 33, struct.pack("!3H", 0, 0, http.server_port) + name("gg.local")),
    record(instance, 16, strings(f"id=ggcode-{port}", "status=ready")),
    record("gg.local", 1, own),
]
threading.Thread(target=repeat, args=[b"".join(answer)], daemon=True).start()
http.handle_request()
