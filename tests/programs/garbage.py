"""A child's collection writes to every object that it shares with its parent."""
import gc
import os

kept: list[list[int]] = [[] for _ in range(200000)]
if os.fork():
    os.wait()
else:
    gc.collect()
    os._exit(0)
