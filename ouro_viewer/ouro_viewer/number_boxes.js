// Viser's number boxes send every key, and rewrite their text under the typist's hands. This keeps
// the keys from them, and hands over the whole number on Enter, or when the box is left.
(() => {
  if (window.ouroNumberBoxes) return;
  window.ouroNumberBoxes = true;

  const BOX = ".mantine-NumberInput-input";
  const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
  const AMBIGUOUS = /^[+-]?[1-9]\d{0,2},\d{3}$/; // In 1,500 the comma may be either kind.
  const DIGITS = { useGrouping: false, maximumFractionDigits: 12 }; // As in number_boxes.py.
  const PAGE_KEYS = ["Escape", "Tab", "ArrowUp", "ArrowDown"];
  const text = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  let edit = null; // The box in focus, React's own accessor of its value, and React's last value.
  let handingOver = false;

  const style = document.createElement("style");
  style.textContent = `
    ${BOX}[data-typing] { outline: 2px solid #f59f00; outline-offset: -2px; }
    .mantine-Slider-root + .mantine-NumberInput-root { width: 4.25rem !important; }`;
  document.head.append(style);

  const isTyping = () => edit !== null && "typing" in edit.box.dataset;

  function enter(box) {
    if (edit?.box === box) return;
    leave();
    const react = Object.getOwnPropertyDescriptor(box, "value") ?? text;
    const own = (edit = { box, react, value: box.value });
    // React never hears that the box was left, and would take the focus back at each new value.
    box.focus = () => {};
    // The server may move a control while it is typed into, as during play.
    Object.defineProperty(box, "value", {
      configurable: true,
      get: () => (isTyping() ? own.value : text.get.call(box)),
      set(value) {
        own.value = value;
        if (isTyping()) return;
        const selected = box.selectionEnd - box.selectionStart;
        const allSelected = selected > 0 && selected === text.get.call(box).length;
        react.set.call(box, value);
        if (allSelected) box.select();
      },
    });
  }

  function leave() {
    if (edit === null) return;
    finishUnasked();
    Object.defineProperty(edit.box, "value", edit.react);
    edit = null;
  }

  const typedText = () => text.get.call(edit.box).trim().replace("\u2212", "-");

  // Returns the number, or why it cannot be used. An emptied box is 0 if it stands alone.
  function typedNumber() {
    const typed = typedText();
    const alone = edit.box.closest(".mantine-NumberInput-root").parentElement.children.length === 1;
    if (typed === "" && alone) return 0;
    if (AMBIGUOUS.test(typed)) return "Type it without a comma, such as 1500 or 1.5.";
    if (!NUMBER.test(typed.replace(",", "."))) return "Type a number, such as -0.25.";
    const number = Number(typed.replace(",", "."));
    if (Math.abs(number) >= 1e15) return "Type a number of at most 15 digits.";
    const lost = Math.abs(number.toLocaleString("en", DIGITS) - number);
    return lost > 1e-6 * Math.abs(number) ? "Type a number of at most 12 decimals." : number;
  }

  // The typist has gone elsewhere, so the box can no longer ask for a correction.
  function finishUnasked() {
    if (!isTyping()) return;
    const number = typedNumber();
    if (typeof number === "string" && typedText()) {
      window.ouro.warn(`“${typedText().slice(0, 30)}” was not used. ${number}`);
    }
    finish(number);
  }

  function finish(number) {
    if (!isTyping()) return;
    const { box, react, value } = edit;
    delete box.dataset.typing;
    box.setCustomValidity("");
    react.set.call(box, value);
    if (typeof number !== "number" || number === Number(value)) return;
    handingOver = true;
    // As a paste over the whole text: the box reads an edit by the selection at the last key.
    box.setSelectionRange(0, value.length);
    box.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, key: "Paste" }));
    text.set.call(box, (number + 0).toLocaleString("en", DIGITS));
    box.dispatchEvent(new Event("input", { bubbles: true }));
    handingOver = false;
  }

  function onKey(event) {
    if (!PAGE_KEYS.includes(event.key)) event.stopPropagation();
    if (!isTyping()) return;
    if (event.key === "Escape") finish(null); // It goes on to the page: it may be the stop key.
    if (!["Enter", "ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.stopPropagation();
    const number = typedNumber();
    if (typeof number === "string") {
      edit.box.setCustomValidity(number);
      edit.box.reportValidity();
      return;
    }
    finish(number);
    // The keys then go to the page again, where they may drive or play.
    if (event.key === "Enter") edit.box.blur();
  }

  function onInput(event) {
    event.stopPropagation();
    edit.box.dataset.typing = "";
    edit.box.setCustomValidity("");
  }

  // In the window's capture phase, which comes before React hears anything.
  function listen(type, listener) {
    const filtered = (event) => {
      if (handingOver || !event.target.matches?.(BOX)) return;
      enter(event.target);
      listener(event);
    };
    window.addEventListener(type, filtered, true);
  }

  listen("keydown", onKey);
  listen("input", onInput);
  for (const type of ["focusin", "keyup", "mouseup", "beforeinput", "change", "paste"]) {
    listen(type, (event) => event.stopPropagation());
  }
  listen("focusout", (event) => {
    event.stopPropagation(); // Or the box would clamp and round a value that nobody touched.
    // A switch to another window is a pause in the typing, not its end.
    if (document.activeElement !== event.target) leave();
  });
  // The scene and the sliders take a click without taking the focus.
  const clicked = (event) => isTyping() && event.target !== edit.box && finishUnasked();
  window.addEventListener("pointerdown", clicked, true);
})();
