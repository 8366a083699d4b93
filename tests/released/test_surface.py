from tests.released.surface import facts, pinned


def test_nothing_released_has_gone_or_changed():
    assert sorted(pinned() - set(facts())) == []


def test_all_that_is_new_is_pinned():
    assert sorted(set(facts()) - pinned()) == [], "Run: uv run python -m tests.released.surface"
