import numpy as np
import pytest
import torch

import maskwright as mw
from maskwright._masks import apply_with_torch
from support import allowed

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.fixture
def matcher(compiler):
    return compiler.choice(["a", "b"]).matcher()


def test_a_mask_follows_a_tensor_whose_data_moves(compiler, matcher):
    mask = torch.zeros(2, 10, dtype=torch.int32)
    for move in [lambda: None, mask.share_memory_, lambda: mask.set_(torch.ones_like(mask))]:
        move()
        mask.fill_(0)
        matcher.fill_mask(mask, 1)
        assert [allowed(row) for row in mask.numpy()] == [[], [97, 98]]
    compiler.fill_masks([matcher], mask)
    assert allowed(mask[0].numpy()) == [97, 98]


@pytest.mark.parametrize(
    "mask",
    [
        torch.zeros(1, 10),
        torch.zeros(1, 10, dtype=torch.bfloat16),
        torch.zeros(1, 9, dtype=torch.int32),
        torch.zeros(10, 2, dtype=torch.int32).T,
        torch.zeros(10, dtype=torch.int32).expand(2, 10),
        torch.zeros(1, 10, dtype=torch.int32, device="meta"),
    ],
)
def test_a_wrong_tensor_is_no_mask(matcher, mask):
    with pytest.raises(ValueError):
        matcher.fill_mask(mask, 0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("width", [70, 96, 130])
def test_every_path_masks_like_the_obvious_loop(device, dtype, width):
    mask = np.random.default_rng(width).integers(-(2**31), 2**31, (3, 3), np.int32)
    logits = torch.randn(3, width, dtype=dtype, device=device)
    expected = logits.clone()
    for row in range(3):
        expected[row, ~np.isin(np.arange(width), allowed(mask[row]))] = -torch.inf
    tensor = torch.from_numpy(mask).to(device)
    for apply, words in [
        (mw.apply_mask, mask),
        (mw.apply_mask, tensor),
        (apply_with_torch, tensor),
    ]:
        batch, single = logits.clone(), logits[0].clone()
        apply(batch, words)
        apply(single, words[0])
        assert torch.equal(batch, expected)
        assert torch.equal(single, expected[0])


@pytest.mark.parametrize("device", [*DEVICES, "meta"])
@pytest.mark.parametrize(
    ("shape", "dtype", "mask"),
    [
        ((2, 64), torch.float64, np.zeros((2, 2), np.int32)),
        ((2, 64), torch.float32, np.zeros((2, 2), np.int64)),
        ((2, 64), torch.float32, np.zeros((1, 2), np.int32)),
        ((2, 32), torch.float32, np.zeros((2, 2), np.int32)),
        ((2, 1, 64), torch.float32, np.zeros((2, 2), np.int32)),
        ((2, 64), torch.float32, None),
    ],
)
def test_wrong_logits_are_refused(device, shape, dtype, mask):
    with pytest.raises(ValueError):
        mw.apply_mask(torch.zeros(shape, dtype=dtype, device=device), mask)
