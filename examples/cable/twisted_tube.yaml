# A 6 mm air tube hangs between a fixed gland and a wrist that rolls through 630° and back. It sheds
# some of the twist by coiling. A carriage on a rail supports its first span.
cycle:
  frames:
    wrist:
      ease: smooth
      keyframes:
        - {time_s: 0, position: [0.7, 0, 0.5], rpy_deg: [0, 0, 0]}
        - {time_s: 2, rpy_deg: [630, 0, 0]}
        - {time_s: 4, rpy_deg: [0, 0, 0]}
bodies:
  - {name: gland, shape: {Cuboid: [0.015, 0.02, 0.02]}, pose: {position: [0, 0, 0.5]}}
  - {name: rail, shape: {Cuboid: [0.12, 0.004, 0.004]}, pose: {position: [0.16, 0, 0.51]}}
  - {name: wrist, shape: {Cuboid: [0.015, 0.035, 0.01]}, color: [0.1, 0.25, 0.5]}
cables:
  - name: tube
    points: [[0, 0, 0.5], [0.2, 0, 0.5], [0.44, 0, 0.3], [0.68, 0, 0.5], [0.7, 0, 0.5]]
    spacing_m: 0.01
    radius_m: 0.003
    density_kg_m: 0.04
    color: [0.03, 0.4, 0.8]
    solver: static
    anchors:
      - {obstacle: gland, location: Start, length_m: 0.015, roll: true}
      - {obstacle: rail, location: 0.15, rail: [1, 0, 0]}
      - {obstacle: wrist, location: End, length_m: 0.015, roll: true}
