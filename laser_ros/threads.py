"""How the programs use the CPU."""

import os


def share_cores() -> None:
    """Make idle OpenMP threads sleep. It must be called before torch is imported.

    By default they spin, which makes inference many times slower if anything else wants a core.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
