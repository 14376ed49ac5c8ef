"""What a builder may change about the body: its masses, the battery's place, and the servos.

The number of links is not among them, since the firmware has eight channels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ouro_common.arrays import Array
from ouro_description import body
from ouro_description.body import Link, Part, Vector
from ouro_description.inertia import centre_of_mass

BATTERY = "battery"
CARRIED = (BATTERY, "esp32", "power", "imu")  # These parts are weighed apart from their link.


@dataclass(frozen=True)
class Design:
    """A body and its servos. The defaults are the published robot.

    Attributes:
        links: From the tail to the head.
        servo_torque: At stall, in N·m.
        servo_speed: With no load, in rad/s.
        servo_stall_current: Of one servo, in A.
    """

    links: tuple[Link, ...] = body.LINKS
    servo_torque: float = body.SERVO_STALL_TORQUE
    servo_speed: float = body.SERVO_TOP_SPEED
    servo_stall_current: float = body.SERVO_STALL_CURRENT

    def __hash__(self) -> int:
        return self._hash  # Designs key several caches, and their parts are many.

    @cached_property
    def _hash(self) -> int:
        return hash((self.link_masses.sum(), self.servo_torque, self.servo_speed))

    @cached_property
    def link_masses(self) -> Array:
        return np.array([link.mass for link in self.links])

    @cached_property
    def link_centres(self) -> Array:
        """Return each link's centre of mass, in its own frame."""
        return np.array([centre_of_mass(link) for link in self.links])

    @property
    def servo_damping(self) -> float:
        """Model the motor's back-EMF, which uses up the stall torque near top speed."""
        torque = self.servo_torque / body.SERVO_STALL_TORQUE
        return body.SERVO_DAMPING * torque * (body.SERVO_TOP_SPEED / self.servo_speed)

    @property
    def battery(self) -> tuple[str, Part]:
        """Return the name of the battery's link, and the battery."""
        return next((x.name, part) for x in self.links for part in x.parts if part.name == BATTERY)

    def weighed(self, masses: Mapping[str, float], others: float = 1.0) -> Self:
        """Set masses in kg, by the name of a link or a carried part. `others` scales the rest.

        A link's mass is that of all that is not carried: its shell, servo and treads.
        """

        def reweighed(link: Link) -> Link:
            own = sum(part.mass for part in link.parts if part.name not in CARRIED)
            factor = masses[link.name] / own if link.name in masses else others
            parts = (
                replace(part, mass=masses.get(part.name, others * part.mass))
                if part.name in CARRIED
                else replace(part, mass=factor * part.mass)
                for part in link.parts
            )
            return replace(link, parts=tuple(parts))

        return replace(self, links=tuple(map(reweighed, self.links)))

    def with_battery(self, link: str | None = None, centre: Vector | None = None) -> Self:
        """Move the battery to another link, or another place in its link's frame, in metres."""
        carrier, battery = self.battery
        moved = replace(battery, centre=centre or battery.centre)

        def loaded(each: Link) -> Link:
            parts = tuple(part for part in each.parts if part.name != BATTERY)
            return replace(each, parts=(*parts, moved) if each.name == (link or carrier) else parts)

        return replace(self, links=tuple(map(loaded, self.links)))


PUBLISHED = Design()
