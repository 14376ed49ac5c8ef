// Keeps the panels, the banner and the scene clear of one another at any width. Other scripts
// place their buttons by --left, --width and --floor, and reserve room with --header and --footer.
(() => {
  if (document.getElementById("ouro_banner")) return;

  const PERIOD_MS = 200;
  const MESSAGE_MS = 8000;
  const MIN_SCENE_WIDTH = 400;
  const SCENE = "div:has(> div > canvas[data-engine])";
  const SHEET = '.mantine-Paper-root[style*="position: fixed"]';
  const root = document.documentElement.style;
  const banner = document.body.appendChild(document.createElement("div"));
  banner.id = "ouro_banner";
  banner.role = "log";
  const [fromServer, fromPage] = [0, 1].map(() => banner.appendChild(document.createElement("div")));
  let hasFolded = false;
  let isDragging = false; // The scene must not shift under a pointer that is moving a target.

  document.head.appendChild(document.createElement("style")).textContent = `
    #ouro_banner { position: fixed; top: var(--header, 6px); left: calc(var(--left) + 6px);
      width: calc(var(--width) - 12px); max-height: 30dvh; overflow-y: auto; font-size: 13px;
      line-height: 1.3; overflow-wrap: anywhere; }
    #ouro_banner p { margin: 0 0 4px; padding: 4px 10px; border-radius: 6px; color: #6b4500;
      background: #fff3d6; border: 1px solid #e5b959; }
    #ouro_banner p.notice { color: #17456b; background: #e3f1fc; border-color: #8fbde3; }
    ${SCENE} { margin-top: var(--ceiling); height: calc(100% - var(--ceiling)) !important; }
    /* At the top, viser's notifications would lie over the banner. */
    .mantine-Notifications-root[data-position=top-left] { top: auto !important; bottom: 76px; }
    /* A stack of them would climb over the scene, so only the newest shows. */
    .mantine-Notification-root:has(~ .mantine-Notification-root) { display: none; }
    /* At this width viser lays its panels over the scene, as a sheet in the lower right corner. */
    @media (max-width: 36em) {
      #ouro_banner { max-height: 15dvh; font-size: 12px; }
      .mantine-Notifications-root[data-position=top-left] { bottom: 8px; }
      ${SCENE} { height: calc(var(--floor) - var(--ceiling) - var(--footer, 0px)) !important; }
      ${SHEET} { width: 100% !important; max-height: 48dvh !important; }
      ${SHEET} div[style*="width: 20em"] { width: 100vw !important; }
    }`;

  function arrange() {
    // The server writes into a panel, which may be folded away. See banner.py.
    const content = document.querySelector("[data-banner]")?.innerHTML ?? "";
    if (fromServer.innerHTML !== content) fromServer.innerHTML = content;
    const scene = document.querySelector(SCENE)?.getBoundingClientRect();
    if (!scene) return;
    const band = banner.getBoundingClientRect();
    const sheet = document.querySelector(SHEET)?.getBoundingClientRect();
    root.setProperty("--left", `${scene.left}px`);
    root.setProperty("--width", `${scene.width}px`);
    if (!isDragging) root.setProperty("--ceiling", `${band.height ? Math.ceil(band.bottom) : 0}px`);
    root.setProperty("--floor", `${sheet?.top ?? innerHeight}px`);
    // Only once, so that a panel which the user unfolds again stays open.
    const fold = document.querySelector('[data-dock-region="left"] [aria-label^="Collapse"]');
    if (fold && !hasFolded && scene.width < MIN_SCENE_WIDTH) {
      hasFolded = true;
      fold.click();
    }
  }

  for (const type of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) {
    window.addEventListener(type, (event) => (isDragging = event.buttons > 0), true);
  }
  setInterval(arrange, PERIOD_MS);
  arrange();

  window.ouro = {
    warn(text) {
      const line = fromPage.appendChild(document.createElement("p"));
      line.textContent = `▲ ${text}`;
      setTimeout(() => line.remove(), MESSAGE_MS);
    },
    // A script reaches the server by pressing the hotkey of a command. See scripts.py.
    send(key) {
      const keys = { key, code: `Key${key}`, ctrlKey: true, altKey: true, shiftKey: true };
      const event = new KeyboardEvent("keydown", { bubbles: true, ...keys });
      document.documentElement.dispatchEvent(event);
    },
  };
})();
