// Pauses as soon as the seek slider is touched. Viser reports only changes, so by itself it would
// drop a click on the very moment that is playing.
(() => {
  if (window.ouroPlayback) return;
  window.ouroPlayback = true;

  const SEEK = "div:has(> [data-seek]) + div :is(.mantine-Slider-root, input)";
  const pause = (event) => event.target.closest?.(SEEK) && window.ouro.send("P");
  for (const type of ["pointerdown", "beforeinput"]) window.addEventListener(type, pause, true);
})();
