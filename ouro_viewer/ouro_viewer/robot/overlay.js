// STOP and the two drive buttons. Every panel of viser's can be scrolled or folded away, so these
// live outside them all, and reach the server by pressing the hotkeys of its commands.
(() => {
  if (document.getElementById("stop_button")) return;

  const BEAT_MS = 50;
  const ARROWS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };
  const HOTKEYS = { 1: "F", 0: "H", [-1]: "B" }; // As in steering.py.
  const TAKES_ARROWS = "input, textarea, select, [role=slider], [role=tab], .mantine-Slider-root";
  const FOCUSING_MS = 300;
  let focusedAt = -Infinity;
  const held = new Map(); // Each key or pointer that is down, and its direction.
  let beating = null;

  document.head.appendChild(document.createElement("style")).textContent = `
    .pinned { position: fixed; z-index: 10000; color: white; font: 700 22px sans-serif;
      border: 3px solid white; border-radius: 12px; box-shadow: 0 2px 10px #0005; cursor: pointer;
      touch-action: none; user-select: none; -webkit-user-select: none; }
    :root { --header: 74px; --middle: calc(var(--left) + var(--width) / 2); --button: 54px; }
    #stop_button { top: 10px; left: calc(var(--middle) - 85px); width: 170px;
      height: var(--button); letter-spacing: .08em; background: #d92626; }
    .drive { top: calc(var(--floor) - var(--button) - 8px); width: 100px; height: var(--button);
      font-size: 14px; background: #299e8f; }
    .drive[aria-pressed=true] { background: #14524a; }
    .drive[value="-1"] { left: calc(var(--middle) - 106px); }
    .drive[value="1"] { left: calc(var(--middle) + 6px); }
    @media (max-width: 36em) { :root { --header: 60px; --footer: 56px; --button: 44px; } }`;

  function pin(properties) {
    return document.body.appendChild(Object.assign(document.createElement("button"), properties));
  }

  const send = (direction) => window.ouro.send(HOTKEYS[direction]);

  // The server drives only while it hears the beat, so a page that hangs ends the drive.
  function steer() {
    const direction = Math.sign([...new Set(held.values())].reduce((a, b) => a + b, 0));
    for (const button of pads) button.ariaPressed = Number(button.value) === direction;
    clearInterval(beating);
    send(direction);
    if (direction !== 0) beating = setInterval(send, BEAT_MS, direction);
  }

  function hold(what, direction) {
    if (held.size === 0) send(0); // So that the server takes this for a new press.
    held.set(what, direction);
    steer();
  }

  function release(what) {
    if (held.delete(what)) steer();
  }

  function releaseAll() {
    if (held.size === 0) return;
    held.clear();
    steer();
  }

  function stop() {
    const escape = new KeyboardEvent("keydown", { bubbles: true, key: "Escape", code: "Escape" });
    document.documentElement.dispatchEvent(escape);
    releaseAll();
  }

  pin({
    id: "stop_button",
    className: "pinned",
    textContent: "STOP",
    title: "Lets the servos go limp (Esc)",
    onpointerdown: stop,
    onclick: stop,
  });
  const pads = [
    [-1, "◀ Back", "Hold to drive toward the tail (← or ↓)"],
    [1, "Forward ▶", "Hold to drive toward the head (→ or ↑)"],
  ].map(([value, textContent, title]) =>
    pin({
      value,
      textContent,
      title,
      className: "pinned drive",
      tabIndex: -1,
      onpointerdown: (event) => event.button === 0 && hold(event.pointerId, value),
      onpointerleave: (event) => release(event.pointerId),
      oncontextmenu: (event) => event.preventDefault(), // A long touch would open the menu.
    }),
  );

  function onKey(event) {
    if (!event.isTrusted) return;
    const modified = event.ctrlKey || event.altKey || event.metaKey || event.shiftKey;
    const taken = event.target.closest?.(TAKES_ARROWS);
    // With Cmd down, macOS tells of no other key's release.
    if (event.key === "Escape" || event.metaKey) releaseAll();
    // viser ignores its hotkeys in a field, and with any modifier but their own.
    if (event.key === "Escape" && (taken || modified)) stop();
    if (!(event.key in ARROWS) || taken || modified) return;
    event.preventDefault();
    if (!event.repeat) hold(event.key, ARROWS[event.key]);
  }

  const unfocus = () => document.activeElement?.blur();

  function onPointerUp(event) {
    release(event.pointerId);
    // After a click on the scene, a button or a slider (which takes the focus late), arrows drive.
    if (event.target.closest?.("canvas, button")) unfocus();
    setTimeout(() => document.querySelector(".mantine-Slider-root:focus-within") && unfocus(), 50);
  }

  // A click on the floor sets a goal, but not one that only leaves a box or raises the window.
  function onPointerDown(event) {
    const isInBox = document.activeElement?.matches("input[type=text]");
    const raises = !document.hasFocus() || event.timeStamp - focusedAt < FOCUSING_MS;
    if (event.target.matches("canvas") && (isInBox || raises)) event.stopPropagation();
  }

  // Viser's camera would orbit. It listens on the document, so the panels still hear the arrows.
  document.documentElement.addEventListener("keydown", (event) => {
    if (event.key in ARROWS) event.stopPropagation();
  });
  window.addEventListener("focus", (event) => (focusedAt = event.timeStamp));
  window.addEventListener("pointerdown", onPointerDown, true);
  window.addEventListener("keydown", onKey, true);
  window.addEventListener("keyup", (event) => release(event.key), true);
  window.addEventListener("pointerup", onPointerUp, true);
  window.addEventListener("pointercancel", onPointerUp, true);
  for (const type of ["blur", "pagehide"]) window.addEventListener(type, releaseAll);
  document.addEventListener("visibilitychange", releaseAll);
  // An open menu swallows the keys.
  window.addEventListener("contextmenu", (event) => event.defaultPrevented || releaseAll());
})();
