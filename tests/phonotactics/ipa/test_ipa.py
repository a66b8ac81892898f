import unicodedata

import pytest
from hypothesis import given, strategies as st

import bayesphon as bp
from bayesphon.phonotactics.ipa.symbols import letters

PLAIN = ["t͡ʃʼ a ŋ ɡ iː", "kʰ ɛ̃ t", "ⁿd o ç", "ɡ a t͡ʃʼ"]
SOUNDS = [*letters(), "tʰ", "kʷʼ", "t͡s", "d͡ʒ", "k͡p", "iː", "ã", "á", "l̩", "m̥", "t̪", "e̞", "pʲ", "ᵐb", "˥˩"]


def lexicon_of(source):
    return bp.make_chart(source).texts["lexicon.txt"].splitlines()


def classes_of(chart):
    return {frozenset(members) for members in chart.natural_classes().values()}


@pytest.mark.parametrize(
    "words",
    [
        [word.replace(" ", "") for word in PLAIN],
        [unicodedata.normalize("NFD", word) for word in PLAIN],
        ["/t͡ʃʼaŋ.ɡiː/", "[kʰɛ̃t]", "ⁿdoç", "ɡa-t͡ʃʼ"],
        [f"spelling{number}\t{word}" for number, word in enumerate(PLAIN)],
        [f"{spelling}\t{word}" for spelling, word in zip(["changi", "kent", "ndoch", "gach"], PLAIN, strict=True)],
        ["word,IPA,gloss", "changi,t͡ʃʼaŋɡiː,dog", "kent,kʰɛ̃t,to eat", "ndoch,ⁿdoç,sun", "gach,ɡat͡ʃʼ,moon"],
    ],
)
def test_words_are_cut_alike_however_they_are_saved(words):
    assert lexicon_of(words) == [unicodedata.normalize("NFC", word) for word in PLAIN]


def test_spellings_of_one_sound_are_merged_and_named():
    result = bp.make_chart(["t͡ʃ aː ɡ", "t͡ʃ aː ɡ a", "tʃ a: g", "ʧ a", "t͜ʃ a kʼ", "k' a kʼ"])
    assert set(result.chart.segments) == {"t͡ʃ", "aː", "a", "ɡ", "kʼ"}
    assert result.texts["lexicon.txt"].startswith("t͡ʃ aː ɡ\t2\n")
    assert all(text in result.findings()[1] for text in ("'g' as 'ɡ'", "'a:' as 'aː'", "'ʧ'", "'k'' as 'kʼ'"))


def test_stress_goes_to_the_next_vowel():
    assert lexicon_of(["ˈstɹɪŋ", "ˌæb.əˈkʌs"]) == ["s t ɹ ˈɪ ŋ", "ˌæ b ə k ˈʌ s"]
    assert lexicon_of(["ˈs t aɪ̯ l", "ə ˈ b aʊ t"]) == ["s t ˈaɪ̯ l", "ə b ˈaʊ t"]


def test_a_word_that_looks_like_a_header_loses_nothing():
    assert lexicon_of(["apa", "ipa", "upa"]) == ["a p a", "i p a", "u p a"]


def test_test_words_may_be_typed_in_any_way_but_only_under_a_chart_from_ipa():
    text = bp.make_chart(["t͡ʃ a ɡ iː", "t a ʃ", "ts a"]).texts["features.txt"]
    typed = ["ʧagi:", "tʃ a g i:", "tʃa", "tsa"]
    grammar = bp.read_grammar(["*[+syllabic] 1"], bp.read_features(text.split("\n")))
    assert bp.score(grammar, typed).summary()["word"].tolist() == ["t͡ʃ a ɡ iː", "t͡ʃ a ɡ iː", "t ʃ a", "ts a"]
    with pytest.raises(bp.InputError, match="line 2: in 'b a', 'b'"):
        bp.score(grammar, ["ta", "ba"])
    with pytest.raises(bp.InputError, match="look-alike 'ɡ'"):
        bp.read_lexicon(["g a"], bp.read_features(text.removeprefix("IPA spellings").split("\n")))


@given(st.lists(st.sampled_from(SOUNDS), min_size=2, max_size=70, unique=True))
def test_each_segment_of_any_inventory_is_a_class_of_its_own_in_a_chart_that_can_be_searched(segments):
    chart = bp.make_chart([f"{segment} {segments[0]}" for segment in segments]).chart
    classes = classes_of(chart)
    assert len(chart.segments) == len(segments)
    assert classes >= {frozenset([segment]) for segment in chart.segments}
    assert len(classes) < 1000


def test_the_familiar_classes_are_there():
    chart = bp.make_chart(["p t k b d ɡ t͡ʃ f s z ʃ h ʔ", "m n ŋ l r j w", "i y ɯ u e ø a o"]).chart
    familiar = [
        *("p t k b d ɡ t͡ʃ ʔ", "b d ɡ z", "f s z ʃ h", "t͡ʃ s z ʃ", "p b f m", "k ɡ ŋ", "t d t͡ʃ s z ʃ n l r"),
        *("m n ŋ", "l r", "j w", "l r j w", "m n ŋ l r j w", "i y ɯ u", "ɯ u a o", "i y e ø", "y u ø o", "e ø o"),
    ]
    assert classes_of(chart) >= {frozenset(members.split()) for members in familiar}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["K AE1 T", "D AO1 G"], r"2 of 2 words(?s:.*)'AE1'.*'K AE1 T' \(line 1\).*capitals(?s:.*)--features"),
        (["привет", "мир"], r"'и' \(U\+0438\), in 2 words"),
        (["ʃapka", "šapka"], r"'š'.*'šapka' \(line 2\)\. IPA has ʃ"),
        (["ʃ a", "sh a"], "'sh'.*IPA has ʃ"),
        (["'kata", "k'ata"], "''kata'.*for stress write ˈ"),
        (["the", "night", "chair", "quick", "back"], "'the' .*ordinary spelling"),
        (["k a p a", "kata"], r"mixes two ways.*'k a p a' \(line 1\).*'kata' \(line 2\)"),
        (["ˈkata", "pata", "mana"], "Stress is marked in 1 word, such as 'ˈkata'.*'pata'"),
        (["a", "a a"], "only the segment 'a'"),
    ],
)
def test_what_is_not_plain_ipa_is_refused_with_examples(words, message):
    for analysis in (bp.learn, bp.make_chart):
        with pytest.raises(bp.InputError, match=message):
            analysis(words)


def test_rare_and_unknown_symbols_are_listed_and_kept():
    words = [a + b + c + d for a in "ptkm" for b in "aiu" for c in "snl" for d in "aiu"] + ["taʒa", "taNka"]
    with pytest.raises(bp.InputError, match=r"'N'.*'taNka' \(line 110\)(?s:.*)`bayesphon chart`"):
        bp.learn(words)
    result = bp.make_chart(words)
    assert "not IPA, so give them their features in features.txt: N (1 word: taNka)" in result.findings()[1]
    assert "ʒ (1 word: taʒa)" in result.findings()[2]
    assert bp.learn(words, result.chart, max_constraints=1).facts["n"] == len(words)


def test_onsets_are_inferred_and_the_chart_gains_codas():
    result = bp.syllabify(["trapa", "plantra", "aspra", "sal"])
    assert result.summary()["word"].tolist() == ["t r a p a", "p l a nCoda t r a", "a sCoda pCoda r a", "s a lCoda"]
    classes = result.chart.natural_classes()
    assert classes["[+coda]"] == [segment + "Coda" for segment in classes["[-coda]"]]
    assert ["n", "nCoda"] in classes.values()
    listed = bp.syllabify(["T R A", "A T R A", "A R T A"], vowels=["A"])
    assert listed.summary()["word"].tolist() == ["T R A", "A T R A", "A RCoda T A"]


def test_marked_words_are_marked_again_under_a_chart_with_codas_or_without():
    words = ["trapa", "plantra", "aspra", "sal"]
    once = bp.syllabify(words)
    marked = once.summary()["word"].tolist()
    for chart in (None, once.chart, bp.make_chart(words).chart):
        assert bp.syllabify(marked, chart=chart).summary()["word"].tolist() == marked


def test_georgian_has_a_compact_chart(shared):
    result = bp.make_chart(shared / "languages/georgian/wikipron.tsv")
    assert (result.facts["words"], result.facts["segments"]) == (17_190, 33)
    assert result.facts["classes"] < 465
    assert result.chart.natural_classes()["[+constricted_glottis]"] == ["pʼ", "tʼ", "t͡sʼ", "t͡ʃʼ", "kʼ", "qʼ"]
