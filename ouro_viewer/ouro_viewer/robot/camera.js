// Keeps the camera above the floor, from under which nothing can be seen.
(() => {
  if (window.ouroCamera) return;
  window.ouroCamera = true;

  const LOWEST_TARGET = 0.01; // metres
  const MAX_TILT = (88 * Math.PI) / 180; // from overhead
  const FAR = 1e4;
  let limited = null;

  // Viser has no setting for this, and makes its controls at a time of its own. Its y is up.
  setInterval(() => {
    const controls = window.__viserMutable?.cameraControl;
    if (!controls || controls === limited) return;
    limited = controls;
    controls.maxPolarAngle = MAX_TILT;
    controls.setBoundary({
      min: { x: -FAR, y: LOWEST_TARGET, z: -FAR },
      max: { x: FAR, y: FAR, z: FAR },
    });
  }, 100);
})();
