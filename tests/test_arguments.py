"""An argument takes effect, or raises."""

import inspect
from typing import Literal, get_args, get_origin

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import PUBLIC, assert_same, contents

import tempoclust as tc


def takes_only_flags_numbers_or_choices(annotation):
    members = [annotation] if get_origin(annotation) is Literal else get_args(annotation)
    return get_origin(annotation) is not tuple and all(
        member in (bool, int, float, type(None)) or get_origin(member) is Literal
        for member in members or [annotation]
    )


@pytest.mark.parametrize("name", PUBLIC)
def test_no_flag_number_or_choice_takes_other_text(name):
    for keyword, parameter in inspect.signature(PUBLIC[name]).parameters.items():
        if takes_only_flags_numbers_or_choices(parameter.annotation):
            with pytest.raises(ValueError, match=f"^{keyword} must be"):
                PUBLIC[name](**{keyword: "batch"})


def test_numpys_scalars_are_taken():
    adata = tc.datasets.toy()
    tc.tl.fuzzy(adata, np.int8(3), m=np.float32(2), standardize=np.True_, n_jobs=np.int64(1))
    assert adata.uns["fuzzy"]["params"]["standardize"] is True


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: tc.pp.dynamic(a, block="batch"), "block must be True or False"),
        (lambda a: tc.pp.normalize(a, size_factors="lib"), "'lib' is no column"),
        (lambda a: tc.pp.dynamic(a, fdr=np.nan), "fdr must be a number"),
        (lambda a: tc.tl.kmeans(a, 3, init="ward", n_init=5), "n_init has no effect"),
        (lambda a: tc.tl.penalized_kmeans(a, 3, prior_strength=4), "prior_strength has no"),
        (lambda a: tc.tl.choose_k(a, criteria="hartigan", n_references=5), "n_references has no"),
        (lambda a: tc.tl.tight(a, 3, penalty=0.5), "penalty has no"),
        (lambda a: tc.tl.enrich(a, "true_shape", {"x": ["gene1"]}, max_size=0), "max_size must"),
        (lambda a: tc.pl.heatmap(a, "true_shape", n_terms=5), "n_terms has no"),
        (lambda a: tc.pl.heatmap(a, "true_shape", figsize=(3, 3), ax=plt.gca()), "figsize has no"),
        (lambda a: tc.pl.trajectories(a, "true_shape", panels=False, ncols=2), "ncols has no"),
        (lambda a: tc.read_table(a.to_df(), encoding="cp1252"), "encoding has no"),
    ],
)
def test_nothing_is_accepted_and_ignored(call, message):
    adata = tc.datasets.toy()
    before = contents(adata)
    with pytest.raises(ValueError, match=message):
        call(adata)
    assert_same(contents(adata), before)
