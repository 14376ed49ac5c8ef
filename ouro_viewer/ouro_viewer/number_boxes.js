// Viser's number boxes send every key, and rewrite their text under the typist's hands. This keeps
// the keys from them, and hands over the whole number on Enter, or when the box is left.
(() => {
  if (window.ouroNumberBoxes) return;
  window.ouroNumberBoxes = true;

  const BOX = ".mantine-NumberInput-input";
  const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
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
    finish(typedNumber());
    Object.defineProperty(edit.box, "value", edit.react);
    edit = null;
  }

  // NaN for what is no number. An emptied box is 0 if it stands alone, without a slider or axes.
  function typedNumber() {
    const typed = text.get.call(edit.box).trim().replace(",", ".").replace("\u2212", "-");
    const alone = edit.box.closest(".mantine-NumberInput-root").parentElement.children.length === 1;
    if (typed === "" && alone) return 0;
    return NUMBER.test(typed) && Math.abs(typed) < 1e15 ? Number(typed) : NaN;
  }

  function finish(number) {
    if (!isTyping()) return;
    const { box, react, value } = edit;
    delete box.dataset.typing;
    box.setCustomValidity("");
    react.set.call(box, value);
    if (Number.isNaN(number) || number === Number(value)) return;
    const digits = { useGrouping: false, maximumFractionDigits: 12 };
    handingOver = true;
    // As a paste over the whole text: the box reads an edit by the selection at the last key.
    box.setSelectionRange(0, value.length);
    box.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, key: "Paste" }));
    text.set.call(box, (number + 0).toLocaleString("en", digits));
    box.dispatchEvent(new Event("input", { bubbles: true }));
    handingOver = false;
  }

  function onKey(event) {
    if (!PAGE_KEYS.includes(event.key)) event.stopPropagation();
    if (!isTyping()) return;
    if (event.key === "Escape") finish(NaN); // It goes on to the page: it may be the stop key.
    if (!["Enter", "ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.stopPropagation();
    if (Number.isNaN(typedNumber())) {
      edit.box.setCustomValidity("Type a number, such as -0.25, or press Escape.");
      edit.box.reportValidity();
    } else {
      finish(typedNumber());
    }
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
  const clicked = (event) => isTyping() && event.target !== edit.box && finish(typedNumber());
  window.addEventListener("pointerdown", clicked, true);
})();
