import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeaccel import InputError, Program

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"


@pytest.mark.parametrize(
    "comment", ["# {}", "// {}", "  -- {}", "/* {} */", "\t;; {}", "<!-- {} -->", "%{}", "(* {} *)"]
)
def test_markers_are_found_in_any_comment_style(comment):
    text = f"a\n{comment.format('EVOLVE-BLOCK-START')}\nb\n{comment.format('EVOLVE-BLOCK-END')}"
    assert [block.text for block in Program.parse({"f.x": text}).blocks] == ["b\n"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\n# EVOLVE-BLOCK-START EVOLVE-BLOCK-END\n", "line 2: two markers"),
        (f"x = 1 {START}y\n{END}", "line 1: EVOLVE-BLOCK-START must stand alone"),
        (f"{START}x\n{START}{END}", "line 3: EVOLVE-BLOCK-START inside an open block"),
        (f"x\n{END}", "line 2: EVOLVE-BLOCK-END with no open block"),
        (f"x\n\n{START}y\n", "line 3: this block is never closed"),
        (f'{START}\n# note\n"""Words\nonly."""\n{END}', "no code to evolve"),
        (f"{START}x\n{END}".replace("\n", "\r"), "lines end in CR alone"),
        (f"{START}'\ud83d'\n{END}", "line 2: half a surrogate"),
        ("x = 1\n", "no code to evolve"),
    ],
)
def test_each_marker_fault_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=f"f.py.*{message}"):
        Program.parse({"f.py": text})


@pytest.mark.parametrize("path", ["/etc/x.py", "../x.py", "a/../../x.py", ""])
def test_paths_stay_inside_the_program(path):
    with pytest.raises(InputError, match="relative path"):
        Program.parse({path: f"{START}x\n{END}"})


def test_lenient_parsing_takes_wordy_markers_and_unmarked_files():
    wordy = "// tune this (EVOLVE-BLOCK-START)\nint x;\n// EVOLVE-BLOCK-END here\n"
    assert Program.parse({"f.cc": wordy}, strict=False).blocks[0].text == "int x;\n"
    assert Program.parse({"f.py": "x = 1"}, strict=False).blocks[0].text == "x = 1"


def test_windows_files_keep_their_line_ends(tmp_path):
    (tmp_path / "f.py").write_bytes(f"\ufeffa\n{START}b\n{END}".replace("\n", "\r\n").encode())
    Program.read(tmp_path, ["f.py"]).with_blocks(["c\nd"]).write(tmp_path)
    assert (tmp_path / "f.py").read_bytes() == f"a\n{START}c\nd\n{END}".replace("\n", "\r\n").encode()


def test_the_key_ignores_blank_space_but_not_indentation():
    seed = Program.parse({"f.py": f"{START}if a:\n  b\nc\n{END}"})
    assert seed.with_blocks(["if a:  \n\n  b\nc\n"]).key == seed.key
    assert seed.with_blocks(["if a:\n  b\n  c\n"]).key != seed.key


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(), min_size=3, max_size=3))
def test_new_block_texts_never_change_the_skeleton(texts):
    seed = Program.parse(
        {"a.py": f"p\n{START}1\n{END}q\n{START}2\n{END}", "fixed": "r", "b.c": f"{START}3\n{END}s"}
    )
    child = seed.with_blocks(texts)
    assert child.skeleton == seed.skeleton
    assert [block.text.rstrip("\n") for block in child.blocks] == [
        t.replace("\r\n", "\n").rstrip("\n") for t in texts
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([START, END, START[:-1], END[:-1], "x\n", "#", "\r\n", "\r", "é"])),
    st.booleans(),
)
def test_any_text_is_refused_or_splits_into_pieces_that_make_it_up(parts, strict):
    text = "".join(parts)
    try:
        program = Program.parse({"f.py": text}, strict=strict)
    except InputError:
        return
    blocks = [block.text for block in program.blocks]
    assert "".join(a + b for a, b in zip(program.skeleton, [*blocks, ""], strict=True)) == text
    assert len(blocks) == max(1, text.count("BLOCK-START")) and "EVOLVE" not in "".join(blocks)
