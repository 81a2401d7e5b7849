"""A system-call filter for what namespaces do not separate. Numbers are from the kernel's unistd.h."""

import errno
import platform
import socket
import struct

from finbench.harness.sandbox.records import SandboxError

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column below, and AUDIT_ARCH
_REFUSED = {
    # The user's keyring holds secrets.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # These hold memory that belongs to no process.
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # These would get round the filter: it can see neither clone3's flags nor what a ring is asked to do.
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "ptrace": (101, 117),
}
_CLONE, _UNSHARE, _SOCKET, _FALLOCATE = (56, 220), (272, 97), (41, 198), (285, 47)
_NEW_USER_NAMESPACE = 0x10000000
_X32_CALLS = 0x40000000
_NETLINK = 16

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16

Instruction = tuple[int, int, int, int]  # operation, instructions to skip if true and if false, operand
_ALLOW: Instruction = (_RETURN, 0, 0, 0x7FFF0000)


def _fail(code: int) -> Instruction:
    return (_RETURN, 0, 0, 0x00050000 | code)


def _on_call(number: int, *body: Instruction) -> list[Instruction]:
    return [(_IF_EQUAL, 0, len(body), number), *body]


def syscall_filter() -> bytes:
    """The filter as a classic BPF program."""
    if platform.machine() not in _MACHINES:
        raise SandboxError(f"there is no system-call filter for {platform.machine()} processors")
    column, architecture = _MACHINES[platform.machine()]
    absent = _fail(errno.ENOSYS)  # libraries fall back quietly on this one
    argument = (_LOAD, 0, 0, _FIRST_ARGUMENT)
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), absent]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), absent]
    for numbers in _REFUSED.values():
        program += _on_call(numbers[column], absent)
    # It would take gigabytes between two looks at the disk; the C library falls back on writing.
    program += _on_call(_FALLOCATE[column], _fail(errno.EOPNOTSUPP))
    for numbers in (_CLONE, _UNSHARE):
        refuse = (_IF_ANY_BIT, 0, 1, _NEW_USER_NAMESPACE), _fail(errno.EPERM)
        program += _on_call(numbers[column], argument, *refuse, _ALLOW)
    # A network namespace confines these families, but not all others: vsock leads out of a virtual machine.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
    tests = [(_IF_EQUAL, len(families) - index, 0, int(family)) for index, family in enumerate(families)]
    program += _on_call(_SOCKET[column], argument, *tests, _fail(errno.EAFNOSUPPORT), _ALLOW)
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in [*program, _ALLOW])
