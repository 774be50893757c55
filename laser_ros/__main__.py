"""`python -m laser_ros`, which is how `torchrun` starts the command."""

from laser_ros.cli import main

if __name__ == "__main__":
    main()
