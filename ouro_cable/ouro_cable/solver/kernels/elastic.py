"""Add the rod's elastic energy, with its exact first and second derivatives.

    E = Σ ½ (GJ eₓ² / twist_length + EI (e_y² + e_z²) / bend_length),  e = strain − rest

Kelvin-Voigt damping adds (damping / h) (strain − start_strain) to e, for a step of h seconds.

Joints give derivatives by the rotations of their two links. A link turns by t × Δ / c + θ t when
its chord c t changes by Δ and it rolls by θ, which carries them over to the unknowns.

`trust` scales the terms that can make the Hessian indefinite: one gives Newton's method, and zero a
convex model that always leads downhill.
"""

from ouro_cable.solver.kernels.algebra import (
    AXIS,
    Mat,
    Quat,
    Vec,
    across,
    apply,
    axial,
    compose,
    conjugate,
    cross,
    diagonal,
    dot,
    mat,
    outer,
    put,
    put_mat,
    put_quat,
    quat,
    rotate,
    skew,
    symmetric,
    times_skew,
    transpose,
    vec,
)
from ouro_cable.solver.kernels.band import (
    add_block,
    add_chord_terms,
    add_column,
    add_gradient,
    add_own_block,
    add_roll_terms,
    add_row,
)
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import BAND, ROLL, STRIDE, TENSION, Record, Records

# No real rod is perfectly straight. One that is being crushed gets this slight sideways load, as
# a share of its typical force, or it would have no side to buckle to.
_IMPERFECTION = Vec(3e-4, 5e-4, 8e-4)
_CRUSHING = 100.0  # A link is crushed under this many times the cable's typical force.


@inline
def _rotations(setup: Record, joint: Record, first: Record, second: Record) -> tuple[Quat, Quat]:
    """Return the frame of the segment before a joint, and the turn to the segment after."""
    before, after = quat(first.rotation), quat(second.rotation)
    if setup.has_stretches:
        before, after = compose(before, quat(joint.before)), compose(after, quat(joint.after))
    return before, compose(conjugate(before), after)


@inline
def strain_of(relative: Quat) -> Vec:
    """Return twist (x) and bend (y, z) as 4 v / (1 + w) = 4 tan(φ / 4) along the axis.

    That is nearly the angle φ, and stays smooth through a full fold.
    """
    return (4.0 / (1.0 + relative.w)) * relative.v


@inline
def _joint_derivatives(
    setup: Record, joint: Record, frame: Quat, relative: Quat, viscous: float, trust: float
) -> tuple[Vec, Mat]:
    """Return ∂E/∂φ and ∂²E/∂φ² in world axes, for a turn φ of the joint's second link."""
    strain = strain_of(relative)
    excess = strain - vec(joint.rest) + viscous * (strain - vec(joint.start_strain))
    bend, twist = setup.rigidity / joint.bend_length, setup.torsion / joint.twist_length
    stress = rotate(frame, Vec(twist * excess.x, bend * excess.y, bend * excess.z))

    # The strain's Jacobian is 2s times a rotation by half the joint's turn.
    v, s = rotate(frame, relative.v), 1.0 / (1.0 + relative.w)
    moment = 2.0 * s * _half_turn(v, relative.w, stress)
    twist_axis = _half_turn(v, relative.w, rotate(frame, AXIS))
    gain = 4.0 * s * s * (1.0 + viscous)
    second_order = symmetric(outer(v, moment)) - diagonal(s * dot(stress, v))
    return moment, axial(twist_axis, gain * twist, gain * bend) + trust * s * second_order


@inline
def _half_turn(v: Vec, w: float, a: Vec) -> Vec:
    """Rotate `a` by half the turn of the unit quaternion (v, w)."""
    return w * a + cross(v, a) + (dot(v, a) / (1.0 + w)) * v


@inline
def _between_chords(m: Mat, first: Vec, second: Vec) -> Mat:
    """Return [first]×ᵀ m [second]×."""
    return transpose(times_skew(transpose(times_skew(m, second)), first))


@inline
def _couple_links(rows: Records, first: Record, second: Record, mixed: Mat) -> None:
    """Add the second derivative by the rotations of two links; `rows` start at the first's."""
    t1, t2 = vec(first.tangent), vec(second.tangent)
    lever1, lever2 = (1.0 / first.chord) * t1, (1.0 / second.chord) * t2
    row, middle = 0, STRIDE

    chords = _between_chords(mixed, lever1, lever2)
    add_block(rows, row, STRIDE, chords)
    add_block(rows, row, 2 * STRIDE, -chords)
    add_block(rows, middle, STRIDE, chords)
    add_own_block(rows, middle, -2.0 * symmetric(chords))

    first_roll = cross(apply(transpose(mixed), t1), lever2)
    add_column(rows, row + ROLL, STRIDE - ROLL, -first_roll)
    add_column(rows, row + ROLL, 2 * STRIDE - ROLL, first_roll)
    by_second_roll = apply(mixed, t2)
    second_roll = cross(by_second_roll, lever1)
    add_row(rows, row, STRIDE + ROLL, -second_roll)
    add_row(rows, middle, ROLL, second_roll)
    rows[row + ROLL].band[STRIDE] += dot(t1, by_second_roll)


@kernel
def add_joints(setup: Record, joints: Records, links: Records, rows: Records, trust: float) -> None:
    viscous = setup.damping / setup.duration if setup.inertial else 0.0
    # Three short loops overlap more of their work than one long one, which waits on itself.
    for j in range(len(joints) - 2):
        joint, first, second = joints[j + 1], links[j], links[j + 1]
        frame, relative = _rotations(setup, joint, first, second)
        put_quat(joint.frame, frame)
        put_quat(joint.relative, relative)
    for j in range(len(joints) - 2):
        joint, second = joints[j + 1], links[j + 1]
        frame, relative = quat(joint.frame), quat(joint.relative)
        moment, stiffness = _joint_derivatives(setup, joint, frame, relative, viscous, trust)
        put(second.torque, moment)
        put_mat(second.stiffness, stiffness)
    for j in range(len(joints) - 2):
        first, second = links[j], links[j + 1]
        moment, stiffness = vec(second.torque), mat(second.stiffness)
        put(first.torque, vec(first.torque) - moment)
        put_mat(first.stiffness, mat(first.stiffness) + stiffness)
        near = rows[STRIDE * j : STRIDE * j + BAND]
        _couple_links(near, first, second, skew(0.5 * trust * moment) - stiffness)


@inline
def _add_length(rows: Records, row: int, link: Record, viscous: float) -> None:
    """Add the constraint that ties a link's chord c to its tension T.

    c − rest_chord + viscous (c − start_chord) = compliance T
    """
    stretch = link.chord - link.rest_chord + viscous * (link.chord - link.start_chord)
    compliance = link.compliance / (1.0 + viscous)
    rows[row + TENSION].value = stretch / (1.0 + viscous) - compliance * link.tension
    rows[row + TENSION].band[0] = -compliance
    add_row(rows, row, TENSION, -vec(link.tangent))
    add_row(rows, row + STRIDE, TENSION - STRIDE, vec(link.tangent))


@inline
def _add_turning(
    setup: Record, rows: Records, row: int, link: Record, viscous: float, trust: float
) -> None:
    """Add what resists a link's turning: its joints' torque τ, its tension, and damping.

    ∂E/∂Δ = T t + τ × t / c − drag (I − t tᵀ) start_tangent
    ∂E/∂θ = τ · t + roll_drag θ
    """
    t, torque, stiffness = vec(link.tangent), vec(link.torque), mat(link.stiffness)
    lever = (1.0 / link.chord) * t
    shear = cross(torque, lever)
    drag = (viscous if setup.inertial else setup.turn_damping) * link.damped_tension
    taut = link.tension if link.tension > 0.0 else trust * link.tension
    force = link.tension * t + shear - drag * across(vec(link.start_tangent), t)
    hessian = (
        _between_chords(stiffness, lever, lever)
        + axial(t, 0.0, (taut + drag) / link.chord)
        - 2.0 * trust * symmetric(outer(lever, shear))
    )
    add_chord_terms(rows, row, force, hessian)

    by_roll = apply(stiffness, t)
    mixed = cross(by_roll, lever) + (0.5 * trust / link.chord) * across(torque, t)
    roll_drag = viscous * link.twist_drag + link.roll_inertia * (setup.rate**2 + setup.viscosity)
    # A straight, round rod spins freely; the trace of stiffness picks the solution that does not.
    trace = 1e-9 * (abs(dot(t, by_roll)) + setup.force_scale * link.chord)
    roll_stiffness = dot(t, by_roll) + roll_drag + trace
    add_roll_terms(rows, row, dot(torque, t) + roll_drag * link.roll, roll_stiffness, -mixed, mixed)


@kernel
def add_links(setup: Record, links: Records, count: int, rows: Records, trust: float) -> None:
    per_second = 1.0 / setup.duration if setup.inertial else 0.0
    for j in range(count):
        # Within a slice, every row is at a fixed offset, which saves working out its address.
        link, near = links[j], rows[STRIDE * j : STRIDE * j + BAND]
        _add_length(near, 0, link, setup.stretch_damping * per_second)
        _add_turning(setup, near, 0, link, setup.damping * per_second, trust)
        crushed = link.rest_chord - link.chord > _CRUSHING * setup.force_scale * link.compliance
        if trust < 1.0 and crushed and link.tension < -_CRUSHING * setup.force_scale:
            add_gradient(near, 0, (setup.force_scale / count) * _IMPERFECTION)


@kernel
def measure_strains(setup: Record, joints: Records, links: Records) -> None:
    for j in range(len(joints) - 2):
        joint = joints[j + 1]
        put(joint.strain, strain_of(_rotations(setup, joint, links[j], links[j + 1])[1]))
