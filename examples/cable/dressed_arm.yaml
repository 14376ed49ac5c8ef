# An air hose, clamped three times along an arm that picks a part and puts it down.
cycle:
  urdf: cell_arm.urdf
  degrees: true
  joints:                    # Or a CSV file. What a keyframe leaves out stays as it was.
    - {time_s: 0, shoulder: 10, elbow: 0, pitch: 30}
    - {time_s: 1.5, turn: -50, shoulder: 40, elbow: 10, pitch: 40}
    - {time_s: 3, turn: 10, shoulder: -10, elbow: -20, pitch: 60}
    - {time_s: 4.5, turn: 60, shoulder: 35, elbow: 20, pitch: 35, spin: 70}
    - {time_s: 6, turn: 0, shoulder: 10, elbow: 0, pitch: 30, spin: 0}
cables:
  - name: hose
    radius_m: 0.005
    density_kg_m: 0.08
    rigidity_nm2: 0.01
    min_bend_radius_m: 0.035
    max_tension_n: 20
    clamps:                  # In each link's own frame.
      - {link: upper_arm, at: [0, 0.075, 0.12], direction: [0, 0, 1]}
      - {link: forearm, at: [0.17, 0.068, 0], direction: [1, 0, 0], slack_m: 0.16, free_m: [0.04, 0, 0]}
      - {link: tool, at: [0.05, 0.06, 0], direction: [1, 0, 0], slack_m: 0.08}
