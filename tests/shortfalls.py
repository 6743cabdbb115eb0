"""Figures that the product does not reach. Each stays as a strict expected failure."""

import pytest


def short(*values, why):
    """A case for `parametrize`."""
    return pytest.param(*values, marks=pytest.mark.xfail(reason=why, strict=True))
