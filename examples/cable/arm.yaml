# An arm picks a cable up by its plug end, drags it round a block, and lets go.
ground_z: 0
duration_s: 5.5
cycle:
  frames:
    turret:
      ease: smooth
      keyframes:
        - {time_s: 1.8, position: [0, 0, 0.1], rpy_deg: [0, 0, 0]}
        - {time_s: 3.4, rpy_deg: [0, 0, 75]}
    upper_arm:
      parent: turret
      ease: smooth
      keyframes:
        - {time_s: 0, position: [0, 0, 0.1], rpy_deg: [0, -50, 0]}
        - {time_s: 0.8, rpy_deg: [0, -20, 0]}
        - {time_s: 1.0}
        - {time_s: 2.0, rpy_deg: [0, -60, 0]}
    forearm:
      parent: upper_arm
      ease: smooth
      keyframes:
        - {time_s: 0, position: [0.3, 0, 0], rpy_deg: [0, 80, 0]}
        - {time_s: 0.8, rpy_deg: [0, 74, 0]}
        - {time_s: 1.0}
        - {time_s: 2.0, rpy_deg: [0, 85, 0]}
    tool:
      parent: forearm
      keyframes: [{position: [0.35, 0, 0]}]
  signals:
    grip: [[0.9, true], [3.8, false]]
bodies:
  - {name: base, shape: {Cylinder: {radius: 0.06, half_height: 0.1}}, frame: turret}
  - name: upper_arm
    shape: {Capsule: {radius: 0.03, half_height: 0.15}}
    pose: {position: [0.15, 0, 0], rpy_deg: [0, 90, 0]}
  - name: forearm
    shape: {Capsule: {radius: 0.02, half_height: 0.14}}
    pose: {position: [0.14, 0, 0], rpy_deg: [0, 90, 0]}
  - {name: tool, shape: {Cuboid: [0.025, 0.012, 0.012]}, pose: {position: [-0.015, 0, 0]}}
  - name: block
    shape: {Cuboid: [0.12, 0.04, 0.04]}
    pose: {position: [0.42, 0.3, 0.04], rpy_deg: [0, 0, 40]}
    color: [0.1, 0.25, 0.5]
cables:
  - name: lead
    points: [[0.488, 0.04, 0.005], [0.488, -0.5, 0.005], [0.85, -0.75, 0.005]]
    spacing_m: 0.015
    radius_m: 0.004
    density_kg_m: 0.08
    rigidity_nm2: 5.0e-4
    rest: straight
    preroll_s: 0.5
    grippers:
      - {name: tool, signal: grip, link: tool, location: {ArcLength: {arc_length_m: 0.04}}}
    connectors:
      - name: plug
        location: Start
        shape: {Cuboid: [0.009, 0.015, 0.005]}
        pose: {position: [0.488, 0.055, 0.005]}
        mass_kg: 0.015
    obstacles: [block]
    collision_links: [turret]
