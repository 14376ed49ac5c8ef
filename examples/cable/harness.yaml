# A two-wire harness is carried by its housings and plugged across two battery modules.
ground_z: 0
duration_s: 4
cycle:
  frames:
    plug_a:
      ease: smooth
      keyframes:
        - {time_s: 0, position: [-0.2, -0.3, 0.35]}
        - {time_s: 1.5, position: [-0.16, 0, 0.22]}
        - {time_s: 2.2, position: [-0.16, 0, 0.115]}
    plug_b:
      ease: smooth
      keyframes:
        - {time_s: 0, position: [0.2, -0.3, 0.35], rpy_deg: [0, 0, 0]}
        - {time_s: 1.5, position: [0.2, 0, 0.24]}
        - {time_s: 2.4, position: [0.16, 0.04, 0.22], rpy_deg: [0, 0, 30]}
        - {time_s: 3.2, position: [0.16, 0.04, 0.115]}
bodies:
  - {name: plug_a, shape: {Cuboid: [0.025, 0.025, 0.015]}, color: [0.02, 0.02, 0.02]}
  - {name: plug_b, shape: {Cuboid: [0.025, 0.025, 0.015]}, color: [0.02, 0.02, 0.02]}
  - {name: module_1, shape: {Cuboid: [0.1, 0.15, 0.05]}, pose: {position: [-0.11, 0, 0.05]}}
  - {name: module_2, shape: {Cuboid: [0.1, 0.15, 0.05]}, pose: {position: [0.11, 0, 0.05]}}
cables:
  - &wire
    name: plus
    points:
      [[-0.22, -0.312, 0.35], [-0.17, -0.312, 0.35], [0, -0.32, 0.3], [0.17, -0.312, 0.35], [0.22, -0.312, 0.35]]
    spacing_m: 0.008
    radius_m: 0.005
    density_kg_m: 0.25
    rigidity_nm2: 4.0e-3
    color: [0.92, 0.17, 0.012]
    solver: static             # The two are solved together, and do not pass through each other.
    anchors:
      - {obstacle: plug_a, location: Start, length_m: 0.045, roll: true}
      - {obstacle: plug_b, location: End, length_m: 0.045, roll: true}
    obstacles: [module_1, module_2]
  - <<: *wire
    name: minus
    points:
      [[-0.22, -0.288, 0.35], [-0.17, -0.288, 0.35], [0, -0.28, 0.3], [0.17, -0.288, 0.35], [0.22, -0.288, 0.35]]
    color: [0.02, 0.1, 0.6]
