import sys

from vrp_kit.cli import main

if __name__ == "__main__":
    sys.exit(main())
