"""Usage: terminal.py SHELL-COMMAND LINE...

Types each line, control keys and all, at an interactive shell, and waits until it has run.
"""
import os
import pty
import signal
import sys

signal.alarm(120)
shell = sys.argv[1].split()
pid, terminal = pty.fork()
if not pid:
    os.execvp(shell[0], shell)

for step, keys in enumerate(["PS1='READY>'", *sys.argv[2:]]):
    os.write(terminal, f"{keys}; echo done$(({step}))\r".encode())
    shown = b""
    while b"READY>" not in shown.partition(f"done{step}".encode())[2]:
        shown += os.read(terminal, 4096)
os.write(terminal, b"exit\r")
os.waitpid(pid, 0)
