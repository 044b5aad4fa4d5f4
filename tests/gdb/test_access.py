"""Who may connect to gdb's port."""

import os
import socket
from contextlib import contextmanager

import pytest

from tests.gdb.driver import connected, read_until, stub
from tests.gdb.test_packets import Client

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")


@contextmanager
def as_nobody():
    """A socket belongs to whoever made it."""
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def is_served(host, port):
    with socket.create_connection((host, port), timeout=60) as connection:
        connection.sendall(b"$qAttached#8f")
        try:
            return connection.recv(1) == b"+"
        except ConnectionResetError:
            return False


@pytest.mark.parametrize(
    ("listen", "host"),
    [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")],
)
def test_the_owner_connects_by_either_version_of_ip(warpstep, tour, listen, host):
    with stub(warpstep, "debug", "--listen", listen, "--", tour) as server:
        assert "whoever can reach" not in server.said
        assert is_served(host, server.port)


@as_root
@pytest.mark.parametrize("listen", ["127.0.0.1", "0.0.0.0"])
def test_another_user_is_refused_and_the_owner_is_not(warpstep, gdb, tour, listen):
    with stub(warpstep, "debug", "--listen", listen, "--", tour) as server:
        assert ("whoever can reach" in server.said) == (listen == "0.0.0.0")
        with as_nobody():
            assert not is_served("127.0.0.1", server.port)
            assert not is_served("::ffff:127.0.0.1", server.port)
        read_until(server.process.stderr, f"--allow-user {NOBODY}")
        with connected(gdb, server.port, tour) as session:
            assert "main" in session("bt")


@as_root
def test_packets_from_a_socket_that_is_closed_already_are_dropped(warpstep, gdb, tour):
    """The kernel lists such a socket as root's, and root runs this warpstep."""
    with stub(warpstep, "debug", "--", tour) as server:
        for _ in range(20):
            with as_nobody():
                client = Client(server.port)
            client.send("k")
            client.close()
        with connected(gdb, server.port, tour) as session:
            assert "exited normally" in session("continue")


@as_root
def test_a_named_user_is_let_in(warpstep, tour):
    with stub(warpstep, "debug", "--allow-user", "nobody", "--", tour) as server, as_nobody():
        assert is_served("127.0.0.1", server.port)
