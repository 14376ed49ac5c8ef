"""The figures that BuildRobotz published for the original policies, to print beside ours."""

EVALUATION = {
    "roll": {
        "distance_mean": "3.04 m",
        "distance_min": "2.56 m",
        "current_mean": "2.7 A",
        "latched": "60/60",
    },
    "bite": {"latched": "60/60; the script, 36/60"},
    "crawl": {"distance_mean": "no policy; the wave, 0.19 m in 6 s"},
}

ACT = {"bitten": "20/20", "rolled": "20/20", "roll_mean": "2.22 m", "completed": "17/20"}

STRESS_BUILDS = 30
STRESS_COLUMNS = (
    "wheel_kept",
    "distance_mean",
    "tipped",
    "current_mean",
    "load_mean",
    "load_worst",
    "bite_closed",
)
STRESS = {
    "as trained": (30, 3.08, 0, 2.6, 0.45, 0.56, 30),
    "stall torque 1.0 kg·cm": (30, 2.93, 0, 3.2, 0.58, 0.68, 30),
    "stall torque 0.8 kg·cm": (30, 2.58, 0, 4.2, 0.68, 0.78, 19),
    "mass +25 %": (30, 3.78, 0, 2.6, 0.47, 0.59, 30),
    "mass +40 %": (29, 4.16, 0, 2.9, 0.49, 0.61, 30),
    "friction 0.3": (30, 3.08, 0, 2.8, 0.45, 0.57, 30),
    "latency 100 ms": (30, 2.42, 0, 2.7, 0.44, 0.55, 30),
    "battery 10 mm off centre": (30, 3.13, 0, 2.8, 0.45, 0.57, 30),
    "desk tilted 5° sideways": (30, 3.12, 0, 2.7, 0.45, 0.57, 30),
    "shove 0.5 N": (30, 3.09, 0, 2.6, 0.45, 0.57, 30),
    "shove 1.5 N": (30, 1.01, 8, 2.6, 0.46, 0.58, 29),
    "magnets 1.0 N": (30, 3.08, 0, 2.6, 0.45, 0.56, 30),
    "magnets 3.0 N": (30, 3.08, 0, 2.6, 0.45, 0.56, 30),
}

# The largest angle on any joint, in degrees.
LIMITS = {"roll": 88, "bite": 81, "scripted_bite": 54, "wave": 46, "cobra": 47, "open": 90}
