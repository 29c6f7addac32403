"""`python -m wgsrc`."""

import sys

from wgsrc.cli import main

if __name__ == "__main__":
    sys.exit(main())
