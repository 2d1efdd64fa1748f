import pytest
from tests.models.support import ask_many, recorded

from aeaccel.errors import Exhausted, InputError
from aeaccel.records import Exchange


@pytest.fixture
def spec(tmp_path):
    exchanges = [Exchange("old", "program", "Fixed. ", p, p.upper(), "complete", "", 5, 7) for p in "abcd"]
    exchanges.insert(1, Exchange("old", "meta", "Fixed. ", "m", "advice", "cut_off", "length"))
    return recorded(tmp_path, exchanges)


def replies(*args, **options):
    return "".join(exchange.reply for exchange in ask_many(*args, **options))


def test_a_known_prompt_gets_its_own_reply_and_others_get_the_rest_in_order(spec):
    assert replies([spec], "c?c?") == "CABD"


def test_purposes_are_kept_apart_and_the_status_and_tokens_are_the_old_ones(spec):
    (meta,) = ask_many([spec], "?", purpose="meta")
    assert (meta.reply, meta.status, meta.detail) == ("advice", "cut_off", "length")
    (first,) = ask_many([spec], "?")
    assert (first.input_tokens, first.output_tokens) == (5, 7)


def test_a_resumed_replay_gives_no_reply_twice_and_then_runs_out(spec):
    state = {}
    assert replies([spec], "ac", state=state) == "AC"
    assert replies([spec], "??", state=state) == "BD"
    with pytest.raises(Exhausted, match="no more replies"):
        replies([spec], "?", state=state)


def test_the_other_members_go_on_once_a_replay_runs_out(spec):
    assert replies([{"spec": spec, "weight": 1e9}, "command:printf x"], "??????") == "ABCDxx"


def test_a_folder_without_replies_is_refused(tmp_path):
    with pytest.raises(InputError):
        replies([f"replay:{tmp_path}/nothing"], "?")
    with pytest.raises(InputError, match="called no model"):
        replies([recorded(tmp_path, [])], "?")
