"""The `keyrail` command, which the package carries beside its plugins."""

import os
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).parent / "bin" / "keyrail"
    os.execv(command, ["keyrail", *sys.argv[1:]])


if __name__ == "__main__":
    main()
