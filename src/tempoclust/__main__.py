"""``python -m tempoclust``."""

from .cli import main

raise SystemExit(main())
