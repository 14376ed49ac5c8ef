version: 1
base: fixed
pose: {knee: 0.3}
rest: 5e-4
scale: 0.95
handles:
  tip: {link: shank, at: [0.17, 0, -0.45], labels: [TOE], weight: 2}
