import array
import ctypes

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import maskwright as mw
from support import allowed


@pytest.fixture
def matcher(compiler):
    return compiler.choice(["a", "b"]).matcher()


def test_a_new_mask_allows_everything():
    mask = mw.allocate_mask(3, 65)
    assert (mask.shape, mask.dtype, mask.flags.c_contiguous) == ((3, 3), np.int32, True)
    assert (mask == -1).all()
    for rows, size in [(-1, 1), (1, "2"), (1.0, 1)]:
        with pytest.raises(ValueError):
            mw.allocate_mask(rows, size)


def test_one_whole_row_is_written(matcher):
    memory = np.full((3, 20), -1, np.int32)
    matcher.fill_mask(memory[:, 2:14], 1)
    assert allowed(memory[1, 2:14]) == [97, 98]
    memory[1, 2:14] = -1
    assert (memory == -1).all()


@pytest.mark.parametrize(
    "mask", [np.ones(10, np.uint32), array.array("i", [1] * 10), (ctypes.c_int32 * 10)()]
)
def test_any_buffer_of_words_is_a_mask(matcher, mask):
    matcher.fill_mask(mask)
    assert allowed(np.frombuffer(mask, np.int32)) == [97, 98]


def read_only(memory):
    view = memory.reshape(4, 10)
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "spoil",
    [
        lambda memory: memory.view(np.float32),
        lambda memory: memory.view(np.int64),
        lambda memory: memory.view(np.uint8),
        lambda memory: memory.view(memory.dtype.newbyteorder()),
        lambda memory: memory[:9],
        lambda memory: memory[::2],
        lambda memory: memory[::-1],
        lambda memory: memory.reshape(10, 4).T,
        lambda memory: memory.reshape(2, 2, 10),
        lambda memory: memory.reshape(4, 10)[:0],
        lambda memory: memory[0:1].reshape(()),
        lambda memory: memory.view(np.uint8)[1:41].view(np.int32),
        lambda memory: as_strided(memory, (2, 10), (4, 4)),
        lambda memory: memory.tolist(),
        lambda memory: None,
        read_only,
    ],
)
def test_a_wrong_mask_is_refused_and_left_alone(compiler, matcher, spoil):
    memory = np.full(40, -1, np.int32)
    with pytest.raises(ValueError):
        matcher.fill_mask(spoil(memory), 0)
    with pytest.raises(ValueError):
        compiler.fill_masks([matcher], spoil(memory))
    assert (memory == -1).all()


@pytest.mark.parametrize("row", [2, -1, 2**63, 0.0])
def test_a_row_outside_the_mask_is_refused(matcher, row):
    with pytest.raises(ValueError):
        matcher.fill_mask(mw.allocate_mask(2, 300), row)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("rows", "width"), [(3, 70), (3, 96), (3, 130), (2, 600_000)])
def test_apply_mask_equals_the_obvious_loop(dtype, rows, width):
    random = np.random.default_rng(width)
    mask = random.integers(-(2**31), 2**31, (rows, 3), np.int32)
    memory = random.normal(size=(rows, 2, width)).astype(dtype)
    expected = memory.copy()
    for row in range(rows):
        expected[row, 1, ~np.isin(np.arange(width), allowed(mask[row]))] = -np.inf
    mw.apply_mask(memory[:, 1], mask)
    assert np.array_equal(memory, expected)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda logits, mask: (logits.view(np.float64), mask[:, :1]),
        lambda logits, mask: (logits.view(np.int16), mask),
        lambda logits, mask: (logits[:1], mask),
        lambda logits, mask: (logits[:, :32], mask),
        lambda logits, mask: (logits[:, ::2], mask[:, :1]),
        lambda logits, mask: (logits[None], mask),
        lambda logits, mask: (logits, mask.astype(np.int64)),
        lambda logits, mask: (logits, logits.view(np.int32)[:, :2]),
        lambda logits, mask: (logits.tolist(), mask),
    ],
)
def test_wrong_logits_are_refused_and_left_alone(spoil):
    logits = np.ones((2, 64), np.float32)
    with pytest.raises(ValueError):
        mw.apply_mask(*spoil(logits, np.zeros((2, 2), np.int32)))
    assert (logits == 1).all()
