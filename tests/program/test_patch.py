import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeaccel import Program
from aeaccel.program.patch import PatchError, apply_reply

MAIN = """\
LIMIT = 10
def f(x):
    # EVOLVE-BLOCK-START
    y = x + 1
    if y > 2:
        y = 2
    z = 0
    z = 0
    # EVOLVE-BLOCK-END
    y = x + 1
    return y
"""
OTHER = "int g() {\n// EVOLVE-BLOCK-START\n  return 3;\n// EVOLVE-BLOCK-END\n}\n"
SEED = Program.parse({"main.py": MAIN, "other.c": OTHER})


def edit(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def test_edits_apply_in_order_across_files():
    reply = (
        "Words.\n"
        + edit("        y = 2", "        y = 5")
        + edit("y = 5", "y = 6")
        + edit("return 3;", "return 4;")
    )
    child = apply_reply(SEED, reply)
    assert child.files == {"main.py": MAIN.replace("y = 2", "y = 6"), "other.c": OTHER.replace("3", "4")}


def test_a_twin_outside_the_block_is_no_ambiguity():
    assert apply_reply(SEED, edit("y = x + 1", "y = x")).files["main.py"] == MAIN.replace("x + 1", "x", 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (edit("y = 2", "y = 3") + edit("missing", "x"), "edit 2 .* is not in the program"),
        (edit("z = 0", "z = 1"), "more than one place"),
        (edit("LIMIT = 10", "LIMIT = 99"), "outside the EVOLVE blocks"),
        (edit("    z = 0\n    # EVOLVE-BLOCK-END", "    z = 1"), "changes a marker"),
        (edit("    z = 0\n    # EVOLVE-BLOCK-END", "    z = 1  # EVOLVE-BLOCK-END"), "changes a marker"),
        (edit("y = 2", "# EVOLVE-BLOCK-END\nw\n# EVOLVE-BLOCK-START"), "changes a marker"),
        (edit("y = 2", "y = 2  "), "changes nothing"),
        (edit("", "y = 3"), "empty SEARCH"),
        (edit("y = 2", "y = 3") + "<<<<<<< SEARCH\nz\n=======\n", "does not end"),
        ("Block 1\n```\ny = '\ud83d'\n```", "surrogate"),
        ("I would change nothing.", "neither"),
        ("```python\ny = 1\n", "never closed"),
        ("```python\ny = 1\n```", "Block N"),
        ("Block 3\n```\ny = 1\n```", "Block N"),
    ],
)
def test_a_bad_reply_is_refused_whole_with_its_cause(reply, cause):
    with pytest.raises(PatchError, match=cause):
        apply_reply(SEED, reply)


@pytest.mark.parametrize(
    "reply",
    [
        edit("    if y > 2:\n        y = 2", "    if y > 3:\n        y = 3"),
        edit("if y > 2:\n    y = 2", "if y > 3:\n    y = 3"),
        edit("if y > 2:\n    y = 2", "    if y > 3:\n        y = 3"),
        edit("        if y > 2:\n            y = 2", "        if y > 3:\n            y = 3"),
        edit("\tif y > 2:\n\t\ty = 2", "\tif y > 3:\n\t\ty = 3"),
        edit("\n    if y > 2:  \n\n        y = 2\n", "    if y > 3:\n        y = 3"),
        edit("```python\nif y > 2:\n    y = 2\n```", "```python\nif y > 3:\n    y = 3\n```"),
        "```diff\n" + edit("if y > 2:\n    y = 2", "if y > 3:\n    y = 3").replace("\n", "\r\n") + "```",
        edit("> 2", "> 3") + edit("= 2", "= 3"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_indentation_line_ends_and_fences_do_not_matter(reply, newline):
    seed = Program.parse({"main.py": MAIN.replace("\n", newline)})
    assert apply_reply(seed, reply).files["main.py"] == MAIN.replace("2", "3").replace("\n", newline)


def test_part_of_a_number_is_not_a_match():
    seed = Program.parse({"f.py": "a = 0.55\n"}, strict=False)
    with pytest.raises(PatchError, match="not in the program"):
        apply_reply(seed, edit("a = 0.5", "a = 0.7"))


def test_a_search_may_quote_a_marker_that_it_keeps():
    reply = edit("    # EVOLVE-BLOCK-START\n    y = x + 1", "    # EVOLVE-BLOCK-START\n    y = x")
    assert apply_reply(SEED, reply).files["main.py"] == MAIN.replace("x + 1", "x", 1)


@pytest.mark.parametrize(
    "reply",
    [
        "**Block 1**\n```python\ny = 7\n```",
        "```python\n    y = 7\n```\n```c\nreturn 3;\n```",
        "Block 1:\n```python\nLIMIT = 99\n# EVOLVE-BLOCK-START\ny = 7\n# EVOLVE-BLOCK-END\n```",
    ],
)
def test_a_rewrite_replaces_whole_blocks_only(reply):
    child = apply_reply(SEED, reply)
    assert [block.text for block in child.blocks] == ["    y = 7\n", "  return 3;\n"]
    assert child.skeleton == SEED.skeleton


LINES = st.lists(
    st.sampled_from([*(MAIN + OTHER).splitlines(), "", "```", "Block 1", "x", "=======", "\r"]), max_size=4
)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.tuples(LINES, LINES), max_size=2), LINES)
def test_no_reply_changes_the_skeleton(edits, loose):
    reply = "".join(edit("\n".join(a), "\n".join(b)) for a, b in edits) + "\n".join(loose)
    try:
        child = apply_reply(SEED, reply)
    except PatchError:
        return
    assert child.skeleton == SEED.skeleton
    assert child.key != SEED.key
