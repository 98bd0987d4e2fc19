"""Makes `python -m smalti` the `smalti` command."""

import sys

from smalti._cli import main

sys.exit(main())
