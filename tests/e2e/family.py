"""Adopts every orphan of the importing script, so that nothing that it starts can slip away."""
import ctypes
import glob
import os
import sys
import time
from collections.abc import Callable

PR_SET_CHILD_SUBREAPER = 36
PATIENCE = 60
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def descendants(pid: int = os.getpid()) -> list[int]:
    lists = glob.glob(f"/proc/{pid}/task/*/children")
    children = [int(child) for path in lists for child in read(path).split()]
    return children + [below for child in children for below in descendants(child)]


def name(pid: int) -> str:
    return read(f"/proc/{pid}/comm").strip()


def state(pid: int) -> str:
    return read(f"/proc/{pid}/stat").rpartition(") ")[2][:1]


def send(pid: int, signal: int) -> None:
    try:
        os.kill(pid, signal)
    except ProcessLookupError:
        pass


def give_up(why: str) -> None:
    left = descendants()
    print(why, "; left:", [(name(pid), state(pid)) for pid in left])
    for pid in left:
        send(pid, 9)
    sys.exit(1)


def until(is_true: Callable[[], object], why: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_true():
        if time.monotonic() > deadline:
            give_up(why)
        time.sleep(0.002)


def all_have_ended() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False
