"""System-call filters for what namespaces and Landlock do not confine. Numbers are from the kernel's unistd.h."""

import ctypes
import errno
import platform
import socket
import struct

from finbench.harness.sandbox.libc import prctl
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
# Landlock does not govern a file's mode, owner, times or attributes, so these would work on any file of the user's.
_METADATA = {
    "chmod": ((90, 91, 268, 452), (52, 53, 452)),
    "chown": ((92, 93, 94, 260), (54, 55)),
    "utime": ((132, 235, 261, 280), (88,)),
    "setxattr": ((188, 189, 190, 463, 469), (5, 6, 7, 463, 469)),
    "removexattr": ((197, 198, 199, 466), (14, 15, 16, 466)),
}
_CLONE, _UNSHARE, _SOCKET, _FALLOCATE, _PRLIMIT = (56, 220), (272, 97), (41, 198), (285, 47), (302, 261)
_PR_SET_NO_NEW_PRIVS, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 38, 22, 2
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


def syscall_filter(*, namespaced: bool = True) -> bytes:
    """A classic BPF program; a stricter one for a command that shares the host's files and processes."""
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
    if not namespaced:
        for columns in _METADATA.values():
            for number in columns[column]:
                program += _on_call(number, _fail(0))  # "succeeds", or cp, sed -i and shutil.copy would fail
        program += _on_call(_PRLIMIT[column], argument, (_IF_EQUAL, 1, 0, 0), _fail(errno.EPERM), _ALLOW)
    # A network namespace confines these families, but not all others: vsock leads out of a virtual machine.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
    tests = [(_IF_EQUAL, len(families) - index, 0, int(family)) for index, family in enumerate(families)]
    program += _on_call(_SOCKET[column], argument, *tests, _fail(errno.EAFNOSUPPORT), _ALLOW)
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in [*program, _ALLOW])


def install(program: bytes) -> None:
    """Put this process, and all that it starts, under the filter for good."""
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header)
