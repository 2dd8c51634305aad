"""Hands its arguments, streams, folder and environment to server.py, and exits as the command did."""

import _socket
import marshal
import posix
import sys

connection = _socket.socket(_socket.AF_UNIX)
connection.connect(sys.argv[0].rpartition("/")[0] + "/socket")
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
connection.sendall(marshal.dumps((sys.argv, posix.environ, posix.getcwdb(), posix.getppid())))
posix._exit((connection.recv(1) or b"\x89")[0])
