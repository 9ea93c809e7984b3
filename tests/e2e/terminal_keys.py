"""Usage: terminal_keys.py OPTIONS. Presses Ctrl-Z and Ctrl-C in a shell that records with them."""
import os
import pty
import select
import signal
import sys

import family

options = sys.argv[1]
shell, terminal = pty.fork()
if not shell:
    for key in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
        signal.signal(key, signal.SIG_DFL)
    os.execvpe("bash", ["bash", "--norc", "--noediting"], dict(os.environ, HISTFILE=""))
screen = ""


def press(keys: str) -> None:
    os.write(terminal, keys.encode())


def shows(text: str) -> bool:
    global screen
    while select.select([terminal], [], [], 0)[0]:
        screen += os.read(terminal, 4096).decode(errors="replace")
    return text in screen


def expect(text: str) -> None:
    global screen
    family.until(lambda: shows(text), f"no '{text}' on the screen")
    screen = screen.partition(text)[2]


def cats() -> list[int]:
    return [pid for pid in family.descendants() if family.name(pid) == "cat"]


def is_stopped() -> bool:
    return [family.state(pid) in "Tt" for pid in cats()] == [True]


def converse() -> None:
    family.until(lambda: cats() and not is_stopped(), "cat does not run")
    press("a\tb\n")
    expect("a^Ib")


def suspend_and_resume() -> None:
    press("\x1a")
    expect("Stopped")
    family.until(is_stopped, "cat runs on")
    press("fg\n")
    converse()


def interrupt() -> None:
    press("\x03")
    family.until(lambda: os.tcgetpgrp(terminal) == shell, "the prompt does not come back")
    press("echo status $?\n")
    expect("status 130")


press(f"ptrace run -o run.data {options} -- cat -T\n")
converse()
suspend_and_resume()
family.send(cats()[0], signal.SIGSTOP)
family.until(is_stopped, "cat runs on")
suspend_and_resume()
interrupt()

# Ctrl-Z comes before the command has started, while ptrace waits for ldd.
with open("ldd", "w") as ldd:
    ldd.write("#!/bin/sh\nkill -TSTP 0\n")
os.chmod("ldd", 0o755)
press(f"cp /bin/cat .; PATH=$PWD:$PATH ptrace run -o run.data --cold {options} -- ./cat -T\n")
expect("Stopped")
press("fg\n")
converse()
interrupt()

press(f"ptrace on -o on.data {options}; cat -T\n")
converse()
suspend_and_resume()
interrupt()

# The window closes on a recorder, a follower of its trace, and a suspended run.
press("nohup ptrace print -i on.data --follow >followed 2>&1 & disown\n")
family.until(lambda: family.read("followed").count("\n") > 5, "nothing is followed")
press("ptrace run -o suspended.data -- cat -T\n")
converse()
press("\x1a")
expect("Stopped")
os.close(terminal)
family.until(family.all_have_ended, "not all have ended with the terminal")
