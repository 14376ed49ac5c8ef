"""Locate sites on links and connectors, and carry a load at one over to the unknowns."""

from ouro_cable.solver.kernels.algebra import (
    Mat,
    Vec,
    across,
    apply,
    cross,
    diagonal,
    dot,
    inverse,
    mat,
    outer,
    put,
    put_mat,
    quat,
    rotate,
    times_skew,
    times_transpose,
    transpose,
    vec,
)
from ouro_cable.solver.kernels.band import (
    add_block,
    add_gradient,
    add_own_block,
    add_roll_terms,
    values,
)
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import STRIDE, Record, Records


@inline
def locate(carrier: Record, local: Vec) -> Vec:
    """Return x = origin + chord R local."""
    return vec(carrier.origin) + carrier.chord * rotate(quat(carrier.rotation), local)


@inline
def locate_at_start(carrier: Record, local: Vec) -> Vec:
    turned = rotate(quat(carrier.start_rotation), local)
    return vec(carrier.start_origin) + carrier.start_chord * turned


@inline
def add_load(
    rows: Records, carriers: Records, links: int, site: Record, x: Vec, gradient: Vec, hessian: Mat
) -> None:
    """Add an energy of the position `x` of a site; the first `links` carriers are links."""
    if site.joint >= 0:
        add_gradient(rows, STRIDE * site.joint, gradient)
        add_own_block(rows, STRIDE * site.joint, hessian)
    elif site.carrier < links:
        _add_link_load(rows, carriers[site.carrier], x, gradient, hessian)
    else:
        _add_connector_load(rows, carriers[site.carrier], x, gradient, hessian)


@inline
def _add_link_load(rows: Records, link: Record, x: Vec, gradient: Vec, hessian: Mat) -> None:
    """Add Jᵀ g and Jᵀ H J, for a site at the arm r from the link's first joint.

        ∂x/∂x₂ = ((r · t) I + b tᵀ − t bᵀ) / c,  ∂x/∂x₁ = I − ∂x/∂x₂,  ∂x/∂θ = t × b

    The link has the chord c t, and b is the part of r at right angles to t.
    """
    row, t = STRIDE * link.joint, vec(link.tangent)
    arm = x - vec(link.origin)
    bow, lever = across(arm, t), (1.0 / link.chord) * t
    # These Jacobians are transposed.
    second = diagonal(dot(arm, lever)) + outer(lever, bow) - outer(bow, lever)
    first = diagonal(1.0) - second
    by_roll = cross(t, bow)

    second_hessian = times_transpose(second, hessian)
    first_hessian = hessian - second_hessian
    mixed = times_transpose(first_hessian, second)
    add_gradient(rows, row, apply(first, gradient))
    add_gradient(rows, row + STRIDE, apply(second, gradient))
    add_own_block(rows, row, first_hessian - mixed)
    add_own_block(rows, row + STRIDE, times_transpose(second_hessian, second))
    add_block(rows, row, STRIDE, mixed)
    stiffness = dot(by_roll, apply(hessian, by_roll)) + max(-dot(gradient, bow), 0.0)
    by_first, by_second = apply(first_hessian, by_roll), apply(second_hessian, by_roll)
    add_roll_terms(rows, row, dot(gradient, by_roll), stiffness, by_first, by_second)


@kernel
def _add_connector_load(rows: Records, body: Record, x: Vec, gradient: Vec, hessian: Mat) -> None:
    arm = x - vec(body.origin)
    add_gradient(rows, STRIDE * body.joint, gradient)
    add_own_block(rows, STRIDE * body.joint, hessian)
    coupling = -times_skew(hessian, arm)
    pendulum = diagonal(max(-dot(gradient, arm), 0.0))
    put(body.torque, vec(body.torque) + cross(arm, gradient))
    put_mat(body.coupling, mat(body.coupling) + coupling)
    put_mat(body.stiffness, mat(body.stiffness) + pendulum - times_skew(transpose(coupling), arm))


@kernel
def eliminate_connector(rows: Records, body: Record) -> None:
    """Eliminate a connector's rotation by a Schur complement, which keeps the system banded.

    g −= B K⁻¹ τ,  H −= B K⁻¹ Bᵀ,  for its coupling B, stiffness K and torque τ
    """
    gain = times_transpose(mat(body.coupling), inverse(mat(body.stiffness)))
    add_gradient(rows, STRIDE * body.joint, -apply(gain, vec(body.torque)))
    add_own_block(rows, STRIDE * body.joint, -times_transpose(gain, mat(body.coupling)))


@kernel
def connector_turn(rows: Records, body: Record) -> Vec:
    """Return Δφ = −K⁻¹ (τ + Bᵀ Δx), the turn that goes with the step Δx of its joint."""
    pulled = apply(transpose(mat(body.coupling)), values(rows, STRIDE * body.joint))
    return -apply(inverse(mat(body.stiffness)), vec(body.torque) + pulled)
