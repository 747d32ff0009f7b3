"""Remote procedure calls to a simulator process, over a socket that is its standard input.

A request is three 32-bit words: an operation, an address and a value. The reply is one word. WRITE_MEMORY's
payload follows its request, and READ_MEMORY's follows its reply. The simulator exits when the socket closes.
"""

import os
import signal
import socket
import struct
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from enum import IntEnum
from pathlib import Path

from hdloom.support.errors import DeviceError
from hdloom_sim.device import SimulatedDevice

WAVEFORM_PATH_VARIABLE = "HDLOOM_WAVES"

_REQUEST_FORMAT = struct.Struct("=3I")
_REPLY_FORMAT = struct.Struct("=I")
_LOG_TAIL_BYTES = 2000
_WAVEFORM_FLUSH_TIMEOUT_SECONDS = 30


class Operation(IntEnum):
    """The first word of a request. Each is named after the `SimulatedDevice` method that it calls."""

    READ_REGISTER = 0
    WRITE_REGISTER = 1
    WAIT_CYCLES = 2
    RESIZE_REGION = 3
    WRITE_MEMORY = 4
    READ_MEMORY = 5


class SocketDevice(SimulatedDevice):
    """The client. It runs `command` in a temporary directory until it is closed or garbage-collected.

    `waveform_path` is passed in WAVEFORM_PATH_VARIABLE. Closing waits for the simulator to flush that file.
    """

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], waveform_path: Path | None = None
    ) -> None:
        super().__init__()
        self.command = command
        with ExitStack() as resources:
            working_directory = resources.enter_context(tempfile.TemporaryDirectory(prefix="hdloom-"))
            self._log_file = resources.enter_context(tempfile.TemporaryFile())
            self._socket, server_socket = socket.socketpair()
            resources.enter_context(self._socket)
            self._reply_stream = resources.enter_context(self._socket.makefile("rb"))
            with server_socket:
                process = subprocess.Popen(
                    command,
                    cwd=working_directory,
                    env={
                        **environment,
                        WAVEFORM_PATH_VARIABLE: str(waveform_path.resolve()) if waveform_path else "",
                    },
                    stdin=server_socket.fileno(),
                    stdout=self._log_file,
                    stderr=self._log_file,
                    start_new_session=True,
                )
            resources.callback(_kill_process_group, process)
            if waveform_path:
                resources.callback(_wait_for_exit, process, self._socket)
            self._finaliser = weakref.finalize(self, resources.pop_all().close)

    def read_register(self, offset: int) -> int:
        """Return the 32-bit register at byte `offset`."""
        return _REPLY_FORMAT.unpack(self._send_request(Operation.READ_REGISTER, offset))[0]

    def write_register(self, offset: int, value: int) -> None:
        """Write the 32-bit register at byte `offset`."""
        self._send_request(Operation.WRITE_REGISTER, offset, value)

    def wait_cycles(self, cycle_count: int) -> None:
        """Advance the simulation by `cycle_count` clock cycles."""
        self._send_request(Operation.WAIT_CYCLES, value=cycle_count)

    def resize_region(self, address: int, size: int) -> None:
        """Map `size` bytes at `address`, or unmap the region if `size` is 0. No burst may be in flight."""
        self._send_request(Operation.RESIZE_REGION, address, size)

    def write_memory(self, address: int, content: bytes) -> None:
        """Write `content` at `address`, taking no simulated time."""
        self._send_request(Operation.WRITE_MEMORY, address, len(content), content)

    def read_memory(self, address: int, size: int) -> bytes:
        """Return `size` bytes from `address`, taking no simulated time."""
        return self._send_request(Operation.READ_MEMORY, address, size)[_REPLY_FORMAT.size :]

    def close(self) -> None:
        """Stop the simulator and delete its temporary directory."""
        self._finaliser()

    def _send_request(
        self, operation: Operation, address: int = 0, value: int = 0, payload: bytes = b""
    ) -> bytes:
        """Send one request, and return the reply with its payload."""
        if not self._finaliser.alive:
            raise DeviceError("the simulator has been closed or interrupted: open a new one")
        reply_size = _REPLY_FORMAT.size + (value if operation == Operation.READ_MEMORY else 0)
        try:
            with suppress(ConnectionError):
                self._socket.sendall(_REQUEST_FORMAT.pack(operation, address, value) + payload)
                if len(reply := self._reply_stream.read(reply_size)) == reply_size:
                    return reply
            self._log_file.seek(0)
            log_excerpt = self._log_file.read()[-_LOG_TAIL_BYTES:].decode(errors="replace").strip()
            raise DeviceError(f"the simulator stopped:\n{log_excerpt}")
        except BaseException:
            self.close()  # the request and reply streams may be desynchronised
            raise


def _wait_for_exit(process: subprocess.Popen[bytes], connection: socket.socket) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        connection.shutdown(socket.SHUT_RDWR)
        process.wait(_WAVEFORM_FLUSH_TIMEOUT_SECONDS)


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def serve_requests(device: SimulatedDevice) -> None:
    """Execute requests from standard input on `device`. This is the server for simulators that run Python."""
    with socket.socket(fileno=os.dup(0)) as connection, connection.makefile("rb") as request_stream:
        while request := request_stream.read(_REQUEST_FORMAT.size):
            operation, address, value = _REQUEST_FORMAT.unpack(request)
            reply, payload = 0, b""
            match operation:
                case Operation.READ_REGISTER:
                    reply = device.read_register(address)
                case Operation.WRITE_REGISTER:
                    device.write_register(address, value)
                case Operation.WAIT_CYCLES:
                    device.wait_cycles(value)
                case Operation.RESIZE_REGION:
                    device.resize_region(address, value)
                case Operation.WRITE_MEMORY:
                    device.write_memory(address, request_stream.read(value))
                case Operation.READ_MEMORY:
                    payload = device.read_memory(address, value)
            connection.sendall(_REPLY_FORMAT.pack(reply) + payload)
