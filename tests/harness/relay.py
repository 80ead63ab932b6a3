"""A relay in the path of new connections between two made-up hosts."""
import contextlib
import ctypes
import socket
import struct
import threading

PORT = 7000
MARK = 1  # On the relay's own connections, which must not come back to it.
SO_ORIGINAL_DST = 80
HELLO_BYTES = 144
TAG_BYTES = 16


class Reset(Exception):
    """Raised by a filter, it resets both ends."""


class Stream:
    """One direction of a connection. A filter reads from it, and writes what is to arrive."""

    def __init__(self, source, sink):
        self.source, self.sink = source, sink

    def read(self, count, flags=socket.MSG_WAITALL):
        data = self.source.recv(count, flags) if count else b""
        if count and (not data or flags and len(data) < count):
            raise EOFError
        return data

    def read_record(self):
        length = self.read(4)
        return length + self.read(struct.unpack("I", length)[0] + TAG_BYTES)

    def write(self, data):
        self.sink.sendall(data)

    def copy(self, count=float("inf")):
        while count > 0:
            data = self.read(min(count, 1 << 18), 0)
            self.write(data)
            count -= len(data)


class Relay:
    """Takes each new connection to or from the first host, and runs `each(stream)` on both of its
    directions. What that leaves is passed on. Make it after the daemons have connected."""

    def __init__(self, hosts, each):
        self.each = each
        self.connections = 0
        self.listener = None
        listening = threading.Event()
        threading.Thread(target=self.listen, args=(hosts[0].space, listening), daemon=True).start()
        listening.wait()
        opening = f"tcp flags syn meta mark != {MARK} redirect to :{PORT}"
        hosts[0].space.shell(f"""
            nft add table ip relay
            nft add chain ip relay in '{{ type nat hook prerouting priority 0; }}'
            nft add chain ip relay out '{{ type nat hook output priority 0; }}'
            nft add rule ip relay in ip saddr {hosts[1].address} {opening}
            nft add rule ip relay out ip daddr {hosts[1].address} {opening}""")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)

    def listen(self, space, listening):
        """This thread enters the host's network, and the threads that it starts are there too."""
        try:
            with open(f"/proc/{space.holder.pid}/ns/net") as network:
                assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0
            self.listener = socket.create_server(("", PORT))
        finally:
            listening.set()
        with self.listener, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.join, args=self.listener.accept()[:1],
                                 daemon=True).start()

    def join(self, caller):
        self.connections += 1
        port, host = struct.unpack_from("!2xH4s",
                                        caller.getsockopt(socket.SOL_IP, SO_ORIGINAL_DST, 16))
        with caller, socket.socket() as callee, contextlib.suppress(OSError):
            callee.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, MARK)
            for end in caller, callee:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            callee.connect((socket.inet_ntoa(host), port))
            back = threading.Thread(target=self.pump, args=(callee, caller), daemon=True)
            back.start()
            self.pump(caller, callee)
            back.join()

    def pump(self, source, sink):
        stream = Stream(source, sink)
        try:
            self.each(stream)
            stream.copy()
        except EOFError:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_WR)
        except (Reset, OSError):
            for end in source, sink:
                with contextlib.suppress(OSError):
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    end.shutdown(socket.SHUT_RD)
