import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.storage.textmerge import merge_texts


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a\nb", "A\nb", "a\nB", "A\nB"),
        ("é\n缓存\n🐘", "è\n缓存\n🐘", "é\n缓存\n🦣", "è\n缓存\n🦣"),
        ("a", "a\nours", "a\ntheirs", "a\nours\ntheirs"),
        ("a\nb", "a\nnew\nb", "a\nB", "a\nnew\nB"),
        ("a\nb", "A\nb", "a\nnew\nb", "A\nnew\nb"),
        ("a\nb", "a\nB", "a\nnew\nb", "a\nnew\nB"),
        ("a\nb\nc", "A\nb\nc", "A\nb\nC", "A\nb\nC"),
        ("a\r\nb\r\nc", "b\r\nc", "a\r\nb\r\nC", "b\r\nC"),
        ("port is 8080", "port is 9000", "port is 3000", None),
        ("a\nb\nc", "a\nc", "a\nB\nc", None),
        ("a\nb\nc\nd", "a\nX\nd", "a\nb\nnew\nc\nd", None),
    ],
)
def test_merge(base, ours, theirs, merged):
    assert merge_texts(base, [ours, theirs]) == merged


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=8))
def test_sides_that_change_different_lines_all_get_their_way(plan):
    def text(sides):
        lines = []
        for number, (side, count) in enumerate(plan):
            new = [f"new {number}.{n}" for n in range(count)]
            lines += [*(new if side in sides else [f"old {number}"]), f"kept {number}"]
        return "\n".join(lines)

    assert merge_texts(text([]), [text([0]), text([1]), text([2])]) == text([0, 1, 2])


def test_hundreds_of_changes_merge():
    def text(*changed):
        return "\n".join(f"{n} {n % 8 in changed}" for n in range(2_000))

    assert merge_texts(text(), [text(0), text(4)]) == text(0, 4)


def test_distant_changes_to_a_long_text_merge():
    base = "\n".join(f"line {n}" for n in range(50_000))
    assert merge_texts(base, ["first\n" + base, base + "\nlast"]) == f"first\n{base}\nlast"
