import mujoco
import numpy as np
import pytest

from ouro_core import Command
from ouro_core.profile import BuildRanges
from ouro_description import body, mjcf
from ouro_policy.behaviors import scripts
from ouro_sim import model
from ouro_sim.backend import SimBackend
from ouro_sim.build import draw_build
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import REALISTIC, REFERENCE


def waving(count, threads, seeds, world, ticks=10):
    robots = Robots(count, threads)
    robots.reset(range(count), seeds, "flat", Conditions(world))
    for step in range(40):
        robots.command(scripts.wave(step * 0.02))
        for _ in range(10 // ticks):
            robots.advance(ticks)
    return robots.state.records


@pytest.mark.parametrize("world", [REFERENCE, REALISTIC], ids=["reference", "realistic"])
def test_a_seed_gives_one_episode_whatever_the_batch_threads_or_stride(world):
    alone = waving(1, 1, [7], world)[0]
    crowd = waving(5, 3, [1, 2, 3, 7, 4], world)
    for other in (crowd[3], waving(1, 1, [7], world, ticks=5)[0]):
        assert np.array_equal(alone["reading"], other["reading"])
        assert np.array_equal(alone["centre"], other["centre"])
    assert not np.array_equal(alone["centre"], crowd[0]["centre"])


def test_masses_inertias_and_derived_constants_scale_from_nominal_at_every_reset():
    robots = Robots(1)
    for seed in (1, 2, 3):
        robots.reset([0], [seed], "flat", Conditions())
    built, nominal = robots._shards[0].batch.get_model(0), model.instrumented_model()
    factors = draw_build(3, BuildRanges()).mass_factor
    assert built.body_mass[1:10] == pytest.approx(nominal.body_mass[1:10] * factors)
    assert built.body_inertia[1:10] == pytest.approx(nominal.body_inertia[1:10] * factors[:, None])
    assert built.body_subtreemass[0] == pytest.approx(built.body_mass.sum())


def test_builds_fill_their_ranges():
    builds = [draw_build(seed, BuildRanges()) for seed in range(400)]
    assert {build.latency_steps for build in builds} == {1, 2, 3}
    for name in ("stiffness", "backlash", "offset", "deadband", "slew", "friction", "magnet"):
        values, (low, high) = [getattr(b, name) for b in builds], getattr(BuildRanges(), name)
        assert (np.min(values), np.max(values)) == pytest.approx((low, high), abs=(high - low) / 40)


def test_the_gauge_reads_the_pull_of_the_plain_model():
    gauged, plain = model.instrumented_model(), mujoco.MjModel.from_xml_string(mjcf())
    a, b = mujoco.MjData(gauged), mujoco.MjData(plain)
    for data in (a, b):
        data.qpos = model.resting_positions(np.full(8, 0.69), 1.0)
        data.eq_active = 1
    b.ctrl = b.qpos[model.SERVO_POSITION :: 2]
    mujoco.mj_forward(gauged, a)
    mujoco.mj_forward(plain, b)
    on_tail = b.efc_force[:6].reshape(2, 3).sum(axis=0)
    pull = -on_tail @ b.body("s0").xmat.reshape(3, 3)[:, 0]
    assert abs(pull) > 0.1
    assert a.sensordata[model.LATCH_FORCE] == pytest.approx(pull, rel=1e-4)


@pytest.mark.parametrize("age", [0, 1])
def test_a_command_arrives_one_latency_after_the_sample_that_it_answers(age):
    sim = SimBackend(conditions=Conditions(randomize=False))
    for _ in range(age):
        sim.receive()
    sim.send(Command(np.full(8, 0.5), answers=0.0))
    while sim.receive()[0].current < 1.0:
        pass
    assert sim.now() == pytest.approx(0.04 + 0.01)


def test_limp_servos_give_no_torque_and_the_wheel_slumps():
    sim = SimBackend(start="wheel", conditions=Conditions(randomize=False))
    sim.send(Command(None))
    samples = [sim.receive()[0] for _ in range(100)]
    assert {round(sample.current, 9) for sample in samples} == {body.IDLE_CURRENT}
    assert np.ptp(sim.truth().angles) > 0.5


@pytest.mark.parametrize("poison", [np.nan, 1e30])
def test_a_diverged_backend_starts_again_and_says_so(poison, caplog):
    sim = SimBackend()
    sim._robots._shards[0].batch.qvel[0, 9] = poison
    (sample,) = sim.receive()
    assert sample.restarted and np.isfinite(sample.reading).all()
    assert "diverged" in caplog.text
    assert not sim.receive()[0].restarted
