"""``python -m firesteel``, and the script to give to ``spark-submit``."""

import sys

from firesteel.cli import main

sys.exit(main())
