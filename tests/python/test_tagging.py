import itertools
import json
import math
import pickle
import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import covey
from covey.tagging import Pinyin, Tagger, find_spans, read_tagged

EDGE = ("edge",)


class Reference:
    """The model of docs/tagging.md, from dictionaries, for symbols that need no guess.

    A state is (tag,) or (tag, symbol), and a context is a tuple of up to two states.
    """

    def __init__(self, corpus, order, lexical_count):
        self.order = order
        totals = Counter(symbol for sequence in corpus for symbol, _ in sequence)
        self.frequent = {s for s, count in totals.items() if 0 < lexical_count <= count}
        self.emissions = Counter(pair for sequence in corpus for pair in sequence)
        self.states = Counter(self.state(*pair) for sequence in corpus for pair in sequence)
        self.n_labels = len({*self.states, *((tag,) for _, tag in self.emissions)}) + 1
        self.counts = defaultdict(Counter)
        for sequence in corpus:
            context = (EDGE,)
            for state in [*(self.state(*pair) for pair in sequence), EDGE]:
                self.count(context, state)
                context = (*context, state)[-order:]

    def state(self, symbol, tag):
        return (tag, symbol) if symbol in self.frequent else (tag,)

    def count(self, context, state):
        self.counts[context][state] += 1
        if context and self.counts[context][state] == 1:
            self.count(self.shorter(context), state)

    @staticmethod
    def shorter(context):
        return (context[0][:1],) if len(context) == 1 and len(context[0]) == 2 else context[1:]

    @staticmethod
    def level(context):
        return len(context[0]) if len(context) == 1 else -len(context)

    def discounts(self, level):
        tables = [table for c, table in self.counts.items() if self.level(c) == level]
        n = Counter(count for table in tables for count in table.values())
        values = [0.0]
        for k in (1, 2, 3):
            d = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] if n[1] and n[k] else 0
            values.append(d if 0 < d < k else k / 2)
        return values

    def probability(self, context, state):
        lower = self.probability(self.shorter(context), state) if context else 1 / self.n_labels
        if not (table := self.counts.get(context)):
            return lower
        d = self.discounts(self.level(context))
        freed = sum(d[min(count, 3)] for count in table.values())
        return (table[state] - d[min(table[state], 3)] + freed * lower) / table.total()

    def score(self, symbols, tags):
        total, context = 0.0, (EDGE,)
        for symbol, tag in zip(symbols, tags, strict=True):
            state = self.state(symbol, tag)
            emission = self.emissions[symbol, tag] / self.states[state]
            total += math.log(self.probability(context, state) * emission)
            pairs = [(context[-1], state), (context[-1][:1], state)]
            context = next((pair for pair in pairs if pair in self.counts), (state,))
        return total + math.log(self.probability(context, EDGE))

    def ranked(self, symbols):
        choices = [[t for s, t in self.emissions if s == symbol] for symbol in symbols]
        return {tags: self.score(symbols, tags) for tags in itertools.product(*choices)}


def random_corpus(choices, size, seed):
    """`choices` has each symbol's tags. Earlier symbols and tags are more frequent."""
    r = random.Random(seed)

    def draw(items):
        return r.choices(items, [1 / (i + 1) for i in range(len(items))])[0]

    symbols = [[draw(list(choices)) for _ in range(r.randint(1, 6))] for _ in range(size)]
    return [[(symbol, draw(choices[symbol])) for symbol in row] for row in symbols]


def assert_same_ranking(found, expected, n):
    assert [score for _, score in found] == pytest.approx(sorted(expected.values())[::-1][:n])
    assert [expected[result] for result, _ in found] == pytest.approx([s for _, s in found])
    assert len(dict(found)) == len(found)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("lexical_count", [0, 1, 40])
def test_best_taggings_agree_with_enumeration(order, lexical_count):
    choices = {"a": "PQR", "b": "QS", "c": "RSTP", "d": "TQ", "e": "UPV"}
    corpus = random_corpus(choices, 70, seed=order)
    reference = Reference(corpus, order, lexical_count)
    tagger = Tagger(order, lexical_count=lexical_count).fit(corpus)
    assert tagger.n_lexical_states_ == sum(len(state) == 2 for state in reference.states)
    r = random.Random(0)
    for length in [0, 1, 2, 3, 3, 4, 4]:
        symbols = r.choices("abcde", k=length)
        found = tagger.best_taggings(symbols, 20)
        assert_same_ranking([(tuple(t), s) for t, s in found], reference.ranked(symbols), 20)
        assert tagger.tag(symbols) == tagger.predict([symbols])[0] == found[0].tags


def test_kneser_ney_by_hand():
    # Each count is 1 and loses half. The labels are X, X with a, and the end, of which two are
    # seen. The end backs off twice: from X with a to X, and from there to no context.
    tagger = Tagger(1, lexical_count=1).fit([[("a", "X")]])
    step = 1 / 2 + 1 / 2 * (1 / 4 + 1 / 2 * 1 / 3)
    last = 1 / 2 + 1 / 2 * step
    assert tagger.best_taggings("a") == [(["X"], pytest.approx(math.log(step * last)))]


def english():
    text = """the/D dog/N is/V walking/V ./P; a/D cat/N is/V singing/V ./P; Anna/M is/V kind/J ./P;
    the/D station/N is/V great/J ./P; Boris/M saw/V 12/C nations/N ./P; Émile/M saw/V 3.5/C ./P;
    the/D nation/N is/V helpful/J ./P; Carl/M is/V joyful/J ./P; Dora/M is/V talking/V ./P"""
    return [[tuple(word.split("/")) for word in line.split()] for line in text.split(";")]


def test_unseen_words_are_tagged_by_suffix_shape_and_case():
    tagger = Tagger().fit([pair] for line in english() for pair in line)  # no context to go by
    expected = {"blorfing": "V", "blorful": "J", "907": "C", "GREAT": "J", "Øyvind": "M"}
    assert {word: tagger.tag([word])[0] for word in expected} == expected
    assert len(tagger.tag(["", "\t", "😀" * 1000])) == 3


def test_second_order_sees_two_tags_back():
    X, y = ["axz", "bxz"] * 20, ["AXP", "BXQ"] * 20
    assert Tagger(2).fit(X, y).score(X, y) == 1
    assert Tagger(1).fit(X, y).score(X, y) == pytest.approx(5 / 6)


def test_lexical_states_are_used_only_where_they_help():
    X, y = ["az", "bz"] * 100, ["XP", "XQ"] * 100
    assert Tagger(lexical_count=0).fit(X, y).score(X, y) == 0.75
    assert Tagger().fit(X, y).score(X, y) == 1

    r = np.random.default_rng(0)  # one long game with a die that is loaded now and then
    loaded = np.cumsum(r.random(4000) < 0.03) % 2
    rolls = np.where((loaded == 1) & (r.random(4000) < 0.5), 5, r.integers(6, size=4000))
    assert Tagger().fit([rolls.astype(str)], [loaded.astype(str)]).n_lexical_states_ == 0


def test_evaluation_counts_tokens_and_spans():
    tagger = Tagger().fit(["abcd"] * 10, ["BESS"] * 10)
    result = tagger.evaluate(["abcd", "abcd"], ["BESS", "BMES"])
    assert (result.accuracy, result.sequence_accuracy) == (0.75, 0.5)
    assert (result.precision, result.recall, result.f1) == pytest.approx((4 / 6, 4 / 5, 8 / 11))
    assert result.confusions == {("M", "E"): 1, ("E", "S"): 1}
    assert math.isnan(result.unseen_accuracy)
    result = Tagger().fit(english()).evaluate([["is", "blorfing", "907"]], [["V", "V", "N"]])
    assert (result.unseen_accuracy, result.f1) == (0.5, None)


def test_spans():
    assert find_spans("BMESBBE") == [(0, 3, ""), (3, 4, ""), (4, 5, ""), (5, 7, "")]
    tags = ["I-PER", "I-PER", "O", "I-LOC", "I-ORG", "B-ORG", "L-ORG", "I-ORG"]
    expected = [(0, 2, "PER"), (3, 4, "LOC"), (4, 5, "ORG"), (5, 7, "ORG"), (7, 8, "ORG")]
    assert find_spans(tags) == expected
    with pytest.raises(ValueError, match="'NOUN' marks no span"):
        find_spans(["NOUN"])


@pytest.mark.parametrize("order", [1, 2])
def test_a_saved_or_pickled_tagger_is_the_same(tmp_path, order):
    tagger = Tagger(order, lexical_count=3).fit(english())
    covey.save(tagger, tmp_path / "model.json")
    words = ["Zed", "is", "the", "greatest", "."]
    for copy in covey.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(tagger)):
        assert copy.get_params() == tagger.get_params()
        assert copy.best_taggings(words, 9) == tagger.best_taggings(words, 9)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["order"], 3, "order is 3"),
        (["tags", 1], "D", "tag 'D' twice"),
        (["lexical_states"], 999, "999 lexical states"),
        (["emissions", "tag", 2], 50, "emission 2 has symbol"),
        (["emissions", "symbol", 0], 1, "has no emission"),
        (["emissions", "count", 0], 0, r"emissions.count\[0\] is 0"),
        (["transitions", "to", 4], 99, "transition 4 has state 99"),
        (["transitions", "from"], [0], "transitions.from has 1 item"),
    ],
)
def test_a_damaged_model_file_is_refused(tmp_path, path, value, message):
    file = tmp_path / "model.json"
    covey.save(Tagger().fit(english()), file)
    place = model = json.loads(file.read_text())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    file.write_text(json.dumps(model))
    with pytest.raises(ValueError, match=message):
        covey.load(file)


def test_bad_input_is_named_and_changes_nothing():
    with pytest.raises(NotFittedError):
        Tagger().tag(["a"])
    tagger = Tagger().fit(english())
    for X, y, message in [
        ([["a"], ["b", "c"]], [["X"], ["Y"]], "sequence 1: there are 2 symbols and 1 tags"),
        ([["a"]], [], "X has 1 sequences, but y has 0"),
        ([["a", ""]], [["X", "Y"]], "sequence 0: symbol 1 is empty"),
        ([["a"]], [[7]], "sequence 0: tag 0 is 7"),
        ([["\ud800"]], [["X"]], "sequence 0: symbol 0 is"),
        ([["ab", "cd"]], None, r"\(symbol, tag\) pairs"),
        ([[]], [[]], "no tagged symbols"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            tagger.fit(X, y)
    with pytest.raises(TypeError, match="expected a list of symbols"):
        tagger.predict(["the", "dog"])
    with pytest.raises(ValueError, match="order is 3"):
        clone(tagger).set_params(order=3).fit(english())
    with pytest.raises(ValueError, match="is 0; expected 1 or more"):
        tagger.best_taggings(["the"], 0)
    with pytest.raises(ValueError, match="is 1000000000; expected at most"):
        tagger.best_taggings(["the"], 10**9)
    assert tagger.tag(["the", "dog"]) == ["D", "N"]


def test_works_with_scikit_learn():
    X, y = ["az", "bz"] * 50, ["XP", "XQ"] * 50
    assert cross_val_score(Tagger(), X, y).tolist() == [1] * 5


def test_files_as_people_save_them(tmp_path):
    clean = 'New York\tN\n"\tP\n\n#\tS\n \tS\né\tX\n'
    file = tmp_path / "data.tsv"
    for text in [
        clean,
        clean.rstrip("\n"),
        "\ufeff" + clean.replace("\n", "\r\n"),
        clean.replace("\n", "\r"),
        "\n\n" + clean.replace("\n\n", "\n\t\n \n") + "\n\n",
        clean.replace("\n", " \t\n").replace("York\t", "York \t "),
        "Word\tTag\n" + clean,
        clean.replace('"\tP', '""""\t"P"').replace("#\tS", '"#"\t"S"'),
        "\n" * 65530 + clean.replace("\n", "\r\n"),  # a line end across two reads
    ]:
        file.write_bytes(text.encode())
        X, y = read_tagged(file)
        assert (X, y) == ([["New York", '"'], ["#", " ", "é"]], [["N", "P"], ["S", "S", "X"]])
    file.write_bytes(clean.encode("utf-16"))
    assert read_tagged(file, "UTF-16") == (X, y)


SYLLABLES = {"xi": "西喜", "an": "安按", "xian": "先现线", "a": "啊", "na": "那拿", "xia": "下"}


def splits(keys):
    if not keys:
        yield []
    for syllable in filter(keys.startswith, SYLLABLES):
        yield from ([syllable, *rest] for rest in splits(keys[len(syllable) :]))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("lexical_count", [0, 10])
def test_pinyin_agrees_with_enumerating_splits_and_characters(order, lexical_count):
    corpus = random_corpus(SYLLABLES, 50, seed=0)
    reference = Reference(corpus, order, lexical_count)
    pinyin = Pinyin(Tagger(order, lexical_count=lexical_count).fit(corpus))
    for keys, ways in [
        ("xian", [["xian"], ["xi", "an"]]),
        ("xi'an", [["xi", "an"]]),
        ("xian na", [["xian", "na"]]),
        ("xiana", list(splits("xiana"))),
        ("xiananxian", list(splits("xiananxian"))),
        ("xian ana", [a + b for a in splits("xian") for b in splits("ana")]),
    ]:
        expected = {"".join(tags): s for way in ways for tags, s in reference.ranked(way).items()}
        found = pinyin.candidates(keys, 30)
        assert_same_ranking([(c.text, c.log_probability) for c in found], expected, 30)
        assert pinyin.convert(keys) == found[0].text
        for text, syllables, _ in found:
            assert all(c in SYLLABLES[s] for c, s in zip(text, syllables.split(), strict=True))

    # Punctuation ends a phrase, so the parts are independent.
    first, second = pinyin.candidates("xiana")[0], pinyin.candidates("naxi")[0]
    both = pinyin.candidates("(xiana, 3 4 naxi)")[0]
    assert both.text == f"({first.text}, 3 4{second.text})"
    assert both.log_probability == pytest.approx(first.log_probability + second.log_probability)


def test_pinyin_as_people_type_it():
    pinyin = Pinyin(Tagger().fit([["lv", "se"], ["ce", "lve"]], ["绿色", "策略"]))
    for keys in ["lvse", "LüSe", "lu\u0308se", "LÜ\u3000SE", " lv\u2019se\n", "lv''se"]:
        assert pinyin.convert(keys) == "绿色"
    assert pinyin.convert("celue") == pickle.loads(pickle.dumps(pinyin)).convert("celüe") == "策略"
    assert [pinyin.convert(keys) for keys in ["", " ", "。", "好se"]] == ["", "", "。", "好色"]
    assert pinyin.convert("lvse" * 5000) == "绿色" * 5000
    with pytest.raises(ValueError, match="unknown syllable at column 8: 'qi', in 'lüseqi'"):
        pinyin.convert("ce lüseqi")
