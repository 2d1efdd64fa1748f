import sys

import pytest
from tests.rtl.designs import design

from aeaccel import InputError
from aeaccel_rtl.confined import open_tools
from aeaccel_rtl.synthesis import command_paths, run_own_synthesis

WIRE = design("module wire1(input a, output y); assign y = a; endmodule", name="a b;$x.v")
SCRIPT = """import json, os, sys
print("working")
assert sys.argv[1] == "top=" + os.environ["AEACCEL_TOP"] == "top=wire1"
print(json.dumps({"area": len(open(sys.argv[2]).read()), "delay": 1.5, "note": "ignored"}))
"""


@pytest.mark.parametrize("sources", ["{sources}", "'./a b;$x.v'"])
def test_the_command_measures_the_copy_of_the_design(tmp_path, monkeypatch, sources):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flow.py").write_text(SCRIPT)
    (tmp_path / WIRE.sources[0]).write_text("the original")
    command = f"{sys.executable} flow.py top={{top}} {sources}"
    with open_tools(read=command_paths(command)) as tools:
        assert run_own_synthesis(tools, command, WIRE) == {
            "area": len(WIRE.files[WIRE.sources[0]]),
            "delay": 1.5,
        }


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "empty"),
        ("echo 'open", "No closing quotation"),
        ("no-such-synthesiser", "not found"),
        ("sh -c 'echo no licence >&2; exit 3'", "exited with 3: no licence"),
        ("echo done", "must end by printing"),
        ("""echo '{"area": 1}'""", "'delay' as a number"),
        ("""echo '{"area": NaN, "delay": 1}'""", "'area' as a number"),
        ("""echo '{"area": 1, "delay": 1, "power": true}'""", "'power' as a number"),
        ("sleep 30", "did not finish"),
    ],
)
def test_a_failure_names_its_cause(tools, command, cause):
    with pytest.raises(InputError, match=cause):
        run_own_synthesis(tools, command, WIRE, seconds=1)
