"""The simulator, behind the firmware emulator."""

from dataclasses import replace
from pathlib import Path

from ouro_core.options import ROBOT_ID
from ouro_core.profile import ranges_for
from ouro_hardware.emulator.emulator import Emulator
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import World, load_world


def emulated_robot(
    faults: str = "",
    *,
    seed: int = 0,
    world: str | Path | World = "realistic",
    robot: str | Path | None = None,
    start: str = "flat",
    robot_id: int = ROBOT_ID,
    port: Path | None = None,
) -> tuple[Emulator, SimBackend]:
    """Make an emulator, and return it with the simulated robot inside it."""
    effects = load_world(world)
    # Packets are lost on the emulator's radio, where sequence numbers and timeouts see it.
    loss = effects.packet_loss.share if effects.packet_loss else 0.0
    sim = SimBackend(seed, start, Conditions(replace(effects, packet_loss=None), ranges_for(robot)))
    emulator = Emulator(
        sim,
        faults,
        port=port,
        robot_id=robot_id,
        seed=seed,
        loss=loss,
        set_strength=sim.set_strength,
    )
    return emulator, sim
