import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from support import settings

from ssl_graph.augment import operations, strong
from ssl_graph.augment.views import Views

STILL = dict(normalize="none", shift=0, flip=False, rotate=0, scale=0, shear=0, noise=0)
IMAGE = torch.randint(30, 200, (1, 3, 10, 12), generator=torch.Generator().manual_seed(0)).byte()
COPIES = IMAGE.expand(400, -1, -1, -1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def views(**changed):
    return Views(settings().augment.model_copy(update=STILL | changed), IMAGE.shape[1:])


def as_set(images):
    return {image.tobytes() for image in np.round(np.asarray(images) * 255).astype(np.uint8)}


def test_a_shift_is_whole_pixels_with_a_reflected_border():
    padded = np.pad(IMAGE[0] / 255, [(0, 0), (2, 2), (2, 2)], mode="reflect")
    crops = [padded[:, y : y + 10, x : x + 12] for y in range(5) for x in range(5)]
    assert as_set(views(shift=2).weak(COPIES)) == as_set(crops)


def test_a_flip_is_horizontal():
    assert as_set(views(flip=True).weak(COPIES)) == as_set([IMAGE[0] / 255, IMAGE[0].flip(2) / 255])


@pytest.mark.parametrize("key", ["rotate", "scale", "shear"])
def test_each_image_gets_a_map_of_its_own(key):
    assert len(as_set(views(**{key: 10 if key == "rotate" else 0.3}).weak(COPIES[:20]))) == 20


def test_noise_is_added_after_normalisation():
    noisy = views(normalize="per_image", noise=0.15)
    clean = noisy.clean(COPIES)
    assert clean[0].mean() == pytest.approx(0, abs=1e-5)
    assert clean[0].var(correction=0) == pytest.approx(1, abs=1e-3)
    assert (noisy.weak(COPIES) - clean).std() == pytest.approx(0.15, abs=0.002)


def test_channel_statistics_come_from_the_given_rows():
    x = (torch.rand(1500, 3, 10, 12) * torch.tensor([255, 50, 0]).view(3, 1, 1)).byte()
    x[1200:] = 255
    normalized = views(normalize="per_channel")
    normalized.normalize.fit(x[:1200].split(512))
    std, mean = torch.std_mean(normalized.clean(x[:1200]), dim=(0, 2, 3))
    assert mean.tolist() == pytest.approx([0, 0, 0], abs=1e-4)
    assert std.tolist() == pytest.approx([1, 1, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "level", "reference"),
    [
        ("brightness", 0.5, lambda image: ImageEnhance.Brightness(image).enhance(0.5)),
        ("color", 0.5, lambda image: ImageEnhance.Color(image).enhance(0.5)),
        ("contrast", 0.5, lambda image: ImageEnhance.Contrast(image).enhance(0.5)),
        ("sharpness", 0.5, lambda image: ImageEnhance.Sharpness(image).enhance(0.5)),
        ("solarize", 0.5, lambda image: ImageOps.solarize(image, 128)),
        ("posterize", 0.9, lambda image: ImageOps.posterize(image, 4)),
        ("autocontrast", 0.5, ImageOps.autocontrast),
        ("equalize", 0.5, ImageOps.equalize),
        ("rotate", 1.0, lambda image: image.rotate(30, Image.Resampling.BILINEAR)),
    ],
)
def test_operations_match_pillow(name, level, reference):
    x = torch.randint(30, 200, (1, 3, 160, 200)).byte()
    ours = getattr(operations, name)(x / 255, torch.full((1, 1, 1, 1), level))[0] * 255
    theirs = np.array(reference(Image.fromarray(x[0].permute(1, 2, 0).numpy()))).transpose(2, 0, 1)
    assert np.abs(ours.numpy() - theirs)[:, 50:-50, 50:-50].max() < 2.5


@pytest.mark.parametrize("rows", [2, 7])
def test_rand_augment_keeps_the_order_and_draws_operations_evenly(monkeypatch, rows):
    adding = [lambda x, _, amount=amount: x + amount for amount in range(5)]
    monkeypatch.setitem(strong.OPERATIONS, "digits", adding)
    x = 100 * torch.arange(rows).float().view(-1, 1, 1, 1)
    added = torch.stack([(strong.rand_augment(x, "digits", 1) - x).flatten() for _ in range(500)])
    for of_one_row in added.T:
        assert of_one_row.long().bincount().tolist() == pytest.approx([100] * 5, abs=35)


@pytest.mark.parametrize("kind", strong.OPERATIONS)
@pytest.mark.parametrize("channels", [1, 3])
def test_strong_views_of_flat_images_stay_in_range(kind, channels):
    flat = (torch.arange(100) % 2).float().view(-1, 1, 1, 1).expand(-1, channels, 8, 8)
    changed = strong.rand_augment(flat, kind, 2)
    assert changed.min() >= 0 and changed.max() <= 1.0001


def test_cutout_zeroes_one_patch_no_larger_than_asked():
    holes = strong.cutout(torch.ones(300, 1, 20, 20), 0.5)[:, 0] == 0
    heights, widths = holes.any(2).sum(1), holes.any(1).sum(1)
    assert torch.equal(holes.sum((1, 2)), heights * widths)
    assert heights.max() == widths.max() == 10


@pytest.mark.parametrize("normalize", ["none", "per_image", "per_channel"])
@pytest.mark.parametrize("view", ["clean", "weak", "strong"])
@pytest.mark.parametrize("x", [IMAGE, IMAGE / 255])
def test_a_view_leaves_the_stored_rows_as_they_are(normalize, view, x):
    stored = x.clone()
    getattr(views(normalize=normalize, noise=0.15, strong_operations=0), view)(stored)
    assert torch.equal(stored, x)
