"""Check a construction that a run kept: python examples/maths/check.py TASK FILE"""

import argparse
import importlib
import json
import sys
from pathlib import Path

import aeaccel

MATHS = Path(__file__).parent
MAX_FILE_MB = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=sorted(path.parent.name for path in MATHS.glob("*/task.yaml")))
    parser.add_argument("file", type=Path, help="such as RUN/best/construction.json")
    args = parser.parse_args()
    sys.path.insert(0, str(MATHS / "checkers"))
    checker, reading = map(importlib.import_module, (args.task, "reading"))
    try:
        kept = json.loads(aeaccel.read_text(args.file, MAX_FILE_MB))
        if not isinstance(kept, dict) or "construction" not in kept:
            parser.error(f'{args.file}: expected an object with the key "construction"')
        (case,) = aeaccel.load_task(MATHS / args.task, options=kept.get("problem")).train
        value, _ = checker.check(kept["construction"], **case["problem"])
    except aeaccel.InputError as error:
        parser.error(str(error))
    except (ValueError, TypeError, RecursionError) as error:
        parser.error(f"{args.file}: not a construction file: {error}")
    except reading.Refused as cause:
        sys.exit(f"Refused: {cause}")
    print(json.dumps({"problem": case["problem"], "value": value}))


if __name__ == "__main__":
    main()
