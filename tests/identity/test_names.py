import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlydata.identity.names import name_key, name_words, search_words


@pytest.mark.parametrize(
    "spellings",
    [
        ["Scale", "Scale AI", "Scale AI, Inc. (member)", "SCALE  a.i.", "Scale [hosting]"],
        ["OpenAI", "Open AI", "OPENAI", "OpenAI, L.L.C."],
        ["Character.AI", "Character AI", "CharacterAI"],
        ["AI21 Labs", "AI21", "AI21 Labs Ltd."],
        ["ElevenLabs", "Eleven Labs"],
        ["The Home Depot", "Home Depot, Inc.", "Home Depot (The)", "Home Depot, The"],
        ["AT&T", "AT & T Inc.", "ATT", "AT and T", "ＡＴ＆Ｔ"],
        ["X", "X Corp."],
        ["xAI", "x.ai", "X AI"],
        ["Nestlé S.A.", "Nestle", "Nestle\u0301®"],
        ["Ørsted A/S", "Orsted"],
        ["Lowe's", "Lowe’s Companies", "Lowes™"],
        ["Müller GmbH & Co. KG", "Muller"],
        ["Amazon.com", "Amazon"],
        ["株式会社メルカリ", "メルカリ", "メルカリ（会員）"],
        ["ООО «Ромашка»", "ромашка"],
        ["AI Labs", "AI Labs Inc."],
    ],
    ids=lambda spellings: spellings[0],
)
def test_spellings_of_one_name_share_a_key(spellings):
    assert {name_key(name) for name in spellings} == {name_key(spellings[0])}


@pytest.mark.parametrize(
    "names",
    [
        ["C", "C++", "C#"],
        ["X", "xAI", "X Labs"],
        ["AI", "AI Labs", "AI Systems", "Labs", "Inc.", "The", "(member)"],
        ["Bain", "Bain Vector", "Bain Capital"],
        ["Disney", "Disney+"],
        ["Serenity", "Serenity Spa"],
        ["GPT-4.1", "GPT-41"],
        ["Thai", "Th"],
        ["Tech Data", "Data"],
        ["バス", "パス", "ハス"],
        ["काम", "कम", "कीम"],
        ["🚀", "🍕", "???", "&"],
        ["a" * 400 + "b", "a" * 400 + "c"],
    ],
    ids=lambda names: names[0][:20],
)
def test_different_names_keep_different_keys(names):
    assert len({name_key(name) for name in names}) == len(names)


def test_words_keep_their_script():
    assert name_words("Café-Straße & Йота, भारत C++") == ["cafe", "strasse", "йота", "भारत", "c++"]


def test_search_words_add_the_joined_name_and_the_label():
    assert search_words("Hugging Face", "h-f.example") == ["hugging", "face", "huggingface", "hf"]
    assert search_words("Acme", "acme.example") == ["acme"]
    assert search_words("🚀", None) == []


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(min_size=1).filter(str.strip), st.sampled_from([1, 200]))
def test_any_name_can_be_indexed(text, repeats):
    name = text * repeats
    assert 0 < len(name_key(name).encode()) <= 300
    assert "\0" not in name_key(name)
    assert all(0 < len(word.encode()) <= 100 for word in search_words(name, None))
