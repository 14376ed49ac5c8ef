import sys

from ouro_bringup.cli import main

sys.exit(main())
