import os

from hypothesis import settings

# Tiny models run fastest on one thread, and sums then add up in the same order in every process.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
