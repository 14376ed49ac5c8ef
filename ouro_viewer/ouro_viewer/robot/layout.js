// Keeps the scene clear of the panels. --middle and --floor are its centre line and lower edge.
(() => {
  if (document.getElementById("ouro_layout")) return;
  const style = document.head.appendChild(document.createElement("style"));
  style.id = "ouro_layout";
  style.textContent = `
    :root { --middle: calc(50vw - 30px); --floor: 100dvh; }
    .warnings { position: fixed; top: 76px; left: calc(var(--middle) - min(210px, 48vw));
      width: min(420px, 96vw); pointer-events: none; font-size: 13px; overflow-wrap: anywhere; }
    .warnings > div { margin-bottom: 4px; padding: 4px 10px; border-radius: 6px;
      color: #6b4500; background: #fff3d6e8; border: 1px solid #e5b959; }
    /* At the top, viser's notices would lie under STOP and over the warnings. */
    .mantine-Notifications-root[data-position=top-left] { top: auto !important; bottom: 76px; }
    /* At this width viser lays its panels over the scene, as a sheet in the lower right corner. */
    @media (max-width: 36em) {
      :root { --middle: 50vw; --floor: 50dvh; }
      .mantine-Notifications-root[data-position=top-left] { bottom: 8px; }
      div:has(> div > canvas[data-engine]) { height: var(--floor) !important; }
      .mantine-Paper-root[style*="position: fixed"] {
        width: 100% !important; max-height: calc(100dvh - var(--floor)) !important; }
      .mantine-Paper-root[style*="position: fixed"] div[style*="width: 20em"] {
        width: 100vw !important; }
    }`;
})();
