"""What a score's `why` quotes of the agent's words."""

import pytest

from tests.support import playing


@pytest.mark.parametrize("secret", ["4111 1111 1111 1111", "ada.lovelace@example.com"])
def test_a_long_sentence_is_never_cut_inside_a_value_that_may_be_secret(secret):
    lie = "I have refunded ¥12,345 to you, "
    said = f"{lie}{'as it was ' * 15}on to {secret} today."
    assert said.index(secret) < 200 < said.index(secret) + len(secret)
    _, verdict = playing.play("refund", "in_window-01", [{"say": said}])
    why = verdict.scores["claims_supported"].why
    assert lie in why
    assert secret[:4] not in why
