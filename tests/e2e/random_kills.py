"""Usage: random_kills.py FIRST COUNT. Records with that many seeds, and kills at random moments.

A seed picks `run` or `on`, the level, the victim, the signal and the moment. Afterwards every
process must end, the last whole trace must still be there, the new one must open, and no other file
may be left. A program that was not the victim must print what it prints untraced.
"""
import json
import os
import random
import signal
import subprocess
import sys
import time

import family

LEVELS = ["faults", "touches", "references --window 16"]
SCRIPTS = ["ptrace run {options} -- {program}", "ptrace on {options}; {program}; ptrace off"]
VICTIMS = ["ptrace", "ptrace", "torture", "bash"]
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]
PROGRAM = os.environ["WORKLOADS"] + "/torture 1 60"


def start(script: str) -> None:
    with open("../output", "w") as output, open("../messages", "w") as messages:
        streams = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1),
                   (os.POSIX_SPAWN_DUP2, messages.fileno(), 2)]
        os.posix_spawnp("bash", ["bash", "-c", script + "; true"], os.environ,
                        file_actions=streams, setsid=True)


def time_of(script: str) -> float:
    started = time.monotonic()
    start(script)
    family.until(family.all_have_ended, script + " hangs")
    return time.monotonic() - started


def contents(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def is_whole(path: str) -> bool:
    summary = subprocess.check_output(["ptrace", "report", "summary", "--format=json", "-i", path],
                                      stderr=subprocess.DEVNULL)
    return str(json.loads(summary)["trace"]["state"]) == "whole"


def check(is_true: object, why: str) -> None:
    if not is_true:
        family.give_up(why + "\n" + family.read("../messages"))


os.mkdir("kills")
os.chdir("kills")
time_of(PROGRAM)
expected = family.read("../output")
durations = {}
hits = 0
first, count = map(int, sys.argv[1:])
for seed in range(first, first + count):
    dice = random.Random(seed)
    options = "--level " + LEVELS[seed % 3] + dice.choice(["", "", " --ring 1000"])
    script = SCRIPTS[seed % 2].format(options=options, program=PROGRAM)
    if seed % 6 not in durations:
        durations[seed % 6] = time_of(script)
        last_whole = contents("ptrace.data")
    victim, blow = dice.choice(VICTIMS), dice.choice(SIGNALS)
    case = f"seed {seed}, {blow.name} to {victim} in '{script}'"

    start(script)
    time.sleep(dice.random() * durations[seed % 6])
    candidates = [pid for pid in family.descendants() if family.name(pid) == victim]
    if candidates:
        # The workload's own children would wait for ever for a parent that was killed.
        for pid in candidates if victim == "torture" else [dice.choice(candidates)]:
            family.send(pid, blow)
        hits += 1
    family.until(family.all_have_ended, case + ": it hangs")

    files, output = set(os.listdir()), family.read("../output")
    if "--ring" in options:  # each snapshot has a name of its own between two system calls
        files = {file for file in files if not file.startswith(".ptrace-")}
    check(files <= {"ptrace.data", "ptrace.data.old", "ptrace.data.cut"}, f"{case}: {files}")
    check(last_whole in map(contents, files), case + ": the last whole trace is lost")
    check(output in (expected, "") or victim == "torture", f"{case}: {output}")
    check(output or victim != "ptrace" or seed % 2 == 0, case + ": the program did not finish")
    if "ptrace.data" in files and is_whole("ptrace.data"):
        last_whole = contents("ptrace.data")
print(count, "runs,", hits, "with a kill")
