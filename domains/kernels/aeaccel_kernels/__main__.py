import sys

from aeaccel import InputError, RunError
from aeaccel_kernels.cli import app

try:
    app(prog_name="aeaccel kernels")
except (InputError, RunError) as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2 if isinstance(error, InputError) else 1)
