import numpy as np

from synovia.phantom.fields import WAVES, RandomField


def test_volume_is_the_plain_sum_of_its_waves():
    rng = np.random.default_rng(0)
    field = RandomField(rng, (2, 1, 0.5))
    along, across, follow = rng.uniform(-3, 3, (3, 2, 1, 5))
    depth = np.linspace(0, 4, 7)[:, None]
    expected = sum(
        np.cos(kx * along + ky * across + kz * (depth - follow) + phase)
        for (kx, ky, kz), phase in zip(field.wavenumbers.T, field.phases, strict=True)
    )
    np.testing.assert_allclose(
        field.volume(along, across, depth, follow), expected * (2 / WAVES) ** 0.5, atol=1e-4
    )
