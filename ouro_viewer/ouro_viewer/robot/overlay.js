// STOP, the drive buttons, a gamepad. Every panel of viser's can be scrolled or folded away, so these
// live outside them all, and reach the server by pressing the hotkeys of its commands.
(() => {
  if (document.getElementById("stop_button")) return;

  const BEAT_MS = 50;
  const ARROWS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };
  const HOTKEYS = "BNMLHJGUF"; // From full speed back to full speed ahead, as in steering.py.
  const LEVELS = (HOTKEYS.length - 1) / 2;
  // These are places in the standard mapping of the Gamepad API.
  const ENABLE_BUTTON = 4; // the left bumper
  const STOP_BUTTON = 1; // the right one of the four on the right
  const STICK = 1; // the left stick, down
  const DEAD_ZONE = 0.2;
  const TAKES_ARROWS = "input, textarea, select, [role=slider], [role=tab], .mantine-Slider-root";
  const FOCUSING_MS = 300;
  let focusedAt = -Infinity;
  const held = new Map(); // Each key, pointer or gamepad that is held, and its share of the speed.
  const wasLetGo = new Set(); // A gamepad drives only once its enable button has been seen up.
  const stopping = new Set();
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
    #gamepad { top: calc(var(--floor) - var(--button) - 42px); left: var(--middle); cursor: default;
      transform: translateX(-50%); padding: 3px 10px; border-width: 1px; font-size: 12px;
      white-space: nowrap; background: #4b5563; pointer-events: none; }
    .drive[aria-pressed=true] { background: #14524a; }
    .drive[value="-1"] { left: calc(var(--middle) - 106px); }
    .drive[value="1"] { left: calc(var(--middle) + 6px); }
    @media (max-width: 36em) { :root { --header: 60px; --footer: 56px; --button: 44px; } }`;

  function pin(properties) {
    return document.body.appendChild(Object.assign(document.createElement("button"), properties));
  }

  const send = (direction) => window.ouro.send(HOTKEYS[LEVELS * (1 + direction)]);

  // The server drives only while it hears the beat, so a page that hangs ends the drive.
  function steer() {
    const sum = [...new Set(held.values())].reduce((a, b) => a + b, 0);
    const direction = Math.max(-1, Math.min(1, sum));
    for (const button of pads) button.ariaPressed = Number(button.value) === Math.sign(direction);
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
    wasLetGo.clear();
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

  const hint = pin({ id: "gamepad", className: "pinned", tabIndex: -1, hidden: true });

  // A browser tells of no gamepad's buttons, so they are read as often as the beat goes out.
  function readGamepads() {
    const found = [...(navigator.getGamepads?.() ?? [])].filter((each) => each?.connected);
    // On any other, the enable button could be a switch that stays on.
    const usable = found.filter((each) => each.mapping === "standard");
    const names = usable.map((each) => `gamepad ${each.index}`);
    for (const name of [...wasLetGo].filter((each) => !names.includes(each))) {
      wasLetGo.delete(name); // It has been unplugged.
      release(name);
    }
    usable.forEach((each, index) => readGamepad(each, names[index]));
    hint.hidden = found.length === 0;
    const text = usable.length
      ? "Gamepad: hold LB and push the left stick. B stops."
      : "This gamepad's layout is unknown to the browser, so it cannot drive.";
    if (hint.textContent !== text) hint.textContent = text;
  }

  function readGamepad({ buttons, axes }, name) {
    if (!buttons[STOP_BUTTON].pressed) stopping.delete(name);
    else if (!stopping.has(name)) stopping.add(name) && stop();
    const isAttended = document.hasFocus() && !document.hidden && !stopping.has(name);
    if (!buttons[ENABLE_BUTTON].pressed) wasLetGo.add(name);
    else if (!isAttended) wasLetGo.delete(name);
    const push = Math.min((Math.abs(axes[STICK]) - DEAD_ZONE) / (1 - DEAD_ZONE), 1);
    const share = (-Math.sign(axes[STICK]) * Math.ceil(LEVELS * push)) / LEVELS;
    if (!(buttons[ENABLE_BUTTON].pressed && wasLetGo.has(name) && push > 0)) release(name);
    else if (held.get(name) !== share) hold(name, share);
  }

  setInterval(readGamepads, BEAT_MS);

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
