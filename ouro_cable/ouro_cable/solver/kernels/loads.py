"""Add inertia, weight and water at each point, as a gradient (a negative force) and its Jacobian.

g = m (a + viscosity (x − start) − gravity) + wet (ρ V gravity + added mass + drag)
"""

import math

from ouro_cable.solver.kernels.algebra import (
    ZERO,
    Mat,
    Vec,
    across,
    axial,
    clamp,
    diagonal,
    dot,
    norm,
    outer,
    put,
    unit,
    vec,
)
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import Record, Records
from ouro_cable.solver.kernels.sites import add_load


@inline
def current_at(layers: Records, z: float) -> Vec:
    """Return the water's velocity, which is linear between layers and constant beyond them."""
    if len(layers) == 0:
        return ZERO
    above = 0
    while above < len(layers) - 1 and layers[above].z < z:
        above += 1
    high, low = layers[above], layers[max(above - 1, 0)]
    share = clamp((z - low.z) / (high.z - low.z), 0.0, 1.0) if above else 0.0
    return (1.0 - share) * vec(low.velocity) + share * vec(high.velocity)


@inline
def _buoyancy(setup: Record, point: Record) -> tuple[float, Vec, Mat]:
    """Return the share `wet` that is under the surface, wet ρ V gravity, and its Jacobian."""
    height = 2.0 * setup.radius + point.length * abs(point.tangent[2])
    wet = clamp(0.5 + (setup.surface - point.x[2]) / height, 0.0, 1.0)
    displaced = setup.water_density * point.volume
    bobbing = displaced * abs(setup.gravity[2]) / height if 0.0 < wet < 1.0 else 0.0
    return wet, wet * displaced * vec(setup.gravity), Mat(ZERO, ZERO, Vec(0.0, 0.0, bobbing))


@inline
def _added_mass(setup: Record, point: Record, acceleration: Vec) -> tuple[Vec, Mat]:
    """Return Cₐ ρ V (I − t tᵀ) a, and its Jacobian."""
    mass, tangent = setup.added_mass * setup.water_density * point.volume, vec(point.tangent)
    return mass * across(acceleration, tangent), axial(tangent, 0.0, mass * setup.rate**2)


@inline
def _drag(setup: Record, point: Record, velocity: Vec) -> tuple[Vec, Mat]:
    """Return Morison's drag and its Jacobian, for the velocity u through the water.

    ½ ρ A (Cₙ |u⊥| u⊥ + π Cₜ |u∥| u∥)
    """
    tangent, relative = vec(point.tangent), velocity - vec(point.flow)
    sideways, lengthways = across(relative, tangent), dot(relative, tangent)
    pressure = 0.5 * setup.water_density * point.area
    normal = pressure * setup.normal_drag * norm(sideways)
    tangential = pressure * math.pi * setup.tangential_drag * abs(lengthways)
    heading = unit(sideways)
    jacobian = axial(tangent, 2.0 * tangential, normal) + outer(normal * heading, heading)
    return normal * sideways + tangential * lengthways * tangent, setup.rate * jacobian


@kernel
def add_point_loads(
    setup: Record, points: Records, carriers: Records, links: int, rows: Records
) -> None:
    for point in points:
        x = vec(point.x)
        velocity = setup.rate * (x - vec(point.base))
        acceleration = setup.rate * (velocity - vec(point.base_velocity))
        creep = setup.viscosity * (x - vec(point.start))
        gradient = point.mass * (acceleration + creep - vec(setup.gravity)) + vec(point.bias)
        hessian = diagonal(point.mass * (setup.rate**2 + setup.viscosity))
        if setup.water_density > 0.0:
            wet, lift, bobbing = _buoyancy(setup, point)
            inertia, inertia_jacobian = _added_mass(setup, point, acceleration)
            drag, drag_jacobian = _drag(setup, point, velocity)
            gradient = gradient + lift + wet * (inertia + drag)
            hessian = hessian + bobbing + wet * (inertia_jacobian + drag_jacobian)
        put(point.load_gradient, gradient)
        add_load(rows, carriers, links, point.site, x, gradient, hessian)
