import random
import unicodedata

import pytest

from tests.support.readers import read_input, read_rows


@pytest.mark.parametrize("name", ["José", "민준"])
def test_decomposed_labels_are_normalized_only_in_files(name):
    decomposed = unicodedata.normalize("NFD", name)
    assert [row[:2] for row in read_rows(f"from,to\n{name},a\n{decomposed},b\n")] == [
        (name, "a"),
        (name, "b"),
    ]
    assert read_rows([{"source": decomposed, "target": "a"}])[0][0] == decomposed


@pytest.mark.parametrize("similar_label", ["DEE", "dee.", "ｄｅｅ"])
def test_similar_labels_stay_distinct_and_are_noted(similar_label):
    summary = read_input(f"from,to\ndee,ann\n{similar_label},bob\n")[1]
    assert summary.nodes == 4
    (note,) = summary.notes
    assert "'dee'" in note
    assert repr(similar_label) in note


@pytest.mark.parametrize("label", ["7", "007", "+7", " 7", "7.5", "-7", "99999999999", "ann"])
def test_integer_fast_path_preserves_label_text(label, set_tuning):
    set_tuning(min_fast_path_rows=1, min_prefetch_rows=1, block_characters=30)
    pairs = [(str(number), str(number * 99)) for number in range(20)]
    pairs.insert(12, ("7", label))
    result, summary = read_input("from,to\n" + "".join(f"{source},{target}\n" for source, target in pairs))
    assert [row[:2] for row in result] == sorted((source, target.strip()) for source, target in pairs)
    assert summary.nodes == len({end.strip() for pair in pairs for end in pair})


def test_cache_slot_collisions_keep_labels_distinct(set_tuning):
    set_tuning(min_fast_path_rows=1, max_cache_slots=8, block_characters=200)
    rng = random.Random(0)
    pairs = [(f"n{rng.randrange(20)}", f"n{rng.randrange(20)}") for _ in range(300)]
    assert [row[:2] for row in read_rows("".join(f"{a},{b}\n" for a, b in pairs))] == sorted(pairs)
