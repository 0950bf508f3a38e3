import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from crowdops.demo.pose_crowd import PoseCrowd, collect
from crowdops.formats.poses import answer_table, label_table
from crowdops.pipelines.consensus import run_consensus
from crowdops.pipelines.pose_evaluation import agreed_labels, label_errors, score_labels
from crowdops.pose.categories import ROUND, THICK, Category
from crowdops.pose.poses import Poses
from tests.pose.helpers import CENTER, CUP, answer, settle, turn

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_one_answer_is_never_a_consensus():
    assert settle(answer("A")).status == "needs_more"


@pytest.mark.parametrize("rule", ["fusion", "thesis"])
def test_one_worker_never_counts_twice_however_their_id_is_typed(rule):
    result = run_consensus(answer_table([answer("A1"), answer("a1 "), answer("A1")]), rule=rule)
    assert (result.items[0].status, result.items[0].answers, result.repeats) == ("needs_more", 1, 2)


def test_two_close_answers_are_fused_whatever_their_spin():
    left, right = turn(x=2) @ turn(y=100), turn(x=-2) @ turn(y=-30)
    result = settle(answer("A", (0.002, 0, 0), left), answer("B", (-0.002, 0, 0), right))
    assert (result.status, result.used) == ("agreed", ["A", "B"])
    assert result.pose["center"] == pytest.approx(CENTER, abs=2e-4)
    assert np.array(result.pose["rotation"])[:, 1] == pytest.approx([0, 1, 0], abs=2e-3)


def test_identical_answers_at_the_origin_agree():
    result = settle(answer("A", -CENTER), answer("B", -CENTER))
    assert (result.status, result.pose["center"]) == ("agreed", [0, 0, 0])


@pytest.mark.parametrize(
    "change", [{"shift": (0.4, 0, 0)}, {"shift": CENTER / 2}, {"rotation": turn(x=180)}, {"scale": 3}]
)
def test_two_answers_that_differ_need_a_third_which_decides(change):
    rows = [answer("A", **change), answer("B")]
    assert settle(*rows).status == "needs_more"
    result = settle(*rows, answer("C", (0.001, 0, 0)))
    assert result.status == "agreed"
    assert result.pose["center"] == pytest.approx(CENTER, abs=0.004)
    assert result.pose["size"] == pytest.approx(CUP, rel=0.02)
    assert result.pose["rotation"][1][1] == pytest.approx(1, abs=1e-3)


def test_a_flipped_answer_is_turned_back_and_a_careless_one_is_set_aside():
    careless = answer("E", (0.3, -0.2, 0.3), turn(50, 60, 10))
    result = settle(answer("A", rotation=turn(z=180)), answer("B"), answer("C"), answer("D"), careless)
    assert (result.used, result.flipped, result.set_aside) == (["A", "B", "C", "D"], ["A"], ["E"])


def test_a_half_turn_that_the_category_allows_is_no_disagreement():
    rows = answer("A", category="book"), answer("B", rotation=turn(z=180), category="book")
    result = settle(*rows, categories={"book": Category(symmetry="flip", axis="z")})
    assert (result.status, result.flipped) == ("agreed", [])


def test_stricter_thresholds_ask_for_more_answers():
    rows = answer("A", (0.002, 0, 0), turn(x=2)), answer("B", (-0.002, 0, 0), turn(x=-2))
    assert settle(*rows, categories={"cup": Category(min_iou=0.97, max_angle=2)}).status == "needs_more"


def test_a_crowd_that_is_all_noise_agrees_on_nothing():
    random = np.random.default_rng(0)
    rows = [
        answer(f"W{n}", random.normal(0, 0.25, 3), Rotation.random(rng=random).as_matrix(), item=f"i{item}")
        for item in range(40)
        for n in range(9)
    ]
    assert run_consensus(answer_table(rows)).summary()["unresolved"] == 40


def test_a_size_is_brought_to_the_agreed_depth():
    slides = np.random.default_rng(0).lognormal(0, 0.08, (30, 4))
    rows = [answer(f"W{n}", CENTER * (s - 1), scale=s, item=f"i{i}") for (i, n), s in np.ndenumerate(slides)]
    for result in run_consensus(answer_table(rows)).items:
        depth = result.pose["center"][2] / CENTER[2]
        assert result.pose["size"] == pytest.approx(CUP * depth, rel=0.002)


def test_gold_shows_which_of_two_workers_to_believe():
    random = np.random.default_rng(0)
    rows = [
        answer(worker, random.normal(0, spread, 3), turn(*random.normal(0, 500 * spread, 3)), item=f"i{item}")
        for item in range(40)
        for worker, spread in (("sloppy", 0.02), ("exact", 0.001))
    ]
    truth = label_table(answer("expert", item=f"i{item}") for item in range(40))
    blind, taught = (
        run_consensus(answer_table(rows), gold=gold) for gold in (None, truth.take([*range(15)]))
    )

    def error(result):
        return np.mean([np.linalg.norm(item.pose["center"] - CENTER) for item in result.items[15:]])

    assert error(taught) < error(blind) / 3
    assert (taught.items[0].source, taught.items[0].pose["center"]) == ("gold", CENTER.tolist())


def test_skill_and_carelessness_are_learnt_without_gold():
    crowd = PoseCrowd(800, workers=24)
    found = {worker.worker: worker for worker in run_consensus(crowd.pool(4)).workers}
    noise, reliability = np.array([(found[name].noise, found[name].reliability) for name in crowd.workers]).T
    careless = crowd.careless_rate > 0.1
    assert spearmanr(noise[~careless], crowd.skill[~careless]).statistic > 0.8
    assert reliability[careless].mean() < reliability[~careless].mean() - 0.1


def test_on_the_simulated_crowd_it_halves_the_cost_with_no_larger_error():
    crowd = PoseCrowd(1500)
    pool = crowd.pool(9)
    runs = {rule: collect(pool, rule) for rule in ("thesis", "fusion")}
    old, new = (run.summary() for run in runs.values())
    assert label_errors(pool, crowd.truth).mean(axis=1) == pytest.approx([5.7, 39], rel=0.1)
    assert (old["agreed"] / 1500, old["answers"] / 1500) == pytest.approx((0.74, 5.9), rel=0.06)

    thesis, fusion = score_labels({rule: agreed_labels(run) for rule, run in runs.items()}, crowd.truth)[-2:]
    assert new["answers_per_label"] <= old["answers_per_label"] / 2
    assert new["agreed"] >= 0.95 * 1500
    assert fusion.translation_cm <= thesis.translation_cm
    assert fusion.rotation_degrees <= thesis.rotation_degrees


lengths = st.sampled_from([1e-9, 1e-3, 0.1, 1, 1e3, 1e9])
odd_answers = st.builds(
    lambda center, size, **rest: answer(**rest) | {"center": center, "size": size},
    center=st.lists(st.just(0) | lengths | lengths.map(lambda x: -x), min_size=3, max_size=3),
    size=st.lists(lengths, min_size=3, max_size=3),
    worker=st.sampled_from("ABCDE"),
    item=st.sampled_from("ab"),
    rotation=st.sampled_from([np.eye(3), np.diag([1, -1, -1]), turn(x=90), turn(z=90), turn(40, 50, 60)]),
    iou_2d=st.sampled_from([None, 0, 1]),
)


@settings(max_examples=60)
@given(st.lists(odd_answers, min_size=1, max_size=8), st.sampled_from([THICK, ROUND, Category(min_iou=0)]))
def test_whatever_the_answers_the_result_is_a_pose_and_a_probability(rows, category):
    for result in run_consensus(answer_table(rows), categories={"cup": category}).items:
        assert Poses(*(np.array([value]) for value in result.pose.values())).faults() == {}
        assert 0 <= result.confidence <= 1
