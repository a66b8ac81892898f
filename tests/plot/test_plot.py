import inspect
import io

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import bayesphon as bp
from tests.helpers import FORMAT_1

# A saved result that has what each figure draws.
DRAWN_FROM = {
    "weights": "comparison",
    "observed_against_predicted": "comparison",
    "group_weights": "fit_by",
    "shifts": "prediction",
    "bayes_factors": "selection",
    "sensitivity": "comparison",
    "held_out": "validation",
    "similarities": "gcm",
    "violations": "phonotactics",
    "penalties": "scores",
    "factors": "ratings",
    "ratings": "ratings",
    "constraint_effects": "ratings",
}


@pytest.mark.parametrize("name", DRAWN_FROM)
def test_a_figure_draws_on_the_axes_that_it_is_given(name):
    figure = Figure()
    other, own = figure.subplots(1, 2)
    before = dict(matplotlib.rcParams)
    assert getattr(bp.plot, name)(bp.load(FORMAT_1 / DRAWN_FROM[name]), ax=own) is figure
    assert (figure.axes, other.has_data(), own.has_data()) == ([other, own], False, True)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("name", bp.plot.__all__)
def test_a_figure_refuses_a_result_that_lacks_it(name):
    with pytest.raises(bp.InputError, match=r"Give one"):
        getattr(bp.plot, name)(bp.load(FORMAT_1 / "result"))
    several_panels = name in (
        "baselines",
        "conditions",
        "confusions",
        "learning_curves",
        "parameters",
        "power",
        "traces",
    )
    assert ("ax" in inspect.signature(getattr(bp.plot, name)).parameters) != several_panels


def test_labels_stay_text_on_a_users_axes_under_a_users_settings():
    result = bp.predict({"$x^$": 1, "ʃ_ʒ": 2}, ["input,output,frequency,$x^$,ʃ_ʒ", "$a^$,ɲ,3,1,0", "$a^$,_b,1,0,1"])
    with matplotlib.rc_context({"font.family": "cmr10", "axes.formatter.use_mathtext": True}):  # it has no IPA
        figure = Figure()
        left, right = figure.subplots(1, 2)
        bp.plot.weights(result, ax=left)
        bp.plot.observed_against_predicted(result, ax=right)
        figure.savefig(io.BytesIO(), format="png")  # mathematics would raise, and a missing letter warn
    assert [label.get_text() for label in left.get_yticklabels()] == ["$x^$", "ʃ_ʒ"]
    assert [text.get_text() for text in right.texts] == ["$a^$ → ɲ"]


def test_points_are_the_cells_and_their_labels_do_not_collide(wug_fit):
    figure = bp.plot.observed_against_predicted(wug_fit)
    assert figure._repr_png_().startswith(b"\x89PNG")
    (ax,) = figure.axes
    points = {tuple(point) for point in ax.collections[-1].get_offsets()}
    assert points <= set(wug_fit.tables["cells"][["predicted", "observed"]].itertuples(index=False, name=None))
    boxes = [Text.get_window_extent(text) for text in ax.texts]  # without the line to its point
    assert len(boxes) > len(points) / 2
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_series_differ_without_their_colours():
    lines = bp.plot.power(bp.load(FORMAT_1 / "plan")).axes[0].lines[1:]
    assert len({line.get_marker() for line in lines}) == len({line.get_linestyle() for line in lines}) == 2
