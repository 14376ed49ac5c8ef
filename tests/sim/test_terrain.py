import json
import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from ouro_core import OuroError
from ouro_core.body_state import STARTS, Start
from ouro_core.ground import Ground
from ouro_core.options import OPTIONS, WORLD_NAMES
from ouro_description.body import TREAD_RADIUS
from ouro_policy.behaviors import scripts
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions, Robots
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC, REFERENCE, WORLDS, load_terrain, load_world
from support.processes import ROOT

SILL = {"kind": "sill", "at_m": 0.5, "height_m": 0.02, "length_m": 0.1}
STEP = {"kind": "step", "at_m": 1, "height_m": 0.04}
RAMP = {"kind": "ramp", "at_m": 2, "angle_deg": [8, 12], "length_m": 0.5}
WALL = {"kind": "wall", "at_m": 3}
RUG = {"kind": "rug", "at_m": -1, "height_m": 0.01, "length_m": 2}


def on(*pieces, base=REFERENCE, randomize=False):
    return Conditions(replace(base, terrain=Terrain.parse(pieces)), randomize=randomize)


def settled(start, *conditions, ticks=200):
    robots = Robots(len(conditions), threads=1)
    robots.reset(range(len(conditions)), [0] * len(conditions), start, conditions)
    robots.advance(ticks)
    return robots


def play(robots, script, seconds):
    for step in range(round(seconds / 0.02)):
        robots.command(script(step * 0.02))
        robots.advance()
    return robots.state


def room(tmp_path, geoms, assets=""):
    (tmp_path / "room.xml").write_text(f"<mujoco>{assets}<worldbody>{geoms}</worldbody></mujoco>")
    terrain = [{"kind": "mjcf", "file": "room.xml"}]
    (tmp_path / "w.json").write_text(json.dumps({"version": 2, "terrain": terrain}))
    return Conditions(load_world(tmp_path / "w.json"), randomize=False)


def test_each_piece_starts_at_the_height_where_the_last_one_ended():
    ground = Terrain.parse([SILL, STEP, RAMP, WALL]).draw(0, randomize=False)
    top = 0.04 + 0.5 * math.tan(math.radians(10))
    places = [0, 0.55, 0.7, 1.5, 2.25, 2.9, 3.05, 9]
    heights = [0, 0.02, 0, 0.04, (0.04 + top) / 2, top, top + 0.3, top]
    assert ground.height(places) == pytest.approx(heights)
    assert len(ground.kinds) == len(ground.friction) == len(ground.points) - 1


def test_sizes_are_drawn_for_each_seed_and_leave_its_build_alone():
    rough, bare = on(RAMP, randomize=True), Conditions()
    slopes = [math.degrees(math.atan(rough.draw(k).ground.height(9) / 0.5)) for k in range(40)]
    assert 8 <= min(slopes) < 9 < 11 < max(slopes) <= 12
    assert rough.draw(3).ground.height(9) == rough.draw(3).ground.height(9)
    assert rough.draw(3).key == bare.draw(3).key


def test_difficulty_scales_all_but_walls_and_a_mirror_turns_it_round():
    terrain = Terrain.parse([STEP, WALL])
    assert terrain.scaled(0.25).draw(0).height([2, 3.05]) == pytest.approx([0.01, 0.31])
    assert terrain.mirrored().draw(0).height([-3.05, -2, 2]) == pytest.approx([0.34, 0.04, 0])
    assert Terrain.parse([SILL, STEP]).scaled(0).draw(0).is_bare
    with pytest.raises(OuroError, match="from 0 to 1"):
        terrain.scaled(2)


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ([SILL, {**STEP, "at_m": 0.55}], r"terrain\[1\].at_m: the step can start at 0.55 m.*0.6 m"),
        ([{**SILL, "at_m": [0.5, 0.95]}, STEP], "can reach 1.05 m"),
        ([STEP, SILL], "in order along x"),
        ([STEP, STEP], "cannot overlap"),
        ([{**WALL, "at_m": 0.1}], "where the robot starts"),
        ([{**STEP, "at_m": 0.1, "height_m": -0.7}], "step stands where the robot starts"),
        ([{**RUG, "length_m": 1.1, "height_m": 0.3}], "where the robot starts"),
        ([{**RAMP, "angle_deg": 60}], "angle_deg: must be a number from -45 to 45"),
        ([{**RAMP, "angle_deg": [12, 8]}], r"lower first: \[8, 12\]"),
        ([{**SILL, "height_m": 20}], "from -1 to 1, in metres"),
        ([{**SILL, "length_m": [1, 2, 3]}], r"one number or \[low, high\]"),
        ([{**STEP, "length_m": 1}], "unknown key 'length_m'"),
        ([{"kind": "sill", "at_m": 1}], "height_m: is required"),
        ([{"kind": "stair"}], "unknown kind 'stair'.*mjcf"),
        ([{"at_m": 1}], "kind: is required"),
        (["sill"], "must be a piece"),
        (SILL, "must be a list"),
        ([SILL] * 33, "32 at most"),
        ([{"kind": "mjcf", "file": "lost.xml"}], "lost.xml"),
        ([{"kind": "mjcf", "file": "a\0.xml"}], r"terrain\[0\].file.*control character"),
        ([{"kind": "mjcf", "file": "rooms\new.xml"}], "control character. Write /"),
    ],
)
def test_an_impossible_terrain_is_refused(tmp_path, pieces, message):
    (tmp_path / "w.json").write_text(json.dumps({"version": 2, "terrain": pieces}))
    with pytest.raises(OuroError, match=message):
        load_world(tmp_path / "w.json")


@pytest.mark.parametrize("version", [{}, {"version": 1}])
def test_a_terrain_is_not_laid_in_the_outdated_world_by_mistake(tmp_path, version):
    (tmp_path / "w.json").write_text(json.dumps(version | {"terrain": [SILL]}))
    with pytest.raises(OuroError, match='needs "version": 2'):
        load_world(tmp_path / "w.json")


def test_the_options_name_every_shipped_world_and_start():
    assert tuple(WORLDS) == WORLD_NAMES
    assert next(each for each in OPTIONS if each.name == "start").kind.choices == tuple(STARTS)
    assert load_terrain("wall") == load_terrain([{"kind": "wall", "at_m": 0.6}])


def test_mujocos_shapes_have_the_grounds_profile_for_any_mix_of_pieces():
    random = np.random.default_rng(0)
    for _ in range(12):
        pieces, at = [], -1.0
        for kind in random.choice(["sill", "ramp", "ramp", "step"], 8):
            sizes = {"height_m": random.uniform(-0.05, 0.05), "length_m": random.uniform(0.02, 0.4)}
            if kind == "ramp":
                sizes = {"angle_deg": random.uniform(-45, 45), "length_m": sizes["length_m"]}
            if kind == "step":
                del sizes["length_m"]
                at += 0.01 * bool(pieces and pieces[-1]["kind"] == "step")
            pieces.append({"kind": kind, "at_m": at, **sizes})
            at += sizes.get("length_m", 0) + random.choice([0, 0, 0.1])
        robots = settled("wheel", on(*pieces), ticks=0)
        assert not robots.state.diverged[0] and robots.state.height[0] > 0.03
        ground, model = robots.builds[0].ground, robots._shards[0].batch.get_model(0)
        model.geom_group[:], data = 0, mujoco.MjData(model)
        spare = model.geom_size[:, 1] == 1
        model.geom_group[spare] = 1
        mujoco.mj_kinematics(model, data)
        edges = ground.points[1:-1, 0]
        places = np.concatenate([np.arange(-1.2, at + 0.2, 0.013), edges - 0.004, edges + 0.004])
        for x in places[np.abs(places[:, None] - edges).min(axis=1) > 0.003]:
            shown = np.array([1, 0, 0, 0, 0, 0], np.uint8)
            depth = mujoco.mj_ray(model, data, (x, 1, 9), (0, 0, -1), shown, 1, -1, None)
            assert 9 - depth == pytest.approx(ground.height(x), abs=1e-6), (x, pieces)


def test_a_raised_floor_carries_a_robot_as_the_plane_does():
    drop = {**STEP, "height_m": -0.1}
    state = play(settled("flat", on(base=REALISTIC), on(drop, base=REALISTIC)), scripts.wave, 1.5)
    assert abs(state.centre[0, 0]) > 0.02
    assert state.centre[1] == pytest.approx(state.centre[0], abs=0.003)


def test_a_robot_is_not_changed_by_a_neighbour_that_is_given_terrain():
    alone, joined = (settled("flat", *[on(base=REALISTIC)] * 2, ticks=50) for _ in range(2))
    joined.reset([1], [0], "flat", on(SILL, WALL))
    first, second = (play(each, scripts.wave, 0.5) for each in (alone, joined))
    assert np.array_equal(first.base[0], second.base[0])


def test_a_wheel_rolls_down_a_ramp_and_a_wall_stops_it():
    slope = {"kind": "ramp", "at_m": -0.3, "angle_deg": -25, "length_m": 0.6}
    state = settled("wheel", on(slope), on(slope, {**WALL, "at_m": 0.4}), ticks=700).state
    assert state.centre[0, 0] > 0.5
    assert 0.2 < state.centre[1, 0] < 0.35
    assert state.centre[0, 2] - state.height[0] == pytest.approx(-0.3 * math.tan(math.radians(25)))
    assert state.height[0] == pytest.approx(0.075, abs=0.015)


def test_a_robot_that_had_left_the_terrain_far_behind_meets_it_again_after_a_reset():
    robots = settled("flat", on({**WALL, "at_m": 5.0}))
    robots.reset([0], [0], "flat", on({"kind": "rug", "at_m": -1, "height_m": 0.02, "length_m": 2}))
    robots.advance(200)
    assert robots.state.centre[0, 2] > TREAD_RADIUS


def test_a_pieces_friction_counts_even_if_it_is_lower_than_the_floors():
    slope = {"kind": "ramp", "at_m": -1, "angle_deg": 15, "length_m": 2}
    worlds = (on(each, base=REALISTIC) for each in (slope, {**slope, "friction": 0.1}))
    held, slid = settled("flat", *worlds).state.centre[:, 0]
    assert abs(held) < 0.01 and slid < -0.1


def test_a_rug_with_no_height_still_has_its_friction():
    icy = on({**RUG, "height_m": 0, "friction": 0.05})
    plain, slipping = play(settled("flat", on(), icy), scripts.wave, 1.5).centre[:, 0]
    assert abs(plain - slipping) > 0.005


@pytest.mark.parametrize("pieces", [(), (RUG,)])
def test_each_start_rests_as_it_is_named(pieces):
    sims = {name: SimBackend(1, name, on(*pieces, randomize=True)) for name in STARTS}
    for _ in range(50):
        samples = {name: sim.receive()[0] for name, sim in sims.items()}
    ups = {name: sample.reading[3:6] / 9.81 for name, sample in samples.items()}
    assert ups["flat"][2] > 0.9 and ups["back"][2] < -0.9 and abs(ups["side"][1]) > 0.9
    assert [bool(each.reading[-1]) for each in samples.values()] == [False, True, False, True]
    assert all(abs(sims[name].distance()) < 0.01 for name in ("flat", "back", "side"))


def test_a_pose_of_ones_own_is_held():
    arch = Start(angles=[0, 0, -0.4, -0.4, -0.4, -0.4, 0, 0], pitch=-0.8)
    state = settled(arch, on()).state
    assert state.angles[0] == pytest.approx(arch.angles, abs=0.15)
    assert state.height[0] > 4 * TREAD_RADIUS


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"angles": [0] * 7}, "8 numbers from -1.2 to 1.5"),
        ({"angles": [40] * 8}, "in radians"),
        ({"angles": "flat"}, "must be numbers"),
        ({"pitch": math.nan}, "finite"),
        ({"latched": True}, "432 mm from the tail"),
        ({"angles": [1.4] * 8}, "through itself"),
    ],
)
def test_an_impossible_pose_is_refused(values, message):
    with pytest.raises(OuroError, match=message):
        Start(**values)


def test_the_users_own_shapes_stand_where_the_file_puts_them(tmp_path):
    wedge = '<asset><mesh name="m" vertex="0 -1 0  0 1 0  1 -1 0  1 1 0  1 -1 .2  1 1 .2"/></asset>'
    geoms = """<geom type="plane" size="1 1 1"/><geom type="mesh" mesh="m" pos="1 0 0"/>
        <body pos=".4 0 0"><geom type="box" size=".1 1 .05" pos="0 0 .05"/></body>
        <geom type="capsule" size=".1" fromto="-1 -1 0 -1 1 0"/>
        <geom size="5" contype="0" conaffinity="0"/>"""
    conditions = room(tmp_path, geoms, wedge)
    ground = conditions.draw(0).ground
    tops = [ground.under((x, 0, 1)) for x in (0, 0.4, 1.5, -1)]
    assert tops == pytest.approx([0, 0.1, 0.1, 0.1], abs=0.002)

    robots = settled("wheel", conditions, conditions, on(), ticks=0)
    batch = robots._shards[0].batch
    batch.qpos[:, :3] += [(0.4, 0, 0.11), (1.5, 0, 0.12), (0.4, 0, 0.11)]
    robots.advance(120)
    assert robots.state.centre[:, 2] == pytest.approx([0.17, 0.17, 0.07], abs=0.02)
    assert robots.state.height == pytest.approx([0.07] * 3, abs=0.02)


@pytest.mark.parametrize(
    ("geoms", "message"),
    [
        ('<body name="ball"><freejoint/><geom size="1"/></body>', "body ball has a joint"),
        ('<geom name="pouf" size=".1" pos=".3 0 0"/>', "sphere pouf is where the robot starts"),
        ('<geom type="plane" size="1 1 1" zaxis="1 0 0"/>', "plane .* cannot be terrain"),
        ('<geom type="plane" size="1 1 1"/>', "no shape that collides"),
        ('<geom size="1" pos="5000 0 0"/>', "in metres"),
        ('<replicate count="201"><geom size="1" pos="5 0 0"/></replicate>', "200 at most"),
        ("<geom", "MuJoCo cannot read it"),
        ('<geom name="stair" size=".1" pos="1 0 -.2"/>', "stair lies under the floor"),
        ('<geom type="box" size="1e-18 1 1" pos="1 0 0"/>', "no thickness"),
        ('<geom size=".1" pos="1 0 0" friction="-1"/>', "friction of -1. Give one from 0.05 to 3"),
        ('<geom type="hfield" hfield="hills"/>', "height field cannot be terrain"),
    ],
)
def test_impossible_shapes_are_refused(tmp_path, geoms, message):
    with pytest.raises(OuroError, match=message):
        room(tmp_path, geoms)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_shapes_are_read_however_they_were_saved_and_without_what_is_for_show(tmp_path, encoding):
    (tmp_path / "m.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3")
    (tmp_path / "more.xml").write_text('<mujoco><geom size=".1" pos="3 0 -.15"/></mujoco>')
    text = """<mujoco><size memory="1K"/><asset>
        <texture name="oak" type="2d" file="lost.png"/><material name="oak" texture="oak"/>
        <hfield name="hills" file="lost.bin" size="1 1 1 1"/>
        <mesh file="lost.stl"/><mesh file="m.obj" inertia="convex"/></asset><worldbody>
        <geom name="pédale" type="mesh" mesh="m" pos="1 0 0" material="oak"/>
        <geom type="mesh" mesh="lost" contype="0" conaffinity="0"/>
        <geom type="capsule" fromto="0 0 0 0 1 0" size=".1" contype="0" conaffinity="0"/>
        <include file="more.xml"/></worldbody></mujoco>"""
    (tmp_path / "Room.MJCF").write_text(text, encoding)
    pieces = [{"kind": "mjcf", "file": "Room.MJCF"}, {**STEP, "height_m": -0.1}]
    assert [each.shape for each in Terrain.parse(pieces, tmp_path).solids] == ["mesh", "sphere"]


def test_a_huge_height_field_is_refused_before_mujoco_allocates_it(tmp_path):
    hills = '<asset><hfield name="h" nrow="5000" ncol="5000" size="1 1 1 1"/></asset>'
    with pytest.raises(OuroError, match="16,777,216 cells at most"):
        room(tmp_path, '<geom size=".1" pos="1 0 0"/>', hills)


def test_a_terrain_ends_past_the_last_shape_that_is_in_the_robots_way(tmp_path):
    geoms = """<geom type="box" size=".1 1 .02" pos="1.5 0 0"/><geom size=".1" pos="4 1 0"/>
        <geom type="box" size="9 9 .1" pos="0 0 -.1"/>"""
    assert room(tmp_path, geoms).world.terrain.end == pytest.approx(1.6)


def test_a_ground_comes_back_whole_from_its_json(tmp_path):
    solids = room(tmp_path, '<geom size=".1" pos="1 0 0" friction=".3"/>').world.terrain.solids
    ground = replace(Terrain.parse([{**SILL, "friction": 0.4}, RAMP]), solids=solids).draw(5)
    read = Ground.from_json(ground.to_json())
    assert np.array_equal(read.points, ground.points)
    assert np.array_equal(read.friction, ground.friction, equal_nan=True)
    assert (read.kinds, read.solids) == (ground.kinds, solids)
    whole = json.loads(ground.to_json())
    flat = [whole["solids"][0] | {"corners": [[0, 0, 0]] * 4}]
    for change in ({"version": 2}, {"points": [[0, 0]]}, {"kinds": 3}, {"solids": flat}):
        with pytest.raises(OuroError, match="not as a simulator writes it"):
            Ground.from_json(json.dumps(whole | change))


def test_the_manual_shows_the_example_world_as_it_is():
    example = ROOT / "examples/my_sill.json"
    assert example.read_text() in (ROOT / "docs/how-to/sill.md").read_text()
    assert load_world(example).terrain.draw(0, randomize=False).height(0.65) == pytest.approx(0.02)
